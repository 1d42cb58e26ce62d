"""Remarks go to standard error, so that standard output holds results alone."""

import sys


def say(text: str) -> None:
    """Print one line on standard error."""
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it can't steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
