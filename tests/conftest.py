import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The suite runs one process a core; more threads only get in each other's way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def toy():
    """Registers the toy problem, and gives a race on it."""
    from toy import ToySettings

    import gdsim
    from gdsim.problems.base import PROBLEMS, register_problem

    register_problem(ToySettings)
    yield gdsim.Experiment(
        problem={"kind": "toy"}, optimizers=[gdsim.SGD(lr=0.1), gdsim.Adam(lr=0.1)], steps=400
    )
    del PROBLEMS["toy"]
