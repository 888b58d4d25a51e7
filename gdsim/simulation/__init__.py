"""Runs, stepping, seeking and verdicts."""

from gdsim.simulation.race import Entrant, Frame, Simulation, Standing
from gdsim.simulation.result import Result, RunResult, run
from gdsim.simulation.runs import Moment, Problem, Run
from gdsim.simulation.surface_run import SurfaceRun
from gdsim.simulation.training_run import TrainingRun
from gdsim.simulation.verdicts import Verdict
from gdsim.tasks.jobs import Job, finish

__all__ = [
    "Entrant",
    "Frame",
    "Job",
    "Moment",
    "Problem",
    "Result",
    "Run",
    "RunResult",
    "Simulation",
    "Standing",
    "SurfaceRun",
    "TrainingRun",
    "Verdict",
    "finish",
    "run",
]
