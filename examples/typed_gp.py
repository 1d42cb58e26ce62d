"""Typed GP: learn when a year is a leap year, from whole numbers and truth values.

The types keep every program well formed: `divisible` takes a year and a divisor, and only `and_`,
`or_` and `not_` take its answer.
"""

import calendar
import operator

import numpy as np
from deap.gp import PrimitiveSetTyped, compile

import gp

YEARS = np.arange(1600, 2401)
IS_LEAP = np.array([calendar.isleap(year) for year in YEARS])


class Year: ...


class Divisor: ...


class Truth: ...


def divisible(year, divisor):
    return year % divisor == 0


pset = PrimitiveSetTyped("leap", [Year], Truth)
pset.renameArguments(ARG0="year")
pset.addPrimitive(divisible, [Year, Divisor], Truth)
pset.addPrimitive(operator.and_, [Truth, Truth], Truth)
pset.addPrimitive(operator.or_, [Truth, Truth], Truth)
pset.addPrimitive(np.logical_not, [Truth], Truth, name="not_")
for divisor in (2, 3, 4, 5, 7, 10, 100, 400, 1000):
    pset.addTerminal(divisor, Divisor)


def mistakes(tree):
    """The years that it gets wrong. Among programs that are right, the smallest wins."""
    return np.count_nonzero(compile(tree, pset)(YEARS) != IS_LEAP) or len(tree) / 1000


if __name__ == "__main__":
    result = gp.evolve(
        pset, mistakes, tournament_size=2, depths=(2, 4), stall=15, max_size=40, random_state=0
    )
    print(f"{int(result.value)} years wrong after {result.generations} generations:")
    print(result.best)
