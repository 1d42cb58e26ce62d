"""Islands on the workers of a Dask cluster.

A task takes one island as far as the next migration and sends it back. It depends on nothing that
a worker holds but the toolbox, so when a worker dies Dask repeats the task and nothing changes.
"""

import asyncio
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, cast

import cloudpickle
import distributed
from deap.base import Toolbox
from distributed.metrics import time as dask_time

from evosearch.budget import Clock
from evosearch.islands import Evolution, Leg, Outcome, Runner
from evosearch.jit import compile_seconds
from evosearch.members import Scored
from evosearch.monitor import RunClock

CONNECT_SECONDS = 10.0
"""How long a scheduler has to answer."""
WORKER_SECONDS = 120.0
"""How long a search waits while its cluster has no workers."""

_POLL_SECONDS = 0.2


@contextmanager
def on_cluster(evolution: Evolution, clock: RunClock, address: str) -> Iterator[Runner]:
    """Yield a function that runs legs on the workers of the scheduler at `address`."""
    try:
        resident = _Resident(cloudpickle.dumps(evolution))
    except Exception as error:
        raise ValueError(f"The search can't be sent to Dask's workers: {error}") from error
    with _connect(address, clock) as client:
        yield _Dispatcher(client, resident, evolution.toolbox, clock).run


def _connect(address: str, clock: Clock) -> distributed.Client:
    if not isinstance(address, str) or not address:
        raise ValueError(
            f"scheduler must be an address such as 'tcp://host:8786', not {address!r}."
        )
    seconds = min(CONNECT_SECONDS, max(2.0, clock.remaining))
    try:
        return distributed.Client(address, timeout=seconds, set_as_default=False)
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {seconds:.2g} s."
        ) from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"Can't use {address!r} as a scheduler's address: {error}") from error


class _Dispatcher:
    """The client's side: hands legs out and collects their outcomes."""

    def __init__(
        self, client: distributed.Client, resident: "_Resident", toolbox: Toolbox, clock: RunClock
    ) -> None:
        self.client, self.toolbox, self.clock = client, toolbox, clock
        self.address = client.scheduler.address
        self.name = f"graftwood-{uuid.uuid4().hex}"
        client.register_plugin(_Janitor(self.name, client.id), name=self.name)
        client.register_plugin(resident, name=self.name)
        # Deadlines are in the scheduler's time, since machines' clocks differ.
        self.skew = client.run_on_scheduler(lambda: dask_time()) - dask_time()

    def run(self, legs: list[Leg]) -> list[Outcome]:
        parcels = [_dumps(leg, self.toolbox) for leg in legs]
        deadline = dask_time() + self.skew + self.clock.remaining
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                futures = self.client.map(
                    _run_leg, parcels, pure=False, name=self.name, deadline=deadline
                )
            if not self._wait(futures, can_give_up=legs[0].island is not None):
                return [Outcome(leg.island, []) for leg in legs]
            answers = self.client.gather(futures)
        except distributed.KilledWorker as error:
            raise OSError("One island killed several workers in turn. Is memory short?") from error
        except Exception as error:
            if isinstance(error, CancelledError) or self.client.status != "running":
                raise ConnectionError(f"Lost the Dask scheduler at {self.address}.") from error
            raise
        self.clock.offset -= max(compiling for _, compiling in answers)
        return [_loads(parcel, self.toolbox) for parcel, _ in answers]

    def _wait(self, futures: list[distributed.Future], can_give_up: bool) -> bool:
        """Wait in short spells, to notice an empty cluster. False if the time ran out in one."""
        staffed_at = time.monotonic()
        while True:
            with suppress(TimeoutError), self.client.as_current():
                distributed.wait(futures, timeout=_POLL_SECONDS)
                return True
            if self.client.nthreads():
                staffed_at = time.monotonic()
            elif self.clock.expired and can_give_up:
                return False
            elif self.clock.expired or time.monotonic() - staffed_at > WORKER_SECONDS:
                raise ConnectionError(f"The Dask scheduler at {self.address} has no workers.")


class _Resident(distributed.WorkerPlugin):
    """A search's toolbox and data. Dask gives a plugin to each worker once, latecomers too."""

    def __init__(self, evolution: bytes) -> None:
        self.evolution: Any = evolution

    def setup(self, worker: distributed.Worker) -> None:
        self.lock = threading.Lock()
        self.clock = Clock()
        self.deadline: float | None = None

    def teardown(self, worker: distributed.Worker) -> None:
        self.clock.max_time = 0  # Ends the legs that are still running.

    def prepare(self, deadline: float, now: float) -> tuple[Evolution, Clock]:
        """Unpickle on first use, where an error reaches the user and doesn't stall the worker."""
        with self.lock:
            # Legs that were sent together share a clock, which allows for compiling in any of them.
            if deadline != self.deadline:
                self.deadline, self.clock = deadline, Clock(deadline - now)
            if isinstance(self.evolution, bytes):
                self.evolution = cloudpickle.loads(self.evolution)
            return self.evolution, self.clock


class _Janitor(distributed.SchedulerPlugin):
    """Takes a search's data off the cluster when its client goes, even if that was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: distributed.Scheduler, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                removal = scheduler.unregister_worker_plugin(None, self.name)
                self.task = asyncio.create_task(removal)


def _run_leg(parcel: bytes, name: str, deadline: float) -> tuple[bytes, float]:
    """The worker's side: return the outcome, and the seconds spent compiling."""
    worker = distributed.get_worker()
    compiled = compile_seconds()
    resident = cast(_Resident, worker.plugins[name])
    evolution, clock = resident.prepare(deadline, dask_time() + worker.scheduler_delay)
    outcome = evolution.run(_loads(parcel, evolution.toolbox), clock)
    return _dumps(outcome, evolution.toolbox), compile_seconds() - compiled


def _dumps(message: Leg | Outcome, toolbox: Toolbox) -> bytes:
    return bytes(cloudpickle.dumps(_convert(message, getattr(toolbox, "pack", None))))


def _loads(parcel: bytes, toolbox: Toolbox) -> Any:
    return _convert(cloudpickle.loads(parcel), getattr(toolbox, "unpack", None))


def _convert(message: Leg | Outcome, step: Any) -> Leg | Outcome:
    """Pack or unpack each population, so that its primitive set doesn't travel with it."""
    if step is None or message.island is None:
        return message

    def convert(scored: Scored) -> Scored:
        return Scored(step(scored.members), scored.fitness)

    island = replace(message.island, population=convert(message.island.population))
    if isinstance(message, Outcome):
        return Outcome(island, [each._replace(best=convert(each.best)) for each in message.reports])
    return message._replace(island=island, migrants=message.migrants and convert(message.migrants))
