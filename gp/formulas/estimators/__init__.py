"""The scikit-learn estimators, and what a fitted one can do."""
