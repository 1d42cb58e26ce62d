"""Counting bits in kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _popcount(context: Any, word: Any) -> Any:
    """The number of ones in a 64-bit word, as one machine instruction."""
    return types.int64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


popcount: Any = intrinsic(_popcount)  # Its callers pass the word alone.
