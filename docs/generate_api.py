"""Write docs/api.md from the docstrings of the public names: python docs/generate_api.py"""

import importlib
import inspect
import re
from pathlib import Path

import griffe

PACKAGES = ["gp", "gabil", "evosearch", "graftwood"]
HEADINGS = {"parameters": "Parameter", "attributes": "Attribute", "raises": "Raises"}


def reference():
    parts = [
        "# API reference",
        "`python docs/generate_api.py` writes this page from the docstrings.",
    ]
    contents, entries = ["| Package | Names |", "|---|---|"], []
    for package in map(importlib.import_module, PACKAGES):
        members = {name: getattr(package, name) for name in package.__all__}
        members = {name: member for name, member in members.items() if callable(member)}
        links = (f"[`{name}`](#{package.__name__}{name.lower()})" for name in members)
        contents.append(f"| `{package.__name__}` | {', '.join(links)} |")
        entries += [f"## {package.__name__}", *prose(package)]
        for name, member in members.items():
            entries += describe(f"{package.__name__}.{name}", member)
    return "\n\n".join([*parts, "\n".join(contents), *entries]) + "\n"


def describe(name, member):
    yield f"### {name}"
    yield f"```py\n{name.split('.')[-1]}{signature(member)}\n```"
    yield from prose(member)
    if inspect.isclass(member):
        for method_name, method in inspect.getmembers(member):
            function = getattr(method, "fget", method)
            ours = getattr(function, "__module__", None) or ""
            public = inspect.isroutine(function) and not method_name.startswith("_")
            if public and ours.split(".")[0] in PACKAGES and inspect.getdoc(method):
                yield f"**`.{method_name}{signature(method) if callable(method) else ''}`**"
                yield from prose(method)


def signature(function):
    """Without annotations, and without the addresses in the reprs of defaults."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return ""
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return re.sub(r"<function (\S+) at \w+>", r"\1", str(inspect.Signature(bare)))


def prose(member):
    docstring = griffe.Docstring(inspect.getdoc(member) or "")
    options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
    for section in docstring.parse("google", **options):
        kind = section.kind.value
        if kind == "text":
            yield section.value
        elif kind in HEADINGS:
            rows = (f"| `{getattr(i, 'name', i.annotation)}` | {cell(i)} |" for i in section.value)
            yield "\n".join([f"| {HEADINGS[kind]} | |", "|---|---|", *rows])
        elif kind == "examples":
            yield from (
                text if part.value == "text" else f"```py\n{text}\n```"
                for part, text in section.value
            )
        elif kind == "admonition":
            yield f"{section.title}: {section.value.description}"
        else:
            yield f"{kind.capitalize()}: {' '.join(map(cell, section.value))}"


def cell(item):
    return " ".join(item.description.split()).replace("|", "\\|")


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
