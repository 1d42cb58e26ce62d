"""The `graftwood` program: its table of commands, and how it ends when something goes wrong."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from typing import Annotated, Any

import typer

from graftwood.commands.console import Remarks, say

# Each name is a function in the module of the same name in graftwood/commands/.
COMMANDS: list[str] = [
    "fit",
    "predict",
    "score",
    "show",
    "recount",
    "compare",
    "parity",
    "tsp",
    "circuit",
]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 if it worked, 1 on bad input, 2 on bad usage, 130 on Ctrl-C."""
    if arguments is None:
        _tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Results keep every character, in any locale.
    try:
        with _notices_on_standard_error():
            _program()(arguments, prog_name="graftwood")
    except (ValueError, OSError, MemoryError) as error:
        say(f"Error: {_one_line(error)}")
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def _tune_process() -> None:
    # The libraries' objects last to the end, and sweeping them is a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Arrow's allocator would reserve a gigabyte at once, which counts against `ulimit -v`.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64M")


def _program() -> typer.Typer:
    program = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    program.callback()(_shared_options)
    for name in COMMANDS:
        program.command(name)(getattr(import_module(f"graftwood.commands.{name}"), name))
    return program


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"graftwood {version('graftwood')}")
        raise typer.Exit


def _shared_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Readable models from tables, and the searches behind them."""


def _one_line(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this job."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return " ".join(line.strip() for line in str(error).strip().splitlines())


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def _notices_on_standard_error() -> Iterator[None]:
    """Show warnings, and what the searches log (such as first-time compilation), as plain lines."""
    log, handler = logging.getLogger("evosearch"), _Notices()
    remarks: Any = Remarks(sys.stderr)
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with warnings.catch_warnings(), redirect_stderr(remarks):
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {_one_line(message)}")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
