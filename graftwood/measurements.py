"""What a fit found out about measured data, in words and tables for commands and the report."""

import math
from typing import Any

from evosearch.text import count, printable
from graftwood.numerals import plain, with_error

_NOISE = {
    "even": "even, of one size for every row",
    "relative": "relative, in proportion to the value",
    "counts": "in proportion to the root of the value, as with counts",
    "sigma": "as the error bars say",
}
_MOST_STRAYS_NAMED = 10
_NATS_TO_MENTION, _NATS_IN_A_TRILLION = 0.05, math.log(1e12)


def has_errors(model: Any) -> bool:
    """Whether the model knows its noise and its constants' errors. Old files don't."""
    return hasattr(model, "noise_")


def account(model: Any, lines: Any = None, noun: str = "training row") -> list[str]:
    """Sentences on the noise and the strays. `lines` numbers the training rows for the user."""
    said = []
    for prefix, noise, strays in zip(
        *map(list, _by_output(model, "noise_", "strays_")), strict=True
    ):
        said.append(f"{prefix}The noise is taken to be {_NOISE[noise]}.")
        if len(strays):
            named = sorted(strays + 1 if lines is None else (lines[place] for place in strays))
            listed = ", ".join(map(str, named[:_MOST_STRAYS_NAMED]))
            listed += " and others" * (len(named) > _MOST_STRAYS_NAMED)
            where = f"{noun}{'s' * (len(named) > 1)} {listed}"
            said.append(f"{prefix}Set aside {count(len(named), 'stray row')}: {where}.")
    return said


def constants_rows(model: Any) -> list[list[str]]:
    """The constants' table, headings first, or nothing if the formula has no fitted constant."""
    from gp.formulas.export.text import number_text

    rows = [
        [
            prefix + _label(row),
            number_text(row.shown).text,
            with_error(row.value, row.standard_error),
        ]
        for prefix, table in zip(*_by_output(model, "constants_"), strict=True)
        for row in table.itertuples()
    ]
    return rows and [["constant", "in the formula", "value ± standard error"], *rows]


def _label(constant: Any) -> str:
    group = getattr(constant, "group", None)
    if units := getattr(constant, "units", ""):
        return f"{constant.name} ({printable(units)})"
    return str(constant.name) if group is None else f"{constant.name} for {printable(str(group))}"


def misfit_name(model: Any) -> str | None:
    """What the `deviance` of the front's entries is, or None if they have none."""
    if any(getattr(entry, "deviance", None) is None for entry in model.pareto_front_):
        return None
    return "χ²" if getattr(model, "noise_", None) == "sigma" else "deviance"


def front_rows(model: Any) -> list[list[str]]:
    """The size and the errors of each entry of the front, headings first."""
    front = model.pareto_front_
    columns = {
        "size": [str(entry.size) for entry in front],
        "training error": [plain(entry.error) for entry in front],
    }
    if all(getattr(entry, "log_loss", None) is not None for entry in front):
        columns["log loss"] = [plain(entry.log_loss) for entry in front]
    if name := misfit_name(model):
        columns[name] = [plain(entry.deviance) for entry in front]
        columns["less likely by"] = [_odds(entry.nats) for entry in front]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _odds(nats: float | None) -> str:
    if nats is None or abs(nats) < _NATS_TO_MENTION:
        return ""
    if nats > _NATS_IN_A_TRILLION:
        return "over 1e12" if math.isfinite(nats) else "∞"
    return plain(float(f"{math.exp(nats):.2g}"))


def _by_output(model: Any, *attributes: str) -> list[list[Any]]:
    """A prefix that names each output if there are several, and then each attribute's values."""
    if len(model.outputs_) == 1:
        return [[""], *([getattr(model, name)] for name in attributes)]
    return [[f"{name}: " for name in model.outputs_], *(getattr(model, a) for a in attributes)]
