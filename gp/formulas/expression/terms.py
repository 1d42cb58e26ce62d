"""Sums of terms, each a coefficient times powers of atoms, and their arithmetic."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from gp.formulas.expression.tree import Expression

Product = tuple[tuple[Expression, float], ...]
"""Atoms in order, each with its exponent."""

Terms = dict[Product, float]


def multiplied(*factors: Iterable[tuple[Expression, float]]) -> Product:
    exponents: dict[Expression, float] = defaultdict(float)
    for factor in factors:
        for atom, exponent in factor:
            exponents[atom] += exponent
    return tuple(sorted(item for item in exponents.items() if item[1]))


def raised(product: Product, power: float) -> Product:
    return tuple((atom, exponent * power) for atom, exponent in product)


def added(*parts: Terms) -> Terms:
    total: Terms = defaultdict(float)
    for part in parts:
        for product, coefficient in part.items():
            total[product] += coefficient
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def scaled(terms: Terms, factor: float, by: Product = ()) -> Terms:
    return added({multiplied(p, by) if by else p: c * factor for p, c in terms.items()})


def divided(terms: Terms, divisor: float, by: Product) -> Terms:
    return {multiplied(p, raised(by, -1)): c / divisor for p, c in terms.items()}


def lowest_powers(products: Collection[Product]) -> Product:
    powers = [dict(product) for product in products]
    atoms = {atom for product in powers for atom in product}
    return multiplied((atom, min(product.get(atom, 0.0) for product in powers)) for atom in atoms)


def shared_powers(products: Collection[Product]) -> Product:
    below = lowest_powers([raised(product, -1) for product in products])
    above = lowest_powers(products)
    return multiplied([f for f in above if f[1] > 0], [(a, -e) for a, e in below if e > 0])
