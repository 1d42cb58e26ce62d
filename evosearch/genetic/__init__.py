"""The plain genetic algorithm, on bit strings and permutations."""
