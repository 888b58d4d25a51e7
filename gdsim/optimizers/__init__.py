"""Update rules, each written once, and the code that steps, explains and checks them."""

# With star imports, adding a rule changes only its family's file.
# ruff: noqa: F403
from gdsim.optimizers.adam import *
from gdsim.optimizers.adam_variants import *
from gdsim.optimizers.adaptive import *
from gdsim.optimizers.base import Optimizer
from gdsim.optimizers.check import Departure, first_departure
from gdsim.optimizers.descent import *
from gdsim.optimizers.explanation import explain
from gdsim.optimizers.gradient import Gradient
from gdsim.optimizers.large_models import *
from gdsim.optimizers.lines import Line, Terms
from gdsim.optimizers.plugins import describe_failure, load_plugin, plugin_paths
from gdsim.optimizers.registry import kinds, parse_optimizer
from gdsim.optimizers.searching import *
from gdsim.optimizers.self_tuning import *
from gdsim.optimizers.stepper import State, Stepper

__all__ = [
    "Departure",
    "Gradient",
    "Line",
    "Optimizer",
    "State",
    "Stepper",
    "Terms",
    "describe_failure",
    "explain",
    "first_departure",
    "kinds",
    "load_plugin",
    "parse_optimizer",
    "plugin_paths",
]
__all__ += [rule.__name__ for rule in kinds().values()]
