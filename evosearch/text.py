"""Showing a user's text safely."""


def printable(text: str) -> str:
    """`text` on one line with control characters spelled out, so that it can't steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
