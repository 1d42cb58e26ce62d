"""The parameters by which a user tells the regressor what is already known."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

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
from gp.formulas.units.fitting import search_with_units
from gp.formulas.units.reading import read_units
from gp.numeric.primitives import BUILT_IN, Function

Bounds = Mapping[str, tuple[float | None, float | None]]
Points = Sequence[tuple[Mapping[str, float], float]]


class InformedEstimator(FormulaEstimator):
    template: str | None
    fixed: Mapping[str, float] | None
    bounds: Bounds | None
    constants_by: str | None
    units: Mapping[str, str] | str | None
    target_units: str | None

    def _training(self, frame: pd.DataFrame, *rest: Any, **more: Any) -> Training:
        if self.constants_by is not None:
            frame = with_groups_as_categories(frame, self._group_column)
        return super()._training(frame, *rest, **more)

    @property
    def _group_column(self) -> int:
        return find_column(self.constants_by, column_names(self), "constants_by")

    def _may_derive_inputs(self) -> bool:
        return self.template is None and self.constants_by is None and not self._has_units

    def _kind_of_search(
        self, training: Training, functions: Sequence[Function], titles: list[str]
    ) -> tuple[list[int], Callable[..., FormulaSearch]]:
        request = Request(self.get_params(deep=False), training, functions)
        template = self._read_template(training, functions, self.fixed, self.bounds)
        if self.constants_by is not None:
            self._check_for_groups(training, request, template)
        elif self._has_units:
            return self._with_units(training, functions, titles, request, template)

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

    @property
    def _has_units(self) -> bool:
        return self.units is not None or self.target_units is not None

    def _with_units(
        self,
        training: Training,
        functions: Sequence[Function],
        titles: list[str],
        request: Request,
        template: Template | None,
    ) -> tuple[list[int], Callable[..., FormulaSearch]]:
        if len(titles) > 1:
            raise ValueError("units can't be combined with several targets.")
        fixed, names, features = self.fixed or {}, training.names, training.features
        system = read_units(self.units, self.target_units, names, features, titles[0], list(fixed))
        if not template:
            return [], partial(search_with_units, system, request, None)
        units = system.fixed
        values = {n: (x + units[n].offset) * system.factor(units[n]) for n, x in fixed.items()}
        unfixed = {**(self.bounds or {}), **dict.fromkeys(fixed, (None, None))}
        kept = {name: ends for name, ends in (self.bounds or {}).items() if name not in fixed}
        converted = self._read_template(training, functions, values, kept)
        written = self._read_template(training, functions, None, unfixed)
        assert converted
        assert written
        return template.inputs, partial(search_with_units, system, request, (converted, written))

    def _check_for_groups(
        self, training: Training, request: Request, template: Template | None
    ) -> None:
        others = {
            "several targets": len(training.targets) > 1,
            "a template's parts to find": template and template.parts,
            "units": self._has_units,
            "through": request.points,
            "warm_start": self.warm_start,
            "a loss other than squared_error": self.get_params()["loss"] != "squared_error",
        }
        for name in filter(others.get, others):
            raise ValueError(f"constants_by can't be combined with {name}.")

    def _read_template(
        self, training: Training, functions: Sequence[Function], fixed: Any, bounds: Any
    ) -> Template | None:
        if self.template is None:
            if self.fixed or self.bounds:
                raise ValueError("fixed and bounds name the constants of a template. Give one.")
            return None
        if self.initial_formulas:
            raise ValueError("A template gives the form, so leave out initial_formulas.")
        known = BUILT_IN | {function.name: function for function in functions}
        return read_template(self.template, fixed, bounds, training.features, training.names, known)
