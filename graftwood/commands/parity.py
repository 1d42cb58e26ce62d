"""`graftwood parity`: a program of logic gates for even-k-parity."""

import warnings
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evosearch.text import count
from graftwood.commands import options
from graftwood.commands.console import print_lines, say
from graftwood.commands.figures import figure_format

if TYPE_CHECKING:
    from gp import BooleanResult

_PICTURES = (".svg", ".png", ".dot")


class Preset(StrEnum):
    default = "default"
    koza = "koza"


class Engine(StrEnum):
    compiled = "compiled"
    deap = "deap"


class Format(StrEnum):
    lisp = "lisp"
    sympy = "sympy"


def parity(
    k: Annotated[int, typer.Argument(metavar="K", help="The number of inputs, from 1 to 22.")],
    adfs: Annotated[
        bool, typer.Option("--adfs", help="Let the program define functions of its own.")
    ] = False,
    functions: Annotated[
        str, typer.Option(metavar="GATES", help="From AND, OR, NAND, NOR, NOT, XOR, XNOR and IF.")
    ] = "AND,OR,NAND,NOR",
    preset: Annotated[
        Preset, typer.Option(case_sensitive=False, help="The default search, or Koza's set-up.")
    ] = Preset.default,
    engine: Annotated[
        Engine, typer.Option(case_sensitive=False, help="Whose operators breed the programs.")
    ] = Engine.compiled,
    population: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Programs in all the islands together.")
    ] = None,
    max_size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Most nodes in a tree.")
    ] = None,
    shrink: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="Once right, stop after so many generations with none smaller."
        ),
    ] = None,
    form: Annotated[
        Format, typer.Option("--format", "-f", case_sensitive=False, help="How to print it.")
    ] = Format.lisp,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the program, as .svg, .png or .dot.")
    ] = None,
    generations: options.Generations = None,
    max_time: options.MaxTime = None,
    seed: options.Seed = None,
    jobs: options.Jobs = -1,
    islands: options.Islands = 1,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    quiet: options.Quiet = False,
) -> None:
    """Evolve a program of logic gates that is true when an even number of K inputs are true."""
    from evosearch import Interrupted
    from gp import even_parity, evolve_boolean
    from graftwood.commands.outputs import check_outputs

    if picture:
        figure_format(picture, _PICTURES)
    check_outputs([picture, checkpoint], [])
    settings: dict[str, Any] = {
        "adfs": adfs,
        "preset": preset.value,
        "engine": engine.value,
        "population_size": population,
        "max_size": max_size,
        "shrink": shrink,
        "generations": generations,
    }
    settings |= options.search_settings(max_time, seed, jobs, islands, scheduler, checkpoint, quiet)
    try:
        result = evolve_boolean(*even_parity(k), functions, **settings)
    except Interrupted as interruption:
        _show(interruption.result, form, picture, quiet)
        raise
    _show(result, form, picture, quiet)


def _show(result: "BooleanResult", form: Format, picture: Path | None, quiet: bool) -> None:
    from evosearch.drawing import render
    from evosearch.persistence.files import atomic_write

    print_lines(str(result.sympy() if form == Format.sympy else result))
    cases = count(2 ** len(result.names), "case")
    work = f"{count(result.generations, 'generation')} and {result.seconds:.1f} s"
    summary = f"with {count(result.size, 'node')}, after {work}."
    if result.errors:
        warnings.warn(f"Wrong on {result.errors:,} of {cases}, {summary}", stacklevel=1)
    elif not quiet:
        say(f"Right on all {cases}, {summary}")
    if picture:
        graph, kind = result.to_graphviz(), figure_format(picture, _PICTURES)
        with atomic_write(picture) as file:
            file.write(graph.source.encode() if kind == "dot" else render(graph, kind))
