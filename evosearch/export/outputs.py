"""What a model gives for a row, and the usual ways from scores to classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from evosearch.export import terms as t
from evosearch.export.terms import Term


@dataclass(frozen=True)
class Outputs:
    """A model, lowered to terms.

    Attributes:
        title: What it is, such as "A rule list".
        predictions: The label, or each number, by name.
        probabilities: For a classifier, that of each class.
        rule: For a rule list, the index of the rule that decides.
        is_table: Whether even one prediction comes as a column of a table, as a transformer's does.
    """

    title: str
    predictions: dict[str, Term]
    probabilities: Sequence[Term] = ()
    rule: Term | None = None
    is_table: bool = False


def logistic(log_odds: Term) -> Term:
    return 1 / (1 + t.call("exp", -log_odds))


def softmax(scores: Sequence[Term]) -> list[Term]:
    """Only differences are raised, so large scores do no harm."""
    return [
        1 / t.total(1 if j == k else t.call("exp", other - own) for j, other in enumerate(scores))
        for k, own in enumerate(scores)
    ]


def highest(scores: Sequence[Term]) -> Term:
    """The label of the first of the highest scores, none of which may be undefined."""
    labels = map(t.label, range(len(scores)))
    return Term("highest", (*map(t.constant, scores), *labels)) if len(scores) > 1 else t.label(0)
