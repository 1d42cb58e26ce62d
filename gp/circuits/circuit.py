"""A circuit as plain data, and its response."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigvals

from gp.circuits.kernels.analysis import GROUND, IN, OUT, Network, find_voltages
from gp.circuits.task import FilterTask

MAX_PARTS = 500
TERMINALS = {"0": GROUND, "out": OUT, "in": IN}

_NODE = re.compile(r"0|in|out|n[1-9][0-9]*")
_CHECKED_SAMPLES = 2000
"""For each band edge, in the final check: ten times as many as the finest tuning has."""
_ACROSS_A_RESONANCE = np.array([-4, -2, -1, -0.5, -0.25, 0, 0.25, 0.5, 1, 2, 4])
"""Offsets from a pole's frequency, in half-widths of its peak."""


class Part(NamedTuple):
    """An inductor or a capacitor.

    Attributes:
        kind: "L" or "C".
        start: A node: "in", "out", "0" for ground, or "n1", "n2" and so on.
        end: Another node.
        value: Henries or farads.
    """

    kind: str
    start: str
    end: str
    value: float


@dataclass(frozen=True)
class Circuit:
    """Inductors and capacitors between a 2 V source with its resistor, and a load on node "out".

    Attributes:
        parts: Up to 500 of `Part`.
        source_resistance: Ohms.
        load_resistance: Ohms.
        input: The node that the source resistor feeds: "in", or "out" if no part lies between.
    """

    parts: Sequence[Part]
    source_resistance: float = 1000.0
    load_resistance: float = 1000.0
    input: str = "in"

    def __post_init__(self) -> None:
        if len(self.parts) > MAX_PARTS:
            raise ValueError(f"A circuit can have {MAX_PARTS} parts at most.")
        object.__setattr__(self, "parts", tuple(map(_checked_part, self.parts)))
        for name in ("source_resistance", "load_resistance"):
            object.__setattr__(self, name, _positive(name, getattr(self, name)))
        if self.input not in ("in", "out"):
            raise ValueError(f"input must be 'in' or 'out', not {self.input!r}.")
        if self.input == "out" and any("in" in part for part in self.parts):
            raise ValueError("A circuit whose input is 'out' has no node 'in'.")

    @property
    def names(self) -> list[str]:
        """Each part's name in the netlist and the drawing: L1, C1, L2 and so on."""
        counts: Counter[str] = Counter()
        names = []
        for part in self.parts:
            counts[part.kind] += 1
            names.append(f"{part.kind}{counts[part.kind]}")
        return names

    def response(self, frequencies: ArrayLike) -> NDArray[np.complex128]:
        """The load's complex voltage at each frequency in hertz."""
        hertz = np.asarray(frequencies, float)
        volts = find_voltages(
            hertz.ravel(), self.source_resistance, self.load_resistance, tuple(self._network)
        )
        return volts if hertz.ndim == 1 else volts.reshape(hertz.shape)

    def critical_frequencies(self) -> NDArray[np.float64]:
        """Frequencies across each resonance, which may be too sharp for any sweep to see."""
        poles = self._poles() / math.tau
        hertz = (poles.imag[:, None] + poles.real[:, None] * _ACROSS_A_RESONANCE).ravel()
        return np.unique(hertz[hertz > 0])

    def meets(self, task: FilterTask) -> bool:
        """Whether the response keeps to the limits, at close samples and at every resonance."""
        hertz = np.concatenate([task.samples(_CHECKED_SAMPLES), self.critical_frequencies()])
        return bool(task.allows(hertz, self.response(hertz)).all())

    def rounded(self, digits: int) -> "Circuit":
        """The same circuit, with its parts' values rounded to so many significant digits."""
        parts = [part._replace(value=float(f"{part.value:.{digits}g}")) for part in self.parts]
        return replace(self, parts=parts)

    @cached_property
    def _network(self) -> Network:
        numbers = dict(TERMINALS)
        inner = {node for part in self.parts for node in part[1:3]} - numbers.keys()
        for node in sorted(inner, key=lambda name: int(name[1:])):
            numbers[node] = len(numbers)
        ends = [(numbers[part.start], numbers[part.end]) for part in self.parts]
        return Network(
            np.array(ends, np.int64).reshape(-1, 2),
            np.array([part.kind == "L" for part in self.parts], np.int64),
            np.array([1 / p.value if p.kind == "L" else p.value for p in self.parts], float),
            len(numbers),
            self.input == "out",
        )

    def _poles(self) -> NDArray[np.complex128]:
        """The natural modes, from equations in the nodes' voltages and the inductors' currents."""
        ends, inductive, strength, n_nodes, through = self._network
        if not len(ends):
            return np.empty(0, complex)
        # In these units the resistors and a typical part are all near 1.
        ohms, coils = math.sqrt(self.source_resistance * self.load_resistance), inductive == 1
        seconds = np.where(coils, 1 / (strength * ohms), strength * ohms)
        unit = np.exp(np.log(seconds).mean())
        incidence = np.eye(n_nodes)[ends[:, 0]] - np.eye(n_nodes)[ends[:, 1]]
        size = n_nodes + coils.sum()
        static, stored = np.zeros((2, size, size))
        static[OUT, OUT] = ohms / self.load_resistance
        static[(OUT, OUT) if through else (IN, IN)] += ohms / self.source_resistance
        static[:n_nodes, n_nodes:] = incidence[coils].T
        static[n_nodes:, :n_nodes] = -incidence[coils]
        stored[:n_nodes, :n_nodes] = incidence[~coils].T * seconds[~coils] @ incidence[~coils]
        stored[n_nodes:, n_nodes:] = np.diag(seconds[coils])
        pencil = np.array([-static[1:, 1:], stored[1:, 1:] / unit])
        for _ in range(8):  # LAPACK doesn't balance a pencil, and a sharp resonance needs it.
            scale = np.sqrt(abs(pencil).max(axis=(0, 2)))
            scale[scale == 0] = 1
            pencil /= np.outer(scale, scale)
        poles = eigvals(*pencil)
        return poles[np.isfinite(poles) & (poles.imag > 0)] / unit


def _checked_part(fields: Sequence[Any]) -> Part:
    part = Part(*fields)
    if part.kind not in ("L", "C"):
        raise ValueError(f"A part's kind is 'L' or 'C', not {part.kind!r}.")
    for node in (part.start, part.end):
        if not (isinstance(node, str) and _NODE.fullmatch(node)):
            raise ValueError(f"A node is 'in', 'out', '0', or 'n' and a number, not {node!r}.")
    if part.start == part.end:
        raise ValueError(f"A part must join two nodes, not {part.start!r} to itself.")
    return part._replace(value=_positive("A part's value", part.value))


def _positive(name: str, value: float) -> float:
    if not 1e-40 <= value <= 1e40:
        raise ValueError(f"{name} must be from 1e-40 to 1e40, not {value!r}.")
    return float(value)
