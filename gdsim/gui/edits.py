"""The larger edits that panels and menus offer, each from one experiment to the next."""

from collections.abc import Callable
from typing import Any

from gdsim.errors import InputError
from gdsim.experiment import Experiment
from gdsim.gui.player import Player
from gdsim.optimizers import Optimizer
from gdsim.problems.base import ProblemSettings
from gdsim.problems.surface import SurfaceSettings
from gdsim.problems.training import TrainingSettings
from gdsim.studies import working_optimizer
from gdsim.tasks.jobs import Job
from gdsim.tasks.threads import in_thread

# A new training problem gets about this many steps, in at least one epoch and at most MAX_EPOCHS.
TRAINING_STEPS, MAX_EPOCHS = 1500, 300


def attempt(player: Player, change: Callable[[Experiment], Experiment], gesture: str | None = None) -> None:
    """For edits that have no field of their own beside which to explain a refusal."""
    try:
        player.edit(change(player.experiment), gesture)
    except InputError as error:
        player.failed.emit(str(error))


def without(experiment: Experiment, place: int) -> Experiment:
    """The others keep their colours."""
    pinned = [
        each.replace(style=style)
        for each, style in zip(experiment.optimizers, experiment.styles, strict=True)
    ]
    return experiment.replace(optimizers=pinned[:place] + pinned[place + 1 :])


def add(player: Player, optimizer: Optimizer) -> None:
    before = player.experiment
    attempt(player, lambda experiment: experiment.replace(optimizers=(*experiment.optimizers, optimizer)))
    if player.experiment is not before:
        player.show(selected=len(player.experiment.optimizers))


def duplicate(player: Player, place: int) -> None:
    add(player, player.experiment.optimizers[place].replace(style=0, enabled=True))


def branch(player: Player, place: int) -> None:
    """A copy that has run as the original up to the cursor, and whose settings apply from there."""
    step, name = player.frame.step, player.experiment.labels[place].split(" from ")[0]
    try:
        copy = player.experiment.optimizers[place].branch(step)
        add(player, copy.replace(style=0, enabled=True, label=f"{name[:60]} from {step}"))
    except InputError as error:
        player.failed.emit(str(error))


def add_kind(player: Player, kind: type[Optimizer]) -> None:
    job = working_optimizer(player.experiment, player.simulation.problem, kind)
    player.scheduler.start(
        object(),
        player.paced(job),
        lambda optimizer: add(player, optimizer),
        lambda error: player.failed.emit(str(error)),
    )


def switch_problem(player: Player, settings: ProblemSettings) -> None:
    """Move the race to another problem, with a length and learning rates that work there."""

    def adopt(experiment: Experiment) -> None:
        player.edit(experiment, rewind=True)
        if getattr(settings, "dataset", "") == "drawn":
            player.show(name="data", zoom=())

    player.load(_suited(player, settings), adopt)


def _suited(player: Player, settings: ProblemSettings) -> Job[Experiment]:
    before = player.experiment
    length: dict[str, Any]
    if isinstance(settings, TrainingSettings):
        problem: Any = yield from in_thread(
            lambda progress: settings.build(before.seed, progress), player.report_loading, patience=0.03
        )
        if not problem.data.rows:
            # Nothing is drawn yet, so the rates are tried on points much like those to come.
            problem = yield from in_thread(
                lambda _: settings.replace(dataset="xor", size=100, noise=0.1).build()
            )
        epochs = min(max(1, TRAINING_STEPS // problem.steps_per_epoch), MAX_EPOCHS)
        length = {"steps": 0, "epochs": int(float(f"{epochs:.1g}"))}
    else:
        assert isinstance(settings, SurfaceSettings)
        problem = settings.build(before.seed)
        length = {"steps": settings.entry.steps if settings.entry else 100, "epochs": 0}
    experiment = before.replace(problem=settings, title="", description="", **length)
    optimizers = []
    for optimizer in before.optimizers:
        working = yield from player.paced(working_optimizer(experiment, problem, type(optimizer)), problem)
        # Copies of one rule keep the ratio of their rates, which is what they were made to compare.
        first = next(each for each in before.optimizers if each.kind == optimizer.kind)
        ratio = min(optimizer.lr / first.lr, 1e3) if first.lr else 1.0
        optimizers.append(optimizer.replace(lr=float(f"{working.lr * ratio:.3g}"), earlier=()))
    return experiment.replace(optimizers=optimizers)
