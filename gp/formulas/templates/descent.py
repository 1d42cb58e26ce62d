"""Bounded Levenberg-Marquardt with variable projection, from many starts at once."""

from dataclasses import dataclass, replace

import numpy as np

from gp.formulas.objective.losses import Floats
from gp.formulas.templates.form import Form

_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-2, 1e-15, 1e8
_FALL, _RISE = 5.0, 8.0


@dataclass(frozen=True)
class LeastSquares:
    """A form and its rows. `roots` are the square roots of the rows' weights.

    If `y` has two axes, each set of constants has rows of its own, as a group does.
    """

    form: Form
    inputs: Floats
    y: Floats
    roots: Floats

    def residuals(self, constants: Floats) -> Floats:
        return (self.y - self.form.values(constants, self.inputs)) * self.roots

    def losses(self, constants: Floats) -> Floats:
        with np.errstate(all="ignore"):
            losses = np.sum(self.residuals(constants) ** 2, axis=1)
        return np.where(np.isnan(losses), np.inf, losses)

    def slopes(self, constants: Floats, by: list[int] | None = None) -> Floats:
        return self.form.slopes(constants, self.inputs, by) * self.roots[..., None, :]

    def projected(self, constants: Floats) -> Floats:
        """With the linear constants solved for, whatever their bounds."""
        solved, linear = constants.copy(), self.form.linear
        if linear:
            with np.errstate(all="ignore"):
                solved[:, linear] = 0.0
                solved[:, linear] = damped_step(self.slopes(solved, linear), self.residuals(solved))
        return solved

    def descend(self, starts: Floats, steps: int, least_gain: float) -> tuple[Floats, Floats]:
        """Each start's constants and loss, once a step gains under a share `least_gain`."""
        constants, losses = starts.copy(), self.losses(starts)
        damping = np.full(len(starts), _FIRST_DAMPING)
        moving = np.flatnonzero(np.isfinite(losses) & bool(self.form.names))
        for _ in range(steps):
            if not len(moving):
                break
            own, before = self._for(moving), losses[moving]
            trial = own._stepped(constants[moving], damping[moving])
            after = own.losses(trial)
            better = after < before
            constants[moving[better]], losses[moving[better]] = trial[better], after[better]
            damping[moving] *= np.where(better, 1 / _FALL, _RISE)
            settled = (abs(before - after) <= least_gain * before) & (
                damping[moving] < _FIRST_DAMPING
            )
            moving = moving[~settled & (damping[moving] < _MOST_DAMPING)]
        return constants, losses

    def _stepped(self, constants: Floats, damping: Floats) -> Floats:
        low, high = self.form.low, self.form.high
        with np.errstate(all="ignore"):
            slopes, residuals = self.slopes(constants), self.residuals(constants)
            downhill = (slopes @ residuals[..., None])[..., 0]
            slopes[np.where(downhill > 0, constants >= high, constants <= low)] = 0.0
            dampings = np.repeat(damping[:, None], len(low), axis=1)
            dampings[:, [k for k in self.form.linear if np.isinf([low[k], high[k]]).all()]] = 0.0
            moved = (constants + damped_step(slopes, residuals, dampings)).clip(low, high)
            solved = self.projected(moved)
            # Solving afresh loses the last digits, which a step near the minimum keeps.
            gains = self.losses(solved) < self.losses(moved)
        usable = gains & ((solved >= low) & (solved <= high)).all(axis=1)
        return np.where(usable[:, None], solved, moved)

    def _for(self, chosen: np.ndarray) -> "LeastSquares":
        if self.y.ndim == 1:
            return self
        y, roots = self.y[chosen], self.roots[chosen]
        return replace(self, inputs=self.inputs[:, chosen], y=y, roots=roots)


def damped_step(slopes: Floats, residuals: Floats, damping: Floats | float = 0.0) -> Floats:
    """Gauss-Newton steps. `damping` is a share of each constant's curvature."""
    normal = slopes @ slopes.swapaxes(1, 2)
    diagonal = np.arange(normal.shape[1])
    sizes = np.sqrt(normal[:, diagonal, diagonal])
    sizes[~(sizes > 0)] = np.inf
    normal = np.nan_to_num(normal / sizes[:, :, None] / sizes[:, None], posinf=0, neginf=0)
    normal[:, diagonal, diagonal] = 1 + np.maximum(damping, _LEAST_DAMPING * len(diagonal))
    pull = np.nan_to_num(slopes @ residuals[..., None] / sizes[..., None], posinf=0, neginf=0)
    try:
        return np.linalg.solve(normal, pull)[..., 0] / sizes
    except np.linalg.LinAlgError:
        return (np.linalg.pinv(normal) @ pull)[..., 0] / sizes
