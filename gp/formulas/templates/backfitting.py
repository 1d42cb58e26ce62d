"""One output's search for the parts of a template, each in turn."""

import math
import os
from functools import cached_property, partial
from operator import attrgetter

import numpy as np

from evosearch.control.budget import Clock
from gp.formulas.expression.tree import variable
from gp.formulas.finishing.exactness import error_scales, tolerance_for
from gp.formulas.finishing.finisher import Answer
from gp.formulas.objective.noise import EVEN
from gp.formulas.search.run import FormulaSearch
from gp.formulas.templates.composite import MakeSearch, Path
from gp.formulas.templates.parts import Filled, Filler
from gp.formulas.templates.search import UNDEFINED, TemplateSearch

_ROUNDS = 2
_SEARCH_SHARE = 0.8
"""Of a part's time. The rest is for the joint fits."""

_MOST_TRIED, _PRUNED = 12, 2

_score = attrgetter("score")


class PartsSearch(TemplateSearch):
    """The first round starts from the polynomials, and only its searches have checkpoints."""

    def _fit(self, clock: Clock, seed: int, checkpoint: Path) -> Answer:
        filler = Filler(
            self.template, self._unshifted(), self.requirements, self.polisher.simplifier()
        )
        # A checkpoint is for one target, so that must not depend on the time left.
        first = filler.with_polynomials(
            np.random.default_rng(seed), Clock() if checkpoint else clock
        )
        if not (first and first.fit.misfit < math.inf):
            raise ValueError(UNDEFINED)
        parts = list(self.template.parts)
        current, found = first, []
        for turn, k in enumerate(parts * _ROUNDS):
            is_later = turn >= len(parts)
            if is_later and (clock.expired or self._is_exact(current)):
                break
            path = None if is_later or not checkpoint else os.fspath(checkpoint)
            path = f"{path}.{self.template.form.names[k]}" if path and turn else path
            inputs, n_searches = self.template.parts[k], _ROUNDS * len(parts)
            own = current.parts[k].substitute(
                {i: variable(at) for at, i in enumerate(inputs)}.__getitem__
            )
            sample = filler.working_sample(current if is_later else first, k)
            make = self.part_searches.get(k, FormulaSearch)
            search = self._inner_search(make, sample, [EVEN], [own] * is_later, n_searches)
            answer = self._run_inner(search, clock, _SEARCH_SHARE / (n_searches - turn), seed, path)
            formulas = [
                one.substitute(inputs).formula for one in sorted(answer.formulas, key=_score)
            ]
            tried = [
                filler.trying(current, k, formula)
                for at, formula in enumerate(formulas[:_MOST_TRIED])
                if at < _PRUNED or not clock.expired
            ]
            if turn < len(parts) - 1:
                current = min(tried, key=partial(filler.length, k=k))
                continue
            tried.sort(key=filler.score)
            found += tried + [filler.pruned(one) for one in tried[:_PRUNED] if not clock.expired]
            current = min(found, key=filler.score)
        return self._best_of(filler, found, current)

    @cached_property
    def part_searches(self) -> dict[int, MakeSearch]:
        """What searches for each part, where that is no ordinary search."""
        return {}

    def _best_of(self, filler: Filler, found: list[Filled], best: Filled) -> Answer:
        """The noise model was chosen for the polynomials, so it is chosen again."""
        again = filler.best(best.named, best.parts, filler.plain.noise_models)
        if (noise := again.fit.noise) is not best.fit.noise and filler.score(again) < math.inf:
            found = [filler.best(one.named, one.parts, [noise]) for one in found]
        ranked = sorted(found, key=filler.score)
        kept = ranked[:1]
        for one in ranked[1:] if not self._is_exact(ranked[0]) else self._smaller(ranked):
            is_new = not any(math.isclose(one.fit.misfit, k.fit.misfit, abs_tol=1e-3) for k in kept)
            kept += [one] * (is_new and filler.score(one) < math.inf)
        return self._answer([(one.likelihood, one.fit, filler.score(one)) for one in kept])

    def _smaller(self, ranked: list[Filled]) -> list[Filled]:
        """Beside an exact law, only smaller formulas are of use."""
        return [one for one in ranked if one.fit.formula.size < ranked[0].fit.formula.size]

    def _is_exact(self, filled: Filled) -> bool:
        errors = (filled.fit.fitted - self.sample.y) / error_scales(self.sample.y)
        return bool(np.mean(errors**2) <= tolerance_for(filled.likelihood.precision) ** 2)
