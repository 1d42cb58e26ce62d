"""Any kind of fit with units: its columns are converted, and its answer is converted back."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np

from gp.formulas.data.features import Feature
from gp.formulas.data.rescaling import Rescaling
from gp.formulas.data.sample import Sample
from gp.formulas.expression.tree import Expression, number
from gp.formulas.finishing.finisher import Answer
from gp.formulas.finishing.uncertainty import Estimate
from gp.formulas.objective.losses import Floats
from gp.formulas.objective.noise import EVEN
from gp.formulas.requirements.reading import Request, Requirements
from gp.formulas.requirements.search import moved_anchors
from gp.formulas.search.run import FormulaSearch
from gp.formulas.search.settings import Settings
from gp.formulas.templates.backfitting import PartsSearch
from gp.formulas.templates.reading import Template
from gp.formulas.templates.search import TemplateSearch
from gp.formulas.units.consistency import Dimensions
from gp.formulas.units.reading import UnitSystem
from gp.formulas.units.search import UnitSearch, with_consistency


def search_with_units(
    system: UnitSystem,
    request: Request,
    templates: tuple[Template, Template] | None,
    sample: Sample,
    settings: Settings,
    **rest: Any,
) -> FormulaSearch:
    """`templates` is the template, and the same with its fixed constants still as unknowns."""
    features: Sequence[Feature] = [request.training.features[index] for index in sample.features]
    conversion, own = system.conversion(features), system.units_of(features)
    target = system.dimension(system.target)
    dimensions = Dimensions(np.reshape(list(map(system.dimension, own)), (-1, len(target))), target)
    if system.target.offset:
        if request.positive or settings.noise not in ("auto", EVEN.name):
            raise ValueError(
                f"The zero of {system.target.text} is arbitrary, so positive and noise don't apply "
                "to the target. Convert it to kelvin."
            )
        rest["noise_models"] = [noise for noise in rest["noise_models"] if not noise.power]
    sample = conversion.apply(sample)
    required = request.on(sample)
    required = replace(
        required, anchors=required.anchors and moved_anchors(required.anchors, conversion)
    )
    rest |= {name: list(map(conversion.to_search, rest[name])) for name in ("seeds", "written")}
    named: dict[str, Floats] = {}
    search: FormulaSearch
    if not templates:
        _warn_if_unreachable(system, dimensions)
        search = UnitSearch(dimensions, required, sample, settings, **rest)
    else:
        template, named = (
            templates[0],
            _of_unknowns(templates[1].over(sample.features), system, dimensions),
        )
        required = with_consistency(required, dimensions, sample)
        search = (PartsSearch if template.parts else TemplateSearch)(
            template, required, sample, settings, **rest
        )
        if isinstance(search, PartsSearch):
            for k, inputs in search.template.parts.items():
                part = Dimensions(dimensions.inputs[inputs], named[template.form.names[k]])
                search.part_searches[k] = partial(UnitSearch, part, Requirements())
    search.convert = partial(_converted, system, dimensions, named, conversion)
    return search


def _of_unknowns(
    template: Template, system: UnitSystem, dimensions: Dimensions
) -> dict[str, Floats]:
    """The dimension of each constant and part. Parts take any that either could have."""
    form = template.form
    fixed = {k: system.fixed[name] for k, name in enumerate(form.names) if name in system.fixed}
    known = {at: system.dimension(unit) for k, unit in fixed.items() for at in form.places[k]}
    free = [k for k in (*template.constants[::-1], *template.parts) if k not in fixed]
    found = dimensions.solve(form.expression, [form.places[k] for k in free], known)
    if found is None:
        raise ValueError(
            "The template can't have the target's units, whatever those of its constants. Its "
            "numbers are pure: name one that has units, and give it in both fixed and units. "
            "Columns are converted to one system for you, and temperatures to an absolute scale."
        )
    return {form.names[k]: found.get(at, 0 * dimensions.target) for at, k in enumerate(free)}


def _warn_if_unreachable(system: UnitSystem, dimensions: Dimensions) -> None:
    inputs, target = np.vstack([dimensions.inputs, 0 * dimensions.target]), dimensions.target
    if np.linalg.matrix_rank(np.vstack([inputs, target])) > np.linalg.matrix_rank(inputs):
        left = target - inputs.T @ np.linalg.lstsq(inputs.T, target, rcond=None)[0]
        absent = (target != 0) & ~inputs.any(axis=0)
        missing = absent if absent.any() else abs(left) > 1e-9
        names = " and ".join(axis.strip("[]") for axis in np.array([*system.axes, ""])[missing])
        warnings.warn(
            f"No product of the columns has the target's units, {system.target.text}, for want of "
            f"{names}. A constant must carry that, or a column is missing.",
            UserWarning,
            stacklevel=2,
        )


def _converted(
    system: UnitSystem,
    dimensions: Dimensions,
    named: Mapping[str, Floats],
    conversion: Rescaling,
    answer: Answer,
) -> Answer:
    def of(one: Any) -> dict[str, Any]:
        estimate = one.estimate and _with_units(
            one.formula, one.estimate, system, dimensions, named
        )
        estimate = estimate and _moved(one.formula, estimate, conversion)
        return {"formula": conversion.to_table(one.formula), "estimate": estimate}

    return replace(
        answer,
        formulas=[replace(one, **of(one)) for one in answer.formulas],
        rivals=[rival._replace(**of(rival)) for rival in answer.rivals],
    )


def _with_units(
    formula: Expression,
    estimate: Estimate,
    system: UnitSystem,
    dimensions: Dimensions,
    named: Mapping[str, Floats],
) -> Estimate:
    """Without a template, an exact number that carries units is listed too, with no error."""
    known = {
        at: named[name] for at, name in zip(estimate.places, estimate.names, strict=False) if name
    }
    found = known | (dimensions.carriers(formula, estimate.places, known) or {})
    exact = [] if named else sorted(found.keys() - set(estimate.places))
    places, count = (*estimate.places, *exact), len(estimate.places)
    texts = {at: system.text(dimension) for at, dimension in found.items()}
    if formula.value is not None:
        texts = {0: system.target.text}
    root = np.pad(np.reshape(estimate.root, (count, count)), (0, len(exact)))
    return msgspec.structs.replace(
        estimate,
        places=places,
        values=(*estimate.values, *(formula.constants()[at] for at in exact)),
        root=tuple(map(tuple, root.tolist())),
        names=estimate.names and (*estimate.names, *[""] * len(exact)),
        units=tuple(texts.get(at, "") for at in places),
    )


def _moved(formula: Expression, estimate: Estimate, conversion: Rescaling) -> Estimate:
    """With the places that its constants have once the conversions are written in."""
    if formula.value is not None:
        values = tuple(value + float(conversion.shifts[-1]) for value in estimate.values)
        return msgspec.structs.replace(estimate, values=values)
    marked = conversion.to_table(
        formula.replacing(dict.fromkeys(estimate.places, number(math.inf)))
    )
    marks = [at for at, value in marked.constants().items() if value == math.inf]
    place = dict(zip(sorted(estimate.places), marks, strict=True))
    return msgspec.structs.replace(estimate, places=tuple(place[at] for at in estimate.places))
