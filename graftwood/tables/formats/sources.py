"""Opening a table. Its first bytes say what kind of file it is, whatever its name."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from graftwood.tables import limits
from graftwood.tables.formats.delimited import open_delimited
from graftwood.tables.formats.sheet import Sheet
from graftwood.tables.formats.workbook import open_workbook
from graftwood.tables.options import Hints

Source = str | os.PathLike[str]

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEAD_BYTES = 4_000_000
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_sheet(source: Source, wanted: Sequence[str], hints: Hints) -> Iterator[Sheet]:
    """Open a file, or standard input for "-". The `wanted` names help to find its header."""
    with ExitStack() as stack:
        piped = os.fspath(source) == "-"
        file = sys.stdin.buffer if piped else stack.enter_context(Path(source).open("rb"))
        try:
            yield replace(_open(file, wanted, hints), missing=hints.missing)
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 10]
            raise ValueError(
                f"The file can't be read as text near {near!r}. If it is text, name its encoding, "
                "as in --encoding cp1252. If not, save it as CSV, gzipped CSV, Excel or Parquet."
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"The gzip file is damaged: {error}") from None


def _open(file: Any, wanted: Sequence[str], hints: Hints) -> Sheet:
    head, size = file.read(_HEAD_BYTES), 0
    if head.startswith(_PARQUET) and b"\0" in head:
        from graftwood.tables.formats.parquet import open_parquet

        return open_parquet(_rewound(head, file), hints.skip_line)
    if head.startswith(_WORKBOOKS):
        return open_workbook(_rewound(head, file), wanted, hints)
    if file.seekable():
        size = _unpacked_size(head, file)
    if head.startswith(_GZIP):
        file = gzip.GzipFile(fileobj=_Rejoined(head, file))
        head = file.read(_HEAD_BYTES)
    found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
    encoding = hints.encoding or (found if found and found != "ascii" else "utf-8")
    try:
        text = io.TextIOWrapper(io.BufferedReader(_Rejoined(head, file)), encoding)
    except LookupError:
        raise ValueError(f"No text encoding is called {encoding!r}.") from None
    return open_delimited(text, size, wanted, hints)


def _unpacked_size(head: bytes, file: BinaryIO) -> int:
    position, size = file.tell(), file.seek(0, os.SEEK_END)
    if head.startswith(_GZIP) and size > 4:
        file.seek(-4, os.SEEK_END)
        # Deflate shrinks about 1000-fold at most; a larger claim means a damaged file.
        size = min(int.from_bytes(file.read(4), "little"), 1100 * size)
    file.seek(position)
    return size


def _rewound(head: bytes, file: BinaryIO) -> BinaryIO:
    if file.seekable():
        file.seek(0)
        return file
    whole = io.BytesIO()
    while head:
        whole.write(head)
        limits.check_fits_in_memory(0, whole.tell())
        head = file.read(_HEAD_BYTES)
    whole.seek(0)
    return whole


class _Rejoined(io.RawIOBase):
    """A stream with the bytes already taken from it put back, since a pipe can't be rewound."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
