"""Finding a column or a sheet by its name, as a person would."""

import difflib
from collections import defaultdict
from collections.abc import Sequence

from evosearch.learning.cells.spelling import fold, tidy
from evosearch.text import quote, some


def fold_name(name: str) -> str:
    """As `fold`, and "flow_rate" is "flow rate"."""
    return fold(name.replace("_", " "))


def locate(wanted: Sequence[str], names: Sequence[str], noun: str = "column") -> list[int]:
    """The place of each wanted name. An exact match wins, so "t" and "T" can both be columns."""
    exact, loose, claimed = defaultdict(list), defaultdict(list), set(map(tidy, wanted))
    for place, name in enumerate(map(tidy, names)):
        exact[name].append(place)
        if name not in claimed:
            loose[fold_name(name)].append(place)
    found: dict[int, str] = {}
    for name in dict.fromkeys(wanted):
        places = exact[tidy(name)] or loose[fold_name(name)]
        if len(places) > 1:
            raise ValueError(f"More than one {noun} is named {quote(name)}. Rename one of them.")
        if not places or places[0] in found:
            others = [other for other in names if tidy(other) not in claimed]
            raise ValueError(f"No {noun} is named {quote(name)}. {_advice(name, others, names)}")
        found[places[0]] = name
    place_of = {name: place for place, name in found.items()}
    return [place_of[name] for name in wanted]


def _advice(name: str, others: Sequence[str], names: Sequence[str]) -> str:
    key, spelled = fold_name(name), {fold_name(other)[:100]: other for other in others}
    close = difflib.get_close_matches(key, spelled, n=1) or [k for k in spelled if key in k]
    return f"Did you mean {quote(spelled[close[0]])}?" if close else f"There are {some(names)}."
