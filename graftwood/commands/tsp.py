"""`graftwood tsp`: a short tour of the cities in a TSPLIB file."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graftwood.commands.console import print_lines
from graftwood.commands.figures import figure_format, save_figure
from graftwood.commands.options import Quiet, Seed

if TYPE_CHECKING:
    from evosearch import Result
    from evosearch.problems import TravellingSalesman


def tsp(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A TSPLIB file, or one gzipped.")],
    max_time: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="Anneal for this long, and not for 50,000 moves a city."
        ),
    ] = None,
    seed: Seed = None,
    as_json: Annotated[
        bool, typer.Option("--json", help='Print {"length": ..., "tour": [...]}.')
    ] = False,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the tour, as .svg, .png or .pdf.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Find a short round trip through a TSPLIB file's cities, by annealing."""
    import evosearch
    from evosearch.problems import read_tsplib
    from graftwood.commands.outputs import check_outputs

    if picture:
        figure_format(picture)
    check_outputs([picture], [file])
    problem = read_tsplib(file)
    try:
        result = evosearch.anneal(
            problem, max_time=max_time, random_state=seed, verbose=int(not quiet)
        )
    except evosearch.Interrupted as interruption:
        _show(problem, interruption.result, as_json, picture)
        raise
    _show(problem, result, as_json, picture)


def _show(
    problem: "TravellingSalesman", result: "Result", as_json: bool, picture: Path | None
) -> None:
    try:
        print_lines(_describe(result, as_json))
    finally:  # A closed pipe, as after `| head`, shouldn't cost the picture.
        if picture:
            from evosearch.problems import plot_tour

            save_figure(plot_tour(problem, result.best), picture)


def _describe(result: "Result", as_json: bool) -> str:
    cities, first = (result.best.order + 1).tolist(), result.best.place[0]
    tour = cities[first:] + cities[:first]
    length = int(result.value) if result.value.is_integer() else result.value
    if as_json:
        return json.dumps({"length": length, "tour": tour})
    listing = textwrap.fill(" ".join(map(str, tour)), 100)
    return f"Length {length}, through {len(tour):,} cities:\n{listing}"
