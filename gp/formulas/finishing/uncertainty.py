"""The errors of a formula's constants, and of the curve that it draws."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from scipy.special import stdtrit

from gp.formulas.data.features import Feature
from gp.formulas.expression.tree import Expression, number
from gp.formulas.objective.likelihood import Assessment, Likelihood
from gp.formulas.objective.losses import Floats

_VAGUEST = 1e4
"""A constant that the rows don't pin down at all gets an error of so many times its size."""

_MOST_FREEDOM = 1e6
_NORMAL_QUANTILE = 0.9, 1.645
"""Under a robust loss, the scatter is taken from this quantile of the errors' sizes."""

NonNegative = Annotated[float, msgspec.Meta(ge=0)]


class GroupEstimate(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The constants of a formula that was fitted to several groups.

    Attributes:
        places: Where each constant stands: as a number if it is `shared`, and else as a table.
        values: A row for each group, before rounding.
        roots: A square root of each group's covariance. The first columns, one for each shared
            constant, are errors that all groups have in common.
    """

    names: list[str]
    places: list[Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(min_length=1)]]
    shared: list[bool]
    values: Annotated[list[list[float]], msgspec.Meta(min_length=1)]
    roots: list[list[list[float]]]

    def check(self, formula: Expression, features: Sequence[Feature]) -> None:
        rows: list[Any] = [self.places, self.shared, *self.values, *self.roots]
        rows += itertools.chain(*self.roots)
        nodes, count = dict(enumerate(formula.walk())), len(self.values)
        tables = {i for i, f in enumerate(features) if f.exhaustive and len(f.groups) == count}
        is_whole = len(self.roots) == count and all(len(row) == len(self.names) for row in rows)
        if not is_whole or not all(
            at in nodes and (nodes[at].value is not None if same else nodes[at].index in tables)
            for own, same in zip(self.places, self.shared, strict=True)
            for at in own
        ):
            raise ValueError("A formula's errors don't match its groups.")


class Estimate(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A formula's fitted constants, and the noise around it.

    Attributes:
        places: Where each constant stands in the formula, in prefix order.
        values: Their values before rounding.
        root: A square root of their covariance, which is `root @ root.T`. Unlike the covariance,
            it loses no digits when the constants are strongly correlated.
        freedom: The degrees of freedom of the noise's size.
        scatter: A new measurement's standard deviation is `scatter * abs(value)**(power/2)`.
        names: The user's names for them, or empty ones. A name may stand in several places.
        units: Each one's units as text, if the columns had some.
        groups: The constants, in place of all the above, if they were fitted by group.
    """

    places: tuple[Annotated[int, msgspec.Meta(ge=0)], ...]
    values: tuple[float, ...]
    root: tuple[tuple[float, ...], ...]
    freedom: Annotated[float, msgspec.Meta(ge=1)]
    scatter: NonNegative
    power: Annotated[float, msgspec.Meta(ge=0, le=2)]
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    groups: GroupEstimate | None = None

    @property
    def distinct(self) -> dict[str, int]:
        """Each constant's name, and its first index. Those with no name are c1, c2, ..."""
        spare = (name for n in itertools.count(1) if (name := f"c{n}") not in self.names)
        found: dict[str, int] = {}
        for index, name in enumerate(self.names or [""] * len(self.places)):
            found.setdefault(name or next(spare), index)
        return found

    @property
    def covariance(self) -> Floats:
        root = np.reshape(self.root, (len(self.places),) * 2)
        return root @ root.T

    def noise_at(self, values: Floats) -> Floats:
        return self.scatter * abs(values) ** (self.power / 2)

    def check(self, formula: Expression, features: Sequence[Feature]) -> None:
        if self.groups:
            self.groups.check(formula, features)
        lengths = {len(self.places), len(self.values), len(self.root), *map(len, self.root)}
        lengths |= {len(self.names or self.places), len(self.units or self.places)}
        if len(lengths) > 1 or not set(self.places) <= formula.constants().keys():
            raise ValueError("A formula's errors don't match its constants.")

    def curve(self, formula: Expression, column: Callable[[int], Floats]) -> tuple[Any, Any]:
        """The unrounded formula's value, and its variance by the delta method."""
        exact = formula.replacing(dict(zip(self.places, map(number, self.values), strict=True)))
        value = exact.evaluate(column)
        if not self.places:
            return value, 0.0
        slopes = np.broadcast_arrays(value, *exact.gradient(column, self.places))[1:]
        with np.errstate(all="ignore"):
            return value, (
                (np.transpose(self.root) @ np.array(slopes).reshape(len(slopes), -1)) ** 2
            ).sum(axis=0)


class Rival(NamedTuple):
    """A formula that is about as likely as the best, and its share of the probability."""

    formula: Expression
    estimate: Estimate
    probability: float


def curve_variance(
    value: Floats, rivals: Sequence[Rival], column: Callable[[int], Floats]
) -> Floats:
    """The expected square of the distance from `value` to the true curve, over the rivals.

    A rival that is undefined on a row has no say there.
    """
    total, probability = np.zeros(len(value)), np.zeros(len(value))
    with np.errstate(all="ignore"):
        for rival in rivals:
            own, variance = rival.estimate.curve(rival.formula, column)
            defined = ~np.isnan(square := variance + (own - value) ** 2)
            total += np.where(defined, rival.probability * square, 0.0)
            probability += rival.probability * defined
        return total / probability


def interval(
    value: Floats, deviation: Floats, estimate: Estimate, level: float, may_skew: bool
) -> Floats:
    """Student's interval, on the scale where the noise is even. It has a row for each end."""
    width = np.array([[-1.0], [1.0]]) * stdtrit(estimate.freedom, (1 + level) / 2) * deviation
    if not (may_skew and estimate.power):
        return value + width
    # Powers from Box and Cox. A cube root suits relative noise better than the logarithm.
    power = 1 - estimate.power / 3
    with np.errstate(all="ignore"):
        ends = value * (1 + power * width / value).clip(0) ** (1 / power)
    return np.where(deviation < abs(value), ends, value + width)


class Linearised(NamedTuple):
    """A fit's constants, with the upper Cholesky factor of the inverse of their covariance.

    `roots` is the inverse of each row's standard error.
    """

    estimate: Estimate
    factor: Floats
    roots: Floats


def linearise(
    fit: Assessment,
    places: Sequence[int],
    likelihood: Likelihood,
    slopes: Sequence[Any] = (),
    n_fitted: int = 0,
) -> Linearised:
    """Standard errors as for weighted least squares, or under another loss, Huber's for it.

    `slopes` are the derivatives by the constants, if some stand in other places too.
    `n_fitted` counts any further constants.
    """
    sample, kept, noise = likelihood.sample, ~fit.strays, fit.noise
    constants = fit.formula.constants()
    values = np.array([constants[place] for place in places])
    evidence = sample.evidence * sample.counts[kept].sum() / sample.counts.sum()
    freedom = max(evidence - len(places) - n_fitted, 1.0)
    squares = likelihood.squares(fit.fitted, noise)[kept]
    dispersion = np.average(squares, weights=sample.counts[kept]) * evidence / freedom
    unit = noise.unit_dispersion(likelihood.precisions)
    # Error bars that the user gave are never narrowed, however close the fit.
    if fit.scale_is_known or (noise.is_given and dispersion < unit):
        dispersion, freedom = unit, _MOST_FREEDOM
    scatter = dispersion
    weights = fit.weights
    if not sample.loss.has_scale:
        weights = weights * 2 * sample.loss.as_least_squares(sample.y, fit.fitted)[1]
        dispersion = scatter = 1.0
    elif not sample.loss.takes_noise_model:
        dispersion, scatter = _robust_variances(fit, likelihood, evidence / freedom)
    variance = max(float(dispersion * sample.counts[kept].sum() / evidence), 1e-300)
    slopes = slopes or fit.formula.gradient(sample.inputs.__getitem__, places)
    roots, sizes = np.sqrt(weights) / math.sqrt(variance), np.where(values, abs(values), 1.0)
    design = (
        np.array([slope * roots for slope in slopes]).reshape(len(places), len(sample)).T * sizes
    )
    factor = np.linalg.qr(np.vstack([np.nan_to_num(design), np.eye(len(places)) / _VAGUEST]), "r")
    root = np.linalg.inv(factor) * sizes[:, None]
    estimate = Estimate(
        tuple(places),
        tuple(values.tolist()),
        tuple(map(tuple, np.nan_to_num(root).tolist())),
        float(freedom),
        *_scatter(fit, likelihood, float(scatter)),
    )
    return Linearised(estimate, factor / sizes, roots)


def _robust_variances(
    fit: Assessment, likelihood: Likelihood, inflation: float
) -> tuple[float, float]:
    """The variance that least squares would need to be as precise, and that of the usual row."""
    sample, loss = likelihood.sample, likelihood.sample.loss
    errors = likelihood.y - fit.fitted
    step = float(np.median(abs(errors))) or 1e-300

    def influence(shift: float) -> Floats:
        _, residual, weight = loss.surrogate_at(likelihood.y, fit.fitted + shift)
        return residual * weight

    steepness = sample.mean(influence(-step) - influence(step)) / (2 * step)
    precision = np.average(likelihood.precisions, weights=sample.counts)
    variance = precision * sample.mean(influence(0.0) ** 2) / steepness**2 if steepness > 0 else 0.0
    share, deviations = _NORMAL_QUANTILE
    usual = np.quantile(likelihood.precisions * errors**2, share) / deviations**2
    return variance * inflation, usual * inflation


def _scatter(fit: Assessment, likelihood: Likelihood, dispersion: float) -> tuple[float, float]:
    """A new measurement's noise. It follows any power of the value that the rows' errors do."""
    logs, power = -np.log(likelihood.precisions), fit.noise.power
    sizes = np.log(abs(fit.fitted) + 1e-300)
    if not power and np.ptp(logs) and np.ptp(sizes) and abs(np.sign(fit.fitted).sum()) == len(logs):
        power = float(np.clip(np.polyfit(sizes - sizes.mean(), logs, 1)[0], 0, 2))
        logs = logs - power * sizes
    with np.errstate(over="ignore"):
        return float(np.nan_to_num(np.sqrt(dispersion * np.mean(np.exp(logs))))), power
