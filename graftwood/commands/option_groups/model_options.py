"""The options that choose an estimator and shape its search, for `fit` and `compare`."""

import os
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graftwood.commands.option_groups import knowledge_options, rule_options
from graftwood.commands.options import Generations

if TYPE_CHECKING:
    import pandas as pd

    from evosearch.learning.model import ReadableModel


class Kind(StrEnum):
    auto = "auto"
    formula = "formula"
    rules = "rules"
    scorecard = "scorecard"
    classifier = "classifier"


@dataclass
class ModelOptions:
    kind: Annotated[
        Kind,
        typer.Option(
            "--model",
            metavar="KIND",
            case_sensitive=False,
            help="formula for numbers, rules for classes, scorecard for either, or classifier for "
            "a formula per class. auto chooses between the first two.",
        ),
    ] = Kind.auto
    max_size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most nodes or conditions.")
    ] = None
    functions: Annotated[
        str | None, typer.Option(metavar="NAMES", help="For formulas, such as add,mul,sqrt.")
    ] = None
    start: Annotated[
        list[str] | None,
        typer.Option(
            metavar="START", help="A formula, or a file of rules, to start from. Repeatable."
        ),
    ] = None
    loss: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For numbers: squared_error, absolute_error or huber."),
    ] = None
    noise: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a formula: even, relative or counts, if you know."),
    ] = None
    objective: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For rules: log_loss, or accuracy for the shortest list."
        ),
    ] = None
    min_rows: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The fewest rows under a rule or term.")
    ] = None
    monotonic: rule_options.Monotonic = None
    balanced: rule_options.Balanced = False
    cost: rule_options.Cost = None
    min_precision: rule_options.MinPrecision = None
    population: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Models in each generation.")
    ] = None
    generations: Generations = None
    template: knowledge_options.Template = None
    fixed: knowledge_options.Fixed = None
    bounds: knowledge_options.Bounds = None
    constants_by: knowledge_options.ConstantsBy = None
    units: knowledge_options.Units = None
    target_units: knowledge_options.TargetUnits = None
    positive: knowledge_options.Positive = False
    require: knowledge_options.Require = None
    through: knowledge_options.Through = None
    nesting: knowledge_options.Nesting = None

    def estimator_for(
        self, X: "pd.DataFrame", y: "pd.Series", measured: bool = False
    ) -> "ReadableModel":
        """`measured` says that the target has error bars, and so holds no classes."""
        from graftwood.rule_files import read_rule_text
        from graftwood.tasks import as_target, choose_model

        for_classes = self.balanced or self.cost or self.min_precision or self.objective
        for_numbers = measured or self.noise or self.template or self.constants_by or self.units
        kind = Kind.formula if self.kind == Kind.auto and for_numbers else self._kind()
        model = choose_model(y, kind, None if for_classes else X)
        known = model.get_params()
        names = self.functions and tuple(self.functions.replace(",", " ").split())
        start: tuple[str, Any] = "initial_formulas", self.start
        if "initial_rules" in known:
            start = "initial_rules", [read_rule_text(path) for path in self.start or ()]
        labels = as_target(y, model)
        groups = self.constants_by and knowledge_options.columns([self.constants_by], list(X))[0]
        fixed = knowledge_options.fixed_values(self.fixed)
        asked = [
            ("--max-size", "max_size" if "max_size" in known else "max_conditions", self.max_size),
            ("--functions", "functions", names),
            ("--start", *start),
            ("--loss", "loss", self.loss),
            ("--noise", "noise", self.noise and self.noise.lower()),
            ("--objective", "objective", self.objective and self.objective.lower()),
            ("--min-rows", "min_rows", self.min_rows),
            ("--monotonic", "monotonic", rule_options.directions(self.monotonic, list(X.columns))),
            *rule_options.operating_point(labels, self.balanced, self.cost, self.min_precision),
            ("--population", "population_size", self.population),
            ("--generations", "generations", self.generations),
            ("--template", "template", self.template),
            ("--fixed", "fixed", fixed),
            ("--bounds", "bounds", knowledge_options.ranges(self.bounds)),
            ("--constants-by", "constants_by", groups),
            ("--units", "units", knowledge_options.units(self.units, list(X.columns), fixed)),
            ("--target-units", "target_units", self.target_units),
            ("--positive", "positive", self.positive),
            ("--require", "require", knowledge_options.columns(self.require, list(X.columns))),
            ("--through", "through", knowledge_options.points(self.through, list(X.columns))),
            ("--nesting", "nesting", knowledge_options.nesting_limits(self.nesting)),
        ]
        set_options(model, asked)
        return model

    def _kind(self) -> Kind:
        """A file to start from says what kind of model is wanted."""
        if self.kind != Kind.auto or not (self.start and os.path.isfile(self.start[0])):  # noqa: PTH113
            return self.kind
        from graftwood.rule_files import load_rules

        return Kind.scorecard if hasattr(load_rules(self.start[0]), "terms_") else Kind.rules


def set_options(model: Any, asked: list[tuple[str, str, Any]]) -> None:
    """Set the parameter of each option that has a value."""
    for option, parameter, value in asked:
        if value and parameter not in model.get_params():
            raise ValueError(
                f"{option} doesn't apply to a {type(model).__name__}. "
                "Leave it out, or choose another --model."
            )
        if value:
            model.set_params(**{parameter: value})
