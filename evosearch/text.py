"""Showing a user's text safely, and wording messages."""

from collections.abc import Iterable

_LONGEST_QUOTE = 40


def printable(text: str) -> str:
    """`text` on one line with control characters spelled out, so that it can't steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quote(text: object) -> str:
    """`text` in quotes, on one line, and cut short if it is long."""
    text = str(text)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…")


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many follow."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
