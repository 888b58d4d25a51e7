import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdsim
from gdsim.optimizers import kinds
from gdsim.simulation import Simulation, finish
from gdsim.simulation.checkpoints import checkpoint_steps

STEPS = 300
NOISY = {"name": "himmelblau", "noise": 0.5}
NETWORK = {"dataset": "xor", "size": 40, "hidden": [3], "activation": "tanh", "batch_size": 7}


def race(problem, *optimizers, steps=STEPS, **more):
    return Simulation(gdsim.Experiment(steps=steps, problem=problem, optimizers=optimizers, **more))


def stepped(simulation, optimizer):
    """The weights and terms of every step, from a plain loop that knows nothing of checkpoints."""
    problem = simulation.problem
    descent, record = optimizer.start(problem.start, simulation.steps), [(problem.start, {})]
    with np.errstate(all="ignore"):
        for t in range(1, simulation.steps + 1):
            terms = descent.step(problem.objective(t))
            record.append((descent.w, terms))
    return record


@pytest.mark.parametrize("problem", [NOISY, NETWORK], ids=["surface", "training"])
@pytest.mark.parametrize("kind", kinds())
def test_seeking_is_bit_identical_to_stepping(kind, problem, monkeypatch):
    # Few checkpoints, so that a short run has long replays.
    monkeypatch.setattr("gdsim.simulation.runs.checkpoint_steps", lambda steps, *_: [0, 1, 17, steps])
    optimizer = kinds()[kind](schedule="cosine", clip=5.0)
    simulation = race(problem, optimizer, steps=40)
    expected = stepped(simulation, optimizer)
    for step in (25, 3, 40, 39, 0, 17, 18, 1, 16, 40):
        frame = finish(simulation.frame(step, selected=0))
        assert frame.selected.step == step or frame.selected.verdict.status == "diverged"
        w, terms = expected[frame.selected.step]
        assert frame.selected.w.tobytes() == w.tobytes()
        np.testing.assert_equal(frame.moment.terms, terms)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, STEPS), st.integers(0, 4)), max_size=8))
def test_abandoned_seeks_do_no_harm(seeks):
    optimizer = gdsim.Adam(lr=0.1)
    simulation = race(NOISY, optimizer)
    expected = stepped(simulation, optimizer)
    for step, slices in seeks:
        job = simulation.frame(STEPS - step, selected=0)
        for _ in range(slices):
            next(job, None)
        assert finish(simulation.runs[0].moment(step)).after.w.tobytes() == expected[step][0].tobytes()


@given(st.integers(1, 10**7), st.integers(1, 100_000))
def test_there_are_at_most_256_checkpoints(steps, weights):
    marks = checkpoint_steps(steps, weights, for_curves=weights > 2)
    assert len(marks) <= 256
    assert (marks[0], marks[-1]) == (0, steps)
    assert marks == sorted(set(marks))


def test_a_long_run_keeps_only_its_checkpoints():
    run = gdsim.run(race(NETWORK, gdsim.SGD(), steps=3000).experiment).simulation.runs[0]
    assert [state.t for state in run.checkpoints] == run.checkpoint_steps


@pytest.mark.parametrize("problem", [NOISY, NETWORK], ids=["surface", "training"])
def test_a_race_shares_its_batches_and_noise(problem):
    def end(*optimizers, seed=0):
        return gdsim.run(race(problem, *optimizers, steps=50, seed=seed).experiment).runs[-1].position

    alone = end(gdsim.SGD(lr=0.01))
    assert np.array_equal(alone, end(gdsim.LineSearch(), gdsim.Adam(), gdsim.SGD(lr=0.01)))
    assert np.allclose(alone, end(gdsim.SGD(lr=0.01), gdsim.Momentum(lr=0.01, momentum=0.0)), rtol=1e-12)
    assert not np.allclose(alone, end(gdsim.SGD(lr=0.01), seed=1))


@pytest.mark.parametrize("problem", [NOISY, NETWORK], ids=["surface", "training"])
def test_branches_replay_exactly_through_a_file(problem, tmp_path):
    trunk = gdsim.Adam(lr=0.1)
    branched = trunk.branch(20).replace(lr=0.01, beta1=0.5).branch(35).replace(schedule="cosine")
    experiment = race(problem, trunk, branched, steps=60).experiment
    experiment.save(tmp_path / "branch.toml")
    before, after = gdsim.run(experiment), gdsim.run(tmp_path / "branch.toml")
    plain, changed = (run.history["position"] for run in after.runs)
    assert np.array_equal(changed, before.runs[1].history["position"])
    assert np.array_equal(plain[:21], changed[:21])
    assert not np.array_equal(plain[21], changed[21])


def test_an_edit_keeps_the_runs_that_still_hold():
    old = race(NOISY, gdsim.SGD(), gdsim.Adam())
    old.advance(STEPS)
    edited = old.experiment.replace(optimizers=[gdsim.SGD(lr=0.002), gdsim.Adam(label="Renamed")])
    new = Simulation(edited, old.problem, old)
    assert [run.done for run in new.runs] == [0, STEPS]


def test_progress_rises_and_can_cancel():
    def stop(share):
        assert 0 < share < 1
        raise gdsim.errors.Cancelled

    with pytest.raises(gdsim.errors.Cancelled):
        gdsim.run(race(NOISY, gdsim.SGD(), steps=10**6).experiment, stop)


def test_a_large_memory_is_saved_seldom_and_every_step_can_still_be_reached():
    problem, rule = {"dataset": "xor", "size": 60, "hidden": [60]}, gdsim.LBFGS(search="backtracking")
    run = gdsim.run(gdsim.Experiment(steps=150, problem=problem, optimizers=[rule])).simulation.runs[0]
    assert sum(np.size(term) for state in run.checkpoints for term in state.memory.values()) < 2_000_000
    stepper = rule.start(run.problem.start, 150)
    with np.errstate(all="ignore"):
        path = [stepper.w] + [stepper.step(run.problem.objective(t)) and stepper.w for t in range(1, 151)]
    for step in (149, 90, 33, 8, 2):
        assert np.array_equal(finish(run.moment(step)).after.w, path[step])


def test_a_race_that_would_not_fit_in_memory_is_refused():
    problem = {"dataset": "xor", "size": 20, "hidden": [19_999]}
    crowd = gdsim.Experiment(steps=1000, problem=problem, optimizers=[gdsim.Adam()] * 64)
    assert len(Simulation(crowd).runs) == 64
    with pytest.raises(gdsim.InputError, match="the limit is 4 GB"):
        Simulation(crowd.replace(optimizers=[gdsim.LBFGS(history=1000)]))
