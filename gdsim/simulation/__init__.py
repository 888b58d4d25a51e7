"""Runs, stepping, seeking and verdicts. Seeking is a job, which `finish` runs to its end."""

from gdsim.simulation.race import Frame, Simulation, Standing
from gdsim.simulation.result import Result, run
from gdsim.simulation.runs import Run
from gdsim.tasks.jobs import finish

__all__ = ["Frame", "Result", "Run", "Simulation", "Standing", "finish", "run"]
