"""Saving a search as it goes, and taking it up again."""

import glob
import logging
import math
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from deap.tools import Logbook

from evosearch.control.monitor import Monitor, Tally
from evosearch.members import Scored
from evosearch.parallel.islands import Evolution
from evosearch.persistence import checkpoint_file
from evosearch.persistence.checkpoint_file import Arrays, Header
from evosearch.persistence.fingerprints import digest
from evosearch.seeds import RandomState, as_seed
from evosearch.state import Island, SearchState

log = logging.getLogger(__name__)

MIN_INTERVAL = 1.0
"""Seconds between saves, unless saving would then take more than `MAX_SHARE` of the time."""
MAX_SHARE = 0.02

_QUICK_SECONDS = 0.5
_RESCORED = 16
"""Members whose fitness is computed again on resuming, to notice another fitness function."""
_NOT_FINAL = ("generations", "evaluations", "max_time", "target", "stall", "callback")


def seed_for(random_state: RandomState, checkpoint: str | os.PathLike[str] | None) -> int:
    """The seed of a run. With no `random_state`, a resumed run keeps the one that it had."""
    if random_state is None and checkpoint is not None and _exists(path := _as_path(checkpoint)):
        return checkpoint_file.read_header(path).seed
    return as_seed(random_state)


class Checkpoint:
    """The file of one search. `fingerprint` holds the data and parameters that define it."""

    def __init__(
        self, path: str | os.PathLike[str], evolution: Evolution, fingerprint: Any
    ) -> None:
        self.path = _as_path(path)
        self.toolbox = evolution.toolbox
        settings = evolution.seed, evolution.maximize, evolution.n_islands
        self.fingerprint = digest([*settings, evolution.migration_interval, fingerprint])
        self._saved_at = -math.inf
        self._cost = 0.0
        self._untried = self._warned = False

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= max(MIN_INTERVAL, self._cost / MAX_SHARE)

    @property
    def quick(self) -> bool:
        """Whether a save is short enough to make after Ctrl-C."""
        return self._cost < _QUICK_SECONDS

    def save(self, monitor: Monitor) -> None:
        started = time.monotonic()
        state, tally = monitor.state, monitor.tally
        counts = tally.generations, tally.evaluations, tally.improved_at
        seconds = monitor.clock.elapsed
        header = Header(self.fingerprint, state.seed, *counts, seconds, monitor.stopped_by)
        try:
            checkpoint_file.write(self.path, header, self._flatten(state))
        except OSError as error:
            # The search is worth more than its backup, and a later save may succeed.
            if not self._warned:
                log.warning("The search goes on unsaved. %s", self._unwritable(error))
            self._warned = True
        self._saved_at = time.monotonic()
        self._cost = self._saved_at - started

    def resume(self, monitor: Monitor) -> None:
        """Put the saved search in the monitor, if there is one and it has got further."""
        if _exists(self.path):
            header = checkpoint_file.read_header(self.path)
            if header.fingerprint != self.fingerprint:
                raise self._mismatch("other data, other parameters or another seed")
            if header.generations > math.ceil(monitor.budget.generations or header.generations):
                raise self._mismatch(f"a longer search, of {header.generations:,} generations")
            if header.generations > monitor.tally.generations:
                self._load(monitor)
        # A process that is killed as it writes leaves its draft behind.
        target = self.path.resolve()
        for draft in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.tmp"):
            draft.unlink(missing_ok=True)
        if not monitor.stopped_by:
            self._check_writable(target)

    def _check_writable(self, target: Path) -> None:
        """Refuse a wrong path at the start, when there is no work to lose."""
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> OSError:
        message = f"Can't write the checkpoint: {error.strerror or error}"
        return OSError(error.errno, message, str(self.path))

    @contextmanager
    def blaming_the_file(self) -> Iterator[None]:
        """Name the checkpoint if the first generation after it fails: its memory may be damaged."""
        untried, self._untried = self._untried, False
        try:
            yield
        except (LookupError, TypeError, ValueError) as error:
            if not untried:
                raise
            raise ValueError(
                f"The search failed as it resumed from the checkpoint {self.path} ({error!r}). "
                "If it runs without that file, the file is damaged."
            ) from error

    def _load(self, monitor: Monitor) -> None:
        header, arrays = checkpoint_file.read(self.path)
        try:
            monitor.state = self._rebuild(header, arrays)
        except (ValueError, TypeError, LookupError) as error:
            raise checkpoint_file.damaged(self.path, repr(error)) from error
        self._check_fitness(monitor.state.islands[0].population)
        self._untried = True
        monitor.clock.offset = header.seconds
        monitor.go_back(monitor.state.tally)
        # A budget may have been raised and a callback is asked again, but a step's stop is final.
        if header.stopped_by == "callback":
            monitor.announce()
        elif header.stopped_by and header.stopped_by not in _NOT_FINAL:
            monitor.stopped_by = header.stopped_by

    def _check_fitness(self, population: Scored) -> None:
        """A fingerprint can't see inside a function, so compare what it gives."""
        if not hasattr(self.toolbox, "rescore"):
            return
        scored = np.flatnonzero(~np.isnan(population.fitness))  # NaN may mean: out of time.
        if not len(scored):
            return
        sample = population.take(scored[:: max(1, len(scored) // _RESCORED)])
        fitness = self.toolbox.rescore(sample.members)
        if not np.allclose(fitness, sample.fitness, rtol=1e-6, atol=0):
            noisy = not np.array_equal(fitness, self.toolbox.rescore(sample.members), True)
            if not noisy:
                raise self._mismatch("another fitness function")

    def _mismatch(self, cause: str) -> ValueError:
        return ValueError(
            f"The checkpoint {self.path} doesn't match this search: it was made with {cause}. "
            "Delete it or choose another file."
        )

    def _flatten(self, state: SearchState) -> Arrays:
        groups = {"best/fitness": {"": [state.tally.value]}} | _columns(state.tally.logbook)
        if state.champion is not None:
            groups["best/members"] = self._pack(state.champion)
        for number, island in enumerate(state.islands):
            groups[f"{number}/members"] = self._pack(island.population.members)
            groups[f"{number}/fitness"] = {"": island.population.fitness}
            groups[f"{number}/memory"] = island.memory
        return {
            f"{group}/{name}": np.asarray(array)
            for group, arrays in groups.items()
            for name, array in arrays.items()
        }

    def _rebuild(self, header: Header, arrays: Arrays) -> SearchState:
        groups: dict[str, Arrays] = defaultdict(dict)
        for key, array in arrays.items():
            owner, part, name = key.split("/", 2)
            groups[f"{owner}/{part}"][name] = array
        islands: list[Island] = []
        while not islands or f"{len(islands)}/fitness" in groups:
            number = len(islands)
            islands.append(Island(self._scored(groups, number), groups[f"{number}/memory"]))
            if hasattr(self.toolbox, "check_memory"):
                self.toolbox.check_memory(islands[-1].memory)
        champion = self._scored(groups, "best").members if "best/members" in groups else None
        tally = Tally(
            None if champion is None else champion[0],
            float(groups["best/fitness"][""][0]),
            header.generations,
            header.evaluations,
            header.improved_at,
            _logbook(groups, header.generations),
        )
        return SearchState(header.seed, islands, tally, champion)

    def _pack(self, members: Any) -> dict[str, Any]:
        if hasattr(self.toolbox, "pack"):
            return dict(self.toolbox.pack(members))
        if not isinstance(members, np.ndarray):
            raise ValueError(
                f"To checkpoint a {type(members).__name__}, the toolbox needs pack and unpack."
            )
        return {"": members}

    def _scored(self, groups: dict[str, Arrays], owner: int | str) -> Scored:
        packed, fitness = groups[f"{owner}/members"], groups[f"{owner}/fitness"][""]
        members = self.toolbox.unpack(packed) if hasattr(self.toolbox, "unpack") else packed[""]
        if fitness.shape != (len(members),) or fitness.dtype.kind not in "iuf" or not len(members):
            raise ValueError("Members and fitness don't pair up.")
        return Scored(members, fitness)


def _as_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"checkpoint must be a path or None, not {path!r}.")
    return Path(path).expanduser()


def _exists(path: Path) -> bool:
    """Whether there is something to resume. An empty file, as `mktemp` makes, is a fresh start."""
    if path.exists() and not path.is_file():
        raise ValueError(f"The checkpoint must be an ordinary file, and {path} is not.")
    return path.exists() and path.stat().st_size > 0


def _columns(logbook: Logbook) -> dict[str, dict[str, Any]]:
    """Each column's values, and the rows that have them."""
    rows, values = defaultdict(list), defaultdict(list)
    for row, record in enumerate(logbook):
        for name, value in record.items():
            rows[name].append(row)
            values[name].append(value)
    return {"log/rows": rows, "log/values": values}


def _logbook(groups: dict[str, Arrays], generations: int) -> Logbook:
    if groups["log/rows"]["gen"].shape != (generations,):
        raise ValueError("The logbook has the wrong length.")
    logbook = Logbook()
    logbook.extend({} for _ in range(generations))
    for name, rows in groups["log/rows"].items():
        for row, value in zip(rows.tolist(), groups["log/values"][name].tolist(), strict=True):
            logbook[row][name] = value
    return logbook
