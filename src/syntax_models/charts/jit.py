"""How the chart kernels are compiled: once, into numba's cache, and free of the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: bool) -> Callable[[Function], Function]:
    jit: Any = numba.njit
    return jit(nogil=True, cache=True, **options)


kernel = _compiler()
# For code that allocates nothing. Without reference counts, slicing an array is nearly free.
inner_loop = _compiler(_nrt=False)
inlined = _compiler(_nrt=False, forceinline=True)
# For code that sees no infinity or NaN. Its sums may be reordered, and so vectorised.
finite_inner_loop = _compiler(_nrt=False, fastmath=True)
finite_inlined = _compiler(_nrt=False, fastmath=True, forceinline=True)
