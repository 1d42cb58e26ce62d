"""The parameters by which a user tells the regressor what is already known."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gp.formulas.data.sample import Sample
from gp.formulas.data.training import Training
from gp.formulas.estimators.base import FormulaEstimator
from gp.formulas.requirements.reading import Request
from gp.formulas.requirements.search import RequiredSearch
from gp.formulas.search.run import FormulaSearch
from gp.formulas.search.settings import Settings
from gp.formulas.templates.backfitting import PartsSearch
from gp.formulas.templates.reading import Template, read_template
from gp.formulas.templates.search import TemplateSearch
from gp.numeric.primitives import BUILT_IN, Function

Bounds = Mapping[str, tuple[float | None, float | None]]
Points = Sequence[tuple[Mapping[str, float], float]]


class InformedEstimator(FormulaEstimator):
    template: str | None
    fixed: Mapping[str, float] | None
    bounds: Bounds | None

    def _kind_of_search(
        self, training: Training, functions: Sequence[Function]
    ) -> tuple[list[int], Callable[..., FormulaSearch]]:
        request = Request(self.get_params(deep=False), training, functions)
        template = self._read_template(training, functions)

        def make_search(sample: Sample, settings: Settings, **rest: Any) -> FormulaSearch:
            if template:
                kind = PartsSearch if template.parts else TemplateSearch
                return kind(template, request.on(sample), sample, settings, **rest)
            if request:
                return RequiredSearch(request.on(sample), sample, settings, **rest)
            return FormulaSearch(sample, settings, **rest)

        return template.inputs if template else [], make_search

    def _read_template(self, training: Training, functions: Sequence[Function]) -> Template | None:
        if self.template is None:
            if self.fixed or self.bounds:
                raise ValueError("fixed and bounds name the constants of a template. Give one.")
            return None
        if self.initial_formulas:
            raise ValueError("A template gives the form, so leave out initial_formulas.")
        known = BUILT_IN | {function.name: function for function in functions}
        return read_template(
            self.template, self.fixed, self.bounds, training.features, training.names, known
        )
