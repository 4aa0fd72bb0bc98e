"""Formulas: DIMACS CNF and OPB are read. Diagrams are written as DDDMP, CNF and DOT, and questions as OPB."""
