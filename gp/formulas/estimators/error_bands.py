"""What a fitted regressor knows of its own errors."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from gp.formulas.data.targets import error_bars
from gp.formulas.estimators.fitted_model import FormulaModel, one_or_all
from gp.formulas.finishing.uncertainty import Estimate, Rival, curve_variance, interval
from gp.formulas.objective.losses import Floats

_BLOCK = 2**14


class ErrorBands(FormulaModel):
    """With several targets, each of these attributes is a list."""

    @property
    def noise_(self) -> Any:
        """The noise model: "even", "relative", "counts", or "sigma" if error bars were given."""
        self._estimates()
        return one_or_all([one.noise for one in self._findings])

    @property
    def strays_(self) -> Any:
        """The places in the training table of the rows that were set aside as strays."""
        self._estimates()
        return one_or_all([np.array(one.strays, np.intp) for one in self._findings])

    @property
    def constants_(self) -> Any:
        """A table of the fitted constants, in the formula's order."""
        tables = []
        for formula, estimate in zip(self._formulas, self._estimates(), strict=True):
            shown, distinct = formula.constants(), estimate.distinct
            columns = {
                "name": estimate.names or range(len(estimate.places)),
                "value": np.array(estimate.values, float),
                "standard_error": np.sqrt(np.diag(estimate.covariance)),
                "shown": np.array([shown[place] for place in estimate.places], float),
            }
            columns |= {"units": estimate.units} if estimate.units else {}
            table = pd.DataFrame(columns).iloc[list(distinct.values())].reset_index(drop=True)
            tables.append(table.assign(name=list(distinct)))
        return one_or_all(tables)

    @property
    def covariance_(self) -> Any:
        """The covariance matrix of `constants_`, given that the formula's form is right."""
        own = [(one.covariance, list(one.distinct.values())) for one in self._estimates()]
        return one_or_all([covariance[kept][:, kept] for covariance, kept in own])

    def predict_interval(
        self, X: Any, level: float = 0.95, *, sigma: Any = None, of_curve: bool = False
    ) -> Floats:
        """The range in which a new measurement should fall, as a low and a high end for each row.

        It allows for the noise, the constants' errors, and doubt about the formula's form.

        Args:
            level: The chance that it does.
            sigma: The new measurements' error bars. By default they are like those in training.
            of_curve: Give the band in which the true curve should lie, which leaves out the noise.

        Returns:
            An array of shape (rows, 2), or with several targets (rows, targets, 2).
        """
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
        values = self._values(X).T
        given = None if sigma is None else error_bars(sigma, values.shape)
        ends = []
        for output, (curve, estimate) in enumerate(
            zip(self._errors(X, values), self._estimates(), strict=True)
        ):
            noise = estimate.noise_at(values[output]) if given is None else given[output]
            deviation = curve if of_curve else np.hypot(curve, noise)
            ends.append(interval(values[output], deviation, estimate, level, given is None).T)
        return ends[0] if len(ends) == 1 else np.stack(ends, axis=1)

    def _errors(self, X: Any, values: Floats) -> Floats:
        """The standard error of each output's curve, whose `values` have a row for each output."""
        rivals = [
            found.rivals or [Rival(formula, estimate, 1.0)]
            for found, formula, estimate in zip(
                self._findings, self._formulas, self._estimates(), strict=True
            )
        ]
        columns, n_rows = self._read_inputs(X, [one.formula for own in rivals for one in own])
        variances = np.empty(values.shape)
        for start in range(0, n_rows, _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = {index: column[rows] for index, column in columns.items()}
            for output, own in enumerate(rivals):
                variances[output, rows] = curve_variance(
                    values[output, rows], own, block.__getitem__
                )
        return np.sqrt(variances)

    def _estimates(self) -> list[Estimate]:
        check_is_fitted(self)
        estimates = [one for one in self.pareto_front_[self.chosen_].estimates if one]
        if not self._findings:
            raise AttributeError(
                "This model was saved without its errors. Fit it again to get them."
            )
        if len(estimates) < len(self._findings):
            raise AttributeError(
                "This entry can't give the data under their noise, so it has no errors."
            )
        return estimates
