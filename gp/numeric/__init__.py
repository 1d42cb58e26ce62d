"""Trees over real numbers: the primitives, and the compiled evaluator."""
