"""Subclasses of built-in rules: they are guarded, and get weight decay exactly once."""

from functools import cached_property
from typing import ClassVar

import numpy as np
import pytest

import gdsim
from gdsim.engine.tracing import Structure
from gdsim.optimizers import SGD, Adam, AdamW, Stepper, describe_failure, explain
from gdsim.optimizers.decay import adds_decay
from gdsim.optimizers.registry import BUILT_IN
from tests.optimizers.objectives import Valley, descend

VALLEY = Valley()


class InPlace(Adam):
    def moments(self, g, last):
        m = last["m"]
        m *= self.beta1
        return m + g, last["v"] + g * g


class Counts(Adam):
    def moments(self, g, last):
        self._calls = getattr(self, "_calls", 0) + 1
        return super().moments(g / self._calls, last)


class Draws(Adam):
    _random: np.random.Generator = np.random.default_rng(0)

    def moments(self, g, last):
        return super().moments(g + self._random.random(), last)


class Collects(Adam):
    seen: ClassVar[list] = []

    def moments(self, g, last):
        self.seen.append(g)
        return super().moments(np.mean(self.seen, axis=0), last)


class MovesTheStart(Adam):
    def first_memory(self, w):
        w *= 0
        return {"m": w, "v": w}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (InPlace, "cannot be changed in place"),
        (MovesTheStart, "cannot be changed in place"),
        (Counts, "self._calls changed"),
        (Draws, "self._random changed"),
        (Collects, "self.seen changed"),
    ],
)
def test_state_that_could_not_be_replayed_is_refused(rule, message):
    with pytest.raises(ValueError) as failure:
        rule().start([1, 2]).step(np.sin)
    assert message in describe_failure(failure.value)


def test_a_subclass_that_inherits_its_kind_is_guarded_in_a_long_run():
    result = gdsim.run(gdsim.Experiment(steps=1000, problem={}, optimizers=[Counts()]))
    assert "self._calls changed" in result.runs[0].reason


BUFFER = np.zeros(2)


class Harmless(SGD):
    memory = {"past": 0.0, "m": 0.0}
    squash: ClassVar = staticmethod(lambda x: np.tanh(x))

    @cached_property
    def half(self):
        return 0.5

    def first_memory(self, w):
        return {"past": [], "m": 0.0}

    def rule(self, w, grad, last, t):
        g = grad(w)
        g *= self.half
        last["past"].append(g)
        m = np.add(last["m"], g, out=BUFFER)
        return {"past": last["past"], "m": m, "delta": -0.01 * self.squash(m + sum(last["past"]))}


def test_lists_gradients_and_buffers_changed_in_place_still_replay():
    class Slope(Valley):
        own = np.array([1.0, 2.0])

        def gradient(self, w):
            return self.own

    stepper = Harmless().start(VALLEY.start)
    descend(stepper, Slope(), 1)
    state = stepper.snapshot()
    path = descend(stepper, Slope(), 3)
    assert np.array_equal(descend(Stepper(Harmless(), state, 100), Slope(), 3), path)
    assert Slope.own.tolist() == [1, 2]


def test_a_changed_rule_does_not_show_its_parents_formulas():
    class Slower(Adam):
        lr: float = 1e-5

    assert Slower().lines() == Adam().lines()
    assert (InPlace().lines(), Harmless.plain_descent) == ((), False)


def decaying(pull, parent=SGD):
    class Decaying(parent):
        def pull(self, w, t):
            return pull(self, w, t)

        def rule(self, w, grad, last, t):
            return dict(last) | {"delta": -self.lr * (grad(w) + self.pull(w, t))}

    return Decaying


@pytest.mark.parametrize("parent", [SGD, AdamW])
@pytest.mark.parametrize(
    ("pull", "decayed_steps", "by_grad"),
    [
        (lambda self, w, t: self.weight_decay * w, 12, False),
        (lambda self, w, t: getattr(self, "weight_decay", 0) * w, 12, False),
        (lambda self, w, t: self.weight_decay * w if t > 10 else 0, 2, False),
        (lambda self, w, t: 0, 12, True),
    ],
)
def test_decay_is_applied_once_wherever_it_is_read(parent, pull, decayed_steps, by_grad):
    optimizer = decaying(pull, parent)(lr=0.1, weight_decay=2)
    stepper = optimizer.start([1.0])
    terms = [stepper.step(np.zeros_like) for _ in range(12)][-1]
    assert stepper.w == pytest.approx([0.8**decayed_steps])
    assert Structure.of(optimizer.replace(weight_decay=0), ["weight_decay"]).decays == by_grad
    assert (explain(optimizer, terms)[0].term == "raw") == by_grad


def test_a_decay_that_is_read_too_rarely_to_observe_must_be_declared():
    rare = decaying(lambda self, w, t: self.weight_decay * w if t == 5 else 0)

    class Declared(rare):
        decoupled = True

    with pytest.raises(gdsim.InputError, match="decoupled = True"):
        descend(rare(weight_decay=1).start(VALLEY.start), VALLEY, 5)
    stepper = Declared(lr=0.1, weight_decay=2).start([1.0])
    for _ in range(6):
        stepper.step(np.zeros_like)
    assert stepper.w == pytest.approx([0.8])


def test_the_built_in_rules_that_apply_decay_themselves():
    own = {kind for kind, rule in BUILT_IN.items() if not adds_decay(rule(weight_decay=1))}
    assert own == {"adamw", "adabelief", "lion", "sophia", "muon", "schedule-free", "prodigy"}
