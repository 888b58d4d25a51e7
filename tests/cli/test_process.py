"""What only a real process shows: its imports, its streams, signals, and starting Qt."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

MAIN = Path(__file__).parents[2] / "main.py"
DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET", "XDG_SESSION_TYPE", "QT_QPA_PLATFORM")
START_QT = """
from gdsim.gui.startup import require_qt
require_qt(display={})
from PySide6.QtGui import QGuiApplication
print(QGuiApplication([]).platformName())
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="is about Linux's displays, pipes or signals")


def python(*arguments, stdout=subprocess.PIPE, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in DISPLAY_VARIABLES}
    return subprocess.run(
        [sys.executable, *arguments],
        env=environment | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "pydantic", "PySide6"}), (["run", "bowl"], {"PySide6", "sklearn", "numba"})],
)
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    done = python("-X", "importtime", "-m", "gdsim", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in imported, imported & unwanted) == (0, True, set())


def test_an_ascii_locale():
    done = python(MAIN, "run", "bowl", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert (done.returncode, done.stderr, done.stdout.isascii()) == (0, "", True)
    assert "5.05892" in done.stdout


@on_linux
def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    done = python(MAIN, "run", "bowl", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


@on_linux
def test_ctrl_c_ends_a_run_quietly(tmp_path):
    (tmp_path / "e.toml").write_text('[problem]\n[[optimizers]]\nkind = "slow"')
    (tmp_path / "slow.py").write_text(
        "import gdsim, signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "class Slow(gdsim.Optimizer):\n"
        "    kind = 'slow'\n"
        "    def rule(self, w, grad, last, t):\n"
        "        signal.raise_signal(signal.SIGINT)\n"
    )
    done = python(MAIN, "run", tmp_path / "e.toml", "--plugin", tmp_path / "slow.py")
    assert (done.returncode, done.stdout, done.stderr.strip()) == (128 + signal.SIGINT, "", "")


def refusal(*arguments, **variables):
    done = python(*arguments, **variables)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


@on_linux
def test_no_display_says_what_works_without_one():
    assert "gdsim render" in refusal(MAIN)
    assert "unset QT_QPA_PLATFORM" in refusal(MAIN, QT_QPA_PLATFORM="cocoa")
    assert "did you mean 'bowl'" in refusal(MAIN, "open", "bwol")


@on_linux
def test_displays_that_do_not_answer(tmp_path):
    # Bound, so that the port is ours, but not listening.
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        display = f"127.0.0.1:{deaf.getsockname()[1] - 6000}"
        message = refusal(MAIN, DISPLAY=display, WAYLAND_DISPLAY=str(tmp_path / "wayland"))
    assert f"'{display}' (DISPLAY) does not answer" in message


@on_linux
def test_a_missing_library_gives_the_command_that_installs_it(tmp_path):
    (tmp_path / "libEGL.so.1").write_text("")
    assert "sudo apt-get install libegl1" in refusal(MAIN, LD_LIBRARY_PATH=str(tmp_path))


@on_linux
def test_drawing_to_a_file_needs_no_display():
    assert python("-c", START_QT.format(False), QT_QPA_PLATFORM="xcb").stdout == "offscreen\n"


@on_linux
@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_x_serves_when_wayland_does_not(tmp_path):
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as server:
        try:
            display = ":" + server.stdout.readline().strip()
            done = python("-c", START_QT.format(True), DISPLAY=display, WAYLAND_DISPLAY=str(tmp_path / "no"))
        finally:
            server.terminate()
    assert done.stdout == "xcb\n", done.stderr
