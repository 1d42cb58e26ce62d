"""The base of the fits that run searches of their own, or none, in place of the main search."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from evosearch.control.budget import Clock
from evosearch.state import SearchState
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression
from gp.formulas.finishing.finisher import Answer
from gp.formulas.objective.likelihood import Likelihood
from gp.formulas.objective.noise import NoiseModel
from gp.formulas.requirements.reading import Requirements
from gp.formulas.search.run import FormulaSearch
from gp.formulas.search.settings import Settings

Path = str | os.PathLike[str] | None
MakeSearch = Callable[..., FormulaSearch]

_LEAST_SECONDS = 1e-3


class CompositeSearch(FormulaSearch):
    """On Ctrl-C it still ends with a formula of the form that was asked for."""

    def __init__(
        self, requirements: Requirements, sample: Sample, settings: Settings, **rest: Any
    ) -> None:
        super().__init__(sample, settings, **rest)
        self.requirements = requirements
        self._is_done = self._interrupted = False

    @property
    def has_answer(self) -> bool:
        return self._is_done

    def run(
        self,
        clock: Clock,
        seed: int,
        state: SearchState | None,
        checkpoint: Path,
        focus: Callable[[Expression], Sample | None] | None,
    ) -> None:
        try:
            answer = self._fit(clock, seed, checkpoint)
        except KeyboardInterrupt:
            self._interrupted = True
            answer = self._fit(Clock(0.0), seed, None)
        self.finisher.answer, self._is_done = answer, True
        if self._interrupted:
            raise KeyboardInterrupt

    def _fit(self, clock: Clock, seed: int, checkpoint: Path) -> Answer:
        raise NotImplementedError

    def _inner_search(
        self,
        make: MakeSearch,
        sample: Sample,
        noises: Sequence[NoiseModel],
        seeds: Sequence[Expression],
        n_searches: int,
    ) -> FormulaSearch:
        """One of several searches, which share the default budget as outputs do."""
        settings = replace(self.settings, n_outputs=self.settings.n_outputs * n_searches)
        return make(
            sample, settings, noise_models=noises, allows_strays=False, seeds=seeds, written=[]
        )

    def _run_inner(
        self, search: FormulaSearch, clock: Clock, share: float, seed: int, checkpoint: Path
    ) -> Answer:
        """Run it for a share of the time left. Ctrl-C leaves no time for anything more."""
        try:
            if not self._interrupted:
                own = Clock(max(share * clock.remaining, _LEAST_SECONDS))
                search.run(own, seed, None, checkpoint, None)
        except KeyboardInterrupt:
            self._interrupted = True
            clock.cancel()
        self.result = search.result or self.result
        return search.finisher.answer

    def _unshifted(self) -> Likelihood:
        plain = self.polisher.likelihood
        return replace(plain, fitter=plain.fitter.on(self.sample))
