"""The evolution of formulas."""
