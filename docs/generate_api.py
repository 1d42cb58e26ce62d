"""Write docs/api.md from the docstrings of the public names: python docs/generate_api.py"""

import importlib
import inspect
import re
import textwrap
from collections import defaultdict
from pathlib import Path

import griffe

PACKAGES = ["gp", "gp.circuits", "gabil", "evosearch", "evosearch.problems", "graftwood"]
HEADINGS = {"parameters": "Parameter", "attributes": "Attribute", "raises": "Raises"}


def reference():
    parts = [
        "# API reference",
        "`python docs/generate_api.py` writes this page from the docstrings.",
    ]
    contents, entries, described = ["| Package | Names |", "|---|---|"], [], {}
    for package in map(importlib.import_module, PACKAGES):
        members = {name: getattr(package, name) for name in package.__all__}
        members = {name: member for name, member in members.items() if callable(member)}
        links = (link(name, f"{package.__name__}.{name}") for name in members)
        contents.append(f"| `{package.__name__}` | {', '.join(links)} |")
        entries += [f"## {package.__name__}", *prose(package)]
        for name, member in members.items():
            entries += describe(f"{package.__name__}.{name}", member, described)
    return "\n\n".join([*parts, "\n".join(contents), *entries]) + "\n"


def describe(name, member, described):
    yield f"### {name}"
    call = name.split(".")[-1] + signature(member)
    yield "\n".join(["```text", *textwrap.wrap(call, 100, subsequent_indent="    "), "```"])
    yield from prose(member)
    shared = defaultdict(list)
    for method_name, method, function in methods(member):
        if function in described:
            shared[described[function]].append(f"`{method_name}`")
            continue
        described[function] = name
        heading = f"**`.{method_name}{signature(method) if callable(method) else ''}`**"
        first, *others = prose(method)
        yield from [f"{heading} {first}", *others]
    for owner, names in shared.items():
        yield f"As in {link(owner, owner)}: {', '.join(names)}."


def methods(member):
    """A class's documented methods and properties, less those that it has from a library."""
    for name, method in inspect.getmembers(member) if inspect.isclass(member) else ():
        function = getattr(method, "fget", None) or getattr(method, "__func__", method)
        package = (getattr(function, "__module__", None) or "").split(".")[0]
        public = inspect.isroutine(function) and not name.startswith("_")
        if public and package in PACKAGES and inspect.getdoc(method):
            yield name, method, function


def link(text, heading):
    return f"[`{text}`](#{heading.replace('.', '').lower()})"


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
            yield "\n".join([f"| {HEADINGS[kind]} | Meaning |", "|---|---|", *rows])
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
