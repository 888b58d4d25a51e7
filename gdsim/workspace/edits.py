"""The larger edits that panels and menus offer."""

from functools import partial

from gdsim.experiment import Experiment
from gdsim.optimizers import Optimizer
from gdsim.problems.base import PROBLEMS, Problem, ProblemSettings
from gdsim.studies import working_optimizer
from gdsim.tasks.jobs import Job
from gdsim.workspace.workspace import Workspace


def add(workspace: Workspace, optimizer: Optimizer) -> None:
    editor = workspace.editor
    editor.attempt(
        lambda experiment: experiment.replace(optimizers=(*experiment.optimizers, optimizer)),
        then=lambda: editor.show(selected=len(editor.experiment.optimizers)),
    )


def add_kind(workspace: Workspace, kind: type[Optimizer]) -> None:
    """Add a rule, with a learning rate that works here."""
    job = working_optimizer(workspace.editor.experiment, workspace.editor.simulation.problem, kind)
    workspace.scheduler.start(
        job, workspace.playback.paced(job), partial(add, workspace), workspace.notices.fail
    )


def remove(workspace: Workspace, place: int) -> None:
    """The others keep their colours."""

    def without(experiment: Experiment) -> Experiment:
        styled = zip(experiment.optimizers, experiment.styles, strict=True)
        pinned = [each.replace(style=style) for each, style in styled]
        return experiment.replace(optimizers=pinned[:place] + pinned[place + 1 :])

    workspace.editor.attempt(without)


def duplicate(workspace: Workspace, place: int) -> None:
    add(workspace, workspace.editor.experiment.optimizers[place].replace(style=0, enabled=True))


def branch(workspace: Workspace, place: int) -> None:
    """Add a copy that has run as the original up to the cursor, and whose settings apply from there."""
    editor, step = workspace.editor, workspace.playback.frame.step

    def branched(experiment: Experiment) -> Experiment:
        label = f"{experiment.labels[place].split(' from ')[0][:60]} from {step}"
        copy = experiment.optimizers[place].branch(step).replace(style=0, enabled=True, label=label)
        return experiment.replace(optimizers=(*experiment.optimizers, copy))

    editor.attempt(branched, then=lambda: editor.show(selected=len(editor.experiment.optimizers)))


def switch_kind(workspace: Workspace, kind: str) -> None:
    """Return to what was last set up for this kind of problem."""
    editor = workspace.editor
    known = (editor.experiment, *reversed(editor.history.past))
    if left := next((each for each in known if each.problem.kind == kind), None):
        editor.replace(left)
    else:
        switch_problem(workspace, PROBLEMS[kind].example())


def switch_problem(workspace: Workspace, settings: ProblemSettings) -> None:
    """Move the race to another problem, with a length and learning rates that work there."""
    editor = workspace.editor

    def adopt(suited: tuple[Experiment, Problem]) -> None:
        editor.replace(suited[0], problem=suited[1])
        if getattr(settings, "dataset", "") == "drawn":
            editor.show(name="data", zoom=())

    editor.load(_suited(workspace, settings), adopt)


def use_table(workspace: Workspace, before: ProblemSettings, settings: ProblemSettings) -> None:
    """Reading the table on show in another way is an ordinary edit, which keeps the rates and the length."""
    if before == workspace.editor.experiment.problem:
        workspace.editor.attempt(lambda experiment: experiment.replace(problem=settings))
    else:
        switch_problem(workspace, settings)


def _suited(workspace: Workspace, settings: ProblemSettings) -> Job[tuple[Experiment, Problem]]:
    before = workspace.editor.experiment
    problem = yield from workspace.editor.building(settings, before.seed)
    experiment = before.replace(problem=settings, title="", description="", **problem.usual_length())
    optimizers = []
    for optimizer in before.optimizers:
        job = working_optimizer(experiment, problem, type(optimizer))
        working = yield from workspace.playback.paced(job, problem)
        # Copies of one rule keep the ratio of their rates, which is what they were made to compare.
        first = next(each for each in before.optimizers if each.kind == optimizer.kind)
        ratio = min(optimizer.lr / first.lr, 1e3) if first.lr else 1.0
        optimizers.append(optimizer.replace(lr=float(f"{working.lr * ratio:.3g}"), earlier=()))
    return experiment.replace(optimizers=optimizers), problem
