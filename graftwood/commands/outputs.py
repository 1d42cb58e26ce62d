"""Where a command's results go."""

import os
import re
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from evosearch.persistence.files import atomic_write

_TABLE = re.compile(r"(?i)\.(csv|tsv|xls[xmb]?|ods|parquet)(\.gz)?$")
_NOT_WRITTEN = re.compile(
    r"(?i)\.(xls[xmb]?|ods|json|jsonl|xml|html?|pdf|png|svg|feather|arrow|pkl|npy|db|sqlite)(\.gz)?$"
    r"|\.(zip|bz2|xz|zst|parquet\.gz)$"
)
_MODEL_STAMP, _HTML_STAMP = rb'"format"\s*:\s*"graftwood-model"', rb"(?i)<!doctype html|<html"
_STAMP_BYTES = 16_000_000


def check_outputs(outputs: list[Path | None], inputs: list[Path], tables: bool = False) -> None:
    """Refuse, before any long work, a path that can't be written or that holds an input.

    Its name must also suit what it will hold, which is a table if `tables` is true.
    """
    taken = [path.resolve() for path in inputs]
    for path in filter(None, outputs):
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name a file in it.")
        if path.exists() and not path.is_file():
            continue
        place = path.resolve()
        if any(place == o or (place.exists() and o.exists() and place.samefile(o)) for o in taken):
            raise ValueError(f"Writing {path} would overwrite another of this command's files.")
        if tables and _NOT_WRITTEN.search(path.name):
            raise ValueError(f"{path} can't be written. End it in .csv, .tsv, .csv.gz or .parquet.")
        if not tables and _TABLE.search(path.name):
            raise ValueError(f"{path} is named as a table, which it would not be. Rename it.")
        if not place.parent.is_dir():
            raise ValueError(f"{path} can't be written: there is no folder {path.parent}.")
        if not os.access(place.parent, os.W_OK):
            raise ValueError(f"{path} can't be written: its folder is read-only.")
        taken.append(place)


def check_replaces_a_model(path: Path | None) -> None:
    _check_replaces(path, _MODEL_STAMP, "a Graftwood model")


def check_replaces_a_page(path: Path | None) -> None:
    _check_replaces(path, _HTML_STAMP, "an HTML page")


def _check_replaces(path: Path | None, stamp: bytes, kind: str) -> None:
    if path and path.is_file():
        with path.open("rb") as file:
            content = file.read(_STAMP_BYTES)
        if content.strip() and not re.search(stamp, content):
            raise ValueError(
                f"{path} is not {kind}, so it won't be overwritten. Name another file."
            )


def file_or_standard_output(path: Path | None) -> AbstractContextManager[BinaryIO]:
    return atomic_write(path) if path else nullcontext(sys.stdout.buffer)
