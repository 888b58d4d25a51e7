import pytest

from gdsim.experiment import Experiment
from gdsim.optimizers import load_plugin
from gdsim.optimizers.registry import PLUGINS


@pytest.fixture(autouse=True)
def numpy_engine(monkeypatch):
    monkeypatch.setenv("GDSIM_ENGINE", "numpy")


@pytest.fixture
def make():
    def experiment(problem, steps=200, **optimizer):
        if isinstance(problem, str):
            problem = {"name" if problem.replace("-", "").isalpha() else "formula": problem}
        return Experiment.parse({"steps": steps, "problem": problem, "optimizers": [optimizer]})

    return experiment


@pytest.fixture
def plugin(tmp_path):
    """Loads a rule of the kind "mine" whose step is the given expression in g."""
    path = (tmp_path / "mine.py").resolve()

    def load(delta):
        path.write_text(
            "import numpy as np\n"
            "from gdsim.optimizers import Optimizer\n"
            "class Mine(Optimizer):\n"
            "    kind = 'mine'\n"
            "    def rule(self, w, grad, last, t):\n"
            "        g = grad(w)\n"
            f"        return {{'delta': {delta}}}\n"
        )
        return load_plugin(path)[0]

    yield load
    PLUGINS.pop(path, None)
