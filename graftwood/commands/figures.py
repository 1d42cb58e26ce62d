"""Saving Matplotlib figures in the format that a file's name asks for."""

from pathlib import Path
from typing import TYPE_CHECKING

from evosearch.persistence.files import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_format(path: Path, suffixes: tuple[str, ...] = (".svg", ".png", ".pdf")) -> str:
    """Call this before any long work too, so that a wrong name is refused at once."""
    if path.suffix.lower() not in suffixes:
        listed = f"{', '.join(suffixes[:-1])} or {suffixes[-1]}"
        raise ValueError(f"The picture's name must end in {listed}, not {path.name}.")
    return path.suffix[1:].lower()


def save_figure(figure: "Figure", path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=figure_format(path), dpi=150)
