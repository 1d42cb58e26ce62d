"""Where a command's results go."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from evosearch.persistence.files import atomic_write


def check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    """Refuse, before any long work, a path that can't be written or that holds an input."""
    taken = [path.resolve() for path in inputs]
    for path in filter(None, outputs):
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name a file in it.")
        if path.exists() and not path.is_file():
            continue
        place = path.resolve()
        if any(place == o or (place.exists() and o.exists() and place.samefile(o)) for o in taken):
            raise ValueError(f"Writing {path} would overwrite another of this command's files.")
        if not place.parent.is_dir():
            raise ValueError(f"{path} can't be written: there is no folder {path.parent}.")
        if not os.access(place.parent, os.W_OK):
            raise ValueError(f"{path} can't be written: its folder is read-only.")
        taken.append(place)


def file_or_standard_output(path: Path | None) -> AbstractContextManager[BinaryIO]:
    return atomic_write(path) if path else nullcontext(sys.stdout.buffer)
