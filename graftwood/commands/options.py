"""Options that several commands share.

Each is a type for a command's parameter, which supplies the default: `seed: Seed = None`.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, or rules as text.")]
MaxTime = Annotated[
    float | None, typer.Option("--max-time", metavar="SECONDS", help="Stop searching by then.")
]
Generations = Annotated[
    int | None, typer.Option("--generations", min=1, metavar="N", help="Stop after so many.")
]
SEED = typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Fixes the random choices.")
Seed = Annotated[int | None, SEED]
Jobs = Annotated[int, typer.Option("--jobs", metavar="N", help="Threads; -1 uses every core.")]
Islands = Annotated[
    int, typer.Option("--islands", min=1, metavar="N", help="Populations that trade migrants.")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run the islands on this Dask cluster."),
]
Checkpoint = Annotated[
    Path | None,
    typer.Option(
        "--checkpoint", metavar="FILE", help="Save progress here; the same command resumes."
    ),
]
TestTable = Annotated[
    str | None,
    typer.Option("--test", metavar="TABLE", help="Learn from every row, and score on this table."),
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress or remarks.")]


def check_one_split(**options: Any) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} each say which rows to score on. Use one.")


def search_settings(
    max_time: float | None,
    seed: int | None,
    jobs: int,
    islands: int,
    scheduler: str | None,
    checkpoint: Path | None,
    quiet: bool,
) -> dict[str, Any]:
    """The shared options, under the names that the searches take in Python."""
    return {
        "max_time": max_time,
        "random_state": seed,
        "n_jobs": jobs,
        "n_islands": islands,
        "scheduler": scheduler,
        "checkpoint": checkpoint,
        "verbose": 0 if quiet else 1,
    }
