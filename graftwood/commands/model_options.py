"""The options that choose an estimator and shape its search, for `fit` and `compare`."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from graftwood.commands.options import Generations

if TYPE_CHECKING:
    import pandas as pd

    from evosearch.learning.model import ReadableModel


class Kind(StrEnum):
    auto = "auto"
    formula = "formula"
    rules = "rules"
    classifier = "classifier"


@dataclass
class ModelOptions:
    kind: Annotated[
        Kind,
        typer.Option(
            "--model",
            metavar="KIND",
            case_sensitive=False,
            help="formula for numbers, rules for classes, or classifier for a formula per class. "
            "auto chooses between the first two.",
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
        typer.Option(metavar="FORMULA", help="A formula to start from. Repeatable."),
    ] = None
    loss: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For numbers: squared_error, absolute_error or huber."),
    ] = None
    noise: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a formula: even, relative or counts, if you know."),
    ] = None
    balanced: Annotated[
        bool, typer.Option("--balanced", help="For rules: give each class the same weight.")
    ] = False
    population: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="Models in each generation.")
    ] = None
    generations: Generations = None

    def estimator_for(
        self, X: "pd.DataFrame", y: "pd.Series", measured: bool = False
    ) -> "ReadableModel":
        """`measured` says that the target has error bars, and so holds no classes."""
        from graftwood.tasks import choose_model

        kind = Kind.formula if self.kind == Kind.auto and (measured or self.noise) else self.kind
        model = choose_model(y, kind, None if self.balanced else X)
        known = model.get_params()
        names = self.functions and tuple(self.functions.replace(",", " ").split())
        for option, parameter, value in [
            ("--max-size", "max_size" if "max_size" in known else "max_conditions", self.max_size),
            ("--functions", "functions", names),
            ("--start", "initial_formulas", self.start),
            ("--loss", "loss", self.loss),
            ("--noise", "noise", self.noise and self.noise.lower()),
            ("--balanced", "class_weight", self.balanced and "balanced"),
            ("--population", "population_size", self.population),
            ("--generations", "generations", self.generations),
        ]:
            if value and parameter not in known:
                raise ValueError(
                    f"{option} doesn't apply to a {type(model).__name__}. "
                    "Leave it out, or choose another --model."
                )
            if value:
                model.set_params(**{parameter: value})
        return model
