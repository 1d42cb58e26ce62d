"""One of a model's outputs, with all that a printer needs to know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from msgspec.structs import replace

from evosearch.export import terms as t
from evosearch.export.notes import shown
from evosearch.export.outputs import Outputs
from evosearch.learning.columns import Category
from evosearch.learning.description import ColumnDescription

Output = Literal["prediction", "probability", "rule"]


@dataclass(frozen=True)
class Program:
    """What one export computes.

    Attributes:
        summary: A sentence on what it gives.
        results: Each value that it gives, by name.
        columns: The columns that it reads, by their index in the model.
        classes: What its labels stand for.
    """

    summary: str
    results: dict[str, t.Term]
    columns: dict[int, ColumnDescription]
    classes: Sequence[Category]

    @property
    def terms(self) -> list[t.Term]:
        return list(self.results.values())

    @property
    def gives_labels(self) -> bool:
        return any(term.kind == "label" for term in t.walk(self.terms))


def select(
    outputs: Outputs,
    columns: Sequence[ColumnDescription],
    classes: Sequence[Category],
    output: Output,
    label: Any = None,
) -> Program:
    """The program for `output`. `label` picks one class's probability."""
    if output not in get_args(Output):
        raise ValueError(f"output must be one of {', '.join(get_args(Output))}, not {output!r}.")
    if label is not None and output != "probability":
        raise ValueError(
            "A label picks a class's probability, so ask for the output 'probability'."
        )
    if output == "prediction":
        results = outputs.predictions
        gives = "the class" if classes else "the value" if len(results) == 1 else ""
    elif output == "rule":
        if outputs.rule is None:
            raise ValueError("Only a rule list gives a rule's number.")
        results, gives = {"rule": outputs.rule}, "the number of the rule that decides, from 0"
    else:
        if not outputs.probabilities:
            raise ValueError("Only a classifier gives probabilities.")
        wanted = _classes_wanted(classes, label)
        results = {f"P({classes[k]})": outputs.probabilities[k] for k in wanted}
        gives = f"the probability of {shown(classes[wanted[0]])}" if len(wanted) == 1 else ""
    gives = gives or f"these in order: {', '.join(map(shown, results))}"
    read = columns_used(list(results.values()), columns)
    return Program(f"{outputs.title} from Graftwood. It gives {gives}.", results, read, classes)


def columns_used(
    roots: Sequence[t.Term], columns: Sequence[ColumnDescription]
) -> dict[int, ColumnDescription]:
    """The columns that are read. An edited model may name a category that training lacked."""
    known = {index: dict.fromkeys(columns[index].categories) for index in t.columns_read(roots)}
    for term in t.walk(roots):
        if term.column is not None and term.value:
            known[term.column] |= dict.fromkeys(term.value)
    return {index: replace(columns[index], categories=tuple(known[index])) for index in known}


def _classes_wanted(classes: Sequence[Category], label: Any) -> list[int]:
    if label is None:
        return [1] if len(classes) == 2 else list(range(len(classes)))
    # A command line gives every label as text.
    found = [k for k, known in enumerate(classes) if label in (known, str(known))]
    if not found:
        raise ValueError(
            f"There is no class {label!r}. Choose from {', '.join(map(str, classes))}."
        )
    return found[:1]
