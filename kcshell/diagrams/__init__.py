"""Layered diagrams as OBDDs in dd. No other package imports dd."""
