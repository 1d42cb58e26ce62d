"""What a search minimises: a loss, a description length, and constraints."""
