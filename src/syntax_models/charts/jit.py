"""How the chart kernels are compiled: by numba, on first use, and free of the GIL.

Compiling is most of a first command's time. It is quick for loops over numbers, and slow for
lists, array expressions and most of numpy, so those belong in the Python that calls a kernel.
Each level of calls also optimises everything below it again, so keep them shallow.
"""

import logging
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHED = "This takes some seconds, and later runs reuse them."
_UNCACHED = "To keep them for later runs, set NUMBA_CACHE_DIR to a folder that only you can write."


class _Kernel:
    """Stands for a numba function, so that numba and its cache are untouched until a call."""

    def __init__(self, function: Callable[..., Any], options: dict[str, bool]) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options

    def __call__(self, *arguments: Any) -> Any:
        return self._for_python(*arguments)

    @property
    def _numba_type_(self) -> Any:
        return self._for_kernels._numba_type_

    @cached_property
    def _for_kernels(self) -> Any:
        """It is cached as part of its caller, and needs no code to unpack Python objects."""
        return self._jit(no_cpython_wrapper=True)

    @cached_property
    def _for_python(self) -> Any:
        with suppress(RuntimeError):  # Numba found no folder that it can write.
            cached = self._jit(cache=True)
            # Numba unpickles its cache, so whoever can write there could run code here.
            mode = Path(cached.stats.cache_path).stat().st_mode
            if os.name != "posix" or not mode & stat.S_IWOTH:
                return cached
        return self._jit()

    def _jit(self, **options: bool) -> Any:
        jit = _load_numba().njit
        return jit(self._function, nogil=True, no_cfunc_wrapper=True, **self._options, **options)


@cache
def _load_numba() -> Any:
    import numba
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, compiling: Any) -> None:
            function = compiling.data["dispatcher"]
            if not self.said and function.__module__.startswith("syntax_models."):
                self.said, advice = True, _CACHED if function.stats.cache_path else _UNCACHED
                logging.getLogger(__name__).warning("Compiling the charts. %s", advice)

        def on_end(self, compiling: Any) -> None: ...

    event.register("numba:compile", Notice())
    return numba


def _compiler(**options: bool) -> Callable[[Function], Function]:
    return cast(Any, partial(_Kernel, options=options))


kernel = _compiler()
# For code that allocates nothing. Without reference counts, slicing an array is nearly free.
inner_loop = _compiler(_nrt=False)
inlined = _compiler(_nrt=False, forceinline=True)
# For code that sees no infinity or NaN. Its sums may be reordered, and so vectorised.
finite_inner_loop = _compiler(_nrt=False, fastmath=True)
finite_inlined = _compiler(_nrt=False, fastmath=True, forceinline=True)
