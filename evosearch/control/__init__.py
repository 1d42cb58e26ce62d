"""Budgets, progress and results, which every search shares."""
