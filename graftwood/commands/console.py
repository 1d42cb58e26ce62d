"""Results go to standard output, and remarks to standard error."""

import os
import sys
from collections.abc import Sequence
from itertools import starmap
from typing import Any, TextIO

from evosearch.text import printable


class Remarks:
    """Standard error, for any writer. If it fails, remarks are dropped and the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
            self.stream.flush()
        except OSError:
            _discard(self.stream)
        return len(text)


def say(text: str) -> None:
    """Print one line on standard error."""
    print(printable(text), file=sys.stderr)


def print_lines(text: str) -> None:
    """Print a result that has users' text in it."""
    try:
        print("\n".join(map(printable, text.rstrip("\n").split("\n"))), flush=True)
    except OSError as error:
        _discard(sys.stdout)
        # After a broken pipe, `head` has seen enough, but there may be files still to write.
        if not isinstance(error, BrokenPipeError):
            raise OSError(error.errno, error.strerror, "Standard output") from None


def _discard(stream: TextIO) -> None:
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
