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
    assert "QT_QPA_PLATFORM=cocoa" in refusal(MAIN, QT_QPA_PLATFORM="cocoa")
    assert "did you mean 'bowl'" in refusal(MAIN, "open", "bwol")


@on_linux
def test_displays_that_do_not_answer(tmp_path):
    # Bound, so that the port is ours, but not listening.
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        display = f"127.0.0.1:{deaf.getsockname()[1] - 6000}"
        message = refusal(MAIN, DISPLAY=display, WAYLAND_DISPLAY=str(tmp_path / "wayland"))
    assert f"cannot open a window with DISPLAY={display}" in message


@on_linux
@pytest.mark.parametrize(
    ("library", "package"), [("libEGL.so.1", "libegl1"), ("libxcb-cursor.so.0", "libxcb-cursor0")]
)
def test_a_missing_library_gives_the_command_that_installs_it(tmp_path, library, package):
    (tmp_path / library).write_text("")
    assert f"sudo apt-get install {package}" in refusal(
        MAIN, LD_LIBRARY_PATH=str(tmp_path), QT_QPA_PLATFORM="xcb"
    )


@pytest.fixture
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-noreset"], stdout=subprocess.PIPE, text=True
    ) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


OPEN_THE_WINDOW = """
import sys
from PySide6.QtWidgets import QApplication
from gdsim.cli import main
QApplication.exec = lambda app: print(app.platformName(), app.applicationName(), sys.getswitchinterval()) or 0
main([])
"""


@on_linux
def test_the_window_uses_x_when_wayland_does_not_answer(tmp_path, display):
    folders = {"WAYLAND_DISPLAY": str(tmp_path / "none"), "XDG_DATA_HOME": str(tmp_path)}
    done = python("-c", OPEN_THE_WINDOW, DISPLAY=display, **folders)
    assert done.stdout == "xcb gdsim 0.001\n", done.stderr


RENDER_IN_A_PROGRAM = """
import gc, locale, os, signal, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from PySide6.QtWidgets import QApplication
import gdsim

class Mine(gdsim.Optimizer):
    kind = "mine"
    def rule(self, w, grad, last, t):
        return {"delta": -0.01 * grad(w)}

def render(name):
    gdsim.render(gdsim.Experiment(problem={}, optimizers=[Mine()]), Path(sys.argv[1], name), size=(320, 200))
    return Path(sys.argv[1], name).read_bytes()

def state():
    qt = {name: value for name, value in os.environ.items() if name.startswith("QT")}
    return qt, sys.getswitchinterval(), locale.setlocale(locale.LC_ALL), signal.getsignal(signal.SIGINT)

before = state()
assert render("a.png") == render("b.png")
assert "use processes" in str(ThreadPoolExecutor().submit(render, "c.png").exception())
assert state() == before and QApplication.instance() is None
gc.collect()
assert not any(type(thing) is gdsim.Simulation for thing in gc.get_objects())
"""
THEN_USE_QT = """
app = QApplication(["mine", "-style", "Windows"])
palette = app.palette()
assert render("d.png")
print(app.platformName(), app.applicationName(), app.style().name(), app.palette() == palette)
"""


@on_linux
def test_render_needs_no_display_and_leaves_the_process_as_it_was(tmp_path):
    done = python("-c", RENDER_IN_A_PROGRAM, tmp_path, QT_QPA_PLATFORM="xcb", LANG="C.UTF-8")
    assert (done.returncode, done.stderr) == (0, "")


@on_linux
def test_a_program_has_its_own_qt_on_the_display_after_render(tmp_path, display):
    done = python("-c", RENDER_IN_A_PROGRAM + THEN_USE_QT, tmp_path, DISPLAY=display)
    assert (done.stdout, done.stderr) == ("xcb mine windows True\n", "")


CTRL_C_WHILE_QT_PAINTS = """
import signal, pyqtgraph
from gdsim.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
paint = pyqtgraph.AxisItem.paint
presses = [signal.SIGINT]
pyqtgraph.AxisItem.paint = lambda *given: (presses and signal.raise_signal(presses.pop())) or paint(*given)
main()
"""


@pytest.mark.parametrize("name", ["a.svg", "a.gif"])
def test_ctrl_c_while_qt_paints_keeps_the_old_file_and_leaves_no_other(tmp_path, name):
    (tmp_path / name).write_text("old")
    done = python("-c", CTRL_C_WHILE_QT_PAINTS, "render", "bowl", "-o", tmp_path / name)
    assert (done.returncode, done.stderr.strip()) == (130, "")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
