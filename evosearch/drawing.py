"""Graphviz pictures in one style, laid out by PyGraphviz so that no system install is needed."""

import graphviz

INK, BRANCH, LEAF, PLAIN = "#37474f", "#e3f0fb", "#e4f3e1", "#fdf3dc"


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
    shown = ("".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines)
    escaped = (graphviz.escape(line).replace("&", "&amp;") for line in shown)
    return graphviz.nohtml(r"\n".join(escaped))


def render(graph: graphviz.Digraph, format: str = "svg") -> bytes:
    """Lay a graph out and draw it as "svg" or "png"."""
    import pygraphviz

    return bytes(pygraphviz.AGraph(string=graph.source).draw(format=format, prog="dot"))
