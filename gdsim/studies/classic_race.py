"""A race for a problem that comes with no experiment, such as a data file."""

from gdsim.experiment import Experiment
from gdsim.optimizers import kinds
from gdsim.problems.base import ProblemSettings
from gdsim.studies.working_rate import working_optimizer
from gdsim.tasks.jobs import finish

CLASSICS = ("sgd", "momentum", "nesterov", "adagrad", "adadelta", "rmsprop", "adam")


def classic_race(settings: ProblemSettings) -> Experiment:
    """The classic optimizers, each at a learning rate that works on this problem."""
    problem = settings.build()
    experiment = Experiment.parse({"problem": settings, **problem.usual_length()})
    jobs = (working_optimizer(experiment, problem, kinds()[kind]) for kind in CLASSICS)
    return experiment.replace(optimizers=[finish(job) for job in jobs])
