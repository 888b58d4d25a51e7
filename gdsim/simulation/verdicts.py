"""How a run is doing at a step. A verdict states what was measured, and gives no advice."""

import math

from gdsim.settings import Array
from gdsim.simulation.convergence import CLOSE
from gdsim.simulation.divergence import diverging, ended, fell_into_pole
from gdsim.simulation.evidence import Future
from gdsim.simulation.judgement import Judgement
from gdsim.simulation.runs import Run
from gdsim.simulation.statuses import Verdict
from gdsim.tasks.jobs import Job


def judge(run: Run, step: int) -> Job[Verdict]:
    """The verdict on a recorded step. It is renewed only as the run grows by a tenth to a fifth."""
    if run.has_ended_by(step):
        return (yield from fell_into_pole(run)) or ended(run)
    judged = step if step == run.steps else step - step % 2 ** int(math.log2(max(step / 5, 1)))
    if not (run.has_losses and run.has_path):
        judged = run.checkpoint_steps[run.checkpoints_until(judged) - 1]
    verdict = yield from _remembered(run, judged)
    if verdict.status == "converged" and judged != step:
        then, now = (yield from _position(run, judged)), (yield from _position(run, step))
        if math.dist(then, now) > CLOSE * math.dist(now, run.problem.start):
            return (yield from _remembered(run, step))
    return verdict


def _position(run: Run, step: int) -> Job[Array]:
    return run.path[step] if run.has_path else (yield from run.state_at(step)).w


def _remembered(run: Run, step: int) -> Job[Verdict]:
    if step not in run.verdicts:
        future = Future(run, state := (yield from run.state_at(step)))
        path = yield from future.positions(future.count)
        verdict = yield from diverging(run, step, future, path)
        run.verdicts[step] = verdict or (yield from Judgement(run, state, path).verdict())
    return run.verdicts[step]
