"""The bytes of a checkpoint: a title line, a line of JSON, raw arrays, and a checksum."""

import hashlib
import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from evosearch.persistence.files import atomic_write

VERSION = 1
MAX_BYTES = 2**31
MAX_HEADER_BYTES = 2**23
MAX_ARRAYS = 100_000

Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
Arrays = dict[str, NDArray[Any]]

_DTYPE = r"^[<>|][biufcSU][1-9][0-9]{0,5}$"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 2**18

Dtype = Annotated[str, msgspec.Meta(pattern=_DTYPE)]
Shape = Annotated[list[Count], msgspec.Meta(max_length=32)]


class Header(msgspec.Struct, forbid_unknown_fields=True):
    """All of a checkpoint but its arrays. Each array is listed as its name, dtype and shape."""

    fingerprint: str
    seed: Count
    generations: Count
    evaluations: Count
    improved_at: Count
    seconds: Annotated[float, msgspec.Meta(ge=0)]
    stopped_by: str
    arrays: Annotated[list[tuple[str, Dtype, Shape]], msgspec.Meta(max_length=MAX_ARRAYS)] = []


def write(path: Path, header: Header, arrays: Arrays) -> None:
    """Replace the file whole, or leave it as it is."""
    for name, array in arrays.items():
        if not re.match(_DTYPE, array.dtype.str):
            raise ValueError(
                f"A checkpoint holds arrays of numbers or text, but {name} is {array.dtype}."
            )
    listed = [(name, array.dtype.str, list(array.shape)) for name, array in arrays.items()]
    text = msgspec.json.encode(msgspec.structs.replace(header, arrays=listed))
    head = b"graftwood checkpoint %d\n%b\n" % (VERSION, text)
    size = len(head) + sum(array.nbytes for array in arrays.values()) + _CHECKSUM_BYTES
    if size > MAX_BYTES or len(head) > MAX_HEADER_BYTES or len(arrays) > MAX_ARRAYS:
        raise ValueError(f"The search is too large for a checkpoint. {_limits()}")
    checksum = hashlib.sha256(head)
    with atomic_write(path) as file:
        file.write(head)
        for array in arrays.values():
            data = _bytes_of(np.ascontiguousarray(array))
            checksum.update(data)
            file.write(data)
        file.write(checksum.digest())


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        return _read_head(file, path)


def read(path: Path) -> tuple[Header, Arrays]:
    with path.open("rb") as file:
        header = _read_head(file, path)
        try:
            arrays = {name: np.empty(shape, dtype) for name, dtype, shape in header.arrays}
        except MemoryError:
            raise ValueError(f"There is not enough memory for the checkpoint {path}.") from None
        except ValueError as error:
            raise damaged(path, error) from None
        _verify(file, path)
        for array in arrays.values():
            file.readinto(_bytes_of(array))
    return header, arrays


def damaged(path: Path, cause: object) -> ValueError:
    return ValueError(f"The checkpoint {path} is damaged ({cause}). Delete it to start again.")


def _read_head(file: BinaryIO, path: Path) -> Header:
    """Read the two lines of text, and check that the file is as long as they say."""
    title = re.fullmatch(rb"graftwood checkpoint (\d+)\n", file.readline(32))
    if not title:
        raise ValueError(
            f"{path} is not a checkpoint, or is damaged. Delete it or choose another file."
        )
    if int(title[1]) != VERSION:
        raise ValueError(
            f"The checkpoint {path} has version {int(title[1])}, and this Graftwood reads "
            f"version {VERSION}. Upgrade Graftwood to resume it."
        )
    size = os.fstat(file.fileno()).st_size
    line = file.readline(MAX_HEADER_BYTES)
    if size > MAX_BYTES or len(line) == MAX_HEADER_BYTES:
        raise ValueError(f"The checkpoint {path} is too large. {_limits()}")
    try:
        header = msgspec.json.decode(line, type=Header)
        data = sum(np.dtype(dtype).itemsize * math.prod(shape) for _, dtype, shape in header.arrays)
    except (ValueError, TypeError) as error:
        raise damaged(path, error) from None
    if file.tell() + data + _CHECKSUM_BYTES != size:
        raise damaged(path, "its length is wrong")
    # An array with no columns takes no bytes, however many rows it claims.
    if any(math.prod(filter(None, shape)) > size for _, _, shape in header.arrays):
        raise damaged(path, "an array's shape is absurd")
    return header


def _verify(file: BinaryIO, path: Path) -> None:
    """Check the checksum in small blocks, before any array is filled, and leave `file` in place."""
    place, checksum = file.tell(), hashlib.sha256()
    end = file.seek(-_CHECKSUM_BYTES, os.SEEK_END)
    file.seek(0)
    for start in range(0, end, _BLOCK_BYTES):
        checksum.update(file.read(min(_BLOCK_BYTES, end - start)))
    if file.read() != checksum.digest():
        raise damaged(path, "its checksum is wrong")
    file.seek(place)


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _limits() -> str:
    return (
        f"The limits are {MAX_BYTES >> 20:,} MiB, {MAX_ARRAYS:,} arrays "
        f"and {MAX_HEADER_BYTES >> 20} MiB of header."
    )
