"""Runs, stepping, seeking and verdicts."""

from gdsim.simulation.jobs import Job, finish
from gdsim.simulation.race import Entrant, Frame, Simulation, Standing
from gdsim.simulation.result import Result, RunResult, run
from gdsim.simulation.runs import Moment, Problem, Run, SurfaceRun, TrainingRun
from gdsim.simulation.verdicts import Verdict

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
