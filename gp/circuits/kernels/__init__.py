"""Compiled code that grows, edits, simulates and tunes circuits."""
