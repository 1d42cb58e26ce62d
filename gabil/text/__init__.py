"""Rule lists and scorecards as text, and back."""
