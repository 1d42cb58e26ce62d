"""Schematics, and plots of responses."""
