"""What runs on a Dask cluster's workers and scheduler, and the payloads that they exchange."""

import asyncio
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import cloudpickle
import distributed
from deap.base import Toolbox
from distributed.metrics import time as dask_time

from evosearch.compilation import compile_seconds
from evosearch.control.budget import Clock
from evosearch.members import Scored
from evosearch.parallel.islands import Epoch, Evolution, Report
from evosearch.state import Island

Payloads = tuple[bytes, bytes]
"""An island, and the `Summary` of its last epoch."""


class Summary(NamedTuple):
    """What the client needs of an epoch. `emigrants` is `None` if there is no island."""

    reports: list[Report]
    emigrants: Scored | None
    compiling: float


class SearchPlugin(distributed.WorkerPlugin):
    """A search's toolbox and data. Dask gives a plugin to each worker once, latecomers too."""

    def __init__(self, evolution: bytes) -> None:
        self.evolution: Any = evolution

    def setup(self, worker: distributed.Worker) -> None:
        self.lock = threading.Lock()
        self.clock = Clock()
        self.deadline: float | None = None

    def teardown(self, worker: distributed.Worker) -> None:
        self.clock.cancel()  # Ends the epochs that are still running.

    def prepare(self, deadline: float, now: float) -> tuple[Evolution, Clock]:
        """Unpickle on first use, where an error reaches the user and doesn't stall the worker."""
        with self.lock:
            # Epochs that were sent together share a clock, which stops while any compiles.
            if deadline != self.deadline:
                self.deadline, self.clock = deadline, Clock(deadline - now)
            if isinstance(self.evolution, bytes):
                self.evolution = cloudpickle.loads(self.evolution)
            return self.evolution, self.clock


class CleanupPlugin(distributed.SchedulerPlugin):
    """Takes a search's data off the cluster when its client goes, even if that was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: distributed.Scheduler, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                removal = scheduler.unregister_worker_plugin(None, self.name)
                self.task = asyncio.create_task(removal)


def run_epoch(island: bytes | Payloads, epoch: bytes, name: str, deadline: float) -> Payloads:
    """Run an epoch on an island that came with it, or that an earlier task left on the cluster."""
    worker, compiled = distributed.get_worker(), compile_seconds()
    plugin = cast(SearchPlugin, worker.plugins[name])
    evolution, clock = plugin.prepare(deadline, dask_time() + worker.scheduler_delay)
    toolbox = evolution.toolbox
    start = unwrap(island if isinstance(island, bytes) else island[0], toolbox)
    end, reports = evolution.run(unwrap(epoch, toolbox)._replace(island=start), clock)
    emigrants = evolution.emigrants(end) if end else None
    summary = Summary(reports, emigrants, compile_seconds() - compiled)
    return wrap(end, toolbox), wrap(summary, toolbox)


def wrap(message: Any, toolbox: Toolbox) -> bytes:
    """Pickle a message with its populations packed, so that no primitive set travels with it."""
    return bytes(cloudpickle.dumps(_convert(message, getattr(toolbox, "pack", None))))


def unwrap(payload: bytes, toolbox: Toolbox) -> Any:
    return _convert(cloudpickle.loads(payload), getattr(toolbox, "unpack", None))


def _convert(message: Any, step: Callable[[Any], Any] | None) -> Any:
    """Apply `step` to the members of each population in a message."""
    if step is None:
        return message
    if isinstance(message, Scored):
        return Scored(step(message.members), message.fitness)
    if isinstance(message, Island):
        return Island(_convert(message.population, step), message.memory)
    if isinstance(message, Epoch | Summary | Report):
        return type(message)(*(_convert(field, step) for field in message))
    if isinstance(message, list):
        return [_convert(item, step) for item in message]
    return message
