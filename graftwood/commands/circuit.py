"""`graftwood circuit`: a filter of inductors and capacitors that keeps to given limits."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graftwood.commands import options
from graftwood.commands.console import print_lines, say

if TYPE_CHECKING:
    from gp.circuits import CircuitResult, FilterTask

_BAND = "LOW:HIGH"


def circuit(
    passes: Annotated[
        list[str] | None,
        typer.Option(
            "--pass",
            metavar=_BAND,
            help="A band to pass, in hertz: 0:1k, 300:3400 or 2M:inf. May be repeated.",
        ),
    ] = None,
    stops: Annotated[
        list[str] | None,
        typer.Option("--stop", metavar=_BAND, help="A band to stop. May be repeated."),
    ] = None,
    pass_tolerance: Annotated[
        str,
        typer.Option(
            metavar="SHARE", help="How far a pass band may stray from nominal: 0.03, 3% or 0.25dB."
        ),
    ] = "3%",
    stop_tolerance: Annotated[
        str,
        typer.Option(
            metavar="SHARE", help="How much of nominal a stop band may leak: 0.001, 0.1% or 60dB."
        ),
    ] = "60dB",
    source: Annotated[str, typer.Option(metavar="OHMS", help="The source's resistance.")] = "1k",
    load: Annotated[str, typer.Option(metavar="OHMS", help="The load's resistance.")] = "1k",
    netlist: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the SPICE netlist here, not to standard output."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Plot the response against its limits, as .svg, .png or .pdf."
        ),
    ] = None,
    drawing: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the schematic, as .svg, .png or .pdf.")
    ] = None,
    max_parts: Annotated[
        int, typer.Option(metavar="N", help="Most inductors and capacitors, up to 100.")
    ] = 40,
    shrink: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="Once met, stop after so many generations with no fewer parts."
        ),
    ] = 500,
    generations: options.Generations = None,
    max_time: options.MaxTime = None,
    seed: options.Seed = None,
    jobs: options.Jobs = -1,
    islands: options.Islands = 1,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    quiet: options.Quiet = False,
) -> None:
    """Evolve a filter of inductors and capacitors, and write its SPICE netlist.

    The default task is a low-pass: --pass 1:1k --stop 1995:100k. The source gives 2 V, and the
    nominal voltage is what the load would get through a plain wire: 1 V if the resistances are
    equal. The load is on node `out`.
    """
    from evosearch import Interrupted
    from gp.circuits import evolve_circuit
    from graftwood.commands.figures import figure_format
    from graftwood.commands.outputs import check_outputs

    task = _task(passes, stops, pass_tolerance, stop_tolerance, source, load)
    for picture in filter(None, (plot, drawing)):
        figure_format(picture)
    check_outputs([netlist, plot, drawing, checkpoint], [])
    settings = options.search_settings(max_time, seed, jobs, islands, scheduler, checkpoint, quiet)
    try:
        result = evolve_circuit(
            task, max_parts=max_parts, shrink=shrink, generations=generations, **settings
        )
    except Interrupted as interruption:
        _write(interruption.result, netlist, plot, drawing, quiet)
        raise
    _write(result, netlist, plot, drawing, quiet)


def _task(
    passes: list[str] | None,
    stops: list[str] | None,
    pass_tolerance: str,
    stop_tolerance: str,
    source: str,
    load: str,
) -> "FilterTask":
    from gp.circuits.quantities import read_band, read_quantity, read_tolerance
    from gp.circuits.task import FilterTask

    if bool(passes) != bool(stops):
        raise ValueError("Give both --pass and --stop, or neither for the default low-pass.")
    return FilterTask(
        [read_band(band) for band in passes] if passes else FilterTask.pass_bands,
        [read_band(band) for band in stops] if stops else FilterTask.stop_bands,
        read_tolerance(pass_tolerance, passes=True),
        read_tolerance(stop_tolerance, passes=False),
        *(read_quantity(ohms, "ohms?|Ω|R") for ohms in (source, load)),
    )


def _write(
    result: "CircuitResult",
    netlist: Path | None,
    plot: Path | None,
    drawing: Path | None,
    quiet: bool,
) -> None:
    from graftwood.commands.figures import save_figure
    from graftwood.commands.outputs import file_or_standard_output

    with file_or_standard_output(netlist) as file:
        file.write(result.netlist().encode())
    if netlist:
        print_lines(result.summary())
    if plot:
        save_figure(result.plot(), plot)
    if drawing:
        save_figure(result.draw(), drawing)
    if not result.met:
        warnings.warn(
            "The task is not met. Allow more time or parts, or loosen the limits.", stacklevel=1
        )
    elif not (plot or drawing or quiet):
        say("Add --plot FILE for the response, and --drawing FILE for the schematic.")
