"""Reading a rule list: what `export_text` writes, and what a person would type."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evosearch.learning.columns import Category
from gabil.model.conditions import NUMERAL, Column
from gabil.model.rules import Rule, RuleList
from gabil.text.conditions import ConditionReader
from gabil.text.tokens import Tokens, Value, fail

Orders = Mapping[str, tuple[Category, ...]]


class Written(NamedTuple):
    """A model, the columns that it names, and its classes if it names any."""

    model: Any
    columns: list[Column]
    classes: list[Category] | None


def kind_of_text(text: str) -> str:
    """Whether a text is meant as a "list", a scorecard for "classes", or one for "numbers"."""
    keys = [token.key for token in Tokens(text).tokens]
    openings = {key for before, key in zip(["\n", *keys], keys, strict=False) if before == "\n"}
    if "then" in keys or openings & {"always", "else"}:
        return "list"
    return "classes" if openings & {"predict", "points"} else "numbers"


def read_list(text: str, orders: Orders) -> Written:
    tokens = Tokens(text)
    reader = ConditionReader(tokens, dict(orders))
    found: list[tuple[Any, Value, tuple[float, Value] | None]] = []
    while not tokens.finished:
        if tokens.take("order", "of"):
            reader.order()
            continue
        if found and found[-1][0] is None:
            fail(tokens.peek().line, "nothing can follow the default, which matches every row")
        if re.fullmatch(r"\d+\.|[-*•]", tokens.peek().key):  # An item's number or bullet
            tokens.place += 1
        tests = None
        if tokens.take("if") or tokens.take("elseif") or tokens.take("else", "if"):
            tests = reader.expression()
            if not (
                tokens.take(":") or tokens.take(",", "then") or tokens.take_on_any_line("then")
            ):
                tokens.expected("'and', 'or' or 'then'")
        elif not (tokens.take("else") or tokens.take("always")):
            tokens.expected("'if', 'else if' or 'else'")
        tokens.take(":")
        found.append((tests, *_outcome(tokens)))
    if not found or found[-1][0] is not None:
        line = found[-1][1].line if found else 1
        fail(line, "a list must end in a default for the other rows, such as 'else no'")
    named = [label for _, label, _ in found] + [note[1] for _, _, note in found if note]
    classes, label_of = name_classes(named)
    rules, nan = [], math.nan
    for tests, label, note in found:
        sure = label_of[label], 1.0
        own, chance = (label_of[note[1]], note[0]) if note and len(classes) > 1 else sure
        rest = (1 - chance) / max(1, len(classes) - 1)
        chances = tuple(chance if each == own else rest for each in classes)
        for conditions in reader.build(tests, label.line) if tests else [[]]:
            rules.append(Rule(tuple(conditions), label_of[label], nan, nan, nan, chances))
    log_loss = math.nan if any(note for _, _, note in found) else None
    return Written(RuleList(tuple(rules), math.nan, log_loss), reader.columns(), classes)


def _outcome(tokens: Tokens) -> tuple[Value, tuple[float, Value] | None]:
    """A class, and any chance in the note beside it. Counts are not read: they may be stale."""
    if tokens.finished:
        tokens.expected("a class")
    label, note = tokens.value("a class", ("else", "elseif", "if", "then")), None
    if tokens.peek().key == "(" and (percent := re.fullmatch(f"({NUMERAL})%", tokens.peek(1).key)):
        if not 0 <= (chance := float(percent[1].replace("−", "-")) / 100) <= 1:
            fail(label.line, "a chance must be from 0% to 100%")
        tokens.place += 2
        tokens.place += tokens.peek().key == "class" and bool(
            re.fullmatch(NUMERAL, tokens.peek(1).key)
        )
        note = chance, label if tokens.peek().kind == "mark" else tokens.value("a class")
        tokens.skip_line()
    tokens.take(",")
    if tokens.peek().key not in ("else", "elseif"):
        tokens.end_line()
    return label, note


def name_classes(named: Sequence[Value]) -> tuple[list[Category], dict[Value, Category]]:
    """The classes, sorted, and the one that each mention means. All are of one type."""
    label_of = {value: value.category for value in named}
    kinds = set(map(type, label_of.values()))
    if len(kinds) > 1:
        numbers = kinds == {int, float}
        label_of = {v: float(v.category) if numbers else v.text for v in named}
    return sorted(set(label_of.values())), label_of
