"""Markdown tables, and the machine that their figures come from."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def header(*names: str) -> str:
    return f"\n{row(*names)}\n{row(*['---'] * len(names))}"


def figure(value: float) -> str:
    """Three significant figures, with no exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, and the range if there is more than one value."""
    ends = f" ({figure(min(values))} to {figure(max(values))})" if len(values) > 1 else ""
    return figure(median(values)) + unit + ends


def selected(name: str, filters: Iterable[str]) -> bool:
    """Whether a name holds any of the filters. Every name passes when there are none."""
    return any(part.lower() in name.lower() for part in list(filters) or [""])


def use_two_cores() -> None:
    """Confine this process and its children, where the system allows it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def machine(*packages: str) -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    libraries = ("bayestab", "numpy", "numba", "nutpie", *packages)
    return (
        f"{named[1] if named else platform.machine()}, {cores} cores, {memory:.0f} GB, "
        f"{platform.system()}; load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in libraries)}."
    )
