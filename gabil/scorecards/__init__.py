"""The search for a scorecard, and its finishing."""
