"""Other ways to pose a search: with joined inputs, a factor taken out, or a power of the target."""

from dataclasses import dataclass, replace

import numpy as np

from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, call, number, variable

_POWERS = {-1.0: 0.35, 2.0: 0.2, -2.0: 0.2, 0.0: 0.15, 0.5: 0.05, -0.5: 0.05}
"""Powers of the target, where 0 is its logarithm, and how often each is tried."""


@dataclass(frozen=True)
class View:
    """The claim that (target / `factor`) ** `power` is a simple function of `inputs`."""

    inputs: tuple[Expression, ...]
    factor: Expression
    power: float = 1.0

    @classmethod
    def plain(cls, columns: list[int]) -> "View":
        return cls(tuple(map(variable, columns)), number(1))

    def with_power(self, sample: Sample, rng: np.random.Generator) -> "View":
        """The view with a random power, if the target keeps one sign but for noise."""
        sign = np.sign(sample.y * self.factor.evaluate(sample.inputs.__getitem__)).mean()
        if abs(sign) < 0.7:
            return self
        power = float(rng.choice(list(_POWERS), p=list(_POWERS.values())))
        return View(self.inputs, call("mul", number(np.sign(sign)), self.factor), power)

    def apply(self, sample: Sample) -> Sample:
        """The rows for that function, weighted so that small errors keep their size."""
        column = sample.inputs.__getitem__
        inputs = np.array([one.evaluate(column) for one in self.inputs]).reshape(-1, len(sample))
        slope = self.factor.evaluate(column)
        y = sample.y / slope
        if self.power != 1:
            usable = y > 0
            y = np.where(usable, y, np.median(y))
            slope = usable * slope * y ** (1 - self.power) / (self.power or 1)
            y = y**self.power if self.power else np.log(y)
        rows = {"inputs": inputs, "y": y, "weights": sample.weights * slope**2}
        ends = {"low": inputs.min(axis=1), "high": inputs.max(axis=1)}
        return replace(sample, **rows, **ends, features=list(range(len(inputs))))

    def restore(self, formula: Expression) -> Expression:
        """A formula for the function, as a formula for the target."""
        inner = formula.substitute(self.inputs.__getitem__)
        rest = call("pow", inner, number(1 / self.power)) if self.power else call("exp", inner)
        return call("mul", self.factor, rest)
