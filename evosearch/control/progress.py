"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function that takes the share of the work done, if known, and a status line."""
    if not shown:
        yield lambda share, status: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda share, status: bar.update(
            task, total=None if share is None else 1.0, completed=share or 0.0, description=status
        )
