"""A student's own optimizer: loading it, its mistakes, and checking it against a built-in one."""

import pickle

import numpy as np
import pytest

from gdsim.errors import InputError
from gdsim.optimizers import (
    Adam,
    AdamW,
    describe_failure,
    explain,
    first_departure,
    kinds,
    load_plugin,
    parse_optimizer,
    plugin_paths,
)
from gdsim.optimizers.registry import BUILT_IN, PLUGINS

MINE = """\
from gdsim.optimizers import Optimizer
class Mine(Optimizer):
    kind = "mine"
    memory = {"m": 0.0, "v": 0.0}
    lr: float = 0.1
    beta1: float = 0.8
    def rule(self, w, grad, last, t):
        g = grad(w)
        m = self.beta1 * last["m"] + (1 - self.beta1) * g
        v = 0.999 * last["v"] + 0.001 * g**2
        m_hat, v_hat = m / (1 - self.beta1**t), v / (1 - 0.999**t)
        return {"g": g, "m": m, "v": v, "m_hat": m_hat, "delta": -self.lr * m_hat / (v_hat**0.5 + 1e-8)}
"""


@pytest.fixture
def load(tmp_path):
    def load(old="", new="", name="mine.py"):
        assert old in MINE
        (tmp_path / name).write_text(MINE.replace(old, new, 1))
        return load_plugin(tmp_path / name)[0]

    yield load
    PLUGINS.clear()


def test_a_plain_file_gets_controls_lines_and_a_place_in_files(load, tmp_path):
    rule = load()
    assert list(kinds())[-1] == "mine"
    assert plugin_paths() == [(tmp_path / "mine.py").resolve()]
    assert (rule.title, rule.family) == ("Mine", "Your own")
    lr, beta1 = rule.controls()[:2]
    assert (lr.name, lr.default, lr.log, beta1.name, beta1.span) == ("lr", 0.1, True, "beta1", (0, 1))
    optimizer = rule(clip=1, schedule="cosine").branch(2)
    assert parse_optimizer(optimizer.to_data()) == optimizer == pickle.loads(pickle.dumps(optimizer))
    lines = explain(optimizer, optimizer.start([1, 2]).step(np.sin))
    assert [line.term for line in lines] == ["lr", "raw", "clip", "g", "m", "v", "m_hat", "delta"]
    assert lines[-1].drawn == "move"


def test_reloading_replaces_the_files_kinds_unless_it_fails(load):
    load()
    assert load("0.1", "0.2")().lr == 0.2
    working = load('"mine"', '"ours"')
    with pytest.raises(InputError):
        load("def", "fed")
    assert {kind: rule for kind, rule in kinds().items() if kind not in BUILT_IN} == {"ours": working}
    with pytest.raises(InputError, match=r"belongs to mine\.py"):
        load('"mine"', '"ours"', "other.py")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("grad(w)", "grad(w))", "mine.py, line 8: SyntaxError"),
        ("gdsim.optimizers", "gdsim.nowhere", "mine.py, line 1: ModuleNotFoundError"),
        ("class", "raise SystemExit(3)\nclass", "mine.py, line 2: SystemExit"),
        ("lr: float", "lr", "mine.py, line 2: .*'lr'"),
        ('"mine"', '"adam"', "mine.py: Mine has the kind 'adam', which belongs to a built-in"),
        ('"mine"', '"My rule"', "lower-case"),
        ('kind = "mine"', "", "defines no subclass"),
        ("def rule", "def step", "has no method rule"),
        ('{"m": 0.0, "v": 0.0}', '["m", "v"]', "a number for each term"),
        (" = 0.8", "", "needs a default for 'beta1'"),
        ("0.8", '"high"', "beta1: should be a valid number"),
    ],
)
def test_a_file_that_cannot_load_says_why(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(old, new)
    assert plugin_paths() == []


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load_plugin(tmp_path / "absent.py")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("grad(w)", "grad(w) * (1 / 0)", "line 8: ZeroDivisionError: division by zero"),
        ('"delta"', '"step"', "line 7: rule() must return a dict of terms with the step under 'delta'"),
        ("1e-8)}", "1e-8)[:, None]}", "line 7: 'delta' has the shape (2, 2), but w has (2,)"),
        ("-self.lr", "-1j", "line 7: 'delta' must be a NumPy array of real numbers"),
        ('"v": v, ', "", "line 7: 'v' is in memory"),
        (', "v": 0.0', "", "line 10: last['v'] is not remembered"),
        ("g = grad(w)", "w -= 1", "line 8: w and the memory cannot be changed in place"),
        ("g = grad(w)", 'last["m"] *= 2', "line 8: w and the memory cannot be changed in place"),
        ("g = grad(w)", 'last["m"] = w', "line 8: last['m'] cannot be changed"),
    ],
)
def test_a_failing_rule_is_located_and_moves_nothing(load, old, new, message):
    stepper = load(old, new)().start([1, 2])
    with pytest.raises((ValueError, ZeroDivisionError)) as failure:
        stepper.step(np.sin)
    assert describe_failure(failure.value).startswith(f"mine.py, {message}")
    assert (stepper.t, list(stepper.w)) == (0, [1, 2])


@pytest.mark.parametrize(
    ("old", "new", "step", "term"),
    [
        ("self.beta1**t", "self.beta1", 2, "m_hat"),
        ("g**2", "abs(g)", 1, "v"),
        ("v_hat**0.5 + 1e-8", "(v_hat + 1e-8)**0.5", 1, "delta"),
        ("0.999**t", "0.999 ** min(t, 150)", 151, "delta"),
    ],
)
def test_a_wrong_adam_is_caught_where_it_goes_wrong(load, old, new, step, term):
    departure = first_departure(load(old, new), Adam)
    assert (departure.step, departure.term) == (step, term)
    assert str(departure).startswith(f"At step {step}, '{term}' is [")


def test_a_right_adam_passes_as_adam_only(load):
    assert first_departure(load(), Adam) is None
    assert first_departure(load(), AdamW).term == "g"


def test_a_rule_that_applies_weight_decay_does_not_get_it_twice(load):
    rule = load("1e-8)}", "1e-8) - self.lr * self.weight_decay * w}")
    assert first_departure(rule, AdamW) is None


@pytest.mark.parametrize("rule", BUILT_IN.values())
def test_no_rule_departs_from_itself(rule):
    assert first_departure(rule, rule) is None
