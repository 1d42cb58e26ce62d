"""A program as a spreadsheet formula, in functions that Excel 2013 and LibreOffice both have."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from evosearch.export import infix, notes
from evosearch.export import terms as t
from evosearch.export.functions import FUNCTIONS, guarded, with_definitions
from evosearch.export.infix import COMPARISON, SUM, Text
from evosearch.export.matching import holds_only, spelled_like_gaps, spellings, typed_gap_words
from evosearch.export.program import Program
from evosearch.export.terms import Term
from evosearch.learning.columns import Category
from evosearch.learning.description import ColumnDescription

MOST_CHARACTERS, MOST_LEVELS = 8192, 64
_LONGEST_STRING = 127
"""Excel takes 255 UTF-16 units, and a character may need two."""
_KINDS = {
    "number": "a number",
    "boolean": "TRUE or FALSE",
    "time": "a date in UTC",
    "duration": "a time such as 9:30",
    "category": "a category",
}
_ARITHMETIC = (*infix.BINDING, "negative", "call")
_TOO_LARGE = (
    f"Excel takes formulas of up to {MOST_CHARACTERS:,} characters and {MOST_LEVELS} levels, and "
    "this model needs more. Take a smaller one from the front."
)


def to_excel(program: Program, header: Sequence[str]) -> str:
    if isinstance(header, str):
        raise TypeError("header must be a list of the names in the sheet's first row.")
    letters = {index: _letters(_place(c.name, header)) for index, c in program.columns.items()}
    # Only POWER has values that NumPy lacks, such as the cube root of -8.
    roots = guarded(with_definitions(program.terms, ()), ["pow"], infinities=False)
    if max(t.translate(roots, lambda _, sizes: 1 + sum(sizes))) > MOST_CHARACTERS:
        raise ValueError(_TOO_LARGE)
    formulas = [_Printer(program, letters).formula(root) for root in roots]
    if any(len(f) > MOST_CHARACTERS or _levels(f) > MOST_LEVELS for f in formulas):
        raise ValueError(_TOO_LARGE)
    return "\t".join(formulas)


def _place(name: str, header: Sequence[str]) -> int:
    exact = [place for place, other in enumerate(header) if str(other) == name]
    key = name.strip().lower()
    found = exact or [p for p, other in enumerate(header) if str(other).strip().lower() == key]
    if len(found) != 1:
        raise ValueError(f"The header must name the column {name!r} once.")
    return found[0]


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _levels(formula: str) -> int:
    """How deeply its functions nest."""
    open_calls, deepest = [0], 0
    for bracket in re.findall(r"\w?\(|\)", re.sub('"[^"]*"', "", formula)):
        if bracket == ")":
            open_calls.pop()
        else:
            open_calls.append(open_calls[-1] + (bracket != "("))
            deepest = max(deepest, open_calls[-1])
    return deepest


def _string(text: str) -> str:
    """A tab or a line break would part the formula when it is pasted."""
    pieces = []
    for is_printable, characters in groupby(text, str.isprintable):
        run = "".join(characters)
        if is_printable:
            parts = (run[k : k + _LONGEST_STRING] for k in range(0, len(run), _LONGEST_STRING))
            pieces += ['"' + part.replace('"', '""') + '"' for part in parts]
        else:
            pieces += [f"{'CHAR' if c.isascii() else 'UNICHAR'}({ord(c)})" for c in run]
    return "&".join(pieces) or '""'


def _trimmed(text: str) -> str:
    """As TRIM, which also joins inner spaces."""
    return re.sub(" +", " ", text).strip(" ")


def _not(test: str) -> str:
    return test[4:-1] if test.startswith("NOT(") else f"NOT({test})"


def _literal(value: Category) -> str:
    return _string(value) if isinstance(value, str) else repr(value).upper().removesuffix(".0")


def _any(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"OR({','.join(tests)})"


def _among(cell: str, texts: Iterable[str]) -> str:
    """EXACT, since = ignores case. An array holds only plain strings."""
    strings = {text: _string(text) for text in texts}
    plain = [
        s for text, s in strings.items() if text.isprintable() and len(text) <= _LONGEST_STRING
    ]
    tests = [f"EXACT({cell},{string})" for string in strings.values() if string not in plain]
    if len(plain) > 1:
        return _any([f"OR(EXACT({cell},{{{','.join(plain)}}}))", *tests])
    return _any([*(f"EXACT({cell},{string})" for string in plain), *tests])


def _needed(term: Term) -> frozenset[int]:
    """The columns in which a gap leaves `term` undefined."""
    if term.kind == "number":
        return frozenset([term.column or 0])
    return frozenset().union(*map(_needed, term.parts if term.kind in _ARITHMETIC else ()))


class _Printer:
    """An empty cell counts as 0 in a spreadsheet, so each is tested before it is used."""

    def __init__(self, program: Program, letters: dict[int, str]) -> None:
        self.program, self.letters = program, letters

    def formula(self, root: Term) -> str:
        """It shows what it expects in place of a result, unless the header and the cells fit."""
        body = self._text(root, frozenset()).text
        if not (read := t.columns_read([root])):
            return f"={body}"
        expected, tests = [], []
        for index in read:
            column, letter = self.program.columns[index], self.letters[index]
            expected.append(f"{column.name} in {letter}, {notes.expectation(column, _KINDS)}")
            tests.append(f"TRIM(${letter}$1)<>{_string(_trimmed(column.name))}")
            if column.kind != "category":
                truth = f",ISLOGICAL(${letter}2)" * (column.kind != "boolean")
                tests.append(f'IF(ISTEXT(${letter}2),TRIM(${letter}2)<>""{truth})')
        note = _string(f"Expects {'; '.join(expected)}.")
        return f"=IF({_any(tests)},{note},{body})"

    def _text(self, term: Term, present: frozenset[int]) -> Text:
        """`present` holds the columns that an enclosing test has found to be no gaps."""
        if untested := _needed(term) - present:
            value = self._text(term, present | untested).text
            return Text(f"IF({self._all_present(untested)},{value},NA())")
        if term.column is not None:
            return self._cell(
                term, self.program.columns[term.column], f"${self.letters[term.column]}2"
            )
        if term.kind in t.COMPARISONS:
            return self._comparison(term, present)
        parts = [self._text(part, present) for part in term.parts]
        match term.kind:
            case "constant":
                return infix.number(term.value)._replace(text=_literal(term.value))
            case "label":
                return Text(_literal(self.program.classes[term.value]))
            case "whole":
                return Text(str(term.value))
            case "undefined":
                return Text("NA()")
            case "finite":
                return parts[0]
            case "call":
                return infix.applied(FUNCTIONS[term.value].excel or term.value.upper(), parts, "")
            case "fill" | "is_undefined" | "and" | "or":
                name = {"fill": "IFERROR", "is_undefined": "ISERROR"}.get(term.kind, term.kind)
                return infix.applied(name.upper(), parts, "")
            case "highest":
                scores, labels = (",".join(p.text for p in half) for half in t.halves(parts))
                places = ",".join(str(place + 1) for place in range(len(parts) // 2))
                best = f"MATCH(MAX({scores}),CHOOSE({{{places}}},{scores}),0)"
                return Text(f"CHOOSE({best},{labels})")
            case "cases":
                branches, default = t.branches_of(parts)
                opening = "".join(f"IF({test.text},{value.text}," for test, value in branches)
                return Text(opening + default.text + ")" * len(branches))
        return infix.arithmetic(term.kind, parts, "")

    def _comparison(self, term: Term, present: frozenset[int]) -> Text:
        untested = frozenset().union(*map(_needed, term.parts)) - present
        sides = (self._text(side, present | untested).within(SUM) for side in term.parts)
        test = Text(term.kind.replace("==", "=").join(sides), COMPARISON)
        if any(side.parts for side in term.parts):
            test = Text(f"IFERROR({test.text},FALSE)")
        return Text(f"IF({self._all_present(untested)},{test.text})") if untested else test

    def _all_present(self, indices: Iterable[int]) -> str:
        tests = [
            self._present(self.program.columns[k], f"${self.letters[k]}2") for k in sorted(indices)
        ]
        return tests[0] if len(tests) == 1 else f"AND({','.join(tests)})"

    def _present(self, column: ColumnDescription, cell: str) -> str:
        if column.kind == "boolean":
            return f"OR(ISLOGICAL({cell}),ISNUMBER({cell}))"
        if column.kind == "category":
            gap = _among(f"LOWER(TRIM({cell}))", typed_gap_words(column) or [""])
            if alike := self._matches(column, cell, spelled_like_gaps(column)):
                gap = f"AND({gap},{_not(_any(alike))})"
            return f"NOT(IFERROR({gap},TRUE))"
        if not column.gap_numbers:
            return f"ISNUMBER({cell})"
        others = ",".join(f"{cell}<>{_literal(gap)}" for gap in column.gap_numbers)
        return f"IF(ISNUMBER({cell}),AND({others}))"

    def _cell(self, term: Term, column: ColumnDescription, cell: str) -> Text:
        match term.kind, column.kind:
            # A sheet counts days, whose floats hold a date to well within a millisecond.
            case "number", "time":
                return Text(f"ROUND(({cell}-DATE(1970,1,1))*86400,3)")
            case "number", "duration":
                return Text(f"ROUND({cell}*86400,6)")
            case "number", kind:
                return Text(f"N({cell})" if kind == "boolean" else cell)
            case "one_of" | "none_of", _:
                test = f"IFERROR({_any(self._matches(column, cell, term.value))},FALSE)"
                return Text(test if term.kind == "one_of" else f"NOT({test})")
            case "is_gap", _:
                return Text(_not(self._present(column, cell)))
        return Text(self._present(column, cell))

    def _matches(
        self, column: ColumnDescription, cell: str, values: Sequence[Category]
    ) -> list[str]:
        if holds_only(column, bool):  # As text, TRUE is in the user's language.
            truths = [f"IF(ISLOGICAL({cell}),{cell}={_literal(value)})" for value in values]
        else:
            truths = []
        exact, trimmed, lowered = spellings(column, values)
        forms = {
            cell: exact,
            f"TRIM({cell})": list(map(_trimmed, trimmed)),
            f"LOWER(TRIM({cell}))": list(map(_trimmed, lowered)),
        }
        return truths + [_among(form, texts) for form, texts in forms.items() if texts]
