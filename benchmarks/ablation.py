"""Leaving one technique out of the search for formulas."""

from gp.formulas.proposers.monomials import REFORMULATIONS
from gp.formulas.proposers.registry import PROPOSERS
from gp.formulas.search import scoring
from gp.formulas.search.racing import Race

TECHNIQUES = [one.name for one in [*PROPOSERS, *REFORMULATIONS]] + ["racing", "inner-constants"]


def add_ablation_option(parser):
    parser.add_argument("--without", nargs="+", default=[], choices=TECHNIQUES, metavar="TECHNIQUE")


def leave_out(names):
    for registry in (PROPOSERS, REFORMULATIONS):
        registry[:] = [one for one in registry if one.name not in names]
    if "racing" in names:
        Race.set_cutoffs = lambda *_: None
    if "inner-constants" in names:
        scoring.FITTING_STEPS = 0
