"""Saving Matplotlib figures in the format that a file's name asks for."""

from pathlib import Path
from typing import TYPE_CHECKING

from evosearch.files import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_format(path: Path) -> str:
    """Call this before any long work too, so that a wrong name is refused at once."""
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise ValueError(f"The picture's name must end in .svg, .png or .pdf, not {path.name}.")
    return path.suffix[1:].lower()


def save_figure(figure: "Figure", path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=figure_format(path), dpi=150)
