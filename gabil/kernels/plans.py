"""What a local search is asked to do to a rule list, and what it gives back."""

from typing import NamedTuple

from gabil.kernels.hypotheses import Bits

FINAL_SWEEPS = 4
"""A local search ends by editing every rule in turn, until nothing changes or this many times."""
SWEEPS_IN_BUDGET = 8
"""If the work allowed would not pay for this many sweeps, each edits only some of the rules."""


class Plan(NamedTuple):
    """What to do to one hypothesis.

    Attributes:
        price: The loss that one bit of description is worth.
        max_rules: The limit on rules.
        max_conditions: The limit on conditions in all.
        max_work: About how many times a rule's edits may be scored. With 0 the list is measured
            as it is.
        deletions: Rules to delete at random, so that others can take their examples.
        moves: Rules to move to their best places.
        copies: Rules of other hypotheses to try.
        patience: Stop growing new rules after this many that don't pay.
        guards: Rules to add that pick out one class, whether or not they pay. Later rules can then
            do without the conditions that kept those examples out.
        default: For errors only: a class to hold as the default while rules are added, or -1.
        loss_weight: How many wins a loss weighs in a new rule. Pure rules leave room for more.
    """

    price: float
    max_rules: int
    max_conditions: int
    max_work: int
    deletions: int = 0
    moves: int = 0
    copies: int = 0
    patience: int = 3
    guards: int = 0
    default: int = -1
    loss_weight: float = 1.0


class Outcome(NamedTuple):
    """An improved hypothesis.

    Attributes:
        rules: Its bits.
        conditions: Its size.
        model_bits: The length of its description.
        loss: The examples that it gets wrong, or for a list of chances its log loss in bits.
        data_bits: The bits that give each example's class to someone who has the rules.
        work: How many times a rule's edits were scored.
    """

    rules: Bits
    conditions: int
    model_bits: float
    loss: float
    data_bits: float
    work: int
