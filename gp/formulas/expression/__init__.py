"""A formula as a tree: reading, simplifying and spelling it."""
