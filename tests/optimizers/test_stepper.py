"""What holds for every rule: replay, branches, populations and counting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdsim.errors import InputError
from gdsim.optimizers import LBFGS, SGD, Adam, LineSearch, Momentum, Muon, Nesterov, Newton, Sophia, Stepper
from gdsim.optimizers.registry import BUILT_IN
from tests.optimizers.objectives import VARIANTS, Network, Valley, descend, name_of

VALLEY = Valley()
SCHEDULES = next(control.choices for control in SGD.controls() if control.name == "schedule")
STARTS = np.array([[-1.5, 0.3, 1.0, 0.9], [0.7, -0.4, 1.0, 1.4]])
every_variant = pytest.mark.parametrize("optimizer", VARIANTS, ids=name_of)


@every_variant
@pytest.mark.parametrize("objective", [VALLEY, Network()], ids=["valley", "network"])
def test_a_snapshot_resumes_bit_for_bit(optimizer, objective):
    optimizer = optimizer.branch(8).replace(schedule="cosine", clip=2, lr=optimizer.lr / 2)
    stepper = optimizer.start(objective.start, 14)
    descend(stepper, objective, 5)
    state = stepper.snapshot()
    assert set(state.memory) == set(optimizer.memory)
    rest = descend(stepper, objective, 9)
    resumed = Stepper(optimizer, state, 14)
    assert np.array_equal(descend(resumed, objective, 9), rest)
    assert (resumed.t, resumed.gradients, resumed.values) == (14, stepper.gradients, stepper.values)


@every_variant
def test_each_member_of_a_population_follows_its_single_run(optimizer):
    together = descend(optimizer.start(STARTS), VALLEY, 12)
    for member, start in enumerate(STARTS.T):
        alone = descend(optimizer.start(start), VALLEY, 12)
        np.testing.assert_allclose(together[..., member], alone, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("rule", BUILT_IN.values())
def test_any_float_setting_may_differ_between_members(rule):
    for control in rule.controls():
        if control.type is not float:
            continue
        optimizer = rule(**{name: values[0] for name, values in (control.when or {}).items()})
        values = np.array([control.default, 1.1 if control.name == "grow" else 0.25])
        varied = optimizer.model_copy(update={control.name: values})
        together = descend(varied.start(np.stack([VALLEY.start / 3] * 2, axis=1), 7), VALLEY, 7)
        for member, value in enumerate(values):
            alone = descend(optimizer.replace(**{control.name: value}).start(VALLEY.start / 3, 7), VALLEY, 7)
            np.testing.assert_allclose(together[..., member], alone, rtol=1e-9, err_msg=control.name)


@every_variant
def test_a_member_that_is_not_finite_leaves_the_others_alone(optimizer):
    with np.errstate(all="ignore"):
        together = descend(optimizer.start([[-1.5, np.nan, 1e200], [0.7, 0, 1]]), VALLEY, 4)
    np.testing.assert_allclose(together[..., 0], descend(optimizer.start(VALLEY.start), VALLEY, 4), rtol=1e-9)


def test_muon_treats_each_members_matrices_apart():
    class Networks(Network):
        def gradient(self, w):
            return np.stack([Network().gradient(member) for member in w.T], axis=1)

    together, alone = (
        Muon().start(np.stack([Network.start, -Network.start], axis=1)),
        Muon().start(-Network.start),
    )
    np.testing.assert_allclose(
        together.step(Networks())["delta"][:, 1], alone.step(Network())["delta"], rtol=1e-9
    )


@given(st.lists(st.tuples(st.integers(0, 12), st.floats(0, 0.01), st.sampled_from(SCHEDULES)), max_size=5))
def test_a_branch_keeps_the_past_and_changes_the_future(edits):
    optimizer = Momentum(label="Mine", style=3)
    for step, lr, schedule in edits:
        before = descend(optimizer.start(VALLEY.start, 14), VALLEY, 14)
        optimizer = optimizer.branch(step).replace(lr=lr, schedule=schedule)
        assert np.array_equal(descend(optimizer.start(VALLEY.start, 14), VALLEY, 14)[:step], before[:step])
        assert optimizer.at_step(step + 1) == Momentum(label="Mine", style=3, lr=lr, schedule=schedule)


def test_a_branch_keeps_the_memory_even_into_another_form():
    for optimizer in (Adam(), Momentum()):
        changed = optimizer.branch(5).replace(
            **{"convention": "paper"} if optimizer.kind == "momentum" else {}
        )
        paths = [descend(each.start(VALLEY.start), VALLEY, 20) for each in (optimizer, changed)]
        np.testing.assert_allclose(*paths, rtol=1e-12)
    stepper = Nesterov().branch(5).replace(form="shifted").start(VALLEY.start)
    descend(stepper, VALLEY, 5)
    speed = stepper.memory["delta"]
    assert stepper.step(VALLEY)["delta"] == pytest.approx(speed, rel=0.5)


@given(st.sampled_from(SCHEDULES), st.integers(1, 30), st.floats(0, 0.99), st.integers(0, 30))
def test_the_drawn_schedule_is_the_one_that_is_used(schedule, steps, share, step):
    optimizer = SGD(lr=2).branch(step).replace(lr=1, schedule=schedule, warmup=share, peak=share, lr_every=4)
    stepper = optimizer.start([0], steps)
    used = [-stepper.step(np.ones_like)["delta"][0] for _ in range(steps + 2)]
    assert optimizer.lr_at(np.arange(1, steps + 3), steps) == pytest.approx(used, rel=1e-12)
    assert optimizer.lr_at(steps, steps) == pytest.approx(used[steps - 1], rel=1e-12)
    assert all(0 < lr <= 1 for lr in used[step:])
    assert optimizer.lr == 1


@every_variant
def test_the_counts_are_the_evaluations_made(optimizer):
    calls = {"gradient": 0, "value": 0, "hessian": 0, "hessian_vector": 0}

    class Counted:
        def __getattr__(self, name):
            def count(*arguments):
                calls[name] += 1
                return getattr(VALLEY, name)(*arguments)

            return count if name in calls else getattr(VALLEY, name)

    stepper = optimizer.start(VALLEY.start)
    for _ in range(3):
        stepper.step(Counted())
    assert stepper.gradients == calls["gradient"] + calls["hessian_vector"] + 2 * calls["hessian"]
    assert stepper.values == calls["value"]


def test_lbfgs_measures_curvature_within_one_minibatch():
    stepper = LBFGS(search="none").start([1.0, 2.0])
    first = stepper.step(lambda w: 3 * w + 5, noisy=True)
    assert stepper.step(lambda w: 3 * w - 7, noisy=True)["y"] == pytest.approx(3 * first["delta"])


@pytest.mark.parametrize("search", ["exact", "backtracking"])
def test_a_search_backs_out_of_where_the_loss_is_undefined(search):
    stepper = LineSearch(lr=100, search=search).start([3.0])
    for _ in range(30):
        stepper.step(lambda w: 1 - 1 / w, value=lambda w: (w - np.log(w)).sum())
    assert stepper.w == pytest.approx([1], abs=1e-4)


def test_on_a_noisy_loss_the_search_goes_no_farther_than_lr():
    terms = LineSearch(lr=0.5).start([0.0]).step(np.ones_like, value=np.sum, noisy=True)
    assert terms["length"] == 0.5


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: LineSearch().start([1]).step(np.sin), "value=loss"),
        (lambda: Sophia().start([1]).step(np.sin), "hessian=hessian"),
        (lambda: SGD().start([1, 2]).step(np.sum), r"shape \(\), but the position has \(2,\)"),
        (lambda: SGD().start(1), "list of numbers"),
        (lambda: SGD().start([1], 0), "at least 1"),
    ],
)
def test_misuse_is_explained(act, message):
    with pytest.raises(InputError, match=message):
        act()


def test_only_newton_refuses_a_model_without_a_hessian():
    shapes = ((20, 100), (100,))
    assert [kind for kind, rule in BUILT_IN.items() if rule().refusal(shapes, False)] == ["newton"]
    assert "2,100 × 2,100" in Newton().refusal(shapes, False)
    assert not Newton().refusal(shapes, True)
