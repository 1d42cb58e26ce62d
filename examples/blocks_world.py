"""The blocks world: one climb gets stuck and another arrives, and only the score differs."""

from evosearch import Problem, hill_climb

# A state is a sorted tuple of stacks, each written from the table up.
START, GOAL = ("BCDEFGHA",), "ABCDEFGH"


class Blocks(Problem):
    maximize = True

    def __init__(self, score):
        self.score = score

    def value(self, stacks):
        return sum(
            self.score(stack[:top], stack[top]) for stack in stacks for top in range(len(stack))
        )

    def moves(self, stacks):
        """Put a top block on the table or on another stack."""
        for source in stacks:
            others = [stack for stack in stacks if stack != source]
            for target in ["", *others] if len(source) > 1 else others:
                rest = [stack for stack in others if stack != target]
                yield tuple(sorted(filter(None, [*rest, source[:-1], target + source[-1]])))


def local_score(support, block):
    """+1 if the block is on the right thing, and −1 if not."""
    return 1 if support[-1:] == GOAL[: GOAL.index(block)][-1:] else -1


def global_score(support, block):
    """+1 for each block under it if they are all right, and −1 for each if not."""
    return len(support) if GOAL.startswith(support + block) else -len(support)


if __name__ == "__main__":
    for score in (local_score, global_score):
        blocks = Blocks(score)
        result = hill_climb(blocks, start=START, random_state=0)
        print(f"{score.__name__}: from {blocks.value(START)} to {result.value:g}", result.best)
