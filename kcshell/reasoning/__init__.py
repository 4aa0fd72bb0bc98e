"""Formulas, and the queries that answer questions about the true classifiers in them."""
