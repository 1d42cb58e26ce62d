"""DEAP trees of any primitive set as plain arrays, for checkpoints and Dask workers.

Unlike a `Population`, this keeps constants of any literal type, and which ephemeral drew them.
"""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from deap.gp import MetaEphemeral, PrimitiveSetTyped, PrimitiveTree, Terminal
from numpy.typing import NDArray


def pack_trees(trees: Sequence[PrimitiveTree], pset: PrimitiveSetTyped) -> dict[str, NDArray[Any]]:
    """Number the nodes, end to end: the set's own first, and then the distinct constants."""
    entries = _entries(pset)
    numbers = {_key(entry): number for number, entry in enumerate(entries)}
    constants: dict[tuple[int, str], int] = {}

    def number(node: Any) -> int:
        if type(node) in entries_by_class:
            constant = entries_by_class[type(node)], node.format()
        elif (known := numbers.get(_key(node))) is not None:
            return known
        else:
            constant = _entry_of_type(entries, node.ret), node.format()
        return len(entries) + constants.setdefault(constant, len(constants))

    entries_by_class = {e: n for n, e in enumerate(entries) if isinstance(e, MetaEphemeral)}
    nodes = np.array([number(node) for tree in trees for node in tree], np.uint32)
    for _, text in constants:
        _literal(text)
    return {
        "nodes": nodes,
        "kinds": np.array([kind for kind, _ in constants], np.uint32),
        "constants": np.array([text for _, text in constants], str),
    }


def unpack_trees(
    arrays: Mapping[str, NDArray[Any]], pset: PrimitiveSetTyped
) -> list[PrimitiveTree]:
    entries = _entries(pset)
    stored = zip(arrays["kinds"].tolist(), arrays["constants"].tolist(), strict=True)
    known = entries + [_constant(entries[kind], _literal(text)) for kind, text in stored]
    trees: list[PrimitiveTree] = []
    missing = 0
    for number in arrays["nodes"].tolist():
        if isinstance(node := known[number], MetaEphemeral):
            raise ValueError("A constant has no value.")
        if not missing:
            trees.append(PrimitiveTree([]))
            missing = 1
        trees[-1].append(node)
        missing += node.arity - 1
    if missing:
        raise ValueError("A tree has too few arguments for its primitives.")
    return trees


def _entries(pset: PrimitiveSetTyped) -> list[Any]:
    """Every node of the set. Its `mapping` loses a terminal that was added under two types."""
    lists = [*pset.primitives.values(), *pset.terminals.values()]
    return list({id(entry): entry for entries in lists for entry in entries}.values())


def _key(node: Any) -> Any:
    return node.format() if type(node) is Terminal else node.name, node.ret


def _entry_of_type(entries: list[Any], kind: type) -> int:
    """Where a constant that no ephemeral drew can get its type back from."""
    fixed = [n for n, entry in enumerate(entries) if not isinstance(entry, MetaEphemeral)]
    return next((n for n in fixed if entries[n].ret is kind), fixed[0])


def _constant(entry: Any, value: Any) -> Terminal:
    if not isinstance(entry, MetaEphemeral):
        return Terminal(value, False, entry.ret)
    node = object.__new__(entry)  # Its constructor would draw a new value.
    node.value = value
    return node


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        raise ValueError(
            f"The constant {text[:40]} can't be stored: it isn't a Python literal."
        ) from None
