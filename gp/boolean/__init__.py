"""Boolean programs: trees of logic gates that match a truth table."""
