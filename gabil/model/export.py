"""A rule list as text and as a picture."""

import graphviz

from evosearch import drawing
from gabil.model.rules import OneOf, Rule, RuleList, show_value

_LINE = 88
_VALUES_DRAWN = 60


def to_text(model: RuleList) -> str:
    lines = []
    for place, rule in enumerate(model.rules):
        outcome = f"{show_value(rule.label)}  ({rule.support})"
        if not rule.conditions:
            lines.append(f"{'else' if place else 'always'} {outcome}")
            continue
        opening, tests = "else if" if place else "if", list(map(str, rule.conditions))
        line = f"{opening} {' and '.join(tests)} then {outcome}"
        if len(line) > _LINE:
            line = f"{opening} " + "\n    and ".join(tests) + f"\n    then {outcome}"
        lines.append(line)
    return "\n".join(lines)


def to_graphviz(model: RuleList) -> graphviz.Digraph:
    """A ladder: each rule's tests lead across to its class, or down to the next rule."""
    graph = drawing.new_graph(nodesep="0.3", ranksep="0.2", ordering="")
    labels = list(dict.fromkeys(sorted((rule.label for rule in model.rules), key=str)))
    for place, rule in enumerate(model.rules):
        outcome = drawing.label(show_value(rule.label), rule.support)
        hue = (0.3 + labels.index(rule.label) / len(labels)) % 1
        colour = f"{hue:.3f} {0.25 * rule.precision**2:.3f} 0.98"
        if rule.conditions:
            with graph.subgraph(graph_attr={"rank": "same"}) as rung:
                rung.node(f"rule{place}", drawing.label(*_drawn_tests(rule)), group="rules")
                rung.node(f"class{place}", outcome, fillcolor=colour, group="classes")
                rung.edge(f"rule{place}", f"class{place}", "yes")
        else:
            graph.node(f"rule{place}", outcome, fillcolor=colour, group="rules")
        if place:
            graph.edge(f"rule{place - 1}", f"rule{place}", " no")
        if place and rule.conditions:
            graph.edge(f"class{place - 1}", f"class{place}", style="invis")
    return graph


def _drawn_tests(rule: Rule) -> list[str]:
    lines = []
    for place, condition in enumerate(rule.conditions):
        if isinstance(condition, OneOf) and len(condition.values) > _VALUES_DRAWN:
            more = f"… {len(condition.values) - _VALUES_DRAWN:,} more"
            values = (*condition.values[:_VALUES_DRAWN], more.replace(",", ""))
            condition = OneOf(condition.column, values, condition.negated)
        first, *parts = str(condition).split(", ")
        lines.append(f"and {first}" if place else first)
        for part in parts:
            if len(lines[-1] + part) < _LINE // 2:
                lines[-1] += f", {part}"
            else:
                lines[-1:] = [f"{lines[-1]},", part]
    return lines
