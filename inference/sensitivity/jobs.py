"""Running independent jobs, here or on an executor, with their progress shown."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from rich.console import Console
from rich.progress import Progress

log = logging.getLogger("bayestab")


@dataclass(frozen=True)
class Runner:
    """Each job carries its own seed, so its outcome does not depend on where it runs."""

    executor: Executor | None = None
    progress: bool = True

    def run[T](self, what: str, jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
        """The outcomes in order. An error or an interrupt cancels the jobs that still wait."""
        futures = [self.executor.submit(job) for job in jobs] if self.executor else []
        try:
            with _bar(what, len(jobs), self.progress) as advance:
                for i, job in enumerate(jobs, start=1):
                    log.info("%s: %d of %d", what, i, len(jobs))
                    yield futures.pop(0).result() if futures else job()
                    advance()
        finally:
            for future in futures:
                future.cancel()


@contextmanager
def _bar(what: str, total: int, wanted: bool) -> Iterator[Callable[[], None]]:
    """A bar that a terminal or a notebook shows while the work lasts."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(what, total=total)
    if wanted and console.is_jupyter:  # Rich's own live display would need ipywidgets
        handle = import_module("IPython.display").DisplayHandle()
        handle.display(bar.make_tasks_table(bar.tasks))

        def advance() -> None:
            bar.advance(task)
            handle.update(bar.make_tasks_table(bar.tasks))

        try:
            yield advance
        finally:
            handle.update({"text/plain": ""}, raw=True)
    elif wanted and console.is_terminal:
        with bar:
            yield lambda: bar.advance(task)
    else:
        yield lambda: None
