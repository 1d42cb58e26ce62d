"""Options that several commands take as a group, with what turns them into settings."""
