import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from distributed import Client

from evosearch import Budget, Interrupted, evolve

OPTIONS = {"random_state": 0, "n_islands": 4, "migration_interval": 5}


@pytest.fixture(scope="module")
def client(local_cluster):
    with local_cluster(1) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True, params=["small", "large"])
def islands(request, monkeypatch):
    """Large islands stay on the workers between migrations."""
    if request.param == "large":
        monkeypatch.setattr("evosearch.parallel.cluster.LARGE_BYTES", 200)
        monkeypatch.setattr("evosearch.parallel.cluster.STAY_EPOCHS", 4)
    return request.param


only_large = pytest.mark.parametrize("islands", ["large"], indirect=True)


def with_workers(client, count):
    client.cluster.scale(count)
    wait_until(lambda: len(client.nthreads()) == count)
    return client.cluster.scheduler_address


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("budget", "options"),
    [
        (Budget(generations=23), {}),
        (Budget(evaluations=1000), {}),
        (Budget(target=0.01), {}),
        (Budget(stall=3), {}),
        (Budget(), {"callbacks": [lambda result: result.generations == 7]}),
        (Budget(generations=8), {"n_islands": 1}),
    ],
)
@pytest.mark.parametrize("workers", [1, 2], scope="module")
def test_workers_give_what_threads_give(sphere, summary, client, workers, budget, options):
    address, options = with_workers(client, workers), OPTIONS | options
    remote = evolve(sphere(), budget, scheduler=address, **options)
    assert summary(remote) == summary(evolve(sphere(), budget, n_jobs=2, **options))


def test_callbacks_see_each_generation_once(sphere, client):
    def calls(**options):
        seen = []

        def watch(result):
            seen.append((result.generations, result.value, result.evaluations))
            return result.generations == 13

        evolve(sphere(), Budget(), callbacks=[watch], **OPTIONS, **options)
        return seen

    assert calls(scheduler=with_workers(client, 2)) == calls()


def test_packed_members_and_a_step_that_stops(sphere, summary, client):
    def stop(turn):
        turn.stop = "exact" if (turn.island, turn.generation) == (2, 12) else ""

    remote = evolve(sphere(True, stop), Budget(), scheduler=with_workers(client, 2), **OPTIONS)
    assert (remote.stopped_by, remote.generations) == ("exact", 13)
    assert summary(remote) == summary(evolve(sphere(True, stop), Budget(), **OPTIONS))


def test_a_checkpoint_moves_between_threads_and_workers(sphere, summary, client, tmp_path):
    options = OPTIONS | {"checkpoint": tmp_path / "run"}
    evolve(sphere(), Budget(7), **options)
    evolve(sphere(), Budget(18), scheduler=with_workers(client, 2), **options)
    resumed = evolve(sphere(), Budget(25), **options)
    assert summary(resumed) == summary(evolve(sphere(), Budget(25), **OPTIONS))


@only_large
def test_data_goes_to_each_worker_once_and_is_removed_afterwards(sphere, client, tmp_path):
    def arrive():
        with (tmp_path / "arrivals").open("a") as file:
            print(os.getpid(), file=file)

    class Data:
        def __reduce__(self):
            return arrive, ()

    def plugins():
        held = client.run(lambda dask_worker: list(dask_worker.plugins))
        return [*held.values(), *client.cluster.scheduler.plugins]

    toolbox = sphere()
    toolbox.data = Data()
    evolve(toolbox, Budget(40), scheduler=with_workers(client, 2), **OPTIONS)
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert len(arrivals) == len(set(arrivals)) == 2
    wait_until(lambda: "graftwood" not in str(plugins()))


def test_max_time_and_ctrl_c_reach_the_workers(sphere, summary, client, tmp_path):
    address, parent = with_workers(client, 2), os.getpid()

    def idle(turn):
        while turn.generation == 7 and not turn.clock.expired:
            time.sleep(0.01)

    def press(turn):
        if (turn.island, turn.generation) == (0, 7):
            os.kill(parent, signal.SIGINT)
            idle(turn)
            (tmp_path / "ended").touch()

    result = evolve(sphere(on_turn=idle), Budget(max_time=0.5), scheduler=address, **OPTIONS)
    assert result.stopped_by == "max_time"
    assert result.generations <= 8
    with pytest.raises(Interrupted) as caught:
        evolve(sphere(on_turn=press), Budget(), scheduler=address, **OPTIONS)
    interrupted = replace(caught.value.result, stopped_by="generations")
    assert summary(interrupted) == summary(evolve(sphere(), Budget(5), **OPTIONS))
    wait_until((tmp_path / "ended").exists)


@only_large
def test_islands_that_are_not_needed_stay_away(sphere, client):
    address = with_workers(client, 2)
    remote = evolve(sphere(), Budget(12), scheduler=address, needs_islands=False, **OPTIONS)
    assert (remote.state.islands, remote.value) == (
        [],
        evolve(sphere(), Budget(12), **OPTIONS).value,
    )


@only_large
def test_an_error_in_a_step_reaches_the_caller(sphere, client):
    with pytest.raises(ZeroDivisionError):
        evolve(sphere(on_turn=lambda turn: 1 / 0), Budget(2), scheduler=with_workers(client, 2))


def test_a_killed_worker_changes_nothing(sphere, summary, client, tmp_path):
    def die_once(turn):
        if (turn.island, turn.generation) == (1, 12) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    address = with_workers(client, 2)
    remote = evolve(sphere(on_turn=die_once), Budget(30), scheduler=address, **OPTIONS)
    assert (tmp_path / "killed").exists()
    assert summary(remote) == summary(evolve(sphere(), Budget(30), **OPTIONS))
    with_workers(client, 2)


@only_large
def test_islands_come_back_now_and_then_and_the_last_copies_outlive_the_cluster(sphere, client):
    away = []

    def watch(result):
        if result.generations % 5 == 0:
            away.append(result.state.islands[0].future is not None)
        if result.generations == 30:
            with_workers(client, 0)
            raise KeyboardInterrupt

    address = with_workers(client, 2)
    with pytest.raises(Interrupted) as caught:
        evolve(sphere(), Budget(), scheduler=address, callbacks=[watch], **OPTIONS)
    result = caught.value.result
    assert away == [True, True, True, False, True, True]
    assert result.value == evolve(sphere(), Budget(30), **OPTIONS).value
    older = evolve(sphere(), Budget(20), **OPTIONS).state.islands[0].population
    assert result.state.islands[0].population.fitness.tolist() == older.fitness.tolist()


@only_large
def test_an_unreachable_scheduler_leaves_the_checkpoint(sphere, tmp_path, monkeypatch):
    monkeypatch.setattr("evosearch.parallel.cluster.CONNECT_SECONDS", 0.2)
    path = tmp_path / "run"
    evolve(sphere(), Budget(3), checkpoint=path)
    saved = path.read_bytes()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answered at {address}"):
            evolve(sphere(), Budget(9), checkpoint=path, scheduler=address)
    assert path.read_bytes() == saved


@pytest.mark.parametrize("address", ["", 8786, "nonsense://127.0.0.1:1", "tcp://127.0.0.1:port"])
@only_large
def test_a_bad_address_is_refused(sphere, address):
    threads = set(threading.enumerate())
    with pytest.raises(ValueError, match="address"):
        evolve(sphere(), Budget(1), scheduler=address)
    assert "IO loop" not in {thread.name for thread in set(threading.enumerate()) - threads}


@only_large
def test_a_cluster_with_no_workers_is_named(sphere, local_cluster, monkeypatch):
    monkeypatch.setattr("evosearch.parallel.cluster.WORKER_SECONDS", 0.1)
    with local_cluster(0) as cluster, pytest.raises(ConnectionError, match="no workers"):
        evolve(sphere(), Budget(2), scheduler=cluster.scheduler_address)


def test_a_restart_of_the_cluster_is_named(sphere, client, tmp_path):
    def hold(turn):
        if turn.generation == 12:
            (tmp_path / "held").touch()
            while not turn.clock.expired:
                time.sleep(0.01)

    def restart():
        wait_until((tmp_path / "held").exists)
        client.restart()

    address = with_workers(client, 1)
    with ThreadPoolExecutor(1) as pool:
        restarted = pool.submit(restart)
        with pytest.raises(ConnectionError, match="was restarted"):
            evolve(sphere(on_turn=hold), Budget(30), scheduler=address, **OPTIONS)
        restarted.result()


@only_large
def test_a_lost_scheduler_is_named(sphere, client, monkeypatch):
    monkeypatch.setattr("evosearch.parallel.cluster.CONNECT_SECONDS", 1.0)
    callbacks = [lambda result: client.cluster.close()]
    with pytest.raises(ConnectionError, match="Lost the Dask scheduler"):
        evolve(sphere(), Budget(9), scheduler=with_workers(client, 2), callbacks=callbacks)
