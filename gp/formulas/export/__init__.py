"""Formulas as text, Python, SymPy, LaTeX and pictures."""
