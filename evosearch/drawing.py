"""Graphviz pictures in one style, laid out by PyGraphviz so that no system install is needed."""

import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import graphviz

from evosearch.text import printable

INK, BRANCH, LEAF, PLAIN = "#37474f", "#e3f0fb", "#e4f3e1", "#fdf3dc"
MOST_PARTS = 50_000

_graphviz_lock = threading.Lock()  # Its C library has global state.


def new_graph(**attributes: str) -> graphviz.Digraph:
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": "12"}
    return graphviz.Digraph(
        graph_attr={"ordering": "out", "nodesep": "0.2", "ranksep": "0.3", **font, **attributes},
        node_attr={"shape": "box", "style": "rounded,filled", "color": INK, "height": "0.35"}
        | {"width": "0.4", "fillcolor": BRANCH, **font},
        edge_attr={"color": INK, "arrowsize": "0.6", **font},
    )


def label(*lines: str) -> str:
    """A label that shows each line as it is: no HTML, entities or backslash escapes."""
    escaped = (graphviz.escape(printable(line)).replace("&", "&amp;") for line in lines)
    return graphviz.nohtml(r"\n".join(escaped))


def render(graph: graphviz.Digraph, format: str = "svg") -> bytes:
    """Lay a graph out and draw it as "svg" or "png"."""
    if len(graph.body) > MOST_PARTS:
        raise ValueError(f"The picture is over the limit of {MOST_PARTS:,} nodes and edges.")
    with _graphviz_lock:
        _load_fonts()
        return _draw(graph.source, format)


def _draw(source: str, format: str) -> bytes:
    import pygraphviz

    return bytes(pygraphviz.AGraph(string=source).draw(format=format, prog="dot"))


@cache
def _load_fonts() -> None:
    """Load them with stderr closed: PyGraphviz's old Fontconfig warns of newer settings."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        standard_error = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            _draw("digraph { a }", "svg")
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
