"""Categories as people type them: "Yes", "yes " and "YES" are one, and "NA" may be a region."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from evosearch.learning.columns import Category
from graftwood.tables.hints import Hints
from graftwood.tables.missing import ALWAYS_MISSING, MISSING_OR_CATEGORY
from graftwood.tables.schema import Column
from graftwood.tables.sheet import Cells
from graftwood.words import count, fold, fold_label, quote, some, tidy

_INITIALS = {"y", "n", "t", "f", "m", "no", "ok"}
_WORDS = {"y", "n", "yes", "no", "true", "false", "male", "female"}


class Labels(NamedTuple):
    """A column's categories, and remarks on the choices made in reading them."""

    values: pd.Categorical
    remarks: list[str]


def learn_labels(cells: Cells, hints: Hints, gap_words: set[str], *, verbatim: bool) -> Labels:
    """Find a column's categories. `gap_words` mark missing values among the table's numbers."""
    texts, codes = cells.distinct()
    spellings = list(map(tidy, texts.to_pylist()))
    rows: Counter[str] = Counter()
    for spelling, number in zip(spellings, np.bincount(codes).tolist(), strict=True):
        rows[spelling] += number
    gaps = {"", *map(fold, hints.missing)} | (set() if verbatim else ALWAYS_MISSING)
    remarks = [] if verbatim else _judge_doubtful_words(rows, gaps, gap_words)
    rows = Counter({spelling: n for spelling, n in rows.items() if fold(spelling) not in gaps})
    label_of = _commonest_spellings(rows)
    if verbatim or _case_matters(rows, label_of):
        label_of = {spelling: spelling for spelling in rows}
    if merged := [spelling for spelling, label in label_of.items() if spelling != label]:
        example = f"{quote(merged[0])} as {quote(label_of[merged[0]])}"
        remarks.append(f"read {count(len(merged), 'other spelling')}, such as {example}")
    categories = sorted(set(label_of.values()))
    place = {label: code for code, label in enumerate(categories)}
    recoded = np.array([place[label_of[s]] if s in label_of else -1 for s in spellings])
    return Labels(pd.Categorical.from_codes(recoded[codes], categories), remarks)


def typed(labels: list[str]) -> Sequence[Category]:
    """Truth values or whole numbers, if all the labels are.

    pandas and databases load them so, and a model must match those cells too.
    """
    if all(label.lower() in ("false", "true") for label in labels):
        truths = [label.lower() == "true" for label in labels]
        return truths if len(set(truths)) == len(labels) else labels
    if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", label) for label in labels):
        return list(map(int, labels))
    return labels


def _judge_doubtful_words(rows: Counter[str], gaps: set[str], gap_words: set[str]) -> list[str]:
    """Decide whether "NA" and "null" are categories. If they aren't, add them to `gaps`."""
    doubtful = [spelling for spelling in rows if fold(spelling) in MISSING_OR_CATEGORY]
    if not doubtful:
        return []
    others = [s for s in rows if fold(s) not in gaps and s not in doubtful]
    has_other_gaps = len(others) + len(doubtful) < len(rows)
    remarks = []
    for word in doubtful:
        among_codes = any(re.fullmatch("[A-Z]{2,5}", s) and s.lower() not in _WORDS for s in others)
        out_of_style = word.isupper() and all(s.islower() or s.lower() in _WORDS for s in others)
        is_gap = fold(word) in gap_words or (out_of_style and not has_other_gaps)
        if word != "Na" and is_gap and not (fold(word) == "na" and among_codes):
            gaps.add(fold(word))
            remarks.append(f"{quote(word)} is missing (--category keeps it)")
        else:
            remarks.append(f"{quote(word)} is a category (unless you pass --missing {word})")
    return remarks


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


class LabelMatcher:
    """Spells new cells as a model's categories are spelled. Any other label stays as it is.

    A `strict` one only points out another spelling, which may have been a category of its own.
    """

    def __init__(self, column: Column, hints: Hints, strict: bool) -> None:
        self.column, self.strict = column, strict
        self.gaps = ALWAYS_MISSING | MISSING_OR_CATEGORY | set(map(fold, hints.missing))
        self.exact = {tidy(str(category)): category for category in column.categories}
        keys = list(map(fold_label, self.exact))
        uses, labels = Counter(keys), zip(keys, self.exact.values(), strict=True)
        self.loose = {key: label for key, label in labels if uses[key] == 1}
        self.unseen: dict[str, None] = {}
        self.near_miss = ""

    def remarks(self) -> Iterator[str]:
        start = f"Column {quote(self.column.name)} has"
        if self.unseen and not self.column.unlisted:
            yield f"{start} categories that the model never saw, such as {some(self.unseen)}."
        if self.near_miss:
            yield f"{start} {self.near_miss}. A model fitted in Python tells the two apart."

    def read(self, cells: Cells) -> pd.Categorical:
        texts, codes = cells.distinct()
        labels = np.array([self._label(tidy(text)) for text in texts.to_pylist()], object)
        recoded, categories = pd.factorize(labels)
        return pd.Categorical.from_codes(recoded[codes], categories)

    def _label(self, spelling: str) -> Category | None:
        if spelling in self.exact:
            return self.exact[spelling]
        if (key := fold_label(spelling)) in self.loose:
            if not (self.strict and isinstance(self.loose[key], str)):
                return self.loose[key]
            self.near_miss = f"{quote(spelling)} where the model has {quote(self.loose[key])}"
        if fold(spelling) in self.gaps:
            return None
        if len(self.unseen) < 4:
            self.unseen[spelling] = None
        return spelling
