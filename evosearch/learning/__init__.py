"""What the formula and rule estimators share: describing and reading columns, and ordering rows."""
