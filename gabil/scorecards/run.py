"""One fit of a scorecard: from the estimator's parameters and the training rows to a front."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evosearch.control.budget import Clock
from evosearch.control.result import Result
from evosearch.parallel.islands import island_size
from evosearch.parallel.threads import count_threads
from evosearch.pareto import pareto_front
from gabil.additive.pilot import beats_a_constant, run_pilot
from gabil.additive.terms import Term as BinnedTerm
from gabil.data.encoding import allowed_values, choose_attributes
from gabil.data.orders import ranked, to_ranks
from gabil.data.training import Training
from gabil.model.conditions import Within
from gabil.model.operating_point import OperatingPoint
from gabil.model.scorecard import Scorecard, as_points
from gabil.scorecards.counting import count_scorecard
from gabil.scorecards.finishing import Finisher
from gabil.scorecards.rounding import Rounder
from gabil.scorecards.sample import RESOLUTION, Sample
from gabil.scorecards.search import DEFAULT_SIZE, ScorecardSearch
from gabil.settings import Settings

MAX_CLASSES = 50
_USUAL_CONDITIONS, _CONDITIONS_PER_CLASS = 32, 2  # The limit, unless the user sets one.
_MOST_CONDITIONS = 300
_FRONT_STEP = 0.6  # Each step down the front keeps this share of the conditions.


class Found(NamedTuple):
    """The card to use, the front that it is on, and the search that found them."""

    chosen: Scorecard
    front: list[Scorecard]
    result: Result


def learn_scorecard(
    settings: Settings,
    training: Training,
    point: OperatingPoint | None,
    clock: Clock,
    written: list[Scorecard],
) -> Found:
    rows = ranked(training)
    sample = Sample.of(rows, *choose_attributes(rows, RESOLUTION)[:2])
    usual = max(_USUAL_CONDITIONS, _CONDITIONS_PER_CLASS * len(training.classes))
    limit = int(min(settings.max_conditions or usual, _MOST_CONDITIONS))
    # A pilot that was cut short would set other prices, and a checkpoint would no longer match.
    pilot_clock = Clock(None if settings.checkpoint else max(1e-6, clock.remaining / 2))
    selection, pilot = run_pilot(sample.table, sample.loss, limit, settings.min_rows, pilot_clock)
    size = island_size(
        settings.population_size or settings.n_islands * DEFAULT_SIZE, settings.n_islands
    )
    search = ScorecardSearch(selection, size, count_threads(settings.n_jobs))
    search.starts = [*(_binned(card, sample, search) for card in written), pilot.terms]
    data = rows.columns, rows.table, rows.target, rows.weights, rows.directions
    fingerprint = data, size, limit, settings.min_rows, search.starts[:-1]
    budget = search.budget(settings.generations, settings.n_islands)
    result = settings.evolve(search.toolbox(), budget, clock, len(rows), fingerprint)

    finisher = Finisher(sample, replace(selection, loss=sample.loss))
    best = finisher.draft(search.decode(result.best) if result.best is not None else pilot.terms)
    best = finisher.pruned(best, finisher.selection) if clock.expired else finisher.refined(best)
    constant = finisher.draft([])
    if not best.terms and sample.attributes:  # The front still shows the likeliest term.
        free = selection.prices._replace(bit=0.0, attribute=0.0, precision_weight=0.0)
        hint = replace(selection, prices=free, max_size=1).extended(constant.model, [BinnedTerm()])
        best = finisher.draft(hint.terms) if hint else best
    is_real = beats_a_constant(finisher.selection, best.model)
    drafts = [best, constant] if is_real else [constant, best]
    while not clock.expired and (limit := int(_FRONT_STEP * best.model.size)):
        best = finisher.pruned(best, replace(finisher.selection, max_size=limit))
        drafts.append(best)
    cards = [
        _counted(Rounder(sample, training).scorecard(draft), training, point)
        for place, draft in enumerate(drafts)
        if place < 2 or not clock.expired
    ]
    sizes, losses = [card.size for card in cards], [card.loss for card in cards]
    front = [cards[index] for index in pareto_front(sizes, losses)] or cards[:1]
    return Found([card for card in front if card.size <= sizes[0]][-1], front, result)


def _counted(card: Scorecard, training: Training, point: OperatingPoint | None) -> Scorecard:
    card = count_scorecard(card, training, point)
    risk = card.risk
    if risk and len(risk.classes) > 2:  # Each class starts with what sets the totals level.
        even = np.array(risk.even)
        cutoffs = tuple((risk.cutoffs - even + 0.0).tolist())
        risk = replace(risk, even=(0.0,) * len(even), cutoffs=cutoffs)
        return replace(card, start=as_points(-even, whole=True), risk=risk)
    return card


def _binned(card: Scorecard, sample: Sample, search: ScorecardSearch) -> list[BinnedTerm]:
    """The terms on bins that come nearest to a written card's."""
    rules = search.encode([BinnedTerm()] * len(card.terms))
    attributes, edges = sample.attributes, sample.table.edges
    for bits, term in zip(rules, card.terms, strict=True):
        tests, line = [to_ranks(test) for test in term.conditions], term.line
        if line:
            ends = {"above": (line.start, line.end), "below": (-math.inf, line.start)}
            tests.append(Within(line.column, (ends.get(line.side, (-math.inf, math.inf)),)))
            places = [i for i, each in enumerate(attributes) if each.column == line.column]
            search.name_ramp(bits, places[0] if places else -1)
        bits[: edges[-1]] = allowed_values(attributes, tests)
    return search.decode(rules)
