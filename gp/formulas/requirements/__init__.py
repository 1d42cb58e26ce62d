"""What a user requires of every formula: its shape, its inputs, and points to pass through."""
