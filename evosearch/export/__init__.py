"""Models as programs: each model lowers itself to terms, and each language has one printer."""
