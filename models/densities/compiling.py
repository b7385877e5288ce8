"""How kernels are compiled: once for each machine, with a cache that may be missing or damaged."""

import inspect
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba

# The last two come from an index that names a class which this version no longer has.
CACHE_FAULTS = (
    *(OSError, EOFError, pickle.UnpicklingError, UnicodeDecodeError),
    *(AttributeError, ImportError),
)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, without the GIL. numba's cache is keyed on the function's file."""
    # numba writes its index before the code, so an old version's code must not have the same name.
    function.__qualname__ += f"_{zlib.crc32(Path(inspect.getfile(function)).read_bytes()):08x}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written
        return cast(F, numba.njit(**options)(function))
    through_cache = dispatcher.compile

    def compile_anyway(signature: Any) -> Any:
        """After a damaged entry the cache is emptied. After a failed write the code is ready."""
        for _ in range(2):
            with suppress(*CACHE_FAULTS):
                return through_cache(signature)
            if not dispatcher.signatures:
                with suppress(OSError):
                    dispatcher.recompile()
        return through_cache(signature)

    dispatcher.compile = compile_anyway
    return cast(F, dispatcher)
