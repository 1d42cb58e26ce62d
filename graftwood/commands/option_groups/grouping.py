"""Options that several commands take as a group, which Typer has no way to say."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

Command = Callable[..., None]


def option_group(
    name: str, build: Callable[..., Any], without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Make each parameter of `build` an option, and give the command its result as `name`."""
    options = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in inspect.signature(build).parameters.values()
        if parameter.name not in without
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            built = build(**{option.name: arguments.pop(option.name) for option in options})
            command(**arguments, **{name: built})

        parameters = list(inspect.signature(command).parameters.values())
        place = [parameter.name for parameter in parameters].index(name)
        parameters[place : place + 1] = options
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate
