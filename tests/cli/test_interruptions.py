"""Signals and closed pipes."""

import errno
import io
import os
import signal
import subprocess
import sys

import pytest

from gdsim.cli.terminal import say, say_table

# Each script sends itself the signal while a draft exists.
WHILE_WRITING = """
import os, signal, sys
from gdsim.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
os.fsync = lambda file: signal.raise_signal(int(sys.argv[1]))
main(["run", "bowl", "--csv", "steps.csv"])
"""
IN_THE_WINDOW = """
import os, sys, threading, time
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from gdsim.cli import main
from gdsim.files import replacing

def export():
    with replacing("steps.csv"):
        time.sleep(1)
        os.kill(os.getpid(), int(sys.argv[1]))
        time.sleep(100)

app = QApplication([])
QTimer.singleShot(0, threading.Thread(target=export, daemon=True).start)
main(["open", "bowl"])
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("script", [WHILE_WRITING, IN_THE_WINDOW], ids=["run", "window"])
def test_a_signal_leaves_no_draft(tmp_path, script, number):
    (work := tmp_path / "work").mkdir()
    variables = os.environ | {"XDG_DATA_HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    command = [sys.executable, "-c", script, str(int(number))]
    done = subprocess.run(command, cwd=work, env=variables, capture_output=True, text=True, timeout=60)
    assert done.returncode in (-number, 128 + number), done.stderr
    assert list(work.iterdir()) == []


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL, errno.ENOSPC])
@pytest.mark.parametrize("output", [say, lambda text: say_table(["a"], [[text]])], ids=["text", "table"])
def test_only_a_closed_pipe_is_ignored(tmp_path, monkeypatch, code, output):
    class Failing(io.TextIOWrapper):
        def write(self, text):
            raise OSError(code, os.strerror(code))

    with Failing((tmp_path / "out").open("wb")) as stream, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", stream)
        if code == errno.ENOSPC:
            with pytest.raises(OSError, match=os.strerror(code)):
                output("x")
        else:
            output("x")
            assert os.path.samestat(os.fstat(stream.fileno()), os.stat(os.devnull))  # noqa: PTH116
