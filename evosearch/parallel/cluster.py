"""Islands on the workers of a Dask cluster.

A task takes one island as far as the next migration. Its result follows from its arguments alone,
so when a worker dies Dask repeats what was lost and nothing changes. Large islands stay on the
cluster from one task to the next, and only their reports and migrants travel.
"""

import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cached_property
from operator import itemgetter
from typing import Any, cast

import distributed
from distributed.metrics import time as dask_time

from evosearch.control.budget import Clock
from evosearch.control.monitor import RunClock
from evosearch.members import Scored
from evosearch.parallel.cluster_tasks import CleanupPlugin, SearchPlugin, run_epoch, unwrap, wrap
from evosearch.parallel.islands import Epoch, Evolution, Outcome, Runner
from evosearch.parallel.pickling import pickled
from evosearch.state import Island

CONNECT_SECONDS = 10.0
"""How long a scheduler has to answer."""
WORKER_SECONDS = 120.0
"""How long a search waits while its cluster has no workers."""
LARGE_BYTES = 2**18
"""Smaller islands come back after every epoch, which leaves Dask free to even out the work."""
STAY_EPOCHS, STAY_SECONDS = 20, 60.0
"""Large ones come back this often, which bounds what a dead worker takes with it."""

_POLL_SECONDS = 0.2


@contextmanager
def on_cluster(evolution: Evolution, clock: RunClock, address: str) -> Iterator[Runner]:
    """Yield a function that runs epochs on the workers of the scheduler at `address`."""
    try:
        plugin = SearchPlugin(pickled(evolution))
    except Exception as error:
        raise ValueError(f"The search can't be sent to Dask's workers: {error}") from error
    with _connect(address, clock) as client:
        dispatcher = _Dispatcher(client, plugin, evolution, clock)
        yield dispatcher.run
        # Left to the cleanup plugin, this would race with a local cluster that closes next.
        if client.status == "running":
            with suppress(OSError):
                client.unregister_worker_plugin(dispatcher.name)


class _Client(distributed.Client):
    def start(self, **options: Any) -> None:
        try:
            super().start(**options)
        except Exception:
            # Left to the garbage collector, it could close inside the next client's lock.
            self.close()
            raise


def _connect(address: str, clock: Clock) -> distributed.Client:
    if not isinstance(address, str) or not address:
        raise ValueError(
            f"scheduler must be an address such as 'tcp://host:8786', not {address!r}."
        )
    seconds = min(CONNECT_SECONDS, max(2.0, clock.remaining))
    try:
        return _Client(address, timeout=seconds, set_as_default=False)
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {seconds:.2g} s."
        ) from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"Can't use {address!r} as a scheduler's address: {error}") from error


class _Dispatcher:
    """Submits epochs and collects their outcomes."""

    def __init__(
        self,
        client: distributed.Client,
        plugin: SearchPlugin,
        evolution: Evolution,
        clock: RunClock,
    ) -> None:
        self.client, self.toolbox, self.clock = client, evolution.toolbox, clock
        self.address = client.scheduler.address
        self.generation = client.generation  # Dask counts the cluster's restarts in it.
        self.name = f"graftwood-{uuid.uuid4().hex}"
        self.epochs_away, self.fetched_at = 0, time.monotonic()
        client.register_plugin(CleanupPlugin(self.name, client.id), name=self.name)
        client.register_plugin(plugin, name=self.name)
        # Deadlines are in the scheduler's time, since machines' clocks differ.
        self.skew = client.run_on_scheduler(lambda: dask_time()) - dask_time()

    def run(self, epochs: list[Epoch]) -> list[Outcome]:
        starts = [self._as_remote(epoch.island) for epoch in epochs]
        stay = self._may_stay(starts)
        with self.naming_errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self.client.map(
                run_epoch,
                [start.future or start.payload for start in starts],
                [wrap(epoch._replace(island=None), self.toolbox) for epoch in epochs],
                pure=False,
                name=self.name,
                deadline=dask_time() + self.skew + self.clock.remaining,
            )
            wanted = self.client.map(itemgetter(1), futures) if stay else futures
        try:
            answers = self.collect(wanted)
        except ConnectionError:
            if not self.clock.expired or epochs[0].island is None:
                raise
            return [Outcome(epoch.island, []) for epoch in epochs]
        outcomes, compiling = [], 0.0
        for start, future, answer in zip(starts, futures, answers, strict=True):
            payload, summary = (start.payload, answer) if stay else answer
            reports, emigrants, seconds = unwrap(summary, self.toolbox)
            island = emigrants and _RemoteIsland(self, payload, future if stay else None, emigrants)
            outcomes.append(Outcome(island, reports))
            compiling = max(compiling, seconds)
        self.clock.offset -= compiling
        return outcomes

    def collect(self, futures: list[distributed.Future]) -> list[Any]:
        """The futures' results. This waits in short spells, to notice an empty cluster."""
        had_workers_at = time.monotonic()
        with self.naming_errors():
            while True:
                with suppress(TimeoutError), self.client.as_current():
                    distributed.wait(futures, timeout=_POLL_SECONDS)
                    break
                if self.client.nthreads():
                    had_workers_at = time.monotonic()
                elif self.clock.expired or time.monotonic() - had_workers_at > WORKER_SECONDS:
                    raise ConnectionError(f"The Dask scheduler at {self.address} has no workers.")
            return list(self.client.gather(futures))

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except distributed.KilledWorker as error:
            raise OSError("One island killed several workers in turn. Is memory short?") from error
        except Exception as error:
            if self.client.generation != self.generation:
                raise ConnectionError(
                    f"The Dask cluster at {self.address} was restarted, which cancels its work. "
                    "Run the search again; with a checkpoint it goes on from its last save."
                ) from error
            if isinstance(error, CancelledError) or self.client.status != "running":
                raise ConnectionError(f"Lost the Dask scheduler at {self.address}.") from error
            raise

    def _as_remote(self, island: Island | None) -> "_RemoteIsland":
        if isinstance(island, _RemoteIsland):
            return island
        return _RemoteIsland(self, wrap(island, self.toolbox), None, None)

    def _may_stay(self, starts: list["_RemoteIsland"]) -> bool:
        if all(start.future is None for start in starts):
            self.epochs_away, self.fetched_at = 0, time.monotonic()
        self.epochs_away += 1
        return (
            len(starts[0].payload) >= LARGE_BYTES
            and self.epochs_away < STAY_EPOCHS
            and time.monotonic() - self.fetched_at < STAY_SECONDS
        )


class _RemoteIsland(Island):
    """An island that is fetched and unpacked only if it is looked at.

    `payload` is the island as it last came back. If it has changed since, `future` has it.
    """

    def __init__(
        self,
        dispatcher: _Dispatcher,
        payload: bytes,
        future: distributed.Future | None,
        emigrants: Scored | None,
    ) -> None:
        self.dispatcher, self.payload, self.future = dispatcher, payload, future
        self.emigrants = emigrants

    def __getattr__(self, name: str) -> Any:
        if name not in ("population", "memory"):
            raise AttributeError(name)
        return getattr(self._fetched, name)

    @cached_property
    def _fetched(self) -> Island:
        if self.future:
            self.payload = self.dispatcher.collect([self.future])[0][0]
        return self.last_seen()

    def fetch(self) -> Island:
        return self._fetched

    def last_seen(self) -> Island:
        return cast(Island, unwrap(self.payload, self.dispatcher.toolbox))
