"""From a search's finalists to its answer: the noise model, the best formula, and its rivals."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from evosearch.control.budget import Clock
from evosearch.parallel.threads import count_threads, for_chunks
from evosearch.pareto import pareto_front
from gp.formulas.effects.caps import capped
from gp.formulas.expression.spelling import reading_cost
from gp.formulas.expression.tree import Expression, number
from gp.formulas.finishing.polishing import Polisher
from gp.formulas.finishing.presenting import Finished, Presenter
from gp.formulas.finishing.related_forms import (
    with_free_exponents,
    with_whole_exponents,
    without_each_term,
    without_spikes,
)
from gp.formulas.finishing.smooth_misfit import LAW, law_under_smooth_misfit
from gp.formulas.finishing.starters import readings
from gp.formulas.finishing.uncertainty import Rival
from gp.formulas.objective.constraints import total_nats
from gp.formulas.objective.leverage import leverage_nats
from gp.formulas.objective.likelihood import Assessment
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.search.settings import Settings

T = TypeVar("T")

_COMPARISON_ROWS = 1024
_COMPARED, _STEPS = 6, 10
"""So many finalists, with so many steps each, decide which noise models are in the running."""

_CONTENDING_NATS, _POLISHED_TO_DECIDE = 6.0, 3
"""Under a noise model within so many nats of the best, so many finalists are polished."""

_NEARLY_EXACT = 1e-9
"""A fit that leaves under this share of the target's square is tried as an exact law."""

_FINISHED_BESIDE_A_LAW, _SPARE_NODES = 12, 8
"""A finalist may lose so many nodes in polishing: its intercept, and coefficients of 1."""

_RESPELLED_LAWS, _VARIED, _VARIED_NATS = 3, 3, 10.0
"""So many of the best fits, within so many nats of the best, are also tried in related forms."""

_MOST_RIVALS, RIVAL_NATS, _RIVAL_TEMPERING = 8, 8.0, 2.0
"""The search sees only some of the formulas that fit, so the odds against those are softened."""

_POLE_BETWEEN_INPUTS, _SECOND_READING = 16.0, 4.0
"""Nats: for a law that may have a pole, and for taking a starting formula's 1s as guesses."""

_SAME_MISFIT = 1e-3
_WORTH_THREADS = 4096
"""On fewer rows polishing is mostly Python, which threads would only slow down."""


@dataclass(frozen=True)
class Answer:
    """What a search has found for one output.

    Attributes:
        formulas: The best, then the constant, then any others for the front.
        strays: The table's rows that the best sets aside.
    """

    formulas: list[Finished]
    noise: NoiseModel
    strays: NDArray[np.intp]
    rivals: list[Rival] = field(default_factory=list)


class Finisher:
    """`answer` is always usable, and is the constant until `finish` has something better.

    `written` are the user's starting formulas, whose form costs nothing.
    """

    def __init__(
        self, polisher: Polisher, settings: Settings, written: Sequence[Expression]
    ) -> None:
        self.polisher, self.settings, self._written = polisher, settings, written
        self.has_answer = not np.ptp(polisher.original.y)

    @cached_property
    def answer(self) -> Answer:
        noise = self.polisher.likelihood.head(_COMPARISON_ROWS).compare_noise([], _STEPS)[0].noise
        return self._answer([self._constant(noise)], [], Clock())

    def finish(self, finalists: Sequence[Expression], clock: Clock) -> None:
        """`finalists` are in order of promise. At least one is polished, however short the time."""
        noise = self.polisher.likelihood.noise_models[0]
        starters: list[Assessment] = []
        fits = list(filter(None, [self._law(finalists[0], noise)]))
        if fits:  # With no noise to work out, only a plainer law or a smaller formula is of use.
            rest = [f for f in finalists[1:] if f.size < fits[0].formula.size + _SPARE_NODES]
            rest = [*finalists[1:_POLISHED_TO_DECIDE], *rest][:_FINISHED_BESIDE_A_LAW]
        else:
            noise, rest = (
                self._choose_noise(finalists, fits, clock),
                list(finalists[_POLISHED_TO_DECIDE:]),
            )
            starters = self._starters(noise)
        fits[:] = [self._constant(noise), *(fit for fit in fits if fit.noise is noise)]
        try:
            self._in_time(
                partial(self._polished, noise=noise), list(dict.fromkeys(rest)), fits, clock
            )
            self._in_time(self._admitted, list(self._related(fits, clock)), fits, clock)
            if not clock.expired and (law := law_under_smooth_misfit(fits, self.polisher.sample)):
                self._in_time(self._admitted, list(self._pruned(law)), fits, clock)
        except KeyboardInterrupt:
            clock.cancel()
            raise
        finally:
            self.answer, self.has_answer = self._answer(fits, starters, clock), True

    def _choose_noise(
        self, finalists: Sequence[Expression], fits: list[Assessment], clock: Clock
    ) -> NoiseModel:
        """Polish the first few under each likely noise model, into `fits`, and return the best."""
        polisher = self.polisher
        has_choice = polisher.sample.loss.has_scale and not clock.expired
        compared = finalists[: _COMPARED if has_choice else int(polisher.sample.loss.has_scale)]
        likelihood = polisher.likelihood.head(_COMPARISON_ROWS)
        ranked = likelihood.compare_noise(compared, _STEPS)
        whole = next((fit for fit in ranked if not fit.strays.any()), ranked[0])
        if not (whole.noise.is_given or likelihood.weights_are_precisions(whole)):
            polisher = self.polisher = polisher.weighted_by_importance()
            ranked = polisher.likelihood.head(_COMPARISON_ROWS).compare_noise(compared, _STEPS)
        close = [fit for fit in ranked if fit.score <= ranked[0].score + _CONTENDING_NATS]
        contenders = list(dict.fromkeys(fit.noise for fit in close))
        for noise in contenders:
            own = [fit.formula for fit in close if fit.noise is noise and fit.formula.function]
            polish = partial(self._polished, noise=noise)
            self._in_time(polish, [*finalists[:_POLISHED_TO_DECIDE], *own], fits, clock)
        others = [self._constant(noise) for noise in contenders]
        if self._written:
            others += [
                fit for noise in polisher.likelihood.noise_models for fit in self._starters(noise)
            ]
        return min([*fits, *others], key=lambda fit: fit.score).noise

    def _in_time(
        self,
        work: Callable[[T], Assessment | None],
        items: Sequence[T],
        fits: list[Assessment],
        clock: Clock,
    ) -> None:
        """Add the work's results to `fits`, in order, for as many items as there is time for."""
        done: dict[int, Assessment | None] = {}
        seconds, has_formula = [0.0], any(fit.formula.inputs() for fit in fits)

        def run(index: int, _: int) -> None:
            started = clock.elapsed
            # Presenting the results takes about as long as polishing did.
            has_time = clock.remaining > 2 * max(seconds) + sum(seconds) / 3
            # Time never runs out on a bare constant while the constraints turn finalists away.
            if has_time or not (has_formula or any(done.values())):
                done[index] = work(items[index])
                seconds.append(clock.elapsed - started)

        large = len(self.polisher.sample) > _WORTH_THREADS
        try:
            for_chunks(run, len(items), 1, count_threads(self.settings.n_jobs) if large else 1)
        finally:
            fits += filter(None, (done[index] for index in sorted(done)))

    def _polished(self, found: Expression, noise: NoiseModel) -> Assessment | None:
        polisher = self.polisher
        if not polisher.has_room_for(formula := polisher.simplified(found)):
            return None
        fit = polisher.likelihood.assess(formula, noise)
        return self._law(fit.formula, noise) or self._admitted(polisher.polish(fit))

    def _law(self, formula: Expression, noise: NoiseModel) -> Assessment | None:
        polisher, y = self.polisher, self.polisher.likelihood.y
        with np.errstate(all="ignore"):
            errors = y - polisher.likelihood.values_of(formula)
            if not errors @ errors <= _NEARLY_EXACT * (y @ y):
                return None
        law = polisher.exact(polisher.simplified(formula))
        return self._admitted(self._as_it_stands(law, noise)) if law else None

    def _related(self, fits: Sequence[Assessment], clock: Clock) -> Iterator[Assessment]:
        """Forms next to the best fits', which may be shorter or may show how sure they are."""
        polisher, ranked = self.polisher, _distinct(fits)
        for fit in ranked[:_VARIED] if not any(fit.exact for fit in fits) else ():
            if clock.expired or fit.score > ranked[0].score + _VARIED_NATS:
                return
            if not fit.formula.function:
                continue
            tied = polisher.conventions().tied_differences(fit.formula)
            for formula in [*tied, *with_whole_exponents(fit.formula)]:
                if polisher.has_room_for(formula := polisher.simplified(formula)):
                    yield polisher.likelihood.assess(formula, fit.noise)
            yield from self._pruned(fit)
            if "pow" in polisher.names:
                for formula in with_free_exponents(fit.formula):
                    yield polisher.without_redundancy(
                        polisher.likelihood.assess(formula, fit.noise)
                    )

    def _pruned(self, fit: Assessment) -> Iterator[Assessment]:
        polisher, formula = self.polisher, fit.formula
        for shorter in [*without_each_term(formula), *without_spikes(formula, polisher.sample)]:
            yield (refit := polisher.likelihood.assess(polisher.simplified(shorter), fit.noise))
            yield polisher.polish(refit)

    def _starters(self, noise: NoiseModel) -> list[Assessment]:
        polisher, fits = self.polisher, []
        for written in self._written:
            shifted = polisher.shifts.to_search(written)
            formula = polisher.simplifier().simplify(shifted) if shifted != written else written
            own = (
                self._admitted(polisher.likelihood.assess(reading, noise, steps=200), trusted=True)
                for reading in readings(formula, polisher.sample)
                if polisher.has_room_for(reading)
            )
            which = math.log(len(self._written))
            priced = [
                replace(fit, structure=which + _SECOND_READING * n)
                for n, fit in enumerate(own)
                if fit
            ]
            fits += sorted(priced, key=lambda fit: fit.score)[:1]
        return fits

    def _admitted(self, fit: Assessment, trusted: bool = False) -> Assessment | None:
        """The fit with the constraints' price added, unless it breaks one or has too few rows."""
        formula, sample = fit.formula, self.polisher.sample
        if not (trusted or fit.exact):
            formula = capped(formula, sample, self.polisher.names)
        if formula != fit.formula:
            if not self.polisher.has_room_for(formula):
                return None
            # With no steps the constants stay put, but they get no price either.
            again = self.polisher.likelihood.fit(formula, fit.noise, fit.strays, steps=0)
            fit = replace(again, constants=fit.constants)
        if not (
            fit.misfit < math.inf
            and self.settings.within_limits(self.polisher.shifts.to_table(formula))
        ):
            return None
        if not (trusted or fit.exact) and 2 * fit.n_fitted > max(sample.evidence, len(sample)) + 2:
            return None
        nats = total_nats(self.settings.constraints, formula, sample, fit.exact or trusted)
        if nats == math.inf and self._is_nearly_a_law(fit):
            nats = _POLE_BETWEEN_INPUTS + total_nats(
                self.settings.constraints, formula, sample, True
            )
        if nats < math.inf and not (trusted or fit.exact):
            nats += leverage_nats(fit, sample)
        return replace(fit, structure=fit.structure + nats) if nats < math.inf else None

    def _is_nearly_a_law(self, fit: Assessment) -> bool:
        """A law in several inputs may have a pole at a mix of them that can't occur, as v = c."""
        if len(fit.formula.inputs()) < 2 or not self.polisher.sample.loss.has_scale:
            return False
        return fit.dispersion < LAW * self._constant(fit.noise).dispersion

    def _constant(self, noise: NoiseModel) -> Assessment:
        return self.polisher.likelihood.assess(number(self.polisher.sample.best_constant), noise)

    def _as_it_stands(self, law: Expression, noise: NoiseModel) -> Assessment:
        no_strays = np.zeros(len(self.polisher.sample), bool)
        return replace(self.polisher.likelihood.fit(law, noise, no_strays, steps=0), exact=True)

    def _answer(self, fits: list[Assessment], starters: list[Assessment], clock: Clock) -> Answer:
        """The first of `fits` is the constant."""
        presenter, constant = Presenter(self.polisher, self.settings), fits[0]
        if law := self._plainest_law(fits, presenter, clock):
            fits = [
                law,
                *(fit for fit in fits if not fit.exact and fit.formula.size < law.formula.size),
            ]
        elif law := law_under_smooth_misfit([*fits, *starters], self.polisher.sample):
            floor = law.misfit  # No formula gets credit for a closer fit.
            fits, starters = (
                [replace(fit, structure=fit.structure + max(floor - fit.misfit, 0)) for fit in some]
                for some in (fits, starters)
            )
        ranked = _distinct([*starters, *fits])
        best = law if law and law.exact else ranked[0]
        front = pareto_front([fit.formula.size for fit in ranked], [fit.misfit for fit in ranked])
        rivals = [fit for fit in ranked[:_MOST_RIVALS] if fit.score < best.score + RIVAL_NATS]
        rivals = [best] if best.exact or not self.polisher.sample.loss.has_scale else rivals
        shown: dict[int, Finished] = {}
        for fit in [best, constant, *starters, *rivals, *(ranked[at] for at in sorted(front))]:
            is_starter = any(fit is one for one in starters)
            if id(fit) not in shown and (is_starter or len(shown) < 2 or not clock.expired):
                spelled = fit if is_starter or fit.exact else presenter.respelled(fit)
                finished = presenter.finished(spelled, fit.score, exact=fit.exact, best=best)
                shown[id(fit)] = replace(finished, pinned=is_starter or fit is best)
        strays = self.polisher.sample.rows[best.strays]
        close = [shown[id(fit)] for fit in rivals if id(fit) in shown]
        return Answer(list(shown.values()), best.noise, np.sort(strays), as_rivals(close))

    def _plainest_law(
        self, fits: Sequence[Assessment], presenter: Presenter, clock: Clock
    ) -> Assessment | None:
        """Exact formulas are all one law, so only the one that reads best is kept."""
        polisher = self.polisher
        laws = sorted(
            {fit.formula for fit in fits if fit.exact}, key=lambda f: (reading_cost(f), f)
        )
        laws += [polisher.respelled(law) for law in laws[:_RESPELLED_LAWS] if not clock.expired]
        allowed = [law for law in laws if self.settings.within_limits(presenter.unshifted(law))]
        if not allowed:
            return None
        law = min(allowed, key=reading_cost)
        if (usual := presenter.conventional(law)) != law:
            law = next(filter(polisher.is_exact, [polisher.with_plain_digits(usual), usual]), law)
        return self._as_it_stands(law, fits[0].noise)


def _distinct(fits: Sequence[Assessment]) -> list[Assessment]:
    """From the best down, with one spelling of each function."""
    kept: list[Assessment] = []
    for fit in sorted(fits, key=lambda one: one.score):
        if not any(abs(fit.misfit - other.misfit) < _SAME_MISFIT for other in kept):
            kept.append(fit)
    return kept


def as_rivals(close: Sequence[Finished]) -> list[Rival]:
    odds = [math.exp((close[0].score - one.score) / _RIVAL_TEMPERING) for one in close]
    pairs = zip(close, odds, strict=True)
    return [Rival(one.formula, one.estimate, own / sum(odds)) for one, own in pairs if one.estimate]
