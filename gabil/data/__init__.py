"""From a table to the attributes and examples that a search works on."""
