"""Plots of a fitted model. They draw on the given Matplotlib axes or figure, or on new ones."""
