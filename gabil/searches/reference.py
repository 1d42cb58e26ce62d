"""The examples that a list of chances learns from: as they were observed, or smoothed.

A rule sees only its own rows, so on a noisy table the best-fitting list follows much of the noise.
A sum of terms pools all the rows for each effect, and is steadier. Such a sum serves as a reference
model: its chances join the observed classes as imagined rows, which is a prior on the list.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from evosearch.control.budget import Clock
from gabil.additive.pilot import WIDE_PRIOR, beats_a_constant, run_pilot
from gabil.data.encoding import Encoding, directions_of, encode_rows, systematic_sample
from gabil.data.training import Training
from gabil.kernels.chances import Labelled
from gabil.kernels.hypotheses import Floats, Integers, edges_of
from gabil.kernels.matching import pack
from gabil.scorecards.sample import Sample

# A larger table needs no smoothing, and with more classes the reference would be slow.
_MOST_CHANCES, _MOST_CELLS, _MOST_CLASSES = 2**15, 2**19, 12
_REFERENCE_SIZE = 30  # The limit on its conditions.
_IMAGINED_ROWS = 1.5  # For each observed row.
# Chances are drawn as examples: so many for each row in all, and at least so many of each class.
_EXAMPLES_PER_ROW, _RARE_EXAMPLES_PER_ROW = 2.5, 1.0
_FEWEST_EXAMPLES = 2000


class Reference(NamedTuple):
    """Each row's chances at [class, row], and the bits that describe the sum and the classes."""

    chances: Floats
    bits: float
    has_terms: bool


def fit_reference(encoding: Encoding, rows: Training) -> Reference | None:
    too_many = len(rows) * len(rows.classes) > _MOST_CHANCES or len(rows.classes) > _MOST_CLASSES
    if too_many or len(rows) * len(encoding.attributes) > _MOST_CELLS or len(rows.classes) < 2:
        return None
    sample = Sample.of(rows, encoding.attributes, encoding.costs)
    selection, model = run_pilot(sample.table, sample.loss, _REFERENCE_SIZE, None, Clock())
    model = model if beats_a_constant(selection, model) else selection.fitted([])
    # Where the classes hardly overlap, the usual prior holds a line back.
    if any(term.ramp for term in model.terms):
        wide = replace(selection, prices=selection.prices._replace(prior_precision=WIDE_PRIOR**-2))
        steep = wide.fitted(model.terms, model.fit.columns, model.fit.coefficients)
        model = steep if steep.nats < model.nats else model
    totals = model.fit.totals
    totals = totals if len(totals) > 1 else np.concatenate([0 * totals, totals])
    evidence = rows.weights.sum() / sample.training.weights.sum()
    return Reference(
        softmax(totals, axis=0), model.nats * evidence / math.log(2), bool(model.terms)
    )


def as_observed(encoding: Encoding, rows: Training, min_rows: int) -> tuple[Encoding, Labelled]:
    counts = np.bincount(rows.labels[encoding.rows], minlength=encoding.n_classes)
    # The code for a rule's chances pays for its class.
    encoding = replace(encoding, costs=encoding.costs._replace(rule=1.0))
    codes = encode_rows(encoding.attributes, rows, encoding.rows)
    units = np.full(len(counts), encoding.unit)
    return encoding, _labelled(encoding, rows, min_rows, codes, counts, units)


def smoothed(
    encoding: Encoding, rows: Training, min_rows: int, chances: Floats
) -> tuple[Encoding, Labelled]:
    """The observed rows together with the reference's imagined ones."""
    evidence = _IMAGINED_ROWS * chances * rows.weights
    evidence[rows.labels, np.arange(len(rows))] += rows.weights
    totals, size = evidence.sum(axis=1), max(len(rows), _FEWEST_EXAMPLES / _EXAMPLES_PER_ROW)
    shares = np.maximum(
        totals / totals.sum(), _RARE_EXAMPLES_PER_ROW / _EXAMPLES_PER_ROW * 2 / len(totals)
    )
    counts = np.ceil(_EXAMPLES_PER_ROW * size * shares).astype(np.int64)
    drawn = np.concatenate(list(map(systematic_sample, evidence, counts.tolist())))
    codes = encode_rows(encoding.attributes, rows, np.arange(len(rows)))[:, drawn]
    labels, codes = np.arange(len(counts)).repeat(counts), np.ascontiguousarray(codes)
    examples = pack(codes, encoding.examples.edges, labels, len(counts))
    encoding = replace(encoding, examples=examples, rows=drawn)
    return encoding, _labelled(encoding, rows, min_rows, codes, counts, totals / counts)


def _labelled(
    encoding: Encoding,
    rows: Training,
    min_rows: int,
    codes: NDArray[np.uint8],
    counts: Integers,
    units: Floats,
) -> Labelled:
    evidence = counts * units
    return Labelled(
        values=np.add(codes.T, encoding.examples.edges[:-1].astype(np.uint16), order="C"),
        class_starts=edges_of(counts.tolist()),
        base_rates=np.maximum(evidence, units / 2) / evidence.sum(),
        units=units,
        min_evidence=float((min_rows > 1) * (min_rows - 0.5) * evidence.sum() / rows.rows.sum()),
        directions=directions_of(encoding.attributes, rows),
    )
