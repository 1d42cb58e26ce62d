"""`graftwood show`: a saved model as text, code or a picture."""

import csv
import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from graftwood.commands.console import aligned, print_lines, say
from graftwood.commands.options import ModelFile
from graftwood.commands.outputs import (
    check_outputs,
    check_replaces_a_model,
    file_or_standard_output,
)


class Format(StrEnum):
    text = "text"
    front = "front"
    constants = "constants"
    latex = "latex"
    sql = "sql"
    excel = "excel"
    python = "python"
    c = "c"
    fortran = "fortran"
    matlab = "matlab"
    dot = "dot"
    svg = "svg"
    png = "png"
    json = "json"


class Output(StrEnum):
    prediction = "prediction"
    probability = "probability"
    rule = "rule"


_SUFFIXES = {"txt": "text", "tex": "latex", "py": "python", "gv": "dot"}
_SUFFIXES |= {"h": "c", "f90": "fortran", "m": "matlab"}
_ROUTINES = (Format.c, Format.fortran, Format.matlab)
_FORMATS_TAKING = {
    "dialect": (Format.sql,),
    "header": (Format.excel,),
    "name": _ROUTINES,
    "output": (Format.sql, Format.excel, *_ROUTINES),
    "label": (Format.sql, Format.excel, *_ROUTINES),
}
_PANEL = "Code"


def show(
    model_file: ModelFile,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            "-f",
            case_sensitive=False,
            metavar="NAME",
            help=f"{', '.join(Format)}. By default text, or as the name in --out ends.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Take the front's best model of at most this size."),
    ] = None,
    output: Annotated[
        Output | None,
        typer.Option(
            "--gives",
            case_sensitive=False,
            metavar="WHAT",
            help="prediction (the default), probability, or rule for the rule's number.",
            rich_help_panel=_PANEL,
        ),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS", help="Give this class's probability.", rich_help_panel=_PANEL
        ),
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For SQL: sqlite, duckdb, postgres, mysql, bigquery, snowflake, ...",
            rich_help_panel=_PANEL,
        ),
    ] = None,
    header: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="For Excel: the sheet's first row, with commas or tabs between the names.",
            rich_help_panel=_PANEL,
        ),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="For C, Fortran and MATLAB: the function's name.",
            rich_help_panel=_PANEL,
        ),
    ] = None,
) -> None:
    """Show a saved model as text, LaTeX, SQL, an Excel formula, code or a picture.

    The format "front" lists the best model found at each size, and "json" saves the one that
    --size chose. "constants" gives a formula's constants with their errors.
    """
    from graftwood.model_files import load_with_schema, save

    check_outputs([out], [model_file])
    form = form or (Format.sql if dialect and not out else _format_of(out))
    if form == Format.matlab and out and re.fullmatch(r"[A-Za-z]\w*", out.stem, re.ASCII):
        name = name or out.stem  # MATLAB calls a function by the name of its file.
    options = _options_for(
        form,
        dialect=dialect,
        header=header and next(csv.reader([header], delimiter="\t" if "\t" in header else ",")),
        name=name,
        output=output or (label and Output.probability),
        label=label,
    )
    if not out and (form == Format.json or (form == Format.png and sys.stdout.isatty())):
        raise ValueError(f"Name a file for the {form.upper()} with --out.")
    model, schema = load_with_schema(model_file)
    if size is not None:
        _use_size(model, size)
    if out and form == Format.json:
        check_replaces_a_model(out)
        save(model, out, schema)
    elif not out and form in (Format.text, Format.front, Format.constants):
        print_lines(_export(model, form).decode())
        # As remarks, so that a script still gets the formula alone.
        if form == Format.text and (lines := _constants(model)):
            for line in ["", *lines]:
                say(line)
    else:
        exported = _export(model, form, **options)
        with file_or_standard_output(out) as file:
            file.write(exported)


def _format_of(path: Path | None) -> Format:
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    try:
        return Format(_SUFFIXES.get(suffix, suffix) or "text")
    except ValueError:
        raise ValueError(f"No format ends in .{suffix}. Choose from {', '.join(Format)}.") from None


def _options_for(form: Format, **options: Any) -> dict[str, Any]:
    given = {option: value for option, value in options.items() if value is not None}
    for option in reversed(given):
        if form not in _FORMATS_TAKING[option]:
            flag, formats = option.replace("output", "gives"), ", ".join(_FORMATS_TAKING[option])
            raise ValueError(f"--{flag} doesn't apply to {form}. Use it with --format {formats}.")
    return given


def _use_size(model: Any, size: int) -> None:
    small_enough = [entry for entry in model.pareto_front_ if entry.size <= size]
    if not small_enough:
        raise ValueError(f"The smallest model on the front has size {model.pareto_front_[0].size}.")
    model.use(small_enough[-1])


def _export(model: Any, form: Format, **options: Any) -> bytes:
    from evosearch.drawing import render

    if form in (Format.svg, Format.png):
        return render(model.to_graphviz(), form.value)
    if form == Format.dot:
        text = model.to_graphviz().source
    elif form == Format.front:
        text = _front(model)
    elif form == Format.constants:
        if not (text := "\n".join(_constants(model))):
            raise ValueError("Only a formula for numbers has errors, and not one saved by 0.1.0.")
    elif form == Format.text:
        text = model.export_text()
    elif form != Format.latex:
        text = getattr(model, f"to_{form}")(**options)
    elif hasattr(model, "latex"):
        text = model.latex()
    else:
        raise ValueError(f"Only formulas can be shown as latex; this is a {type(model).__name__}.")
    return f"{text.rstrip()}\n".encode()


def _front(model: Any) -> str:
    from graftwood.measurements import front_rows
    from graftwood.tasks import place_in_front

    headings, *numbers = front_rows(model)
    rows, chosen = [["", *headings, "model"]], place_in_front(model)
    for place, entry in enumerate(model.pareto_front_):
        first, *others = str(entry).splitlines()
        rows += [["*" if place == chosen else "", *numbers[place], first]]
        rows += [["", *[""] * len(headings), line] for line in others]
    return "\n".join(aligned(rows, right=range(1, len(headings) + 1)))


def _constants(model: Any) -> list[str]:
    from graftwood.commands.verdicts import measurement_lines

    return measurement_lines(model)
