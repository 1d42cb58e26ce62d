"""Scores and constants as the commands print them."""

from typing import Any

from graftwood import measurements
from graftwood.commands.console import aligned
from graftwood.numerals import percent
from graftwood.validation.outcomes import Outcomes
from graftwood.validation.scores import commonest_class_accuracy, scores, show_score

_FOR_A_CLASS = ("precision", "recall", "lift", "calibration error")


def score_lines(outcomes: Outcomes, rows: str, in_full: bool = True) -> list[str]:
    """In full, classes get a second line and the accuracy to beat."""
    shown = {name: f"{name} {show_score(name, v)}" for name, v in scores(outcomes).items()}
    for_a_class = [shown.pop(name) for name in _FOR_A_CLASS if name in shown]
    if not (for_a_class and in_full):
        return [f"On {rows}: {', '.join(shown.values())}"]
    shown["accuracy"] += (
        f" (the commonest class alone: {percent(commonest_class_accuracy(outcomes))})"
    )
    return [
        f"On {rows}: {', '.join(shown.values())}",
        f"  {about_class(outcomes)}: {', '.join(for_a_class)}",
    ]


def about_class(outcomes: Outcomes) -> str:
    return "averaged over the classes" if outcomes.focus is None else f"for class {outcomes.focus}"


def measurement_lines(model: Any, *numbering: Any) -> list[str]:
    """The constants with their errors, the noise model and the strays, if the model has them."""
    if not measurements.has_errors(model):
        return []
    table = aligned(measurements.constants_rows(model), right=(1,))
    return [*table, *[""] * bool(table), *measurements.account(model, *numbering)]
