"""Mutations that look at the data: a new constant gets a size that suits the values around it.

An edit wraps one subtree in a primitive, and may go on to wrap what it has just added. So a
few small moves give `s + c*x`, `s*(x + c)`, `s/exp(c*x)` and the like, in any units.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evosearch.jit import int64, lean_kernel, lean_step
from evosearch.streams import Stream, below, reseed, uniform, weighted
from gp.forest import Forest
from gp.formulas.kernels.sums import Arithmetic
from gp.language import CONSTANT
from gp.numeric.loops import STEP
from gp.numeric.primitives import OPCODES
from gp.numeric.tape import FIRST_EXPONENT, FREE, PINNED, RELAXED, Machine, assemble, run, scale_of
from gp.operators import (
    TRIES,
    Bench,
    Tree,
    copy_nodes,
    copy_tree,
    graft,
    put_node,
    subtree_end,
    vary_tree,
)

CLASSIC, WRAP, NEW_TERM, REPLACE, PRUNE, PIN = range(6)

_POW, _SQUARE, _SQRT = (OPCODES[name] for name in ("pow", "square", "sqrt"))
_MIN, _MAX, _SIN, _COS = (OPCODES[name] for name in ("min", "max", "sin", "cos"))
_EXPONENTS = (-2.0, -1.0, -0.5, 0.5, 1.5, 3.0)
"""Where a new exponent starts. The square has a primitive of its own."""

# Chances. Each leaves both ways common, so none needs to be precise.
_BORROW = 0.3  # A new leaf is a part of the mate.
_LAST_FACTOR, _MULTIPLY = 0.45, 0.7  # A monomial is complete; its next input is above the line.
_SCALE_ARGUMENT, _SHIFT_ARGUMENT = 0.55, 0.3
_BEND_AT_A_NUMBER, _ADD_A_NUMBER, _ADD_ONE = 0.7, 0.45, 0.2
_SCALE_NEW_PART, _GO_ON_AT_NEW_PART = 0.65, 0.7
_KEEP_AN_ARGUMENT = 0.8  # Pruning keeps one, and doesn't put a number in the subtree's place.
_PIN, _PIN_TO_WHOLE, _CHANGE_PINNED = 0.3, 0.85, 0.5

# Sizes of new constants, from and to, as multiples of the spread or the size of what they join.
_ARGUMENT_SPREADS, _WAVE_SPREADS = (0.3, 1.5), (0.3, 4.0)  # Wide enough to bend, yet smooth.
_SHIFTS, _ADDED_NUMBERS, _ADDED_TERMS = (0.05, 3.0), (0.1, 10.0), (0.05, 1.0)

_LARGEST_BORROWED = 7
_BLUR = 0.6
"""Exponents are stretched by up to half this share before rounding, so that pins vary."""

_LEAST_VARIANCE = 1e-6
"""As a share of the mean square. Below it, float32's rounding is all that varies."""


class Editor(NamedTuple):
    """One thread's tools for editing.

    Attributes:
        rates: The running total of the weights of `CLASSIC`, `WRAP` and so on.
        wrap_again: The chance that an edit goes on, and `pinned` that a monomial is held.
        log_means: For relaxed constants, the mean logarithm of each input; otherwise empty.
        draft: The tree being edited, and `piece` the subtree being built for it.
    """

    bench: Bench
    machine: Machine
    codes: Arithmetic
    rates: NDArray[np.float64]
    log_means: NDArray[np.float64]
    draft: Tree
    piece: Tree
    wrap_again: float
    pinned: float


class _Values(NamedTuple):
    """A subtree on the first few rows: its mean, its spread and its value on one of them."""

    mean: float
    spread: float
    example: float


@lean_step(fastmath={"reassoc"})
def _probe(editor: Editor, tree: Tree, node: int) -> _Values:
    machine, none = editor.machine, int64(0)
    last = subtree_end(machine.arity, tree.codes, node)
    end, place, scale_node = assemble(machine, tree, node, last, none, np.bool_(False))
    run(machine, tree.values, none, end, none, int64(STEP))
    outputs, scale = machine.memory[place : place + STEP], scale_of(tree.values, scale_node)
    mean, squares = 0.0, 0.0
    for row in range(STEP):
        output = np.float64(outputs[np.uint64(row)])
        mean += output * (1 / STEP)
        squares += output * output * (1 / STEP)
    spread = (
        math.sqrt(max(squares - mean * mean, _LEAST_VARIANCE * squares)) if squares > 0 else 1.0
    )
    return _Values(
        mean * scale, spread * abs(scale), outputs[below(editor.bench.stream, STEP)] * scale
    )


@lean_step
def _either_sign(stream: Stream, sizes: tuple[float, float]) -> float:
    """A number of either sign, whose size is log-uniform."""
    least, most = sizes
    return least * (most / least) ** uniform(stream) * (2 * below(stream, 2) - 1)


@lean_step
def _put_constant(tree: Tree, at: int, value: float) -> int:
    return put_node(tree, at, int64(CONSTANT), value)


@lean_step
def _put_factor(editor: Editor, at: int, value: float) -> int:
    return _put_constant(editor.piece, put_node(editor.piece, at, editor.codes.mul, 0.0), value)


@lean_step
def _put_leaf(editor: Editor, mate: Tree, at: int) -> int:
    """An input; or a product of small powers of a few inputs; or a part of the mate."""
    stream, piece, terminals = editor.bench.stream, editor.piece, editor.bench.grammar.terminals
    borrowed = below(stream, len(mate.codes))
    end = subtree_end(editor.machine.arity, mate.codes, borrowed)
    if (
        uniform(stream) < _BORROW
        and end - borrowed <= _LARGEST_BORROWED
        and not _is_number(mate, borrowed)
    ):
        return copy_nodes(mate, borrowed, end, piece, at)
    put_node(piece, at, int64(terminals[below(stream, len(terminals))]), 1.0)
    if piece.codes[at] == CONSTANT:
        piece.values[at, RELAXED] = PINNED if uniform(stream) < editor.pinned else FREE
        while True:
            _shift_exponent(editor, piece, at)
            if uniform(stream) < _LAST_FACTOR:
                break
    return at + 1


@lean_step
def _shift_exponent(editor: Editor, tree: Tree, node: int) -> None:
    """Multiply or divide a relaxed constant by one input."""
    log = below(editor.bench.stream, len(editor.log_means))
    exponent = 1.0 if uniform(editor.bench.stream) < _MULTIPLY else -1.0
    tree.values[node, FIRST_EXPONENT + log] += exponent
    tree.values[node, 0] *= math.exp(exponent * editor.log_means[log])


@lean_step
def _is_relaxed(tree: Tree, node: int) -> bool:
    return tree.values.shape[1] > RELAXED and tree.values[node, RELAXED] != 0


@lean_step
def _is_number(tree: Tree, node: int) -> bool:
    return tree.codes[node] == CONSTANT and not _is_relaxed(tree, node)


@lean_step
def _coefficient_of(editor: Editor, tree: Tree, node: int) -> int:
    """The constant that multiplies the subtree at `node`, or -1."""
    if tree.codes[node] == CONSTANT:
        return node
    for above in range(node, -1, -1):
        if above == node or subtree_end(editor.machine.arity, tree.codes, above) > node:
            if tree.codes[above] == editor.codes.mul and tree.codes[above + 1] == CONSTANT:
                return above + 1
            if above < node and tree.codes[above] != editor.codes.mul:
                break
    return -1


@lean_step
def _put_scaled(editor: Editor, tree: Tree, node: int, factor: float, at: int) -> int:
    """Copy a subtree into the piece, times `factor`."""
    end = subtree_end(editor.machine.arity, tree.codes, node)
    own = node + 1 if tree.codes[node] == editor.codes.mul else node
    if tree.codes[own] != CONSTANT:
        return copy_nodes(
            tree, node, end, editor.piece, at if factor == 1 else _put_factor(editor, at, factor)
        )
    stop = copy_nodes(tree, node, end, editor.piece, at)
    editor.piece.values[at + own - node, 0] *= factor
    return stop


@lean_step
def _wrap_unary(editor: Editor, tree: Tree, node: int, code: int, old: _Values) -> None:
    """f(s), f(c*s), f(s + c) or f(c*s + d), as the piece."""
    stream, op = editor.bench.stream, editor.machine.meaning[code]
    factor, shift = 1.0, 0.0
    if uniform(stream) < _SCALE_ARGUMENT:
        spreads = _WAVE_SPREADS if op == _SIN or op == _COS else _ARGUMENT_SPREADS  # noqa: SIM109
        factor = _either_sign(stream, spreads) / old.spread
    if uniform(stream) < _SHIFT_ARGUMENT:
        shift = factor * (old.spread * _either_sign(stream, _SHIFTS) - old.example)
    elif factor != 1 and op != _SIN and op != _COS:
        factor *= old.spread / math.hypot(old.spread, old.mean)
    at = put_node(editor.piece, int64(0), code, 0.0)
    if shift:
        at = _put_constant(editor.piece, put_node(editor.piece, at, editor.codes.add, 0.0), shift)
    _put_scaled(editor, tree, node, factor, at)


@lean_step
def _wrap_binary(editor: Editor, tree: Tree, mate: Tree, node: int, code: int, old: _Values) -> int:
    """op(s, new), as the piece. Return where the new part is, or 0 if it is a number."""
    stream, piece, codes = editor.bench.stream, editor.piece, editor.codes
    op, is_sum = editor.machine.meaning[code], code == codes.add or code == codes.sub
    at = _put_scaled(editor, tree, node, 1.0, put_node(piece, int64(0), code, 0.0))
    if op == _POW:
        _put_constant(piece, at, _EXPONENTS[below(stream, len(_EXPONENTS))])
    elif (op == _MIN or op == _MAX) and uniform(stream) < _BEND_AT_A_NUMBER:  # noqa: SIM109
        _put_constant(piece, at, old.example)
    elif is_sum and not _is_number(tree, node) and uniform(stream) < _ADD_A_NUMBER:
        size = math.hypot(old.spread, old.mean)
        _put_constant(
            piece,
            at,
            1.0 if uniform(stream) < _ADD_ONE else size * _either_sign(stream, _ADDED_NUMBERS),
        )
    else:
        end = _put_leaf(editor, mate, at)
        if code != codes.mul and code != codes.div and uniform(stream) < _SCALE_NEW_PART:
            new, spare = _probe(editor, piece, at), editor.bench.spare
            factor = old.mean / new.mean
            if is_sum:
                factor = _either_sign(stream, _ADDED_TERMS) * old.spread / new.spread
            copy_nodes(piece, at, end, spare, int64(0))
            return _put_scaled(editor, spare, int64(0), factor, at) - (end - at)
        return at
    return 0


@lean_step
def _draw_function(editor: Editor, tree: Tree, node: int) -> int:
    """A primitive that does more to this subtree than change a number or an exponent."""
    functions, codes = editor.bench.grammar.functions, editor.codes
    for _ in range(TRIES):
        code = int64(functions[below(editor.bench.stream, len(functions))])
        op = editor.machine.meaning[code]
        if tree.codes[node] != CONSTANT:
            return code
        if _is_relaxed(tree, node):
            if op != _POW and op != _SQUARE and op != _SQRT:
                return code
        elif code == codes.add or code == codes.mul or code == codes.div:
            return code
    return codes.add


@lean_step
def _wrap(
    editor: Editor, mate: Tree, size: int, node: int, code: int, child: Tree
) -> tuple[int, int, bool]:
    """Wrap a subtree of the draft into `child`, with the primitive `code`, or any for -1.

    Return the child's size, a node to go on at, and whether the edit is pointless unless it does.
    """
    bench, piece, codes = editor.bench, editor.piece, editor.codes
    tree = Tree(editor.draft.codes[:size], editor.draft.values[:size])
    code = _draw_function(editor, tree, node) if code < 0 else code
    old, new_part = _probe(editor, tree, node), 0
    if bench.grammar.arity[code] == 1:
        _wrap_unary(editor, tree, node, code, old)
    else:
        new_part = _wrap_binary(editor, tree, mate, node, code, old)
    is_factor = new_part > 0 and (code == codes.mul or code == codes.div)
    unfinished = is_factor and _is_relaxed(piece, new_part)
    if not unfinished and uniform(bench.stream) > _GO_ON_AT_NEW_PART:
        new_part = 0
    return graft(bench, tree, node, piece, int64(0), child), node + new_part, unfinished


@lean_step
def _keep_scale(editor: Editor, parent: Tree, child: Tree, node: int) -> None:
    """If the changed subtree has a coefficient, set it to keep what lies above much as it was."""
    coefficient = _coefficient_of(editor, child, node)
    if coefficient >= 0:
        old, new = _probe(editor, parent, node), _probe(editor, child, node)
        factor = math.hypot(old.spread, old.mean) / math.hypot(new.spread, new.mean)
        if 0 < factor < np.inf:
            child.values[coefficient, 0] *= math.copysign(factor, old.mean * new.mean)


@lean_step
def _first_move(editor: Editor, kind: int, parent: Tree, mate: Tree, node: int, child: Tree) -> int:
    bench, piece, none = editor.bench, editor.piece, int64(0)
    if kind == WRAP:
        return copy_tree(parent, child)
    if kind == REPLACE:
        _put_leaf(editor, mate, none)
    elif kind == NEW_TERM:
        at = _put_factor(editor, put_node(piece, none, editor.codes.add, 0.0), 0.0)
        _put_scaled(editor, parent, none, 1.0, _put_leaf(editor, mate, at))
    elif bench.grammar.arity[parent.codes[node]] and uniform(bench.stream) < _KEEP_AN_ARGUMENT:
        kept = node + 1
        if bench.grammar.arity[parent.codes[node]] == 2 and below(bench.stream, 2):
            kept = subtree_end(bench.grammar.arity, parent.codes, kept)
        _put_scaled(editor, parent, kept, 1.0, none)
    else:
        _put_constant(piece, none, _probe(editor, parent, node).mean)
    return graft(bench, parent, node, piece, none, child)


@lean_step
def _edit(editor: Editor, kind: int, parent: Tree, mate: Tree, child: Tree) -> int:
    stream = editor.bench.stream
    start = int64(0) if kind == NEW_TERM else below(stream, len(parent.codes))
    code = int64(-1)
    if kind == NEW_TERM and parent.values.shape[1] > RELAXED:  # Relaxed leaves have coefficients.
        kind, code = WRAP, editor.codes.add
    size = _first_move(editor, kind, parent, mate, start, child)
    node = int64(3) if kind == NEW_TERM else start
    must = kind == WRAP
    while size and kind != PRUNE and (must or uniform(stream) < editor.wrap_again):
        copy_nodes(child, int64(0), size, editor.draft, int64(0))
        size, node, must = _wrap(editor, mate, size, node, code, child)
        code = -1
    if size and kind != NEW_TERM:
        _keep_scale(editor, parent, child, start)
    return size


@lean_step
def _pin_exponents(editor: Editor, parent: Tree, child: Tree) -> int:
    """Round some relaxed constants' exponents and hold them there; or shift or free held ones.

    Free exponents let a wrong tree fit nearly as well as the right one. Pinned ones don't.
    """
    stream, size, changed = editor.bench.stream, copy_tree(parent, child), False
    share = uniform(stream)
    for node in range(size):
        values = child.values[node]
        if values[RELAXED] == FREE and uniform(stream) < _PIN + share:
            values[RELAXED], changed = PINNED, True
            grain, blur = 1.0 if uniform(stream) < _PIN_TO_WHOLE else 0.5, uniform(stream) - 0.5
            for column in range(FIRST_EXPONENT, len(values)):
                stretched = values[column] * (1 + _BLUR * blur)
                values[column] = grain * math.floor(stretched / grain + 0.5)
        elif values[RELAXED] == PINNED and uniform(stream) < _CHANGE_PINNED * (1 - share):
            changed = True
            if editor.pinned < 1 and below(stream, 3):
                values[RELAXED] = FREE
            else:
                _shift_exponent(editor, child, node)
    return size if changed else 0


@lean_kernel
def edit_all(editor: Editor, seed: int, first: int, parents: Forest, children: Forest) -> None:
    """One child of each parent from `first` on, with the next parent as its mate."""
    codes, values, starts = parents
    for index in range(len(children.starts) - 1):
        slot = first + index
        reseed(editor.bench.stream, seed, slot)
        other = (slot + 1) % (len(starts) - 1)
        own, mates = slice(starts[slot], starts[slot + 1]), slice(starts[other], starts[other + 1])
        parent, mate = Tree(codes[own], values[own]), Tree(codes[mates], values[mates])
        at = children.starts[index]
        child, size = Tree(children.codes[at:], children.values[at:]), 0
        for _ in range(TRIES):
            kind = weighted(editor.bench.stream, editor.rates)
            if kind == CLASSIC:
                size = vary_tree(editor.bench, parent, mate, child)
            elif kind == PIN:
                size = _pin_exponents(editor, parent, child)
            else:
                size = _edit(editor, kind, parent, mate, child)
            if size:
                break
        children.starts[index + 1] = at + (size if size else copy_tree(parent, child))
