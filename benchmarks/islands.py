"""What a second Dask worker gives, and what a migration costs.

Usage: python benchmarks/islands.py speedup|migration [--only NAME]
"""

import argparse
import logging
import math
import time
from contextlib import contextmanager

import numpy as np
import psutil
from distributed import Client, LocalCluster

import gp
from gp.circuits import FilterTask, evolve_circuit

MACHINES = 64
BYTES_A_SECOND = 1e10 / 8
MIGRATION_INTERVAL = 10


def circuits(n_islands, generations, **where):
    task = FilterTask([(0, 1000)], [(1100, math.inf)], 0.01, 1e-4)
    size = {"n_islands": n_islands, "population_size": 500 * n_islands, "generations": generations}
    return evolve_circuit(task, random_state=0, **size, **where).netlist()


def parity(n_islands, generations, **where):
    size = {
        "n_islands": n_islands,
        "population_size": 10_000 * n_islands,
        "generations": generations,
    }
    result = gp.evolve_boolean(*gp.even_parity(8), preset="koza", random_state=0, **size, **where)
    assert len(result.logbook) == generations
    return str(result.trees[0])


@contextmanager
def cluster_of(workers, search):
    """A cluster whose workers have loaded the search's compiled code."""
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=workers, threads_per_worker=1, silence_logs=logging.CRITICAL, **places
    ) as cluster:
        search(4, 12, scheduler=cluster.scheduler_address)
        yield cluster


def timed(search, *arguments, **where):
    start = time.perf_counter()
    return search(*arguments, **where), time.perf_counter() - start


def speedup(only):
    print(
        "| Search | Generations | One thread, s | One worker, s | Two workers, s | Two over one |"
    )
    print("|---" * 6 + "|")
    for search, generations in {circuits: 200, parity: 50}.items():
        if only in search.__name__:
            search(4, 12)
            runs = [timed(search, 8, generations)]
            for workers in (1, 2):
                with cluster_of(workers, search) as cluster:
                    runs.append(timed(search, 8, generations, scheduler=cluster.scheduler_address))
            models, (thread, one, two) = zip(*runs, strict=True)
            assert len(set(models)) == 1, "The models differ."
            cells = f"{generations} | {thread:.1f} | {one:.1f} | {two:.1f} | {one / two:.2f}×"
            print(f"| {search.__name__} | {cells} |", flush=True)


def metered(client, function, *arguments, **keywords):
    """What a call takes: seconds, CPU seconds in the workers and in this process, and bytes sent.

    This process holds the client and the scheduler. Bytes are those of the whole machine.
    """

    def read():
        workers, sent = client.run(time.process_time).values(), psutil.net_io_counters().bytes_sent
        return np.array([time.perf_counter(), sum(workers), time.process_time(), sent])

    before = read()
    function(*arguments, **keywords)
    return read() - before


def migration(only):
    print(
        "| Search | Worker, ms | Client and scheduler, ms | Sent, kB | Estimate for 64 machines |"
    )
    print("|---" * 5 + "|")
    for search, generations in {circuits: 30, parity: 30}.items():
        if only in search.__name__:
            search(1, 12)
            with cluster_of(2, search) as cluster, Client(cluster) as client:
                idle = metered(client, time.sleep, 5)
                busy = metered(
                    client, search, MACHINES, generations, scheduler=cluster.scheduler_address
                )
                epochs = MACHINES * generations / MIGRATION_INTERVAL
                _, work, serial, sent = (busy - idle * busy[0] / idle[0]) / epochs
            gain = MACHINES * work / (work + MACHINES * (serial + sent / BYTES_A_SECOND))
            cells = f"{work * 1e3:.0f} | {serial * 1e3:.1f} | {sent / 1e3:,.0f} | {gain:.0f}×"
            print(f"| {search.__name__} | {cells} |", flush=True)


def main():
    parts = {"speedup": speedup, "migration": migration}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--only", default="", help="circuits or parity")
    options = parser.parse_args()
    parts[options.part](options.only)


if __name__ == "__main__":
    main()
