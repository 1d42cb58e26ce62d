"""Arithmetic as text, with the brackets that keep its order of operations."""

from collections.abc import Sequence
from typing import NamedTuple

COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(5)
BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}


class Text(NamedTuple):
    """Some text, and how tightly it holds together."""

    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def number(value: float) -> Text:
    return Text(repr(value), SIGN if value < 0 else ATOM)


def arithmetic(operator: str, parts: Sequence[Text], space: str = " ") -> Text:
    """Floats don't associate, so a part on the right keeps its brackets even in a + (b + c)."""
    if operator == "negative":
        return Text(f"-{parts[0].within(ATOM)}", SIGN)
    binding = BINDING[operator]
    text = parts[0].within(binding)
    for part in parts[1:]:
        sign, operand = operator, part.within(binding + 1)
        if operator == "+" and operand.startswith("-"):
            sign, operand = "-", operand[1:]
        text += f"{space}{sign}{space}{operand}"
    return Text(text, binding)


def applied(function: str, parts: Sequence[Text], space: str = " ") -> Text:
    return Text(f"{function}({f',{space}'.join(part.text for part in parts)})")
