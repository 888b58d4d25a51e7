import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from gdsim.errors import InputError
from gdsim.problems.training import Training
from gdsim.studies import Worker, basin_stages, basins, sweep, sweep_stages, trials
from gdsim.tasks import process


def until(condition):
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.01)
    pytest.fail("it never happened")


def stages_of(worker):
    stages = []
    until(lambda: stages.append(worker.poll()) or not worker.busy)
    return [stage for stage in stages if stage]


@pytest.fixture(scope="module")
def worker():
    worker = Worker()
    yield worker
    worker.close()


def test_only_the_newest_job_reports(worker, make):
    for size in (2048, 2047, 2046):
        worker.submit(basin_stages, make("rosenbrock", 10_000, kind="adam"), size)
    worker.submit(basin_stages, "bowl", size=9)
    stages = stages_of(worker)
    assert {stage.labels.shape for stage in stages} == {(9, 9)}
    np.testing.assert_array_equal(stages[-1].labels, basins("bowl", 9).labels)
    assert worker.poll() is None


def test_cancelling_and_failing_leave_it_usable(worker):
    worker.submit(basin_stages, "bowl", 2048)
    worker.cancel()
    assert (worker.busy, worker.poll()) == (False, None)
    for size, message in ((-1, "size: should be"), (threading.Lock(), "could not be run")):
        worker.submit(basin_stages, "bowl", size)
        with pytest.raises(InputError, match=message):
            stages_of(worker)
    worker.submit(basin_stages, "bowl", 3)
    assert stages_of(worker)[-1].progress == 1


def test_plugins_are_loaded_and_reloaded_and_may_print(worker, make, plugin):
    for delta, diverged in (("print('hello', flush=True) or -0.02 * g", 0), ("0.02 * g", 1)):
        plugin(delta)
        worker.submit(basin_stages, make("bowl", kind="mine"), 3)
        assert stages_of(worker)[-1].diverged == diverged


def test_a_stuck_or_dead_process_is_replaced(worker, make, plugin, monkeypatch, tmp_path):
    sign = tmp_path / "stuck"
    plugin(f"open({str(sign)!r}, 'w').close() or __import__('time').sleep(600)")
    worker.submit(basin_stages, make("bowl", kind="mine"), 3)
    until(sign.exists)
    monkeypatch.setattr(process, "STUCK_SECONDS", 0)
    worker.submit(basin_stages, "bowl", 3)
    assert stages_of(worker)[-1].progress == 1
    monkeypatch.undo()
    worker.submit(os._exit, 1)
    with pytest.raises(InputError, match="stopped unexpectedly"):
        stages_of(worker)
    assert not worker.busy


def test_a_job_is_pickled_on_another_thread_and_its_arrays_arrive_whole(worker):
    threads, table = [], np.arange(600_000.0).reshape(1000, -1)

    class Spy:
        def __reduce__(self):
            threads.append(threading.current_thread())
            return int, ()

    def job(_, arrays):
        arrays[0] += 1
        yield arrays

    worker.submit(job, Spy(), [table, table.T, table > 7, table[::3, ::2], table[:0]])
    expected = [table + 1, table.T, table > 7, table[::3, ::2], table[:0]]
    np.testing.assert_equal(stages_of(worker), [expected])
    assert threads and threading.current_thread() not in threads


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no nice value")
def test_it_runs_at_low_priority_and_can_start_again_after_closing(worker):
    def job():
        yield os.getpid(), os.nice(0)

    worker.submit(job)
    [(first, niceness)] = stages_of(worker)
    worker.close()
    worker.submit(job)
    assert stages_of(worker)[0][0] != first
    assert niceness == min(os.nice(0) + 5, 19)


def test_any_error_arrives_as_an_input_error(worker):
    worker.submit(lambda: (1 / x for x in (1, 0)))
    with pytest.raises(InputError, match="ZeroDivisionError: division by zero"):
        stages_of(worker)


def test_processes_give_the_same_trainings(make, plugin, monkeypatch):
    plugin("-self.lr * g")
    experiment = make({"dataset": "line", "size": 100}, 20, kind="mine")
    alone = sweep(experiment, ["lr=0.01:1:6"])
    monkeypatch.setattr(trials, "WORTH_PROCESSES_SECONDS", -1)
    monkeypatch.setattr(trials, "cores", lambda: 2)
    sent, reduce = [], Training.__reduce__
    monkeypatch.setattr(Training, "__reduce__", lambda problem: sent.append(1) or reduce(problem))
    *partial, shared = sweep_stages(experiment, ["lr=0.01:1:6"])
    assert len(sent) == 2
    assert all(stage.pending.any() and stage.progress < 1 for stage in partial)
    np.testing.assert_array_equal(shared.loss, alone.loss)


def living_in_session(session):
    members = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, own, *_ = path.read_text().rpartition(")")[2].split()
            if int(own) == session and state != "Z":
                members.append(path.parent.name)
    return members


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_no_process_outlives_its_parent(tmp_path, ending):
    (tmp_path / "job.py").write_text("""
from gdsim.experiment import Experiment
from gdsim.studies import sweep_stages, trials
def stages():
    trials.WORTH_PROCESSES_SECONDS, trials.cores = -1, lambda: 2
    data = {"steps": 10**7, "problem": {"dataset": "line"}, "optimizers": [{"kind": "sgd"}]}
    return sweep_stages(Experiment.parse(data), ["lr=0.01:0.1:8"])
""")
    # With no guard around it, this would start again in any process that imported the main module.
    (tmp_path / "parent.py").write_text("""
import job
from gdsim.studies import Worker
worker = Worker()
worker.submit(job.stages)
input()
""")
    folder = tmp_path / "downloads"
    folder.mkdir()
    (folder / "random.py").write_text("open('ran', 'w').close()")
    command, pipes = (
        [sys.executable, tmp_path / "parent.py"],
        dict.fromkeys(("stdin", "stderr"), subprocess.PIPE),
    )
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as parent:
        # The script, loky's two helpers, the worker, and the worker's two processes for trials.
        until(lambda: len(living_in_session(parent.pid)) >= 6)
        if ending == "kill":
            parent.kill()
        else:
            assert parent.communicate(b"\n")[1] == b""
        until(lambda: not living_in_session(parent.pid))
    assert not (folder / "ran").exists()
