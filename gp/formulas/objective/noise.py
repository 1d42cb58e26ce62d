"""Noise models: how a measurement's variance depends on its true value.

They are the normal, Poisson and gamma families. Each gives a deviance, which takes the place of the
squared error, and a variance function, whose inverse weights the rows in least squares. The
extended quasi-likelihood of Nelder and Pregibon puts all three on one scale.
"""

from typing import Any, ClassVar

import numpy as np

from gp.formulas.objective.losses import Floats, Loss

_MOST_GRADES, _FEWEST_SIGNS = 10, 20


class NoiseModel:
    """The variance is a dispersion times `variance(mean)`. This base class is even noise."""

    name: ClassVar[str] = "even"
    power: ClassVar[float] = 0.0
    """The variance grows as this power of the mean."""
    nats: ClassVar[float] = 0.0
    """Its price when it competes with the others."""
    knows_scale: ClassVar[bool] = False
    """Whether the dispersion should be 1."""
    is_given: ClassVar[bool] = False
    """Whether the user vouches for that."""

    def check(self, y: Floats) -> None:
        """Raise `ValueError` if no formula could give `y` under this noise."""

    def suits(self, y: Floats) -> bool:
        """Whether it is worth trying unasked."""
        return True

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def deviance(self, y: Floats, mean: Floats, loss: Loss) -> Floats:
        """Each row's misfit. It is infinite where that mean can't give that measurement."""
        return loss.by_row(y, mean)

    def unit_dispersion(self, precisions: Floats) -> float:
        """The mean weighted deviance of one observation, if the scale is known."""
        return 1.0


class ErrorBars(NoiseModel):
    """Normal noise whose size the user gave. The rows' weights are 1/σ²."""

    name = "sigma"
    knows_scale = is_given = True


class Counts(NoiseModel):
    """Poisson noise, or a multiple of its variance."""

    name = "counts"
    power = 1.0
    nats = 1.5
    knows_scale = True

    def check(self, y: Floats) -> None:
        if y.min() < 0:
            raise ValueError(f'noise="counts" needs a target of 0 or more, but it has {y.min():g}.')

    def suits(self, y: Floats) -> bool:
        return bool(y.min() >= 0 and not (y % 1).any()) and not (y.min() and _holds_grades(y))

    def variance(self, mean: Floats) -> Floats:
        return np.maximum(mean, 0) + 1 / 6  # The sixth makes it right for a count of 0.

    def deviance(self, y: Floats, mean: Floats, loss: Loss) -> Floats:
        with np.errstate(all="ignore"):
            halved = np.where(y > 0, y * np.log1p((y - mean) / mean), 0.0) - (y - mean)
        return _where_possible(mean >= 0, 2 * halved)

    def unit_dispersion(self, precisions: Floats) -> float:
        return float(np.median(precisions))  # A scale on the weights means nothing.


class Relative(NoiseModel):
    """Noise in proportion to the value: the gamma family, on either side of 0."""

    name = "relative"
    power = 2.0
    nats = 1.0

    def check(self, y: Floats) -> None:
        if not (y * y).all():
            raise ValueError(
                'noise="relative" needs a target with no zeros, whose noise would be 0. '
                "Leave those rows out, or pass their error bars as sigma."
            )

    def suits(self, y: Floats) -> bool:
        # Getting a few signs right by chance would look like a pattern.
        signs_tell = len(y) >= _FEWEST_SIGNS or y.min() * y.max() > 0
        return bool((y * y).all() and signs_tell) and not _holds_grades(y)

    def variance(self, mean: Floats) -> Floats:
        return mean * mean

    def deviance(self, y: Floats, mean: Floats, loss: Loss) -> Floats:
        with np.errstate(all="ignore"):
            excess = (y - mean) / mean
            logarithm = np.where(abs(excess) < 0.5, np.log1p(excess), np.log(y / mean))
            return _where_possible(y / mean > 0, 2 * (excess - logarithm))


EVEN, ERROR_BARS = NoiseModel(), ErrorBars()
NOISE_MODELS = {model.name: model for model in (EVEN, Relative(), Counts())}


def noise_models(asked: Any, y: Floats, loss: Loss, has_error_bars: bool) -> list[NoiseModel]:
    """The models that compete for the target `y`, given the parameter `noise`."""
    if not isinstance(asked, str) or asked not in ("auto", *NOISE_MODELS):
        raise ValueError(f"noise must be one of {('auto', *NOISE_MODELS)}, not {asked!r}.")
    if has_error_bars:
        if asked != "auto":
            raise ValueError(f'Error bars say what the noise is, so leave out noise="{asked}".')
        return [ERROR_BARS if loss.takes_noise_model else EVEN]
    if not loss.takes_noise_model:
        if asked not in ("auto", EVEN.name):
            raise ValueError(f'noise="{asked}" needs the default loss, "squared_error".')
        return [EVEN]
    if asked == "auto":
        return [model for model in NOISE_MODELS.values() if model.suits(y)]
    NOISE_MODELS[asked].check(y)
    return [NOISE_MODELS[asked]]


def _holds_grades(y: Floats) -> bool:
    """A few whole numbers, as on a scale from 1 to 5, are no multiples of anything."""
    return not (y % 1).any() and bool(np.ptp(y) < _MOST_GRADES)


def _where_possible(possible: Any, deviance: Floats) -> Floats:
    return np.where(possible & (deviance == deviance), np.maximum(deviance, 0.0), np.inf)
