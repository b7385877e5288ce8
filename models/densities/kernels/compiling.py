"""How kernels are compiled: once for each machine, with a cache that may be missing or damaged."""

import inspect
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba

CACHE_FAULTS = (OSError, EOFError, pickle.UnpicklingError, UnicodeDecodeError)

_FOLDER = Path(__file__).parents[1]
_SHARED = [*sorted(_FOLDER.rglob("*.py")), _FOLDER.parent / "incomplete" / "reporting.py"]
_VERSION = zlib.crc32(b"".join(map(Path.read_bytes, _SHARED)) + numba.__version__.encode())


def source_key(path: Path) -> str:
    """Stands for a file, and for all that its kernels may call, which numba does not follow."""
    return f"{zlib.crc32(path.read_bytes(), _VERSION):08x}"


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile as a part of its one caller. Each level of calls compiles all below it again."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, without the GIL."""
    # numba writes its index before the code, so an old version's code must not have the same name.
    function.__qualname__ += f"_{source_key(Path(inspect.getfile(function)))}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written
        return cast(F, numba.njit(**options)(function))
    through_cache = dispatcher.compile

    def compile_anyway(types: tuple[Any, ...]) -> Any:
        """After a failed write the code is ready. After a wrong entry the cache is emptied.

        An entry is wrong if it is damaged, or if two processes gave one file to different types.
        """
        if types not in dispatcher.signatures:
            with suppress(*CACHE_FAULTS):
                through_cache(types)
        if types not in dispatcher.signatures:
            with suppress(OSError):
                dispatcher.recompile()
            with suppress(OSError):
                through_cache(types)
        return dispatcher.get_overload(types)

    dispatcher.compile = compile_anyway
    return cast(F, dispatcher)
