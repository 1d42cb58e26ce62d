"""Results go to standard output, and remarks to standard error."""

import sys
from collections.abc import Sequence

from graftwood.words import printable


def say(text: str) -> None:
    """Print one line on standard error."""
    print(printable(text), file=sys.stderr)


def print_lines(text: str) -> None:
    """Print a result that has users' text in it."""
    print("\n".join(map(printable, text.rstrip("\n").split("\n"))), flush=True)


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Rows as lines with their cells in columns, set left unless their place is in `right`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if place in right else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
