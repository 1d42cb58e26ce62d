"""Tracing NumPy functions, into vector instructions and into derivatives."""
