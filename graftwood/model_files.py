"""Model files: versioned JSON, written whole or not at all, and read without running code."""

import hashlib
import json
import os
import warnings
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from evosearch.persistence.files import atomic_write

if TYPE_CHECKING:  # A bad file is refused before scikit-learn has taken a second to load.
    from evosearch.learning.model import Functions, ReadableModel
    from graftwood.tables.schema import Layout, Schema

FORMAT, VERSION = "graftwood-model", 2
MAX_BYTES, MAX_VALUES, MAX_NESTING = 16_000_000, 1_000_000, 32

_PACKAGE_OF = {
    "GabilClassifier": "gabil",
    "ScorecardClassifier": "gabil",
    "ScorecardRegressor": "gabil",
    "SymbolicClassifier": "gp",
    "SymbolicRegressor": "gp",
    "SymbolicTransformer": "gp",
}
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b"[]{},"))
_LOGBOOK_RECORDS = 100
_OF_ONE_MACHINE = ("checkpoint", "scheduler")


@dataclass
class _Stamp:
    format: str
    version: int


@dataclass
class _Contents:
    estimator: str
    fitted: dict[str, Any]
    table: dict[str, Any] | None = None
    checksum: str | None = None


def save(
    model: "ReadableModel", path: str | os.PathLike[str], schema: "Schema | None" = None
) -> None:
    """Write a fitted model as JSON. If that fails, a file already at `path` is untouched.

    Args:
        model: A fitted Graftwood estimator. Custom functions are stored by name.
        path: Where to write.
        schema: The `schema` of the `Table` that the model learned from, if any. The saved model
            then reads cells as that file spelled them.
    """
    name = type(model).__name__
    if name not in _PACKAGE_OF:
        raise ValueError(f"Only {', '.join(_PACKAGE_OF)} can be saved, not {name}.")
    fitted = model.to_dict()
    if schema:
        fitted["columns"] = msgspec.to_builtins(schema.applied_to(model).columns_)
    fitted["parameters"] = _portable(fitted["parameters"])
    fitted["logbook"] = _thinned(fitted["logbook"])
    layout = schema.layout if schema else None
    try:
        data = _encode(name, fitted, layout)
    except ValueError:
        stored = fitted["model"]
        stored.update(front=[stored["front"][stored["chosen"]]], chosen=0)
        data = _encode(name, fitted, layout)
        warnings.warn("The front is too large to save; only the model in use is.", stacklevel=2)
    with atomic_write(path) as file:
        file.write(data)


def _encode(estimator: str, fitted: dict[str, Any], layout: "Layout | None") -> bytes:
    contents = {"estimator": estimator, "fitted": fitted, "table": msgspec.to_builtins(layout)}
    stamped = {"format": FORMAT, "version": VERSION, "checksum": _checksum(contents), **contents}
    data = msgspec.json.encode(stamped) + b"\n"
    _check_limits(data, "The model")
    return data


def load(path: str | os.PathLike[str], functions: "Functions" = ()) -> "ReadableModel":
    """Read a model that `save` or `graftwood fit` wrote. Nothing in the file is run.

    Args:
        path: The model file, or a rule list or scorecard as text.
        functions: The custom functions that the model uses, which the file only names.

    Raises:
        ValueError: If the file is damaged, too large or from a newer release.
    """
    return load_with_schema(path, functions)[0]


def load_with_schema(
    path: str | os.PathLike[str], functions: "Functions" = ()
) -> tuple["ReadableModel", "Schema | None"]:
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    if not is_json(data):
        from graftwood.rule_files import load_rules

        return load_rules(path), None
    _check_limits(data, str(path))
    version = _check_stamp(data, str(path))
    try:
        contents = _decode(data)
        estimator = getattr(import_module(_PACKAGE_OF[contents.estimator]), contents.estimator)
        if isinstance(given := contents.fitted.get("parameters"), dict):
            # Parameters come and go between releases, and predictions don't depend on them.
            known = given.keys() & estimator().get_params()
            contents.fitted["parameters"] = _portable({name: given[name] for name in known})
        model = estimator.from_dict(contents.fitted, functions)
        schema = _schema(model, contents.table, version)
    except ValueError as error:
        raise ValueError(f"{path} can't be loaded: {error}") from None
    return model, schema


def is_json(data: bytes) -> bool:
    """Whether a file is meant as JSON, and not as rules in text. An empty one counts as damaged."""
    return data.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[", b"")


def _schema(model: "ReadableModel", table: dict[str, Any] | None, version: int) -> "Schema | None":
    from graftwood.migration import describe_from_version_1
    from graftwood.tables.schema import Layout, Schema

    layout: Layout | None
    if version == 1:
        layout = describe_from_version_1(model, table)
    else:
        layout = msgspec.convert(table, Layout | None)
    return Schema(layout, model.columns_) if layout else None


def _decode(data: bytes) -> _Contents:
    contents = msgspec.json.decode(data, type=_Contents)
    if contents.estimator not in _PACKAGE_OF:
        raise ValueError(f"No estimator is called {contents.estimator[:40]!r}.")
    if contents.checksum not in (None, _checksum(msgspec.json.decode(data))):
        raise ValueError(
            "Its checksum doesn't match, so it is damaged or was edited. "
            'If you meant to edit it, delete its "checksum".'
        )
    return contents


def _check_stamp(data: bytes, name: str) -> int:
    """Return the format's version."""
    try:
        stamp = msgspec.json.decode(data, type=_Stamp)
    except ValueError as error:
        raise ValueError(f"{name} is damaged or is not a Graftwood model: {error}") from None
    if stamp.format != FORMAT or stamp.version < 1:
        raise ValueError(f"{name} is not a Graftwood model.")
    if stamp.version > VERSION:
        raise ValueError(
            f"{name} has format version {stamp.version}, newer than this release's {VERSION}. "
            "Upgrade Graftwood to open it."
        )
    return stamp.version


def _check_limits(data: bytes, name: str) -> None:
    if len(data) > MAX_BYTES:
        raise ValueError(f"{name} is over the model file's size limit of {MAX_BYTES // 10**6} MB.")
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped, np.uint8)
    in_text = np.logical_xor.accumulate(marks == ord('"'))
    structure = marks[~in_text].tobytes().translate(None, _ALL_BUT_STRUCTURE)
    if len(structure) - structure.count(b"]") - structure.count(b"}") > MAX_VALUES:
        raise ValueError(f"{name} is over the model file's size limit of {MAX_VALUES:,} values.")
    steps = np.zeros(256, np.int8)
    steps[list(b"[{")], steps[list(b"]}")] = 1, -1
    if steps[np.frombuffer(structure, np.uint8)].cumsum().max(initial=0) > MAX_NESTING:
        raise ValueError(f"{name} is nested deeper than the limit of {MAX_NESTING} levels.")


def _checksum(contents: dict[str, Any]) -> str:
    """Of the values alone, so that a file may be indented or have its keys sorted."""
    parts = msgspec.json.encode([contents.get(key) for key in ("estimator", "fitted", "table")])
    canonical = json.dumps(json.loads(parts, parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _portable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Without the path and the address, which a refit would write to and connect to."""
    return {name: None if name in _OF_ONE_MACHINE else v for name, v in parameters.items()}


def _thinned(records: list[Any]) -> list[Any]:
    """Without their times, so that the same fit writes the same file."""
    places = np.linspace(0, len(records) - 1, min(len(records), _LOGBOOK_RECORDS))
    kept = (records[round(place)] for place in places)
    return [{key: value for key, value in record.items() if key != "seconds"} for record in kept]
