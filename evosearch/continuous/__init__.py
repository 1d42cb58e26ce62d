"""Local search in continuous spaces."""
