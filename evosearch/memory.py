"""Typed search state, kept in the dict of arrays that checkpoints and Dask workers carry."""

from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray


class Memory:
    """A typed view of `turn.memory`. Declare its fields as for a dataclass, each with a default.

        class Records(Memory):
            least_loss: float = math.inf
            closest: Tree | None = None

        Records(turn.memory).least_loss = 0.5

    Reads and writes go straight to the arrays, so there is nothing to write back, and several
    views can share them. A field holds a number, an array, or a `NamedTuple` of arrays. It is
    stored under its name, which checkpoints keep; a tuple's parts are stored as `closest_codes`
    and `closest_values`. A field that is not stored has its default, and `None` removes it.
    A renamed field keeps its key through a class keyword: `class Records(Memory, new="old")`.
    """

    def __init__(self, arrays: dict[str, NDArray[Any]]) -> None:
        self.arrays = arrays

    def __init_subclass__(cls, **keys: str) -> None:
        hints = get_type_hints(cls)
        for name in cls.__annotations__:
            setattr(cls, name, _Field(keys.get(name, name), hints[name], getattr(cls, name)))


class _Field:
    def __init__(self, name: str, hint: Any, default: Any) -> None:
        self.default = default
        self.kind: Any = get_args(hint)[0] if type(None) in get_args(hint) else hint
        self.is_tuple = hasattr(self.kind, "_fields")
        self.keys = [f"{name}_{part}" for part in self.kind._fields] if self.is_tuple else [name]

    def __get__(self, memory: Memory | None, owner: type) -> Any:
        if memory is None or self.keys[0] not in memory.arrays:
            return self.default
        parts = [memory.arrays[key] for key in self.keys]
        if self.is_tuple:
            return self.kind(*parts)
        return self.kind(parts[0]) if self.kind in (bool, int, float) else parts[0]

    def __set__(self, memory: Memory, value: Any) -> None:
        if value is None:
            for key in self.keys:
                memory.arrays.pop(key, None)
        else:
            parts = value if self.is_tuple else [value]
            memory.arrays.update(zip(self.keys, map(np.asarray, parts), strict=True))
