import errno
import io
import multiprocessing
import os
import resource
import shutil
import signal
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosearch import Budget, Interrupted, evolve
from evosearch.persistence import checkpoint_file, checkpoints
from evosearch.persistence.fingerprints import digest

OPTIONS = {"random_state": 0, "n_islands": 3, "migration_interval": 4, "fingerprint": [1, "a"]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


@pytest.fixture(scope="module")
def saved(sphere, tmp_path_factory):
    """A good checkpoint's bytes, and a path to try other bytes at."""
    path = tmp_path_factory.mktemp("saved") / "run.ckpt"
    run(sphere(), 5, path)
    return path.read_bytes(), path


def run(toolbox, generations, path, **options):
    return evolve(toolbox, Budget(generations), checkpoint=path, **OPTIONS | options)


def never(turn):
    pytest.fail("No generation should run.")


@pytest.mark.parametrize("listed", [False, True])
def test_a_raised_budget_extends_the_run(sphere, summary, path, listed):
    run(sphere(listed), 6, path)
    generations = []
    toolbox = sphere(listed, lambda turn: generations.append(turn.generation))
    whole = summary(run(sphere(listed), 15, None))
    assert summary(run(toolbox, 15, path, random_state=None, n_jobs=2)) == whole
    assert min(generations) == 6
    assert summary(run(sphere(listed, never), 15, path)) == whole


def test_a_run_that_a_step_or_a_callback_ended_stays_ended(sphere, tmp_path):
    def stop(turn):
        turn.stop = "exact"

    run(sphere(on_turn=stop), 9, tmp_path / "a")
    assert run(sphere(on_turn=never), 9, tmp_path / "a").stopped_by == "exact"
    for toolbox in (sphere(), sphere(on_turn=never)):
        result = run(toolbox, 9, tmp_path / "b", callbacks=[lambda so_far: so_far.generations == 3])
        assert (result.stopped_by, result.generations) == ("callback", 3)
    assert run(sphere(), 9, tmp_path / "b").generations == 9


def test_max_time_counts_the_seconds_already_spent(sphere, path):
    run(sphere(on_turn=lambda turn: setattr(turn.clock, "offset", 500)), 2, path)
    result = evolve(sphere(on_turn=never), Budget(max_time=400), checkpoint=path, **OPTIONS)
    assert result.stopped_by == "max_time"


def test_ctrl_c_saves(sphere, summary, path):
    def press(turn):
        if (turn.generation, turn.island) == (7, 1):
            raise KeyboardInterrupt

    with pytest.raises(Interrupted):
        run(sphere(on_turn=press), 12, path)
    assert checkpoint_file.read_header(path).generations == 7
    assert summary(run(sphere(), 12, path)) == summary(run(sphere(), 12, None))


def test_kill_9_at_20_random_moments(sphere, summary, path, monkeypatch):
    # Saving after every generation makes many of the kills land in a write.
    monkeypatch.setattr(checkpoints.Checkpoint, "due", True)
    whole, rng = summary(run(sphere(), 40, None)), np.random.default_rng(0)
    processes = multiprocessing.get_context("fork")

    def victim(cue, generation):
        def on_turn(turn):
            if turn.generation == generation:
                cue.release()
            time.sleep(60 * (turn.generation == 39))

        run(sphere(on_turn=on_turn), 40, path)

    reached = set()
    for _ in range(20):
        cue = processes.Semaphore(0)
        process = processes.Process(target=victim, args=(cue, rng.integers(1, 30)))
        process.start()
        assert cue.acquire(timeout=60)
        time.sleep(rng.uniform(0, 0.005))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        reached.add(checkpoint_file.read_header(path).generations)
        with monkeypatch.context() as patch:
            patch.setattr(checkpoints.Checkpoint, "due", False)
            assert summary(run(sphere(), 40, path)) == whole
        assert list(path.parent.iterdir()) == [path], "no draft is left"
        path.unlink()
    assert len(reached) > 5


@pytest.mark.parametrize(
    "change",
    [
        {"random_state": 1},
        {"n_islands": 2},
        {"migration_interval": 5},
        {"maximize": True},
        {"fingerprint": [1, "b"]},
        {"generations": 4},
    ],
)
def test_a_mismatched_checkpoint_is_refused_and_kept(sphere, saved, path, change):
    path.write_bytes(saved[0])
    with pytest.raises(ValueError, match="doesn't match"):
        run(sphere(), path=path, **{"generations": 9} | change)
    assert path.read_bytes() == saved[0]


def test_another_fitness_function_is_refused_unless_it_is_noisy(sphere, saved, path):
    def resume(rescore):
        path.write_bytes(saved[0])
        toolbox = sphere()
        toolbox.register("rescore", rescore)
        return run(toolbox, 6, path)

    assert resume(lambda members: (members**2).sum(axis=1)).generations == 6
    rng = np.random.default_rng(0)
    assert resume(lambda members: rng.random(len(members))).generations == 6
    with pytest.raises(ValueError, match="another fitness function"):
        resume(lambda members: (members**4).sum(axis=1))


@given(where=st.floats(0, 1), cut=st.integers(0, 9) | st.just(10**6), new=st.binary(max_size=9))
def test_any_damage_is_refused(sphere, saved, where, cut, new):
    good, path = saved
    at = int(where**2 * len(good))
    bad = good[:at] + new + good[at + cut :]
    if bad not in (good, b""):
        path.write_bytes(bad)
        with pytest.raises(ValueError, match="checkpoint"):
            run(sphere(), 9, path)
        assert path.read_bytes() == bad


@pytest.mark.parametrize(
    "edit",
    [
        lambda arrays: arrays.pop("0/fitness/"),
        lambda arrays: arrays.pop("log/rows/gen"),
        lambda arrays: arrays.pop("2/memory/step"),
        lambda arrays: arrays.update({"1/members/": arrays["1/members/"][:3]}),
        lambda arrays: arrays.update({"best/fitness/": np.array(["a"])}),
        lambda arrays: arrays.update({"log/rows/best": np.arange(5) + 99}),
        lambda arrays: arrays.update({"log/rows/best": np.empty((10**12, 0))}),
        lambda arrays: arrays.update({"stray": np.zeros(1)}),
    ],
)
def test_nonsense_under_a_good_checksum_is_refused(sphere, saved, path, edit):
    path.write_bytes(saved[0])
    header, arrays = checkpoint_file.read(path)
    edit(arrays)
    checkpoint_file.write(path, header, arrays)
    with pytest.raises(ValueError, match="damaged"):
        run(sphere(), 9, path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda good: b"x,y\n1,2\n", "not a checkpoint"),
        (lambda good: good.replace(b"checkpoint 1", b"checkpoint 2"), "version 2"),
        (lambda good: good.replace(b"<f8", b"|O8"), "damaged"),
        (lambda good: good.replace(b"[1]]", b"[1000000000000]]"), "length"),
        (lambda good: good.replace(b'"arrays":', b'"arrays":' + b"[" * 10**6), "damaged"),
        (lambda good: good.replace(b'"arrays":', b" " * 2**23 + b'"arrays":'), "too large"),
    ],
)
def test_errors_name_the_cause(sphere, saved, path, edit, message):
    path.write_bytes(edit(saved[0]))
    with pytest.raises(ValueError, match=message):
        run(sphere(), 9, path)


def test_an_oversized_checkpoint_is_neither_read_nor_written(sphere, saved, path, monkeypatch):
    path.write_bytes(saved[0])
    os.truncate(path, checkpoint_file.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="too large"):
        run(sphere(), 9, path)
    path.write_bytes(saved[0])
    monkeypatch.setattr(checkpoint_file, "MAX_BYTES", len(saved[0]))
    with pytest.raises(ValueError, match="too large"):
        run(sphere(), 200, path)
    assert checkpoint_file.read(path)[0].generations >= 5


def test_a_write_that_fails_half_way_leaves_the_last_checkpoint(
    sphere, summary, saved, path, caplog
):
    path.write_bytes(saved[0])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved[0]) // 2, limits[1]))
    try:
        assert run(sphere(), 9, path).generations == 9
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Can't write the checkpoint" in caplog.text
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == saved[0]
    assert summary(run(sphere(), 9, path)) == summary(run(sphere(), 9, None))


def test_a_full_disk_is_named(sphere, saved, path, monkeypatch, caplog):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path.write_bytes(saved[0])
    monkeypatch.setattr(os, "fsync", full)
    assert run(sphere(), 9, path).generations == 9
    assert f"checkpoint: No space left on device: '{path}'" in caplog.text
    assert path.read_bytes() == saved[0]


def test_a_bad_path_fails_at_once_and_an_empty_file_is_a_fresh_start(sphere, path):
    turns = []
    with pytest.raises(FileNotFoundError, match="checkpoint"):
        run(sphere(on_turn=lambda turn: turns.append(turn.generation)), 9, path / "run")
    assert not turns
    with pytest.raises(ValueError, match="ordinary file"):
        run(sphere(), 9, path.parent)
    path.touch()
    assert run(sphere(), 2, path).generations == 2


def test_a_list_needs_pack(sphere, path):
    toolbox = sphere(listed=True)
    toolbox.unregister("pack")
    with pytest.raises(ValueError, match="needs pack and unpack"):
        run(toolbox, 2, path)


def test_fingerprints_follow_content():
    table = np.arange(6.0).reshape(2, 3)
    assert digest(table) == digest(np.asfortranarray(table))
    assert digest({"a": 1, "b": {"x", "y"}}) == digest({"b": {"y", "x"}, "a": np.int64(1)})
    frame = pd.DataFrame({"a": ["x", None], "b": [1, 2]})
    assert digest(frame) == digest(frame.copy())
    unlike = [table, table.T, table + 1, table.reshape(3, 2), [[1], 2], [1, [2]], ["1", 2], None]
    unlike += [frame, frame[::-1], frame.rename(columns={"a": "c"}), np.sin, np.cos, Budget(2)]
    assert len(set(map(digest, [*unlike, Budget(3)]))) == len(unlike) + 1


def test_a_folder_that_goes_in_mid_search_costs_only_a_warning(
    sphere, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("evosearch.persistence.checkpoints.Checkpoint.due", True)
    (folder := tmp_path / "runs").mkdir()
    callbacks = [lambda result: shutil.rmtree(folder) if result.generations == 3 else None]
    result = evolve(sphere(), Budget(9), checkpoint=folder / "run", callbacks=callbacks)
    assert result.generations == 9
    (message,) = caplog.messages
    assert "Can't write the checkpoint" in message


@pytest.mark.parametrize("error", [BrokenPipeError, OSError])
def test_a_search_outlives_the_stream_that_shows_its_progress(sphere, monkeypatch, error):
    class Broken(io.StringIO):
        def write(self, text):
            raise error

    monkeypatch.setattr("sys.stderr", Broken())
    assert evolve(sphere(), Budget(3), verbose=1).generations == 3
