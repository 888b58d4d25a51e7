"""GDSIM_SHAKES sets how many actions the random user takes, and GDSIM_SHAKE_SEED which."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]


def test_random_use_never_crashes_and_shows_the_truth(tmp_path):
    """In a process of its own, so that a segmentation fault fails this test and no other."""
    actions, seed = os.getenv("GDSIM_SHAKES", "600"), os.getenv("GDSIM_SHAKE_SEED", "0")
    command = [sys.executable, "-X", "faulthandler", "-m", "gui.random_user", actions, seed]
    places = {"PYTHONPATH": os.pathsep.join(map(str, [TESTS, TESTS.parent]))}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | places, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "finished\n"), done.stderr[-4000:]
