"""Results go to standard output, and remarks to standard error."""

import os
import sys
from collections.abc import Sequence
from itertools import starmap
from typing import TextIO

from evosearch.text import printable


def say(text: str) -> None:
    """Print one line on standard error."""
    _print(printable(text), sys.stderr)


def print_lines(text: str) -> None:
    """Print a result that has users' text in it."""
    _print("\n".join(map(printable, text.rstrip("\n").split("\n"))), sys.stdout)


def _print(text: str, stream: TextIO) -> None:
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:  # `head` has seen enough, but there may be files still to write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Rows as lines with their cells in columns, set left unless their place is in `right`."""
    from rich.cells import cell_len  # 温 takes two places, and a separate accent none.

    shown = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]

    def padded(place: int, cell: str) -> str:
        padding = " " * (widths[place] - cell_len(cell))
        return padding + cell if place in right else cell + padding

    return ["  ".join(starmap(padded, enumerate(row))).rstrip() for row in shown]
