"""The ADFs of one program in the default search: what they do, and their smallest bodies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gp.boolean.bit_parallel import Codes
from gp.boolean.gates import ARGUMENT_TABLES
from gp.boolean.local.templates import Basis, basis_of
from gp.language import Language

_TABLES = np.arange(256)
_IGNORES_THIRD = _TABLES >> 4 == _TABLES & 15


def basis_for(language: Language, tables: NDArray[np.uint8]) -> Basis:
    """A tree's basis. An ADF's functions are the first few of the main tree's, code for code."""
    count = language.first_argument
    return basis_of(language.arity[:count].tobytes(), tables[:count].tobytes())


def called(trees: Sequence[Codes], languages: Sequence[Language]) -> list[bool]:
    """Whether the main tree reaches each tree. An ADF's code is that of its own ARG0."""
    reached = [True]
    for language in languages[1:]:
        code = language.first_argument
        reached.append(any(yes and code in tree for yes, tree in zip(reached, trees, strict=False)))
    return reached


def smallest_body(
    body: Codes,
    language: Language,
    tables: NDArray[np.uint8],
    redraw: bool,
    max_size: int,
    rng: np.random.Generator,
) -> Codes:
    """The smallest body of an ADF. With `redraw`, first give it a new table, in `tables`."""
    templates, own = basis_for(language, tables).templates, language.first_argument
    arity = len(language.pset.arguments)
    lengths = np.where(templates.length[0] <= max_size, templates.length[0], 0)
    if redraw:
        # Draw a table by the nodes that a call would save or, half the time, the identity.
        worth = np.maximum(lengths - 1 - arity, 0) * (_IGNORES_THIRD | (arity == 3))
        useful = worth.any() and rng.random() < 0.5
        tables[own] = rng.choice(256, p=worth / worth.sum()) if useful else ARGUMENT_TABLES[0]
    if not lengths[tables[own]]:
        return body
    smallest = templates.codes[0, tables[own], : lengths[tables[own]]]
    return np.minimum(smallest, own + arity - 1)  # An argument that is ignored can be any other.
