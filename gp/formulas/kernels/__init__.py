"""The compiled inner loops of the formula search."""
