"""Many runs at once: basin maps, swarms, sweeps, fair comparisons and loss landscapes."""

from gdsim.simulation.convergence import DIVERGED, UNSETTLED
from gdsim.studies.basin_map import BasinMap, basin_stages, basins
from gdsim.studies.comparison import Comparison, ComparisonRow, compare, compare_stages
from gdsim.studies.landscape import Landscape
from gdsim.studies.swarm import Swarm
from gdsim.studies.sweep_axes import Axis, default_vary, parse_vary
from gdsim.studies.sweep_map import SweepMap, sweep, sweep_stages
from gdsim.studies.worker import Worker
from gdsim.studies.working_rate import working_optimizer

__all__ = [
    "DIVERGED",
    "UNSETTLED",
    "Axis",
    "BasinMap",
    "Comparison",
    "ComparisonRow",
    "Landscape",
    "Swarm",
    "SweepMap",
    "Worker",
    "basin_stages",
    "basins",
    "compare",
    "compare_stages",
    "default_vary",
    "parse_vary",
    "sweep",
    "sweep_stages",
    "working_optimizer",
]
