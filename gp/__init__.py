"""Tree genetic programming."""
