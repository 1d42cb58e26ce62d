"""The parameters by which a user tells the regressor what is already known."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from evosearch.control.budget import Clock
from evosearch.learning.columns import column_names
from gp.formulas.data.sample import Sample
from gp.formulas.data.training import Training
from gp.formulas.estimators.base import FormulaEstimator
from gp.formulas.estimators.grouped import with_groups_as_categories
from gp.formulas.groups.search import GroupSearch
from gp.formulas.requirements.reading import Request, find_column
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
    constants_by: str | None

    def _training(self, frame: pd.DataFrame, *rest: Any, **more: Any) -> Training:
        if self.constants_by is not None:
            frame = with_groups_as_categories(frame, self._group_column)
        return super()._training(frame, *rest, **more)

    @property
    def _group_column(self) -> int:
        return find_column(self.constants_by, column_names(self), "constants_by")

    def _derives_inputs(self, clock: Clock) -> bool:
        return self.constants_by is None and super()._derives_inputs(clock)

    def _kind_of_search(
        self, training: Training, functions: Sequence[Function]
    ) -> tuple[list[int], Callable[..., FormulaSearch]]:
        request = Request(self.get_params(deep=False), training, functions)
        template = self._read_template(training, functions)
        if self.constants_by is not None:
            self._check_for_groups(training, request, template)

        def make_search(sample: Sample, settings: Settings, **rest: Any) -> FormulaSearch:
            if self.constants_by is not None:
                column = self._group_column
                return GroupSearch(training, column, template, request.on, sample, settings, **rest)
            if template:
                kind = PartsSearch if template.parts else TemplateSearch
                return kind(template, request.on(sample), sample, settings, **rest)
            if request:
                return RequiredSearch(request.on(sample), sample, settings, **rest)
            return FormulaSearch(sample, settings, **rest)

        return template.inputs if template else [], make_search

    def _check_for_groups(
        self, training: Training, request: Request, template: Template | None
    ) -> None:
        others = {
            "several targets": len(training.targets) > 1,
            "a template's parts to find": template and template.parts,
            "through": request.points,
            "warm_start": self.warm_start,
            "a loss other than squared_error": self.get_params()["loss"] != "squared_error",
        }
        for name in filter(others.get, others):
            raise ValueError(f"constants_by can't be combined with {name}.")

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
