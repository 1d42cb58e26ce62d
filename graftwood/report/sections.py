"""What the report's sections hold. A table is a list of rows of text, with the headings first."""

import copy
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from markupsafe import Markup

from graftwood import measurements, tasks
from graftwood.inputs import read_inputs
from graftwood.numerals import percent, plain
from graftwood.plots import effects, predictions, search
from graftwood.plots.fit import Fit
from graftwood.report import pictures
from graftwood.tables.read import Table
from graftwood.validation import comparison, failures, parts
from graftwood.validation.examples import Examples
from graftwood.validation.outcomes import Outcomes
from graftwood.validation.peers import fit_peers
from graftwood.validation.plan import Plan
from graftwood.validation.remarks import is_clearly_better
from graftwood.validation.review import find_surprises
from graftwood.validation.scores import class_scores, commonest_class_accuracy, scores, show_score

TextTable = list[list[str]]

_MOST_INPUTS_OF_A_CURVE, _MOST_NODES_TYPESET = 3, 60
_MOST_SEGMENTS, _MOST_ROWS, _MOST_INPUTS_OF_A_ROW, _MOST_CLASSES = 6, 8, 4, 30
_NEARLY_ALL = 0.8
_WIDE_FIGURE, _PANEL, _EFFECT = (7.0, 4.8), (4.4, 4.2), (3.5, 2.7)


@dataclass
class Sections:
    """The template asks for each piece as it needs it."""

    model: Any
    plan: Plan
    scored: Outcomes
    table: Table | None

    @property
    def target(self) -> str:
        return str(self.plan.train.y.name or "the target")

    @property
    def classes(self) -> bool:
        return self.scored.chances is not None

    @property
    def kind(self) -> str:
        return tasks.kind_of_model(self.model)

    @property
    def unit(self) -> str:
        return tasks.size_unit(self.model)

    @property
    def is_curve(self) -> bool:
        """Whether the model is a formula in a few measured quantities, which a figure can show."""
        kinds = [self.model.columns_[index].kind for index in self.model._used_columns()]
        few = len(kinds) <= _MOST_INPUTS_OF_A_CURVE and kinds.count("category") <= (len(kinds) > 1)
        return self.kind == "formula" and few

    @cached_property
    def scores(self) -> dict[str, str]:
        return {name: show_score(name, value) for name, value in scores(self.scored).items()}

    @property
    def accuracy_to_beat(self) -> str:
        return percent(commonest_class_accuracy(self.scored))

    # What the model says

    def equation(self) -> pictures.Picture | None:
        short = self.is_curve and self.model.size_ <= _MOST_NODES_TYPESET
        return pictures.equation(self.model.latex()) if short else None

    def words(self) -> list[tuple[str, str]]:
        """The model's text in words, each with the space after it."""
        return re.findall(r"(\S+)(\s*)", self.model.export_text())

    def diagram(self) -> pictures.Picture:
        return pictures.diagram(self.model)

    def constants(self) -> TextTable:
        return (
            measurements.constants_rows(self.model) if measurements.has_errors(self.model) else []
        )

    def noise(self) -> list[str]:
        if not measurements.has_errors(self.model):
            return []
        return measurements.account(self.model, self.plan.train.lines, self._line)

    @cached_property
    def _fit(self) -> Fit:
        rows = [self.plan.train, *filter(None, [self.plan.test])]
        return Fit.of(self.model, Examples.joined(rows))

    @property
    def holds_inputs(self) -> bool:
        return len(self._fit.panels()) > 1

    def fit_panels(self) -> list[tuple[str, Markup]]:
        """A panel for each input, with the screens that it is for. A single one comes twice."""
        fit, panels = self._fit, self._fit.panels()
        sizes = {"wide": _WIDE_FIGURE, "narrow": _PANEL} if len(panels) == 1 else {"any": _PANEL}
        return [
            (screen, pictures.figure(partial(fit.draw, one, legend=one is panels[0]), size))
            for one in panels
            for screen, size in sizes.items()
        ]

    # How well it does

    @cached_property
    def _trials(self) -> dict[str, list[comparison.Trial]]:
        """The peers on the plan's folds, and our outcomes on the same rows."""
        plan, focus, trials = self.plan, self.scored.focus, defaultdict(list)
        by_formula = {r.get("output"): r.get("seconds", np.nan) for r in self.model.logbook_}
        for train, test in plan.folds or [(plan.train, plan.train)]:
            if not plan.cross_validates:
                test = test.sample(comparison.MAX_ROWS)
            for peer in fit_peers(self.model, train.sample(comparison.MAX_ROWS), [test], 0):
                trials[peer.name].append(comparison.judge(peer, test, focus))
        ours = self.scored if plan.cross_validates else Outcomes.of(self.model, test, focus)
        seconds = sum(by_formula.values()) or np.nan
        first = comparison.Trial(ours, scores(ours), self.model.size_, self.unit, seconds)
        return {"this model": [first]} | {name: [_pooled(own)] for name, own in trials.items()}

    def comparison(self) -> TextTable:
        return _rows_of(comparison.as_text_columns(comparison.summarize(self._trials)))

    def better_peers(self) -> list[str]:
        ours, *peers = ((name, own[0].outcomes) for name, own in self._trials.items())
        return [name for name, outcomes in peers if is_clearly_better(outcomes, ours[1])]

    @property
    def peers_sample(self) -> str | None:
        sizes = len(self.plan.train), len(self.scored.rows)
        return f"{comparison.MAX_ROWS:,}" if max(sizes) > comparison.MAX_ROWS else None

    def gains(self) -> Markup:
        return pictures.plot(partial(predictions.draw_gains, self.scored))

    def calibration(self) -> Markup:
        return pictures.plot(partial(predictions.draw_calibration, self.scored))

    # How each input moves the prediction

    @cached_property
    def _effects(self) -> list[effects.Effect]:
        return effects.find_effects(self.model, self.plan.train.X, self.scored.focus)

    def effects(self) -> list[Markup]:
        shown = self._effects[: effects.MOST_INPUTS]
        return [pictures.plot(partial(effects.draw_effect, one, shown), _EFFECT) for one in shown]

    @property
    def inputs_not_drawn(self) -> list[str]:
        return [effect.input.name for effect in self._effects[effects.MOST_INPUTS :]]

    # Each rule's or term's rows

    def parts(self) -> TextTable:
        trained = Outcomes.of(self.model, self.plan.train, self.scored.focus)
        periods = {"in training": parts.count_parts(self.model, trained)}
        if self.is_curve and not (periods["in training"]["share"] < _NEARLY_ALL).any():
            return []  # Its terms apply to every row, so there is nothing to count.
        if self.plan.test:
            when = "held back" if self.plan.noun != "test row" else "in the test"
            periods[when] = parts.count_parts(self.model, self.scored)
        return parts.as_text_rows(periods, self.scored)

    # Where it fails

    def predictions(self) -> Markup:
        draw = predictions.draw_confusion if self.classes else predictions.draw_scatter
        values = self.scored.actual, self.scored.predicted
        return pictures.plot(partial(draw, *values, self.plan.train.y.name))

    def by_class(self) -> TextTable:
        if not self.classes or self.scored.focus is not None:
            return []
        counts = self.scored.rows.y.value_counts().head(_MOST_CLASSES)
        names = "AUC", "precision", "recall"
        rows = [["class", "rows", *names]]
        for label, n_rows in counts[counts > 0].items():
            found = class_scores(self.scored, label)
            rows.append([str(label), f"{n_rows:,}", *(show_score(n, found[n]) for n in names)])
        return rows

    def segments(self) -> TextTable:
        inputs = read_inputs(self.model, self.scored.rows.X)
        found = failures.weak_segments(inputs, self.scored)[:_MOST_SEGMENTS]
        show = percent if self.classes else plain
        rows = [
            [one.name, f"{one.rows:,}", show(one.actual), show(one.predicted), show(one.error)]
            for one in found
        ]
        table = [
            ["rows where", "count", parts.name_of_mean(self.scored), "predicted", "MAE"],
            *rows,
        ]
        return [row[: 4 if self.classes else None] for row in table] if rows else []

    def worst_rows(self) -> TextTable:
        scored, places = self.scored, failures.worst_rows(self.scored, _MOST_ROWS)
        if not len(places):
            return []
        show: Any = str if self.classes else plain
        columns = [
            [self._line, *map(str, scored.rows.lines[places])],
            ["actual", *map(show, scored.actual[places])],
            ["predicted", *map(show, scored.predicted[places])],
        ]
        if self.classes:
            columns.append(["actual's chance", *map(percent, scored.chance_of_actual[places])])
        inputs = read_inputs(self.model, scored.rows.X.iloc[places], self._strongest)
        columns += [[one.name, *map(one.show, one.values)] for one in inputs]
        return list(map(list, zip(*columns, strict=True)))

    @property
    def _strongest(self) -> list[int]:
        return sorted(effect.input.index for effect in self._effects[:_MOST_INPUTS_OF_A_ROW])

    @property
    def words_in_worst_rows(self) -> list[int]:
        """The columns of `worst_rows` that hold users' text."""
        kinds = enumerate((self.model.columns_[i].kind for i in self._strongest), 3 + self.classes)
        return [1, 2] * self.classes + [place for place, kind in kinds if kind == "category"]

    def surprises(self) -> TextTable:
        found = find_surprises(self.model, self.plan.test).to_numpy() if self.plan.test else []
        rows = [[name, what, f"{n_rows:,}"] for name, what, n_rows in found]
        return rows and [["column", "holds", "rows"], *rows]

    @property
    def _line(self) -> str:
        return "line" if self.table and self.plan.train.lines.min() > 0 else "row"

    # The search and the table

    def front_plot(self) -> Markup:
        return pictures.plot(partial(search.plot_front, self.model))

    def progress_plot(self) -> Markup:
        return pictures.plot(partial(search.plot_progress, self.model))

    def front(self) -> TextTable:
        """Each model on the front, with its score if it has unseen rows to be scored on."""
        rows, front = measurements.front_rows(self.model), self.model.pareto_front_
        if self.plan.test:
            name, test = "AUC" if self.classes else "R²", self.plan.test.sample(comparison.MAX_ROWS)
            other = copy.copy(self.model)
            found = (scores(Outcomes.of(other.use(e), test, self.scored.focus)) for e in front)
            column = [f"held-back {name}", *(show_score(name, one[name]) for one in found)]
            rows = [[*row, cell] for row, cell in zip(rows, column, strict=True)]
        return [[*row, text] for row, text in zip(rows, ["model", *map(str, front)], strict=True)]

    @property
    def place_in_front(self) -> int | None:
        return tasks.place_in_front(self.model)

    def readings(self) -> dict[str, str]:
        """How each column was read, with no cell of those that the model doesn't use."""
        assert self.table is not None
        used = {self.model.columns_[index].name for index in self.model._used_columns()}
        unused = set(self.table.X) - used
        return self.table.readings | dict.fromkeys(unused, "not used by the model")


def _pooled(trials: list[comparison.Trial]) -> comparison.Trial:
    """One peer's folds as one trial, as our own cross-validated score is."""
    outcomes = Outcomes.pooled([trial.outcomes for trial in trials])
    size, seconds = np.mean([(trial.size, trial.seconds) for trial in trials], axis=0)
    return trials[0]._replace(
        outcomes=outcomes, scores=scores(outcomes), size=size, seconds=seconds
    )


def _rows_of(columns: dict[str, list[str]]) -> TextTable:
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]
