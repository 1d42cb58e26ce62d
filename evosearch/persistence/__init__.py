"""Saving a search and resuming it, and writing files safely."""
