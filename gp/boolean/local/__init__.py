"""The local search that improves every child of the default search."""
