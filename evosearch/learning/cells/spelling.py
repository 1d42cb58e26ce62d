"""Which spellings are the same word, and which words mean that a value is missing.

This module needs only the standard library.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence

Category = str | int | float | bool

PADDING = " \t\r\n\0\xa0\u2009\u202f\u3000\u200b\ufeff"

_SPREADSHEET_ERRORS = (
    "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #field! #blocked! #connect! "
    "#busy! #unknown! #getting_data #error! err:502 err:504 err:522 "
    "#nv #wert! #bezug! #zahl! #valeur! #nom? #nombre! #n/d #¡valor! #¡div/0! #¡ref!"
)
ALWAYS_MISSING = frozenset({"", "?", "n/a", "nan", "<na>", "\\n", *_SPREADSHEET_ERRORS.split()})
MISSING_OR_CATEGORY = frozenset({"na", "null"})
MISSING_AMONG_NUMBERS = (
    ALWAYS_MISSING | MISSING_OR_CATEGORY | {"none", "nat", "n.a.", ".", "-", "--", "–", "—"}
)


def tidy(text: str) -> str:
    """`text` without padding, and with each accent joined to its letter."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def fold(text: str) -> str:
    """One key for all the spellings of a word: any case, width or spacing, and 3.0 for 3."""
    key = " ".join(unicodedata.normalize("NFKC", text.strip(PADDING)).casefold().split())
    return whole[1] if (whole := re.fullmatch(r"(-?\d+)\.0+", key)) else key


def fold_label(label: str) -> str:
    """As `fold`, and without a full stop after the last letter."""
    key = fold(label)
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def category_matcher(
    categories: Sequence[Category], match: str, gap_words: Collection[str]
) -> Callable[[Category], Category | None]:
    """A function that gives a cell's category, None for a gap, or the cell itself if it is new.

    `match` is "exact", "trimmed" or "folded", as in `ColumnDescription`.
    """
    exact = {category: category for category in categories}
    trimmed = {tidy(str(category)): category for category in categories}
    keys = Counter(map(fold_label, trimmed))
    folded = {
        key: category
        for text, category in trimmed.items()
        if keys[key := fold_label(text)] == 1
        and (match == "folded" or not isinstance(category, str))
    }
    # A reader that guesses types, such as pandas, makes 2134 of "02134" and True of "true".
    guessed: dict[Category, list[Category]] = {}
    for text, category in trimmed.items():
        if re.fullmatch(r"[-+]?\d{1,15}(\.\d*)?", text):
            guessed.setdefault(float(text), []).append(category)
        elif text.lower() in ("false", "true"):
            guessed.setdefault(text.lower() == "true", []).append(category)

    def category_of(cell: Category) -> Category | None:
        if cell in exact:
            return exact[cell]
        if match == "exact":
            return None if fold(str(cell)) in gap_words else cell
        if (text := tidy(str(cell))) in trimmed:
            return trimmed[text]
        if len(guessed.get(cell, ())) == 1:
            return guessed[cell][0]
        return folded.get(fold_label(text), None if fold(text) in gap_words else cell)

    return category_of
