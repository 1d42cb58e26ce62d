"""The parameters by which a user tells the regressor what is already known."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gp.formulas.data.training import Training
from gp.formulas.estimators.base import FormulaEstimator
from gp.formulas.search.run import FormulaSearch
from gp.formulas.templates.reading import read_template
from gp.formulas.templates.search import TemplateSearch
from gp.numeric.primitives import BUILT_IN, Function

Bounds = Mapping[str, tuple[float | None, float | None]]


class InformedEstimator(FormulaEstimator):
    template: str | None
    fixed: Mapping[str, float] | None
    bounds: Bounds | None

    def _kind_of_search(
        self, training: Training, functions: Sequence[Function]
    ) -> tuple[list[int], Callable[..., FormulaSearch]]:
        if self.template is None:
            if self.fixed or self.bounds:
                raise ValueError("fixed and bounds name the constants of a template. Give one.")
            return super()._kind_of_search(training, functions)
        if self.initial_formulas:
            raise ValueError("A template gives the form, so leave out initial_formulas.")
        known = BUILT_IN | {function.name: function for function in functions}
        template = read_template(
            self.template, self.fixed, self.bounds, training.features, training.names, known
        )
        return template.inputs, partial(TemplateSearch, template)
