"""Formulas from tables: the search, the finishing of its results, and the estimators."""
