"""Splitting rows, scoring models on them, and checking what the scores hide."""
