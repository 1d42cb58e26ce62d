"""What an export says at its top: what it gives, and what it expects of each column."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping

from evosearch.export.matching import holds_only
from evosearch.learning.description import ColumnDescription

_WIDTH = 96
_LONGEST_STEM = 24


def shown(value: object) -> str:
    """A name or a category on one line, with text in quotes."""
    if not isinstance(value, str):
        return str(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in quoted)


def variable(index: int, column: ColumnDescription) -> str:
    """A name for a column that any language takes, and that no keyword or other column has."""
    stem = "_".join(re.findall("[a-z0-9]+", column.name.lower()))[:_LONGEST_STEM].rstrip("_")
    return f"x{index}" if stem in ("", f"x{index}") else f"x{index}_{stem}"


def expectation(column: ColumnDescription, kinds: Mapping[str, str]) -> str:
    """What a column must hold, where `kinds` has a language's words for each kind."""
    words = kinds["boolean" if holds_only(column, bool) else column.kind]
    if column.unit == "%":
        words += " (5% is 0.05)"
    elif column.unit:
        words += f" (in {shown(column.unit)})"
    return words


def matching(column: ColumnDescription) -> str:
    """How a category must be spelled."""
    ignored = {"trimmed": "; padding is ignored", "folded": "; case and padding are ignored"}
    has_text = any(isinstance(category, str) for category in column.categories)
    return ignored.get(column.match, "") if has_text else ""


def comment(lines: Iterable[str], prefix: str) -> str:
    """Lines behind a comment sign. One that starts with spaces is an item of a list."""
    wrapped = (
        part
        for line in lines
        for part in textwrap.wrap(
            line, _WIDTH, subsequent_indent="    " * line.startswith(" "), break_on_hyphens=False
        )
    )
    return "\n".join(f"{prefix} {line}" for line in wrapped)


def block_comment(lines: Iterable[str]) -> str:
    """A comment in the style of C and SQL, which no text in it can close or nest."""
    safe = (line.replace("*/", "*\\/").replace("/*", "/\\*") for line in lines)
    # In C, ??/ at the end of a line would join it to the next.
    return "/*" + comment(safe, " *")[2:].replace("??/", "??\\/") + "\n */"
