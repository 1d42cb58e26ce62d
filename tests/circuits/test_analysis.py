import math
from dataclasses import replace

import numpy as np
import pytest
from deap.gp import PrimitiveTree

from evosearch.jit import kernel
from gp.circuits import (
    Circuit,
    FilterTask,
    Part,
    grow_circuit,
    netlist,
    primitive_set,
    simulate_trees,
)
from gp.circuits.kernels.analysis import find_slopes, new_simulator, simulate

SWEEP = FilterTask().sweep()
# With the default task's units, a part's number 0 is this many henries or farads.
HENRIES, FARADS = 1 / math.tau, 1e-6 / math.tau


def grown(text):
    return grow_circuit(PrimitiveTree.from_string(text, primitive_set()))


def test_grown_circuits_agree_with_ngspice(circuits, ngspice):
    live = [each for each in circuits if abs(each.response(SWEEP)).max() > 0 and is_grounded(each)]
    live.sort(key=lambda circuit: -len(circuit.parts))
    assert len(live) >= 60
    assert len(live[0].parts) > 25
    for circuit in live[:: len(live) // 60]:
        circuit = replace(circuit, source_resistance=75, load_resistance=2200)
        hertz, volts = ngspice(netlist(circuit))
        np.testing.assert_allclose(hertz, SWEEP)
        np.testing.assert_allclose(circuit.response(hertz), volts, rtol=1e-6, atol=1e-10)


def is_grounded(circuit):
    """ngspice can't solve a circuit that has a piece joined to nothing."""
    reached = {"0", "in", "out"}
    for part in circuit.parts * len(circuit.parts):
        reached |= set(part[1:3]) if reached & set(part[1:3]) else set()
    return all(part.start in reached for part in circuit.parts)


def test_any_graph_agrees_with_ngspice(ngspice):
    rng = np.random.default_rng(0)
    for inner in range(15):
        nodes = ["in", *(f"n{number + 1}" for number in range(inner)), "out", "0"]
        pairs = [nodes[at : at + 2] for at in range(inner + 1)]
        pairs += [rng.choice(nodes, 2, replace=False).tolist() for _ in range(2 * inner + 1)]
        kinds = rng.choice(["L", "C"], len(pairs)).tolist()
        parts = [
            Part(kind, *pair, (HENRIES if kind == "L" else FARADS) * rng.lognormal(0, 2))
            for kind, pair in zip(kinds, pairs, strict=True)
        ]
        hertz, volts = ngspice(netlist(Circuit(parts)))
        np.testing.assert_allclose(Circuit(parts).response(hertz), volts, rtol=1e-6, atol=1e-10)


def test_a_butterworth_filter_has_its_textbook_response():
    circuit = grown(f"ground_start(ground_end(L({math.log(2)}), C(0.0)), C(0.0))")
    assert circuit.names == ["L1", "C1", "C2"]
    hertz = np.geomspace(1, 1e7, 300).reshape(2, -1)
    np.testing.assert_allclose(abs(circuit.response(hertz)), (1 + (hertz / 1000) ** 6) ** -0.5)
    assert circuit.response(1000) == pytest.approx((-1 - 1j) / 2)


@pytest.mark.parametrize(
    ("text", "parts", "feeds"),
    [
        ("wire", "", "out"),
        ("0.5", "", "out"),
        ("cut", "", "in"),
        ("L(series(0.0, C(0.0)))", "L in n1, C n1 out", "in"),
        ("C(parallel(0.0, L(0.0)))", "C in out, L in out", "in"),
        ("parallel(wire, L(0.0))", "", "out"),
        ("ground_start(wire, C(0.0))", "C out 0", "out"),
        ("L(series(bypass(0.0, C(0.0)), 0.0))", "L in n1, C in out, L n1 out", "in"),
        ("ground_end(L(0.0), wire)", "", "in"),
    ],
)
def test_what_each_function_builds(text, parts, feeds):
    circuit = grown(text)
    assert ", ".join(" ".join(part[:3]) for part in circuit.parts) == parts
    assert circuit.input == feeds
    for part in circuit.parts:
        assert part.value == pytest.approx(HENRIES if part.kind == "L" else FARADS)


def test_no_tree_crashes_or_gives_more_power_than_the_source_has(trees):
    volts = abs(np.array([grow_circuit(tree).response(SWEEP) for tree in trees]))
    np.testing.assert_allclose(abs(simulate_trees(trees, SWEEP)), volts, rtol=1e-6, atol=1e-10)
    assert (volts <= 1 + 1e-9).all()
    assert (volts.max(axis=1) == 0).sum() > 100, "many are open or shorted"


def test_exact_resonance_and_a_floating_piece_do_no_harm():
    parts = [("L", "in", "n1", 1 / math.tau), ("C", "n1", "out", 1 / math.tau)]
    assert Circuit([*parts, ("C", "n2", "n3", 1.0)]).response(1) == pytest.approx(1)


@kernel
def slopes_of(simulator, network, slopes):
    simulate(simulator, network)
    find_slopes(simulator, network, slopes)


def test_slopes_match_finite_differences(circuits):
    hertz = np.array([130.0, 870.0, 4100.0])
    live = [each for each in circuits if abs(each.response(hertz)).min() > 1e-4]
    assert len(live) > 40
    for circuit in live[:40]:
        network, slopes = circuit._network, np.empty((len(circuit.parts), len(hertz)))
        slopes_of(new_simulator(1e3, 1e3, math.tau * hertz, network.n_nodes), network, slopes)
        for index, part in enumerate(circuit.parts):
            parts = list(circuit.parts)
            parts[index] = part._replace(value=part.value * (1 + 1e-7))
            ratio = replace(circuit, parts=parts).response(hertz) / circuit.response(hertz)
            expected = np.log(abs(ratio)) * (-1e7 if part.kind == "L" else 1e7)
            np.testing.assert_allclose(slopes[index], expected, rtol=1e-3, atol=1e-5)


def test_a_spike_too_narrow_for_any_sweep_fails_the_task():
    task = FilterTask([(1, 100)], [(1e4, 1e5)], 0.03, 0.2)
    plain = [("L", "in", "out", 2 * HENRIES)]
    crystal = [("L", "in", "n1", 1e6), ("C", "n1", "out", 1 / (1e6 * (math.tau * 31_234.5) ** 2))]
    spiked, hertz = Circuit(plain + crystal), task.samples(20_000)
    assert Circuit(plain).meets(task)
    assert task.allows(hertz, spiked.response(hertz)).all()
    assert not spiked.meets(task)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Circuit([("R", "in", "out", 1)]),
        lambda: Circuit([("L", "in", "out\n.control", 1)]),
        lambda: Circuit([("L", "in", "in", 1)]),
        lambda: Circuit([("L", "in", "out", 0)]),
        lambda: Circuit([("L", "in", "out", math.nan)]),
        lambda: Circuit([("L", "in", "out", 1)] * 501),
        lambda: Circuit([("L", "in", "out", 1)], input="out"),
        lambda: Circuit([], load_resistance=-1),
        lambda: Circuit([]).response([0, 1]),
        lambda: simulate_trees([], [-1]),
        lambda: Circuit([]).response([1, math.nan]),
    ],
)
def test_nonsense_is_refused(make):
    with pytest.raises(ValueError, match=r"must|is '|at most|no node"):
        make()
