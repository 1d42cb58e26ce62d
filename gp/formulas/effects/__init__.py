"""Formulas for everyday tables: steps, hinges, groups of categories, and periods."""
