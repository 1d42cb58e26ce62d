"""Reading TSPLIB files.

No maintained library reads them all: `vrplib` lacks GEO, ATT and most matrix layouts, and builds
the whole matrix; `tsplib95` was last released in 2020.
"""

import gzip
import io
import os
import re
import warnings
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import chardet
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from evosearch.problems.salesman import TravellingSalesman

MAX_BYTES = 32 << 20
MAX_CITIES = 200_000
MAX_MATRIX_CITIES = 3000
MAX_KEYWORDS = 1000

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_FIELDS = "NAME|TYPE|COMMENT|DIMENSION|EDGE_WEIGHT_FORMAT|[A-Z_]{1,20}_TYPE"
_KEYWORD = re.compile(
    rf"\n[ \t]*+(?=[A-Z])({_FIELDS}|[A-Z_]{{1,20}}_SECTION|EOF)\b[ \t]*+[:=]?",
    re.IGNORECASE | re.ASCII,
)
_CITY_LINE = re.compile(r"(?:\A|\n)[ \t,;]*+(?![#\s]|-1[ \t]*$)(.+)", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

# Layouts that list a triangle by rows: which triangle, and how far it lies from the diagonal.
# In a symmetric matrix, one triangle by columns is the other by rows.
_TRIANGLES = {
    "UPPER_ROW": (np.triu, 1),
    "LOWER_COL": (np.triu, 1),
    "UPPER_DIAG_ROW": (np.triu, 0),
    "LOWER_DIAG_COL": (np.triu, 0),
    "LOWER_ROW": (np.tril, -1),
    "UPPER_COL": (np.tril, -1),
    "LOWER_DIAG_ROW": (np.tril, 0),
    "UPPER_DIAG_COL": (np.tril, 0),
}


class _Entry(NamedTuple):
    """A keyword's line number, and all the text up to the next keyword."""

    line: int
    text: str


def read_tsplib(path: str | os.PathLike[str]) -> "TravellingSalesman":
    """Read a symmetric TSPLIB problem, gzipped if its name ends in `.gz`.

    City k of the file is city k − 1 of the problem. A file may hold up to 32 MB of text, and
    200,000 cities with coordinates or 3,000 with a matrix.

    Raises:
        ValueError: The file is malformed, too large, or another kind of problem.
        OSError: It can't be read.
    """
    try:
        return _problem(_entries(_text(Path(path))))
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"The file is over the limit of {MAX_BYTES >> 20} MB.")
    encoding = chardet.detect(data, max_bytes=1 << 16, include_encodings=_ENCODINGS)["encoding"]
    # Only names and comments hold other letters than ASCII's, so a wrong one does no harm.
    return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8", errors="replace").read()


def _entries(text: str) -> dict[str, _Entry]:
    text = "\n" + text.replace("\xa0", " ").replace("−", "-").replace("\x1a", "")
    title, *pieces = _KEYWORD.split(text, maxsplit=MAX_KEYWORDS)
    if len(pieces) >= 2 * MAX_KEYWORDS:
        raise ValueError(f"The file has over {MAX_KEYWORDS:,} keywords.")
    entries: dict[str, _Entry] = {}
    line = title.count("\n")
    for keyword, body in zip(map(str.upper, pieces[::2]), pieces[1::2], strict=True):
        line += 1
        if keyword == "EOF":
            break
        if keyword in entries and keyword != "COMMENT":
            raise ValueError(f"Line {line} gives {keyword} a second time.")
        entries[keyword] = _Entry(line, body)
        line += body.count("\n")
    return entries


def _field(entries: dict[str, _Entry], keyword: str, default: str | None = None) -> str:
    value = entries[keyword].text[:200].partition("\n")[0].strip() if keyword in entries else ""
    if value or default is not None:
        return value or default or ""
    raise ValueError(f"The file gives no {keyword}, which a TSPLIB problem needs.")


def _word(entries: dict[str, _Entry], keyword: str, default: str | None = None) -> str:
    """A field's first word: some published files add a remark to it."""
    return _field(entries, keyword, default).split()[0].upper()


def _choice(entries: dict[str, _Entry], keyword: str, known: list[str]) -> str:
    if (word := _word(entries, keyword)) not in known:
        raise ValueError(f"Line {entries[keyword].line}: {word!r} is none of {', '.join(known)}.")
    return word


def _problem(entries: dict[str, _Entry]) -> "TravellingSalesman":
    kind = _word(entries, "TYPE", "TSP")
    if kind not in ("TSP", "STSP"):
        raise ValueError(f"TYPE is {kind!r}, but only symmetric problems, TYPE: TSP, can be read.")
    for keyword in ("FIXED_EDGES_SECTION", "EDGE_DATA_SECTION"):
        if keyword in entries:
            raise ValueError(f"Problems with a {keyword} are not supported.")
    name, metric = _field(entries, "NAME", ""), _word(entries, "EDGE_WEIGHT_TYPE")
    n = _dimension(entries, MAX_MATRIX_CITIES if metric == "EXPLICIT" else MAX_CITIES)
    # Numba and SciPy take over a second to import, which an oversized file shouldn't wait for.
    from evosearch.problems.distances import RULES
    from evosearch.problems.salesman import TravellingSalesman

    if _choice(entries, "EDGE_WEIGHT_TYPE", [*RULES, "EXPLICIT"]) != "EXPLICIT":
        width = 3 if metric.endswith("3D") else 2
        coordinates = _coordinates(entries, "NODE_COORD_SECTION", n, width)
        return TravellingSalesman(coordinates, metric=metric, name=name)
    shown = [k for k in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION") if k in entries]
    places = _coordinates(entries, shown[0], n, 2) if shown else None
    return TravellingSalesman(places, matrix=_matrix(entries, n), name=name)


def _dimension(entries: dict[str, _Entry], limit: int) -> int:
    word = _word(entries, "DIMENSION")
    if not word.isdecimal() or not 1 <= int(word) <= limit:
        raise ValueError(f"DIMENSION must be a whole number from 1 to {limit:,}, not {word!r}.")
    return int(word)


def _section(entries: dict[str, _Entry], keyword: str) -> _Entry:
    if keyword not in entries:
        raise ValueError(f"The file has no {keyword}.")
    return entries[keyword]


def _coordinates(entries: dict[str, _Entry], keyword: str, n: int, width: int) -> NDArray:
    """Read a line for each city: its number, then `width` coordinates."""
    section = _section(entries, keyword)
    cities: dict[float, list[float]] = {}
    for match in _CITY_LINE.finditer(section.text):
        try:
            city, *place = _numbers(match[1], width + 1)
            if not (city.is_integer() and 1 <= city <= n):
                raise ValueError(f"cities must be numbered from 1 to the DIMENSION, {n}")
            if cities.setdefault(city, place) is not place:
                raise ValueError("that city is given twice")
        except ValueError as error:
            line = section.line + section.text.count("\n", 0, match.start(1))
            raise ValueError(f"Line {line}, {match[1][:60].strip()!r}: {error}.") from None
    if len(cities) < n:
        raise ValueError(f"DIMENSION is {n}, but {keyword} has {len(cities)} cities.")
    return np.array([cities[city] for city in range(1, n + 1)])


def _numbers(line: str, count: int) -> list[float]:
    """Split at blanks or semicolons, where a comma is a decimal point; or else at commas."""
    words = line.replace(";", " ").split(maxsplit=count)
    if "," in line:
        if len(words) != count or not all(_DECIMAL_COMMA.fullmatch(w) for w in words if "," in w):
            words = line.rstrip(", \t").split(",", maxsplit=count)
        elif any(map(_GROUPED.fullmatch, words)):
            raise ValueError("a comma may mark decimals or thousands; write 1234.5 with a point")
    try:
        if len(words) == count:
            return [float(word.replace(",", ".")) for word in words]
    except ValueError:
        pass
    raise ValueError(f"expected a city's number and {count - 1} coordinates")


def _matrix(entries: dict[str, _Entry], n: int) -> NDArray[np.float64]:
    layout = _choice(entries, "EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
    triangle = _TRIANGLES.get(layout)
    listed = np.ones((n, n), bool)
    if triangle:
        listed = triangle[0](listed, triangle[1])
    weights = _weights(_section(entries, "EDGE_WEIGHT_SECTION"))
    if len(weights) != listed.sum():
        raise ValueError(
            f"{layout} with DIMENSION {n} needs {listed.sum():,} weights, "
            f"but EDGE_WEIGHT_SECTION has {len(weights):,}."
        )
    matrix = np.zeros((n, n))
    matrix[listed] = weights
    return np.where(listed, matrix, matrix.T)


def _weights(section: _Entry) -> NDArray[np.float64]:
    """Read numbers however they are laid out. A comma that isn't a separator upsets the count."""
    text = section.text.replace(",", " ").replace(";", " ").strip()
    if stray := re.search(r"[^-+.0-9eE \t\n]\S{0,20}", text):
        line = section.line + section.text.count("\n", 0, section.text.find(stray[0]))
        raise ValueError(f"Line {line} has {stray[0]!r} among the weights.")
    try:
        # Older NumPy only warns, and gives the numbers up to the bad one.
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            return np.fromstring(text, sep=" ")
    except (ValueError, DeprecationWarning):
        raise ValueError("EDGE_WEIGHT_SECTION holds something that is not a number.") from None
