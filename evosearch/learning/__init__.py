"""What the formula and rule estimators share: reading columns, and putting rows in order."""
