"""Results go to standard output, and remarks to standard error."""

import sys
from collections.abc import Sequence
from itertools import starmap

from graftwood.words import printable


def say(text: str) -> None:
    """Print one line on standard error."""
    print(printable(text), file=sys.stderr)


def print_lines(text: str) -> None:
    """Print a result that has users' text in it."""
    print("\n".join(map(printable, text.rstrip("\n").split("\n"))), flush=True)


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Rows as lines with their cells in columns, set left unless their place is in `right`."""
    from rich.cells import cell_len  # 温 takes two places, and a separate accent none.

    shown = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]

    def padded(place: int, cell: str) -> str:
        padding = " " * (widths[place] - cell_len(cell))
        return padding + cell if place in right else cell + padding

    return ["  ".join(starmap(padded, enumerate(row))).rstrip() for row in shown]
