"""Categories in languages whose only tools for text are TRIM and LOWER."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from evosearch.learning.cells.spelling import Category, fold_label, tidy
from evosearch.learning.description import ColumnDescription

TRUTHS = {True: ("true", "1", "1.0"), False: ("false", "0", "0.0")}
"""A truth value as text in lower case, from a column of any type."""


class Spellings(NamedTuple):
    """The texts to look for in a cell as it is, once trimmed, and once in lower case too."""

    exact: list[str]
    trimmed: list[str]
    lowered: list[str]


def holds_only(column: ColumnDescription, *types: type) -> bool:
    """Whether the column has categories, all of these types."""
    return bool(column.categories) and all(type(value) in types for value in column.categories)


def spellings(column: ColumnDescription, values: Iterable[Category]) -> Spellings:
    """Every spelling that training had is found, even where LOWER knows only ASCII."""
    exact, trimmed, lowered = forms = Spellings([], [], [])
    for value in values:
        texts = [str(spelling) for spelling in column.spellings_of(value)]
        bare = [*map(tidy, texts), *(text.strip(" ") for text in texts)]
        if isinstance(value, bool):
            lowered += TRUTHS[value]
        elif column.match == "exact":
            exact += texts
        elif column.folds(value):
            key = fold_label(texts[0])
            cases = [key, *[f"{key}."] * key[-1:].isalpha(), *bare, key.upper(), key.title()]
            lowered += [*map(str.lower, cases), *map(_ascii_lower, cases)]
        else:
            trimmed += bare
        # A loader that guesses types may have stored "02134" as 2134, or 7 as 7.0.
        if column.match != "exact" and re.fullmatch(r"-?\d{1,15}", texts[0]):
            number = int(texts[0])
            guesses = [str(number), f"{number}.0"] * (column.category_of(number) == value)
            found = lowered if column.folds(value) else trimmed
            found += [guess for guess in guesses if guess not in column.categories]
    return Spellings(*(list(dict.fromkeys(texts)) for texts in forms))


def spelled_like_gaps(column: ColumnDescription) -> list[Category]:
    """The categories, such as the region NA, that a word for a gap must not be taken to hide."""
    return [value for value in column.categories if tidy(str(value)).lower() in column.gap_words]


def typed_gap_words(column: ColumnDescription) -> list[str]:
    """The words for a gap, less a spreadsheet's many errors."""
    return sorted(word for word in column.gap_words if not word.startswith(("#", "err:")))


def _ascii_lower(text: str) -> str:
    return text.encode().lower().decode()
