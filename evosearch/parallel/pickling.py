"""Pickling a user's functions for other processes."""

import io
import random
from operator import attrgetter
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):
    """`random.randint` is a method of the module's generator. A copy of that can't be seeded."""

    def reducer_override(self, obj: Any) -> Any:
        owner = attrgetter("random.__self__")
        return (owner, (random,)) if obj is owner(random) else super().reducer_override(obj)


def pickled(value: object) -> bytes:
    """Wherever it is loaded, the value draws from that process's own `random` module."""
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()
