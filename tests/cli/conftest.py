from typing import NamedTuple

import pytest

from gdsim.cli import main
from gdsim.optimizers.registry import PLUGINS


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def gdsim(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(line):
        PLUGINS.clear()
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    yield command
    PLUGINS.clear()
