"""Where each part and wire of a schematic goes.

Parts in series or in parallel are first gathered into blocks. The nodes that remain stand in a row
from source to load. Blocks to ground hang below the row, and those that skip nodes arch over it.
Points are complex numbers, so that a block turns by a multiplication.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from gp.circuits.circuit import TERMINALS, Circuit

_PART, _LEAD = 2.4, 0.3
_LANES = {1: 1.5, -1j: 2.7}
"""The room that a part and its label need, across each direction that a block can run in."""
_MARGIN = 0.6


class Block(NamedTuple):
    """A part by its name, a wire, or blocks in series or in parallel."""

    kind: str
    blocks: tuple["Block", ...] = ()

    @property
    def length(self) -> float:
        lengths = [block.length for block in self.blocks] or [_PART]
        return max(lengths) + 2 * _LEAD if self.kind == "parallel" else sum(lengths)

    @property
    def lanes(self) -> int:
        lanes = [block.lanes for block in self.blocks] or [1]
        return sum(lanes) if self.kind == "parallel" else max(lanes)

    def reversed(self) -> "Block":
        return Block(self.kind, tuple(block.reversed() for block in self.blocks[::-1]))


Links = dict[tuple[str, str], Block]


@dataclass
class Layout:
    """Each part's ends by its name, with V1, RS and RL; the wires; and each named node's place."""

    parts: dict[str, tuple[complex, complex]] = field(default_factory=dict)
    wires: list[tuple[complex, complex]] = field(default_factory=list)
    nodes: dict[str, complex] = field(default_factory=dict)

    def wire(self, *points: complex) -> None:
        self.wires += [(a, b) for a, b in pairwise(points) if abs(a - b) > 1e-9]

    def place(self, block: Block, start: complex, end: complex) -> None:
        """Centre a block on a line that runs right or down. It spreads up or to the right."""
        along = 1 if abs((end - start).real) > 1e-9 else -1j
        first = (start + end - along * block.length) / 2
        last = first + along * block.length
        self.wire(start, first)
        self.wire(last, end)
        if block.kind == "series":
            steps = (along * inner.length for inner in block.blocks)
            for inner, ends in zip(
                block.blocks, pairwise(accumulate(steps, initial=first)), strict=True
            ):
                self.place(inner, *ends)
        elif block.kind == "parallel":
            left, right, shift = first, last, 0j
            for inner in block.blocks:
                self.wire(left, left := first + along * _LEAD + shift)
                self.wire(right, right := last - along * _LEAD + shift)
                self.place(inner, left, right)
                shift += 1j * along * _LANES[along] * inner.lanes
        elif block.kind == "wire":
            self.wire(first, last)
        else:
            self.parts[block.kind] = first, last


def lay_out(circuit: Circuit) -> Layout:
    links = _gather(circuit)
    if circuit.input == "out":
        links["in", "out"] = links["out", "in"] = Block("wire")
    row = _order(links)
    column = {node: index for index, node in enumerate(row)}
    shunts = {column[a]: block for (a, b), block in links.items() if b == "0"}
    spans = {
        (column[a], column[b]): block
        for (a, b), block in links.items()
        if "0" not in (a, b) and column[a] < column[b]
    }
    gaps = [_LANES[-1j] * shunts[i].lanes if i in shunts else _PART / 2 for i in range(len(row))]
    for (first, _), block in spans.items():
        gaps[first] = max(gaps[first], block.length + _LEAD)
    xs = list(accumulate(gaps, initial=0.0))
    floor = -1j * (max((block.length for block in shunts.values()), default=_PART) + _MARGIN)
    layout = Layout(nodes={node: complex(xs[index]) for node, index in column.items()})
    _place_spans(layout, spans, xs)
    for index, block in shunts.items():
        layout.place(block, xs[index], xs[index] + floor)
    source, load = -_PART - _MARGIN, xs[-1]
    layout.place(Block("V1"), source, source + floor)
    layout.place(Block("RS"), source, 0)
    layout.place(Block("RL"), load, load + floor)
    layout.wire(xs[-2], load)
    layout.nodes["0"] = source + floor
    layout.wire(*(x + floor for x in [source, *(xs[index] for index in sorted(shunts)), load]))
    return layout


def _place_spans(layout: Layout, spans: dict[tuple[int, int], Block], xs: list[float]) -> None:
    """Put each block in the first gap of its span, so that arches only ever cross wires."""
    skyline = np.zeros(len(xs))
    risers = [complex(x) for x in xs]
    for first, last in sorted(spans, key=lambda span: span[1] - span[0]):
        block = spans[first, last]
        height = skyline[first:last].max()
        if last > first + 1:
            # Above every arch that it meets, so that no two wires run on as one.
            height = max(
                height, _LANES[1], *(top.imag + _MARGIN for top in risers[first : last + 1])
            )
        left, right = xs[first] + 1j * height, xs[last] + 1j * height
        middle = right if last == first + 1 else left + block.length + _LEAD / 2
        layout.wire(risers[first], left)
        layout.place(block, left, middle)
        layout.wire(middle, right)
        layout.wire(right, risers[last])
        risers[first], risers[last] = left, right
        skyline[first] = height + _LANES[1] * block.lanes
        skyline[first + 1 : last] = height + _MARGIN


def _gather(circuit: Circuit) -> Links:
    """The block between each pair of nodes, both ways round, when no more can be merged."""
    links: Links = {}

    def link(start: str, end: str, block: Block) -> None:
        if (start, end) in links:
            block = _join("parallel", links[start, end], block)
        links[start, end], links[end, start] = block, block.reversed()

    for name, part in zip(circuit.names, circuit.parts, strict=True):
        link(part.start, part.end, Block(name))
    while True:
        neighbours = defaultdict(list)
        for start, end in links:
            neighbours[start].append(end)
        inner = (n for n, near in neighbours.items() if len(near) == 2 and n not in TERMINALS)
        if (node := next(inner, None)) is None:
            return links
        start, end = neighbours[node]
        del links[node, start], links[end, node]
        link(start, end, _join("series", links.pop((start, node)), links.pop((node, end))))


def _join(kind: str, *blocks: Block) -> Block:
    inner = (each for block in blocks for each in (block.blocks if block.kind == kind else [block]))
    return Block(kind, tuple(inner))


def _order(links: Links) -> list[str]:
    """The nodes from source to load, by the voltages that they'd have if blocks were resistors."""
    nodes = sorted({"in", "out", *(start for start, _ in links)} - {"0"})
    joined = np.array([[(a, b) in links for b in nodes] for a in nodes], float)
    source, load = (np.array(nodes) == end for end in ("in", "out"))
    volts = np.linalg.solve(np.diag(joined.sum(axis=1) + source + load + 1e-6) - joined, source)
    inner = [nodes[index] for index in np.argsort(-volts) if nodes[index] not in TERMINALS]
    return ["in", *inner, "out"]
