"""Reasoning, with proof, about Bayesian network classifiers."""
