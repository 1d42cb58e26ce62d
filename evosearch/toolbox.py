"""Collecting the steps of `evosearch.evolve` in a DEAP toolbox."""

from collections.abc import Callable
from typing import Any

from deap.base import Toolbox

STEPS = (
    *("populate", "evaluate", "select", "vary", "survive", "emigrants", "admit"),
    *("pack", "unpack", "check_memory", "rescore", "describe", "improve", "propose", "review"),
)


def toolbox_of(*owners: object, **steps: Callable[..., Any]) -> Toolbox:
    """Register the owners' methods that are named after steps, then `steps`. The last wins."""
    methods = {name: getattr(o, name) for o in owners for name in STEPS if hasattr(o, name)}
    toolbox = Toolbox()
    for name, step in (methods | steps).items():
        toolbox.register(name, step)
    return toolbox
