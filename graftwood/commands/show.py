"""`graftwood show`: a saved model as text, code or a picture."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from graftwood.commands.console import aligned, print_lines
from graftwood.commands.options import ModelFile
from graftwood.commands.outputs import (
    check_outputs,
    check_replaces_a_model,
    file_or_standard_output,
)


class Format(StrEnum):
    text = "text"
    front = "front"
    latex = "latex"
    sql = "sql"
    python = "python"
    dot = "dot"
    svg = "svg"
    png = "png"
    json = "json"


_SUFFIXES = {"txt": "text", "tex": "latex", "py": "python", "gv": "dot"}
_METHODS = {"text": "export_text", "latex": "latex", "sql": "to_sql", "python": "to_python"}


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
) -> None:
    """Show a saved model as text, LaTeX, SQL, Python or a picture.

    The format "front" lists the best model found at each size, and "json" saves the one that
    --size chose.
    """
    from graftwood.model_files import load_with_schema, save

    check_outputs([out], [model_file])
    form = form or _format_of(out)
    if not out and (form == Format.json or (form == Format.png and sys.stdout.isatty())):
        raise ValueError(f"Name a file for the {form.upper()} with --out.")
    model, schema = load_with_schema(model_file)
    if size is not None:
        _use_size(model, size)
    if out and form == Format.json:
        check_replaces_a_model(out)
        save(model, out, schema)
    elif not out and form in (Format.text, Format.front):
        print_lines(_export(model, form).decode())
    else:
        exported = _export(model, form)
        with file_or_standard_output(out) as file:
            file.write(exported)


def _format_of(path: Path | None) -> Format:
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    try:
        return Format(_SUFFIXES.get(suffix, suffix) or "text")
    except ValueError:
        raise ValueError(f"No format ends in .{suffix}. Choose from {', '.join(Format)}.") from None


def _use_size(model: Any, size: int) -> None:
    small_enough = [entry for entry in model.pareto_front_ if entry.size <= size]
    if not small_enough:
        raise ValueError(f"The smallest model on the front has size {model.pareto_front_[0].size}.")
    model.use(small_enough[-1])


def _export(model: Any, form: Format) -> bytes:
    from evosearch.drawing import render

    if form in (Format.svg, Format.png):
        return render(model.to_graphviz(), form.value)
    if form == Format.dot:
        text = model.to_graphviz().source
    elif form == Format.front:
        text = _front(model)
    elif hasattr(model, _METHODS[form]):
        text = getattr(model, _METHODS[form])()
    else:
        only = "rules" if form == Format.sql else "formulas"
        raise ValueError(f"Only {only} can be shown as {form}; this is a {type(model).__name__}.")
    return f"{text.rstrip()}\n".encode()


def _front(model: Any) -> str:
    rows = [["", "size", "training error", "model"]]
    for entry in model.pareto_front_:
        first, *others = str(entry).splitlines()
        mark = "*" if entry.size == model.size_ else ""
        rows += [[mark, str(entry.size), f"{entry.error:.4g}", first]]
        rows += [["", "", "", line] for line in others]
    return "\n".join(aligned(rows, right=(1, 2)))
