"""Least squares for constants that are shared, or that each group has for itself.

The normal equations are block-diagonal but for the shared constants. By the Schur complement, the
work grows only in proportion to the number of groups.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gp.formulas.objective.losses import Floats
from gp.formulas.templates.form import Form

Flags = NDArray[np.bool_]

_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-13, 1e8
_FALL, _RISE = 8.0, 8.0


@dataclass(frozen=True)
class GroupedSquares:
    """`codes` gives each row's group. A table of constants has a row for each group."""

    form: Form
    inputs: Floats
    y: Floats
    roots: Floats
    codes: NDArray[np.intp]

    def values(self, table: Floats) -> Floats:
        return self.form.values(table[self.codes], self.inputs[..., None])[:, 0]

    def losses(self, table: Floats) -> Floats:
        """Each group's weighted sum of squares."""
        with np.errstate(all="ignore"):
            losses = np.bincount(self.codes, ((self.y - self.values(table)) * self.roots) ** 2)
        return np.where(np.isnan(losses), np.inf, losses)

    def normal_equations(self, table: Floats) -> tuple[Floats, Floats]:
        """For each group, the curvature in the constants, and the pull on them."""
        with np.errstate(all="ignore"):
            slopes = self.form.slopes(table[self.codes], self.inputs[..., None])[..., 0]
            slopes *= self.roots[:, None]
            residuals = (self.y - self.values(table)) * self.roots
            sums = [self._members @ (slopes * one[:, None]) for one in (*slopes.T, residuals)]
        both = np.nan_to_num(np.stack(sums, axis=1), posinf=0.0, neginf=0.0)
        return both[:, :-1], both[:, -1]

    def projected(self, table: Floats, free: Flags) -> Floats:
        """With those of the `free` constants that are linear solved for in each group."""
        linear = np.isin(np.arange(len(free)), self.form.linear) & free
        return self._own_step(table, linear, np.zeros(len(table)))

    def descend(
        self, table: Floats, shared: Flags, own: Flags, steps: int, least_gain: float
    ) -> Floats:
        """Levenberg-Marquardt. Each group has its own damping, so that none holds the rest up."""
        table, losses, idle = table.copy(), self.losses(table), 0
        damping, dampings = _FIRST_DAMPING, np.full(len(table), _FIRST_DAMPING)
        for _ in range(steps):
            before = losses.copy()
            if shared.any():
                trial = self._joint_step(table, shared, own, damping)
                if gains := (after := self.losses(trial)).sum() < losses.sum():
                    table, losses = trial, after
                damping = min(damping / _FALL if gains else damping * _RISE, _MOST_DAMPING)
            if own.any():
                trial = self._own_step(table, own, dampings)
                trial = trial if shared.any() else self.projected(trial, own)
                better = (after := self.losses(trial)) < losses
                table[better], losses[better] = trial[better], after[better]
                dampings = np.where(better, dampings / _FALL, dampings * _RISE).clip(
                    0, _MOST_DAMPING
                )
            finite = np.isfinite(before)
            gain = np.sum(before[finite] - losses[finite])
            # A step that fails gains nothing, and the next may yet do so.
            idle = 0 if gain > least_gain * before[finite].sum() else idle + (1 if gain == 0 else 3)
            if idle >= 6:
                break
        return table

    def covariance_roots(self, table: Floats, shared: Flags, given: Floats | None = None) -> Floats:
        """A root of each group's covariance, whose first columns are common to all groups.

        `given` is a root for the shared constants, if they were fitted to other rows.
        """
        normal, own, count = self.normal_equations(table)[0], ~shared, int(shared.sum())
        own_roots, cross = _inverse_root(_block(normal, own, own)), _block(normal, own, shared)
        coupling = own_roots @ own_roots.swapaxes(1, 2) @ cross
        if given is None:
            complement = _block(normal, shared, shared) - cross.swapaxes(1, 2) @ coupling
            given = _inverse_root(complement.sum(axis=0)[None])[0]
        roots = np.zeros(normal.shape)
        roots[:, shared, :count] = given
        roots[:, own] = np.concatenate([-coupling @ given, own_roots], axis=2)
        return roots

    def _own_step(self, table: Floats, own: Flags, dampings: Floats) -> Floats:
        if not own.any():
            return table
        normal, pull = self._active(table, np.zeros_like(own))
        moved = table.copy()
        moved[:, own] += _solve(_block(normal, own, own), pull[:, own, None], dampings)[..., 0]
        return moved.clip(self.form.low, self.form.high)

    def _joint_step(self, table: Floats, shared: Flags, own: Flags, damping: float) -> Floats:
        normal, pull = self._active(table, shared)
        cross = _block(normal, own, shared)
        sides = np.concatenate([cross, pull[:, own, None]], axis=2)
        solved = _solve(_block(normal, own, own), sides, damping)
        taken = (cross.swapaxes(1, 2) @ solved).sum(axis=0)
        complement = _block(normal, shared, shared).sum(axis=0) - taken[:, :-1]
        side = pull[:, shared].sum(axis=0) - taken[:, -1]
        step = _solve(complement[None], side[None, :, None], damping)[0, :, 0]
        moved = table.copy()
        moved[:, shared] += step
        moved[:, own] += solved[..., -1] - solved[..., :-1] @ step
        return moved.clip(self.form.low, self.form.high)

    def _active(self, table: Floats, shared: Flags) -> tuple[Floats, Floats]:
        """The normal equations, less the constants that press on a bound."""
        normal, pull = self.normal_equations(table)
        rises = np.where(shared, pull.sum(axis=0), pull) > 0
        free = np.where(rises, table < self.form.high, table > self.form.low)
        return normal * free[:, None] * free[..., None], pull * free

    @cached_property
    def _members(self) -> Any:
        return csr_array((np.ones(len(self.codes)), (self.codes, np.arange(len(self.codes)))))


def _block(normal: Floats, rows: Flags, columns: Flags) -> Floats:
    return normal[:, rows][:, :, columns]


def _scaled(normal: Floats, damping: Any) -> tuple[Floats, Floats]:
    """With a diagonal of ones plus the damping, and the scale of each constant."""
    at = np.arange(normal.shape[1])
    sizes = np.sqrt(np.where(normal[:, at, at] > 0, normal[:, at, at], 1.0))[..., None]
    scaled = (normal / sizes / sizes.swapaxes(1, 2)).clip(-1, 1)
    scaled[:, at, at] += np.reshape(np.maximum(damping, _LEAST_DAMPING), (-1, 1))
    return scaled, sizes


def _solve(normal: Floats, sides: Floats, damping: Any) -> Floats:
    with np.errstate(all="ignore"):
        scaled, sizes = _scaled(normal, damping)
        return np.nan_to_num(np.linalg.solve(scaled, sides / sizes) / sizes)


def _inverse_root(normal: Floats) -> Floats:
    scaled, sizes = _scaled(normal, 0.0)
    values, vectors = np.linalg.eigh(scaled)
    return np.asarray(vectors / np.sqrt(values.clip(_LEAST_DAMPING))[:, None] / sizes)
