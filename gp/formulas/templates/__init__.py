"""Formulas whose form the user gives, with named constants and perhaps parts to find."""
