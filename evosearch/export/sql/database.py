"""Reading a column in SQL as the model reads it, in the words that most databases share."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import Dialect, exp

from evosearch.export import notes
from evosearch.export.matching import (
    TRUTHS,
    holds_only,
    spelled_like_gaps,
    spellings,
    typed_gap_words,
)
from evosearch.learning.columns import Category
from evosearch.learning.description import ColumnDescription

LONGEST_DURATION = "1e10"
"""In seconds, over 300 years. A larger number is in another unit, as pandas writes durations."""


class Reading(NamedTuple):
    """A column's number, and the condition that its cell is neither a number nor a gap."""

    value: str
    unreadable: str = ""


class Database:
    """A database with strict types, which itself refuses a cell that it can't convert.

    Arguments named `x` are SQL, and so is every result.
    """

    title = ""
    lacks: tuple[str, ...] = ("erf", "sinh", "cosh", "tanh")
    float_suffix = "e0"
    greatest = "GREATEST"
    kinds = {  # noqa: RUF012
        "number": "a number",
        "boolean": "a Boolean, or 1 or 0",
        "time": "a date or a timestamp; one with no zone is in UTC",
        "duration": "a number of seconds",
        "category": "a category",
    }

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.title = self.title or type(dialect).__name__

    def introduction(self, has_columns: bool) -> str:
        return (
            f"Written for {self.title}." + " It expects these, with NULL for a gap:" * has_columns
        )

    def expectation(self, column: ColumnDescription) -> str:
        return notes.expectation(column, self.kinds) + notes.matching(column)

    def name(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def string(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.dialect)

    def as_text(self, x: str) -> str:
        return self._cast(x, "TEXT")

    def as_double(self, x: str) -> str:
        return self._cast(x, "DOUBLE")

    def as_result(self, x: str) -> str:
        return x

    def bytewise(self, x: str) -> str:
        """Text that equals only the same characters, whatever the column's collation."""
        return x

    def trimmed(self, x: str) -> str:
        return f"TRIM({self.as_text(x)})"

    def is_text(self, x: str) -> str:
        """Whether the cell's type is text, or "" if the database can't tell."""
        return ""

    def failure(self, message: str, x: str) -> str:
        """An expression that stops the query. It reads `x`, or it would be worked out at once."""
        return self._cast(f"CONCAT({self.string(message + ': ')}, {self.as_text(x)})", "INT")

    def _cast(self, x: str, kind: str) -> str:
        return exp.Cast(this=exp.var(x), to=exp.DataType.build(kind)).sql(self.dialect)

    def check(self, columns: Sequence[ColumnDescription]) -> str:
        """A condition that never holds, and stops the query at a cell that can't be read."""
        branches = [
            f"WHEN {unreadable} THEN "
            + self.failure(f"Cannot read {notes.shown(column.name)}", self.name(column.name))
            for column in columns
            if (unreadable := self.unreadable(column))
        ]
        if not branches:
            return ""
        lines = ["CASE /* Stop at a cell that cannot be read. */", *branches]
        return "\n    ".join(lines) + "\n  END IS NOT NULL"

    def unreadable(self, column: ColumnDescription) -> str:
        return "" if _is_text_column(column) else self.read(column).unreadable

    def compare_directly(self, column: ColumnDescription, sign: str, bound: float) -> str:
        """A comparison that needs no conversion of the cell, if there is one."""
        return ""

    def read(self, column: ColumnDescription) -> Reading:
        x = self.name(column.name)
        if column.kind == "boolean" or holds_only(column, bool):
            return self.truth(x, column)
        if column.kind == "time":
            return self.time(x, column)
        reading = self.duration(x, column) if column.kind == "duration" else self.number(x, column)
        for gap in column.gap_numbers:
            reading = reading._replace(value=f"NULLIF({reading.value}, {gap!r})")
        return reading

    def truth(self, x: str, column: ColumnDescription) -> Reading:
        word = f"LOWER({self.trimmed(x)})"
        branches = (
            f"WHEN {self.among(word, words)} THEN {value:.1f}{self.float_suffix}"
            for value, words in TRUTHS.items()
        )
        return self.or_gap(f"CASE {' '.join(branches)} END", x, column)

    def number(self, x: str, column: ColumnDescription) -> Reading:
        plain = self.plain_number(x, column)
        if not (column.unit or column.decimal == ",") or not self.is_text(x):
            return plain
        text = self.as_text(x)
        marks = (column.unit, "." if column.decimal == "," else ",", " ")
        for mark in filter(None, marks):
            text = f"REPLACE({text}, {self.string(mark)}, '')"
        if column.decimal == ",":
            text = f"REPLACE({text}, ',', '.')"
        spelled = self.number_from_text(text) + f" / 100.0{self.float_suffix}" * (
            column.unit == "%"
        )
        value = f"CASE WHEN {self.is_text(x)} THEN {spelled} ELSE {plain.value} END"
        return self.or_gap(value, x, column)

    def plain_number(self, x: str, column: ColumnDescription) -> Reading:
        return Reading(self.as_double(x))

    def number_from_text(self, x: str) -> str:
        """NULL if `x` is no number."""
        raise NotImplementedError

    def time(self, x: str, column: ColumnDescription) -> Reading:
        raise ValueError(
            f"Column {column.name!r} holds times, which this export can't read in {self.title}. "
            "Name a dialect such as sqlite, duckdb, postgres or mysql."
        )

    def duration(self, x: str, column: ColumnDescription) -> Reading:
        return self.plain_number(x, column)

    def or_gap(self, value: str, x: str, column: ColumnDescription) -> Reading:
        """A `value` that is NULL for gaps, and also for what it can't read."""
        gap = self._is_gap_word(x, typed_gap_words(column))
        return Reading(value, f"{value} IS NULL AND NOT {gap}")

    def is_gap(self, column: ColumnDescription) -> str:
        x = self.name(column.name)
        if not _is_text_column(column):
            return f"{self.read(column).value} IS NULL"
        gap = self._is_gap_word(x, sorted(column.gap_words))
        alike = spelled_like_gaps(column)
        return f"({gap} AND {self.none_of(column, alike)})" if alike else gap

    def _is_gap_word(self, x: str, words: Sequence[str]) -> str:
        if not words:
            return f"{x} IS NULL"
        word = self.bytewise(f"LOWER({self.trimmed(x)})")
        return f"({x} IS NULL OR {self.among(word, words)})"

    def one_of(self, column: ColumnDescription, values: Sequence[Category]) -> str:
        x = self.name(column.name)
        if not _is_text_column(column) and not holds_only(column, bool):
            numbers = ", ".join(repr(value + 0) for value in values if not isinstance(value, str))
            return f"{self.read(column).value} IN ({numbers})"
        forms = self.as_text(x), self.trimmed(x), f"LOWER({self.trimmed(x)})"
        tests = [
            self.among(self.bytewise(form), texts)
            for form, texts in zip(forms, spellings(column, values), strict=True)
            if texts
        ]
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def none_of(self, column: ColumnDescription, values: Sequence[Category]) -> str:
        is_text = _is_text_column(column) or holds_only(column, bool)
        cell = self.name(column.name) if is_text else self.read(column).value
        return f"({cell} IS NULL OR NOT {self.one_of(column, values)})"

    def among(self, x: str, texts: Iterable[str]) -> str:
        listed = list(map(self.string, texts))
        return f"{x} = {listed[0]}" if len(listed) == 1 else f"{x} IN ({', '.join(listed)})"


def _is_text_column(column: ColumnDescription) -> bool:
    """Categories that are all numbers or truths are compared as such, so that 7.00 is 7."""
    fit_a_double = holds_only(column, bool, int, float) and all(
        abs(float(value)) < 2**53 for value in column.categories
    )
    return column.kind == "category" and not fit_a_double
