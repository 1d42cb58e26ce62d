"""Choosing a short sum of conditions, lines and hinges. It needs nothing else of gabil."""
