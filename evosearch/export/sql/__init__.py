"""A program as SQL: `tree` builds the model's logic, and `databases` reads each column."""

from evosearch.export.sql.tree import to_sql

__all__ = ["to_sql"]
