"""Rule lists and scorecards as pictures."""

from collections.abc import Sequence

import graphviz
import numpy as np

from evosearch import drawing
from evosearch.learning.columns import Category
from gabil.model.conditions import Condition, OneOf, show_value
from gabil.model.rules import RuleList, show_chance
from gabil.model.scorecard import Scorecard, show_number, show_points
from gabil.text import writing

_VALUES_DRAWN = 60


def draw_list(model: RuleList, classes: Sequence[Category]) -> graphviz.Digraph:
    """A ladder: each rule's tests lead across to its class, or down to the next rule."""
    graph = drawing.new_graph(nodesep="0.3", ranksep="0.2", ordering="")
    labels = list(dict.fromkeys(sorted((rule.label for rule in model.rules), key=str)))
    for place, (rule, note) in enumerate(
        zip(model.rules, writing.notes(model, classes), strict=True)
    ):
        outcome = drawing.label(show_value(rule.label), *filter(None, [note]))
        hue = (0.3 + labels.index(rule.label) / len(labels)) % 1
        sureness = rule.probabilities[classes.index(rule.label)]
        colour = f"{hue:.3f} {0.25 * sureness**2:.3f} 0.98"
        if rule.conditions:
            with graph.subgraph(graph_attr={"rank": "same"}) as rung:
                tests = drawing.label(*_drawn_tests(rule.conditions))
                rung.node(f"rule{place}", tests, group="rules")
                rung.node(f"class{place}", outcome, fillcolor=colour, group="classes")
                rung.edge(f"rule{place}", f"class{place}", "yes")
        else:
            graph.node(f"rule{place}", outcome, fillcolor=colour, group="rules")
        if place:
            graph.edge(f"rule{place - 1}", f"rule{place}", " no")
        if place and rule.conditions:
            graph.edge(f"class{place - 1}", f"class{place}", style="invis")
    return graph


def draw_scorecard(card: Scorecard) -> graphviz.Digraph:
    """Each term leads to the total with its points. The more they vary, the thicker its arrow."""
    graph, risk = drawing.new_graph(rankdir="LR", nodesep="0.12", ranksep="0.5"), card.risk
    heading = writing.scorecard_to_text(card).splitlines()[:1] if risk else ["prediction"]
    start = f"start with {show_points(card.start)}"
    graph.node("total", drawing.label(*heading, start), fillcolor=drawing.PLAIN)
    spreads = np.nan_to_num([term.spread for term in card.terms])
    for place, term in enumerate(card.terms):
        lines = _drawn_tests(term.conditions)
        lines = [*[str(term.line)] * bool(term.line), *[f"if {x}" for x in lines[:1]], *lines[1:]]
        lines[0] = f"{show_points(term.points, '+')} {lines[0]}"
        lowers = isinstance(term.points, int | float) and term.points < 0
        colour = drawing.BRANCH if lowers else drawing.LEAF
        graph.node(f"term{place}", drawing.label(*lines), fillcolor=colour)
        width = 0.6 + 3 * spreads[place] / (spreads.max() or 1)
        graph.edge(f"term{place}", "total", penwidth=f"{width:.2f}", tailport="e")
    if risk and len(risk.classes) > 1:
        word = "total" if len(risk.classes) == 2 else "lead"
        table = [
            f"{word} {show_number(total)}: {show_chance(chance)}"
            for total, chance in writing.short_table(card)
        ]
        lines = [writing.meaning_of_totals(risk)[0], *table]
        graph.node("risk", drawing.label(*lines), fillcolor=drawing.PLAIN)
        graph.edge("total", "risk")
    return graph


def _drawn_tests(conditions: Sequence[Condition]) -> list[str]:
    lines = []
    for place, condition in enumerate(conditions):
        if (
            isinstance(condition, OneOf)
            and len(condition.values) > _VALUES_DRAWN
            and not condition.is_range
        ):
            more = f"… {len(condition.values) - _VALUES_DRAWN:,} more"
            values = (*condition.values[:_VALUES_DRAWN], more.replace(",", ""))
            condition = OneOf(condition.column, values, condition.negated)
        first, *parts = str(condition).split(", ")
        lines.append(f"and {first}" if place else first)
        for part in parts:
            if len(lines[-1] + part) < writing.LINE // 2:
                lines[-1] += f", {part}"
            else:
                lines[-1:] = [f"{lines[-1]},", part]
    return lines
