"""Casts for Numba, from an optional type and to unowned arrays. In Python they do nothing."""

from typing import Any, cast

import numba
from numba.extending import overload

intrinsic: Any = numba.extending.intrinsic  # Its stubs count the typing context as an argument.


def unwrapped(value: Any) -> Any:
    """The same value, which has been found not to be None."""
    return value


@overload(unwrapped, strict=False, inline="always")
def _unwrapped_compiled(value: Any) -> Any:
    return lambda value: _present(value)


@intrinsic
def _present(typing_context: Any, value_type: Any) -> Any:
    plain = value_type.type if isinstance(value_type, numba.types.Optional) else value_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.nrt.incref(builder, plain, arguments[0])
        return arguments[0]

    return plain(plain), generate


def borrowed(value: Any) -> Any:
    """The same value. In compiled code its arrays have no owner: the caller keeps them alive.

    Numba counts references to each array that passes from method to method, atomically. In a
    search's inner loop that takes several times as long as the move itself.
    """
    return value


@overload(borrowed, strict=False, inline="always")
def _borrowed_compiled(value: Any) -> Any:
    return lambda value: _disowned(value)


@intrinsic
def _disowned(typing_context: Any, value_type: Any) -> Any:
    def disown(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        if isinstance(kind, numba.types.BaseTuple):
            for index, member in enumerate(cast(Any, kind)):
                item = disown(context, builder, member, builder.extract_value(value, index))
                value = builder.insert_value(value, item, index)
        else:
            context.nrt.incref(builder, kind, value)
        return value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return disown(context, builder, value_type, arguments[0])

    return value_type(value_type), generate
