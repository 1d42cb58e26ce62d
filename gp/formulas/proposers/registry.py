"""The proposers that every search uses. An ablation takes one out of this list."""

from gp.formulas.proposers.additive import AdditiveModels
from gp.formulas.proposers.base import Proposer
from gp.formulas.proposers.monomials import Monomials
from gp.formulas.proposers.rational import RationalFunctions
from gp.formulas.proposers.shapes import Shapes
from gp.formulas.proposers.sparse_regression import SparseRegression

PROPOSERS: list[type[Proposer]] = [
    SparseRegression,
    RationalFunctions,
    Shapes,
    Monomials,
    AdditiveModels,
]
