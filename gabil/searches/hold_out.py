"""A check with held-out rows, for lists whose later conditions may only fit noise.

Noise that is gathered near a boundary makes errors there cheap to mend by chance, and nothing in
the training rows tells such rules from real ones. So the search is run again on part of the rows.
"""

from collections.abc import Callable

import numpy as np

from gabil.data.training import Training
from gabil.model.rules import RuleList, first_match

# With fewer rows, a held-out quarter says too little. With more, a second search takes too long.
_FEWEST_ROWS, _MOST_ROWS = 2000, 100_000
_SHORT_SHARE = 1 / 3  # Of the conditions, in a list that counts as far shorter.
# A long list that mends more than this share of a short one's errors needs no check.
_ERRORS_MENDED_BY_CHANCE = 0.6


def check_on_held_out_rows(
    front: list[RuleList], training: Training, search: Callable[[slice], list[RuleList]]
) -> RuleList:
    """The front's last list, or a far shorter one if held-out rows show that to be as good.

    `search` gives the front for some of the rows.
    """
    n_rows, chosen = len(training.labels), front[-1]
    learned_from = slice(n_rows // 4, None)
    if (
        not _FEWEST_ROWS <= n_rows <= _MOST_ROWS
        or training.weights[learned_from].sum() < _FEWEST_ROWS / 2
        or chosen.size * _SHORT_SHARE < 2
        or chosen.error < (1 - _ERRORS_MENDED_BY_CHANCE) * _short(front, chosen)[-1].error
    ):
        return chosen
    lists, held_out = search(learned_from), training.part(slice(n_rows // 4))
    best = min(_short(lists, chosen), key=lambda entry: _errors(entry, held_out))
    if not best.size or _errors(best, held_out) > _errors(lists[-1], held_out):
        return chosen
    return next(entry for entry in front if entry.size >= best.size or entry is chosen)


def _short(front: list[RuleList], chosen: RuleList) -> list[RuleList]:
    return [entry for entry in front if entry.size <= _SHORT_SHARE * chosen.size]


def _errors(model: RuleList, rows: Training) -> float:
    fired = first_match([rule.conditions for rule in model.rules], rows.table, len(rows.labels))
    labels = np.array([rows.classes.index(rule.label) for rule in model.rules])
    return float(rows.weights @ (labels[fired] != rows.labels))
