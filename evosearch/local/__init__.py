"""Local search: hill climbing, annealing, beam search and searches of continuous spaces."""
