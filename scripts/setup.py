"""Bring .venv and the system's Qt libraries up to date: `python -m scripts.setup [EXTRA ...]`.

It does only what is missing, so the Makefile runs it before every target.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

from gdsim.gui.startup import missing_packages

PROJECT = Path("pyproject.toml")
VENV = Path(".venv")
PYTHON = VENV / "bin" / "python"
# gdsim works without these, and not every platform has wheels for them.
OPTIONAL_EXTRAS = ("fast", "video")


def main(extras: list[str]) -> None:
    if sys.platform == "linux" and shutil.which("apt-get"):
        install_system_packages(for_tests="dev" in extras)
    if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
        say(f"Making {VENV} with Python {sys.version.split()[0]}.")
        require(sys.executable, "-m", "venv", "--clear", VENV)
    # The folder is included, because a virtual environment that was moved still points at its old path.
    state = hashlib.sha256(PROJECT.read_bytes() + os.fsencode(Path.cwd())).hexdigest()
    for extra in ("", *OPTIONAL_EXTRAS, *extras):
        stamp = VENV / f".installed-{extra or 'gdsim'}"
        if not (stamp.exists() and stamp.read_text() == state):
            install(extra)
            stamp.write_text(state)


def install(extra: str) -> None:
    say(f"Installing {f'the extra `{extra}`' if extra else 'gdsim and its libraries'} into {VENV}.")
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    extras = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["optional-dependencies"]
    if extra not in OPTIONAL_EXTRAS:
        require(*pip, *(extras[extra] if extra else ["--editable", "."]))
    elif not succeeds(*pip, "--only-binary=:all:", *extras[extra]):
        say(f"Going on without `{extra}`. To try again, delete {VENV}.")


def install_system_packages(for_tests: bool = False) -> None:
    packages = missing_packages()
    if for_tests and not shutil.which("Xvfb"):
        packages.append("xvfb")
    if not has_a_font():
        packages.append("fonts-dejavu-core")
    if not PYTHON.exists() and not find_spec("ensurepip"):
        packages.append(f"python3.{sys.version_info.minor}-venv")
    if not packages:
        return
    say(f"Installing missing system packages with apt-get: {' '.join(packages)}")
    apt = (*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq")
    # One broken source makes the update fail, and the install may still work.
    succeeds(*apt, "update")
    if not succeeds(*apt, "install", "--yes", "--no-install-recommends", *packages):
        say(f"That failed. Ask an administrator to run: apt-get install {' '.join(packages)}")


def has_a_font() -> bool:
    return any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]"))


def succeeds(*command: str | Path) -> bool:
    return shutil.which(command[0]) is not None and subprocess.run(command, check=False).returncode == 0


def require(*command: str | Path) -> None:
    if not succeeds(*command):
        sys.exit(f"Set-up failed at: {' '.join(map(str, command))}")


def say(text: str) -> None:
    print(text, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
