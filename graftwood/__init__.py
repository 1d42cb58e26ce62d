"""Readable models from tables."""
