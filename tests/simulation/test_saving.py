import csv
import errno
import os
import signal
import subprocess
import sys

import pytest

import gdsim
from gdsim import InputError
from gdsim.script import as_script

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits and modes")


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "work.toml"
    gdsim.load("classic-sgd").save(path)
    return path


def is_intact(saved):
    return gdsim.load(saved) == gdsim.load("classic-sgd")


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@on_posix
def test_being_killed_in_mid_save_loses_nothing(saved):
    code = (
        "import gdsim, os, sys\n"
        "os.fsync = lambda file: os.kill(os.getpid(), 9)\n"
        "gdsim.load('bowl').save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, saved]).returncode == -signal.SIGKILL
    assert is_intact(saved)


def test_a_full_disk_loses_nothing(saved, monkeypatch):
    def half_written(draft, content):
        with draft.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", half_written)
    with pytest.raises(InputError, match="No space left"):
        gdsim.load("bowl").save(saved)
    assert is_intact(saved)
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("locked", ["file", "folder"])
def test_what_is_read_only_loses_nothing(saved, monkeypatch, locked):
    def refuse(*arguments, **keywords):
        raise PermissionError(errno.EACCES, "Permission denied")

    # Real modes would not stop the root user, as whom containers run the tests.
    if locked == "file":
        monkeypatch.setattr("os.access", lambda path, mode: False)
    else:
        monkeypatch.setattr("pathlib.Path.touch", refuse)
    with pytest.raises(InputError, match=r"read-only|Permission denied"):
        gdsim.load("bowl").save(saved)
    assert is_intact(saved)


@on_posix
def test_saving_keeps_a_link_and_a_mode(saved):
    saved.chmod(0o640)
    link = saved.with_name("link.toml")
    link.symlink_to(saved)
    gdsim.load("bowl").save(link)
    assert link.is_symlink()
    assert (gdsim.load(saved), saved.stat().st_mode & 0o777) == (gdsim.load("bowl"), 0o640)


def test_the_history_is_exact_and_labels_stay_text(tmp_path):
    labels = ["=1+1", "+a", "-b", "@c", ' =d, "e"', "Ünï 名"]
    experiment = gdsim.Experiment(steps=3, problem={}, optimizers=[gdsim.Adam(label=text) for text in labels])
    result = gdsim.run(experiment)
    result.write_csv(tmp_path / "steps.csv")
    rows = rows_of(tmp_path / "steps.csv")
    assert [row["label"] for row in rows[::4]] == [*("'" + label for label in labels[:-1]), labels[-1]]
    assert [[float(row["x"]), float(row["y"])] for row in rows[:4]] == result.runs[0].history[
        "position"
    ].tolist()


def test_a_training_history_has_every_step(tmp_path):
    result = gdsim.run(gdsim.load("line-fit").replace(epochs=0, steps=300))
    result.write_csv(tmp_path / "steps.csv")
    rows = rows_of(tmp_path / "steps.csv")
    assert [int(row["step"]) for row in rows] == [*range(301)] * 3
    assert float(rows[-1]["loss"]) == result.runs[-1].loss


@pytest.mark.parametrize("name", ["bowl", "branch", "line-fit"])
def test_a_script_prints_the_same_results(name, capsys):
    script = as_script(gdsim.load(name))
    exec(script, {})
    expected = [f"{run.label} {run.status} {run.loss}" for run in gdsim.run(name).runs]
    assert capsys.readouterr().out.splitlines() == expected
    assert len(script.splitlines()) < 25
    assert "beta1" not in script
