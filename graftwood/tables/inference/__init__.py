"""Deciding what the columns and rows of a training table mean."""
