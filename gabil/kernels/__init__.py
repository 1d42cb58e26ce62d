"""Compiled work on bit strings: breeding, matching and local edits."""
