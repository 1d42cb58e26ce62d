"""Categories as people type them: "Yes", "yes " and "YES" are one, and "NA" may be a region."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from evosearch.learning.cells.spelling import (
    ALWAYS_MISSING,
    MISSING_OR_CATEGORY,
    Category,
    fold,
    fold_label,
    tidy,
)
from evosearch.learning.cells.text import Cells
from evosearch.learning.description import ColumnDescription, may_name_people
from evosearch.learning.reading import stored_kind
from evosearch.text import count, quote, some

_INITIALS = {"y", "n", "t", "f", "m", "no", "ok"}
_COMMON_WORDS = {"y", "n", "yes", "no", "true", "false", "male", "female"}
_BESIDE_NORTH_AMERICA_OR_NAMIBIA = re.compile(
    "EU|EUR|EMEA|APAC|APJ|LATAM|ROW|AS|AF|OC|SA|US|GB|UK|DE|FR|ZA|BW|(?i:europe|asia)"
)


class Spellings:
    """The ways in which a column's categories are written.

    Args:
        cells: The column.
        verbatim: Whether each spelling is a category of its own.
    """

    def __init__(self, cells: Cells, verbatim: bool) -> None:
        if pa.types.is_temporal(cells.array.type):  # As a model spells such a category
            times = cells.array.to_pandas().astype(object).map(str, na_action="ignore")
            cells = cells._replace(array=pa.chunked_array([pa.array(times, pa.string())]))
        self.cells, self.verbatim = cells, verbatim
        texts, self.codes = cells.distinct()
        self.texts = list(map(tidy, texts.to_pylist()))
        gaps = {"", *map(fold, cells.missing)} | (set() if verbatim else ALWAYS_MISSING)
        self.rows: Counter[str] = Counter()
        for text, rows in zip(self.texts, np.bincount(self.codes).tolist(), strict=True):
            if fold(text) not in gaps:
                self.rows[text] += rows
        self.has_plain_gaps = self.rows.total() < len(self.codes)
        doubtful = [text for text in self.rows if text.lower() in MISSING_OR_CATEGORY]
        self.doubtful = [] if verbatim else doubtful

    def words_out_of_style(self) -> set[str]:
        """Of "NA" and "NULL", those that stand out among lower-case or yes-and-no labels."""
        others = (text for text in self.rows if text not in self.doubtful)
        if self.has_plain_gaps or not all(
            t.islower() or t.lower() in _COMMON_WORDS for t in others
        ):
            return set()
        return {word.lower() for word in self.doubtful if word.isupper()}

    def describe(
        self, gap_words: Collection[str], keep_text: bool
    ) -> tuple[ColumnDescription, pd.Categorical, list[str]]:
        """The description, the values, and remarks on the choices made.

        Args:
            gap_words: The words that mark missing values in this table.
            keep_text: Whether labels such as "10" or "true" stay text.
        """
        rows, remarks = self.rows.copy(), []
        places = any(map(_BESIDE_NORTH_AMERICA_OR_NAMIBIA.fullmatch, rows))
        for word in self.doubtful:
            if word.lower() in gap_words and word != "Na" and not (word == "NA" and places):
                del rows[word]
                remarks.append(f"{quote(word)} is missing (--category keeps it)")
            else:
                remarks.append(f"{quote(word)} is a category (unless you pass --missing {word})")
        label_of = _commonest_spellings(rows)
        if self.verbatim or _case_matters(rows, label_of):
            label_of = {text: text for text in rows}
        scale = _scale(self.cells.array)
        labels = sorted(set(label_of.values()))
        if scale:
            steps = (
                label_of.get(text, text) for text in scale if text in rows or text not in self.texts
            )
            labels = list(dict.fromkeys([*steps, *labels]))
        category_of = dict(
            zip(labels, labels if keep_text else _typed(labels, self.cells.array), strict=True)
        )
        code_of = {label: code for code, label in enumerate(labels)}
        codes = np.array([code_of.get(label_of.get(text, ""), -1) for text in self.texts])
        values = pd.Categorical.from_codes(
            codes[self.codes], list(category_of.values()), bool(scale)
        )
        merged = [(text, label) for text, label in sorted(label_of.items()) if text != label]
        if merged:
            example = f", such as {quote(merged[0][0])} as {quote(merged[0][1])}"
            public = not may_name_people(labels)
            remarks.append(f"read {count(len(merged), 'other spelling')}{example * public}")
        words = [label for label in labels if not label.lstrip("-").isdecimal()]
        if not (self.verbatim or keep_text) and len(words) == 1 and len(labels) > 2:
            remarks.append(f"not numbers, because of {quote(words[0])} (unless it is --missing)")
        column = ColumnDescription(
            self.cells.name,
            "category",
            missing=tuple(self.cells.missing),
            categories=tuple(category_of.values()),
            ordered=bool(scale),
            match="folded",
            spellings=tuple((text, category_of[label]) for text, label in merged),
        )
        return column, values, remarks


def listed(categories: Sequence[Category]) -> str:
    if may_name_people(categories):
        return f"{len(categories):,} categories"
    return f"categories {some(categories, 4)}"


def holds_text(array: pa.ChunkedArray) -> bool:
    return _stored_kind(array) is None


def _stored_kind(array: pa.ChunkedArray) -> str | None:
    return stored_kind(getattr(array.type, "value_type", array.type))


def _scale(array: pa.ChunkedArray) -> list[str]:
    """The steps of an ordered categorical, in their order."""
    if not getattr(array.type, "ordered", False):
        return []
    steps = array.unify_dictionaries().chunk(0).dictionary
    return list(
        map(tidy, (steps if holds_text(array) else steps.sort()).cast("string").to_pylist())
    )


def _typed(labels: list[str], array: pa.ChunkedArray) -> Sequence[Category]:
    """Truth values or whole numbers, if all the labels are, as pandas and databases load them."""
    if all(label.lower() in ("false", "true") for label in labels):
        truths = [label.lower() == "true" for label in labels]
        return truths if len(set(truths)) == len(labels) else labels
    if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", label) for label in labels):
        return list(map(int, labels))
    return list(map(float, labels)) if _stored_kind(array) == "number" else labels


def _commonest_spellings(rows: Counter[str]) -> dict[str, str]:
    label_of_key: dict[str, str] = {}
    ranked = sorted(rows, key=lambda spelling: (-rows[spelling], spelling.swapcase()))
    return {s: label_of_key.setdefault(fold_label(s), s) for s in ranked}


def _case_matters(rows: Counter[str], label_of: dict[str, str]) -> bool:
    """In short codes such as AA, Aa and aa, a case that varies this often is no slip."""
    short = all(len(s) <= 2 and s.isalpha() for s in rows) and set(map(fold, rows)) - _INITIALS
    if not short:
        return False
    merged = (s for s, label in label_of.items() if s != label)
    shouted = {s for s in label_of if s.isupper() or s.islower() if len(set(s)) > 1}  # NY and ny
    return 4 * sum(rows[s] for s in merged if not {s, label_of[s]} <= shouted) > rows.total()
