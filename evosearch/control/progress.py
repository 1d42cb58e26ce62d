"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO


class _Forgiving:
    """Drops what it can't write, since a closed pipe or a full disk must not end a search."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> None:
        with suppress(OSError):
            self.stream.write(text)
            self.stream.flush()

    def flush(self) -> None:
        """Every write has been flushed."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function that takes the share of the work done, if known, and a status line."""
    if not shown:
        yield lambda share, status: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    stream: Any = _Forgiving(sys.stderr)
    with Progress(*columns, console=Console(file=stream), redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda share, status: bar.update(
            task, total=None if share is None else 1.0, completed=share or 0.0, description=status
        )
