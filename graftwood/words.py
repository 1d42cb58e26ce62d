"""Comparing names and labels as a person would, and quoting them in messages."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

PADDING = " \t\r\n\0\xa0\u2009\u202f\u3000\u200b\ufeff"
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")


def tidy(text: str) -> str:
    """Without padding, and with each accent joined to its letter."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def fold(text: str) -> str:
    """One key for all the spellings of a word: any case, width or spacing, and 3.0 for 3."""
    key = " ".join(unicodedata.normalize("NFKC", text.strip(PADDING)).casefold().split())
    return whole[1] if (whole := _WHOLE_WITH_POINT.fullmatch(key)) else key


def fold_label(label: str) -> str:
    """As `fold`, and "yes." is "yes"."""
    key = fold(label)
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def fold_name(name: str) -> str:
    """As `fold`, and "flow_rate" is "flow rate"."""
    return fold(name.replace("_", " "))


def quote(text: object) -> str:
    """For messages: in quotes, on one line, and cut short."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many follow."""
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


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
