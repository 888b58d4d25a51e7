"""The set-up's decisions, with the commands that it would run recorded and not run."""

import shutil
from pathlib import Path

import pytest

from scripts import setup


@pytest.fixture
def commands(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[2] / "pyproject.toml", tmp_path)
    monkeypatch.chdir(tmp_path)
    setup.PYTHON.parent.mkdir(parents=True)
    setup.PYTHON.touch()
    setup.PYTHON.with_name("pip").touch()
    ran = []

    def succeeds(*command):
        ran.append(" ".join(map(str, command)))
        return "numba" not in ran[-1]

    monkeypatch.setattr(setup, "succeeds", succeeds)
    monkeypatch.setattr(setup, "missing_packages", list)
    monkeypatch.setattr(setup, "has_a_font", lambda: True)
    monkeypatch.setattr("shutil.which", lambda name: name)
    return ran


def test_only_what_is_missing_is_installed(commands, capsys):
    setup.main([])
    assert len(commands) == 3
    assert "Going on without `fast`" in capsys.readouterr().out
    setup.main(["dev"])
    assert len(commands) == 4
    assert "pytest" in commands[-1]
    setup.PROJECT.write_bytes(setup.PROJECT.read_bytes() + b"\n")
    setup.main([])
    assert commands[4:] == commands[:3]


def test_the_tests_get_an_x_server(commands, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    setup.install_system_packages()
    assert commands == []
    setup.install_system_packages(for_tests=True)
    assert commands[-1].endswith(" xvfb")


@pytest.mark.parametrize(("user", "first_word"), [(0, "env"), (1000, "sudo")])
def test_system_packages_are_announced_and_need_sudo_unless_root(
    commands, monkeypatch, capsys, user, first_word
):
    monkeypatch.setattr(setup, "missing_packages", lambda: ["libegl1"])
    monkeypatch.setattr("os.geteuid", lambda: user, raising=False)
    setup.install_system_packages()
    assert "apt-get: libegl1" in capsys.readouterr().out
    assert (commands[-1].split()[0], commands[-1].split()[-1]) == (first_word, "libegl1")
