"""The estimators' parameters, checked, and the run of the generation loop that they describe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from deap.base import Toolbox

from evosearch.control.budget import Budget, Clock
from evosearch.control.options import check_counts
from evosearch.control.result import Interrupted, Result
from evosearch.loop import evolve

MIGRATION_INTERVAL = 4
_NO_LIMIT = 2**40
# Finishing passes over all the rows for each condition, so a long table leaves the search less of
# `max_time`: from the first of these shares down to the second at _LONG_TABLE rows.
_SEARCH_SHARE, _LEAST_SEARCH_SHARE, _LONG_TABLE = 0.85, 0.5, 500_000


@dataclass(kw_only=True)
class Settings:
    """What lists and scorecards have in common."""

    max_conditions: int | None
    min_rows: int | None
    monotonic: Mapping[Any, int] | None
    initial_rules: str | Sequence[str] | None
    population_size: int | None
    generations: int | None
    max_time: float | None
    n_islands: int
    scheduler: str | None
    checkpoint: Any
    n_jobs: int | None
    random_state: Any
    verbose: int
    class_weight: Any = None
    min_precision: Any = None

    def __post_init__(self) -> None:
        for name in ("max_conditions", "min_rows", "population_size", "generations"):
            if getattr(self, name) is not None:
                check_counts(1, **{name: getattr(self, name)})
        check_counts(1, n_islands=self.n_islands)
        Budget(max_time=self.max_time)

    @property
    def condition_limit(self) -> int:
        return int(min(self.max_conditions or _NO_LIMIT, _NO_LIMIT))

    @property
    def fewest_rows(self) -> int:
        return int(min(self.min_rows or 1, _NO_LIMIT))

    @property
    def starting_texts(self) -> list[str]:
        texts: Any = self.initial_rules or []
        texts = list(texts) if isinstance(texts, list | tuple) else [texts]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("initial_rules must be a model as text, or a list of such texts.")
        return [str(text) for text in texts]

    def evolve(
        self, toolbox: Toolbox, budget: Budget, clock: Clock, n_rows: int, fingerprint: Any
    ) -> Result:
        """Run a search, and leave time to finish its models. Ctrl-C only cancels the clock."""
        if self.max_time is not None:
            length = min(1, n_rows / _LONG_TABLE)
            share = _SEARCH_SHARE - (_SEARCH_SHARE - _LEAST_SEARCH_SHARE) * length
            # Counting the final models takes about half as long as reading the table did.
            budget = replace(
                budget, max_time=max(1e-6, share * clock.remaining - clock.elapsed / 2)
            )
        try:
            return evolve(
                toolbox,
                budget,
                random_state=self.random_state,
                verbose=self.verbose,
                n_islands=self.n_islands,
                migration_interval=MIGRATION_INTERVAL,
                n_jobs=self.n_jobs,
                scheduler=self.scheduler,
                checkpoint=self.checkpoint,
                fingerprint=fingerprint,
            )
        except Interrupted as interrupt:
            clock.cancel()
            return interrupt.result


@dataclass(kw_only=True)
class ListSettings(Settings):
    """The parameters of `GabilClassifier`."""

    objective: str
    max_rules: int | None
    search: str
    add_alternative: bool
    drop_condition: bool
    adaptive: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_rules is not None:
            check_counts(1, max_rules=self.max_rules)
        if self.objective not in ("log_loss", "accuracy"):
            raise ValueError(f"objective must be 'log_loss' or 'accuracy', not {self.objective!r}.")
        if self.search not in ("memetic", "original"):
            raise ValueError(f"search must be 'memetic' or 'original', not {self.search!r}.")
        if self.adaptive and self.search != "original":
            raise ValueError("adaptive belongs to the original search: GabilClassifier.original().")
        for name in ("min_rows", "monotonic", "initial_rules") if self.search == "original" else ():
            if getattr(self, name):
                raise ValueError(f"The original search takes no {name}.")

    @property
    def calibrated(self) -> bool:
        """Whether the search is for chances, and not for classes alone."""
        return self.objective == "log_loss" and self.search != "original"
