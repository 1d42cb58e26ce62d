"""What `export_text` writes. `gabil.text.reading` reads it back."""

import math
from collections.abc import Sequence

import numpy as np

from evosearch.learning.columns import Category
from gabil.model.conditions import Condition, OneOf, show_value
from gabil.model.operating_point import rarest
from gabil.model.rules import RuleList, show_chance, show_rows
from gabil.model.scorecard import Risk, Scorecard, show_number, show_points

LINE = 88
_TABLE_LINES = 12
# The table of a scorecard leaves out the totals whose chances are nearer to 0 or 1 than this.
_LEAST_CHANCE = 0.005


def list_to_text(model: RuleList, classes: Sequence[Category]) -> str:
    lines = []
    for place, (rule, note) in enumerate(zip(model.rules, notes(model, classes), strict=True)):
        outcome = show_value(rule.label) + (f"  ({note})" if note else "")
        if not rule.conditions:
            lines.append(f"{'else' if place else 'always'} {outcome}")
            continue
        opening, tests = "else if" if place else "if", list(map(str, rule.conditions))
        line = f"{opening} {' and '.join(tests)} then {outcome}"
        if len(line) > LINE:
            joint = " and " if len(line) - len(outcome) <= LINE else "\n    and "
            line = f"{opening} {joint.join(tests)}\n    then {outcome}"
        lines.append(line)
    return "\n".join(lines + _orders(model.conditions))


def notes(model: RuleList, classes: Sequence[Category]) -> list[str]:
    """What is known of each rule: its chance and its rows, or else how often it was right."""
    if model.log_loss is None:
        return [rule.support for rule in model.rules]
    base_rates, found = model.base_rates, []
    for rule in model.rules:
        shown = rarest(base_rates) if len(classes) == 2 else classes.index(rule.label)
        chance = rule.probabilities[shown]
        word = "" if isinstance(classes[shown], str | bool) else "class "
        parts = [f"{show_chance(chance)} {word}{show_value(classes[shown])}"]
        if rule.rows > 0 and len(model.rules) > 1 and base_rates[shown]:
            lift = float(f"{chance / base_rates[shown]:.2g}")
            parts.append(f"{np.format_float_positional(lift, trim='-')} times the base rate")
        found.append(", ".join(filter(None, [*parts, show_rows(rule.rows)])))
    return found


def scorecard_to_text(card: Scorecard) -> str:
    risk, lines = card.risk, []
    if risk:
        named = risk.classes if len(risk.classes) != 2 else risk.classes[risk.event :][:1]
        shown = ", ".join(map(show_value, named))
        lines.append(f"points for {f'({shown})' if len(named) > 1 else shown}")
    if not risk or np.any(card.start):
        lines.append(f"start with {show_points(card.start)}")
    points = [show_points(term.points, "+") for term in card.terms]
    for own, term in zip(points, card.terms, strict=True):
        rows = show_rows(term.rows) if term.conditions else ""
        lines.append(f"{own:>{max(map(len, points))}} {term.name}" + (rows and f"  ({rows})"))
    lines += _orders(card.conditions)
    if risk and len(risk.classes) > 1:
        lines += [*meaning_of_totals(risk), ""]
        table = [[show_number(total), show_chance(chance)] for total, chance in short_table(card)]
        event = f"chance of {show_value(risk.classes[risk.event])}"
        headings = (
            ["total", event] if len(risk.classes) == 2 else ["lead", "chance against one rival"]
        )
        width = max(len(row[0]) for row in [headings, *table])
        lines += [f"{total:>{width}}  {chance}" for total, chance in [headings, *table]]
    return "\n".join(lines)


def meaning_of_totals(risk: Risk) -> list[str]:
    doubling = f"the odds double every {show_number(risk.doubling)} points"
    if len(risk.classes) == 2:
        event, other = (show_value(risk.classes[index]) for index in (risk.event, 1 - risk.event))
        cutoff = show_number(risk.cutoffs[0])
        return [
            f"predict {event} if the total is at least {cutoff}, else {other}",
            f"{doubling}, and are even at {show_number(risk.even[0])}",
        ]
    added = [
        f" after adding {show_points(tuple(-each for each in taken), '+')}" if any(taken) else ""
        for taken in (risk.cutoffs, risk.even)
    ]
    return [f"predict the highest total{added[0]}", f"{doubling} of lead{added[1]}"]


def short_table(card: Scorecard) -> list[tuple[float, float]]:
    """Some round totals, each with its chance."""
    low, high = table_range(card, _LEAST_CHANCE)
    power = 10 ** max(0, math.floor(math.log10(max(1, (high - low) / _TABLE_LINES))))
    step = next(f * power for f in (1, 2, 5, 10) if high - low <= _TABLE_LINES * f * power)
    return chances_of_totals(card, range(low + -low % step, high + 1, step))


def table_range(card: Scorecard, least_chance: float) -> tuple[int, int]:
    """The totals that training had, or the leads, as far as their chances differ from 0 and 1."""
    assert card.risk
    reach = card.risk.doubling * math.log2(1 / least_chance - 1)
    if len(card.risk.classes) != 2:
        return 0, math.ceil(reach)
    telling = card.risk.even[0] - reach, card.risk.even[0] + reach
    low, high = np.clip(telling, *card.span) if card.span else telling
    return math.floor(low), math.ceil(high)


def chances_of_totals(card: Scorecard, totals: Sequence[int]) -> list[tuple[float, float]]:
    assert card.risk
    even = card.risk.even if len(card.risk.classes) == 2 else (0.0,)
    pair = Risk((0, 1), 1, card.risk.doubling, even, even)
    chances = pair.chances(np.array(totals, np.float64)[:, None])[:, 1]
    return list(zip(totals, chances.tolist(), strict=True))


def _orders(conditions: list[Condition]) -> list[str]:
    """The scales that ranges of categories refer to."""
    columns = {
        test.column: None for test in conditions if isinstance(test, OneOf) and test.is_range
    }
    return [
        f"order of {show_value(column.name)}: {' < '.join(map(show_value, column.order))}"
        for column in columns
    ]
