"""Passing arrays around compiled code without counting references to them.

Numba counts each array that passes from method to method, atomically. In a search's inner loop
that takes several times as long as the move itself.
"""

from typing import Any

import numba
from numba.extending import intrinsic, overload


def borrowed(value: Any) -> Any:
    """The same value. In compiled code its arrays have no owner: the caller keeps them alive."""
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
            for index, member in enumerate(kind):
                item = disown(context, builder, member, builder.extract_value(value, index))
                value = builder.insert_value(value, item, index)
        else:
            context.nrt.incref(builder, kind, value)
        return value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return disown(context, builder, value_type, arguments[0])

    return value_type(value_type), generate
