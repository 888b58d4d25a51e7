import csv
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx

from gdsim.experiment import load
from gdsim.optimizers import kinds
from gdsim.optimizers.registry import PLUGINS
from gdsim.script import as_script

PLUGIN = """
from gdsim import Optimizer

class Mine(Optimizer):
    kind = "{kind}"

    def rule(self, w, grad, last, t):
        return {{"delta": {delta}}}
"""


def write_plugin(kind="mine", delta="-self.lr * grad(w)"):
    Path(f"{kind}.py").write_text(PLUGIN.format(kind=kind, delta=delta))


def write_experiment(*optimizers, problem='name = "bowl"'):
    tables = "".join(f"[[optimizers]]\n{optimizer}\n" for optimizer in optimizers)
    Path("e.toml").write_text(f"[problem]\n{problem}\n{tables}", "utf-8")


def json_of(outcome):
    assert (outcome.status, outcome.err) == (0, "")
    return json.loads(outcome.out, parse_constant=pytest.fail)


def rows_of(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_run_as_json(gdsim):
    (run,) = json_of(gdsim("run classic-adam --json"))["runs"]
    assert [run[key] for key in ("label", "kind", "status", "steps")] == ["Adam", "adam", "descending", 100]
    assert (run["loss"], *run["position"]) == approx((-20.746, 5.0589, -0.2401), abs=1e-3)


def test_divergence_is_a_result(gdsim):
    write_experiment('kind = "sgd"\nlr = 1', problem='formula = "sqrt(x)"\nstart = [0.1]')
    (run,) = json_of(gdsim("run e.toml --json"))["runs"]
    assert (run["status"], run["loss"]) == ("diverged", None)
    assert "f is undefined" in gdsim("run e.toml").out


def test_the_table_keeps_labels_as_text(gdsim):
    label = "[bold]a[/red] :smile: " + "x" * 55
    write_experiment(f'kind = "sgd"\nlr = 0.06\nlabel = "{label}"')
    status, out, err = gdsim("run e.toml")
    assert (status, err, out.count(label)) == (0, "", 2)
    assert "lr 0.06 is above 2/40 = 0.05" in out


def test_training_on_a_table(gdsim):
    Path("pets.csv").write_text(
        "mass,kind\nNA,cat\n" + "".join(f"{n},{'cdaotg'[n > 9 :: 2]}\n" for n in range(20))
    )
    write_experiment('kind = "adam"\nlr = 0.5', 'kind = "sgd"', problem='file = "pets.csv"')
    result = json_of(gdsim("run e.toml --json --csv s.csv --weights w.csv --predictions p.csv"))
    assert [result["data"][key] for key in ("rows", "features", "classes")] == [21, 1, 2]
    assert len(rows_of("s.csv")) == 2 * 101
    weights = {row["weight"]: float(row["value"]) for row in rows_of("w.csv") if row["label"] == "Adam"}
    assert weights == result["runs"][0]["weights"]
    tested = [row for row in rows_of("p.csv") if (row["label"], row["split"]) == ("SGD", "test")]
    assert np.mean([row["kind"] == row["predicted"] for row in tested]) == result["runs"][1]["test_accuracy"]
    assert result["data"]["report"][0] in gdsim("run e.toml").out
    assert "the experiment's data" in gdsim("run e.toml --predictions pets.csv").err


def test_list(gdsim):
    listed, plain = json_of(gdsim("list --json")), gdsim("list").out
    assert listed["optimizers"] == list(kinds())
    assert listed["details"]["optimizers"]["adam"]["settings"]["beta2"] == 0.999
    for group in ("optimizers", "surfaces", "datasets", "examples", "lessons"):
        assert listed[group]
        assert all(f"\n{name} " in plain for name in listed[group])


@pytest.mark.parametrize(
    "line",
    [
        "--plugin one.py --plugin two.py run e.toml --json",
        "--plugin one.py run e.toml --json --plugin two.py",
        "run --plugin one.py --plugin=two.py e.toml --json",
    ],
)
def test_plugins_go_before_or_after_the_command(gdsim, line):
    write_plugin("one")
    write_plugin("two", "1 / (3 - t) * w")
    write_experiment('kind = "one"', 'kind = "two"')
    one, two = json_of(gdsim(line))["runs"]
    assert (one["steps"], two["steps"]) == (100, 2)
    assert "two.py, line 8: ZeroDivisionError" in two["reason"]
    assert "--plugin" in gdsim("run e.toml").err


@pytest.mark.parametrize(
    ("delta", "status", "words"),
    [
        ("-self.lr * grad(w)", 0, "Mine: agrees with SGD"),
        ("-self.lr * grad(w) * (t < 7)", 1, "At step 7, 'delta'"),
        ("oops", 2, "mine.py, line 8: NameError"),
    ],
)
def test_check(gdsim, delta, status, words):
    write_plugin(delta=delta)
    outcome = gdsim("check mine.py --against SGD")
    assert outcome.status == status
    assert words in outcome.out + outcome.err


@pytest.mark.parametrize(
    ("line", "launched"),
    [
        ("", (None, False, None, "")),
        ("--plugin mine.py", (None, False, None, "")),
        ("open e.toml --play --speed 2.5 --plugin mine.py", ("e.toml", True, 2.5, "")),
    ],
)
def test_the_window_gets_its_arguments(gdsim, monkeypatch, line, launched):
    write_plugin()
    write_experiment('kind = "mine"')
    calls = []
    window = SimpleNamespace(launch=lambda *arguments: calls.append((arguments, "mine" in kinds())) or 7)
    monkeypatch.setitem(sys.modules, "gdsim.gui.app", window)
    assert gdsim(line).status == 7
    assert calls == [(launched, "--plugin" in line)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run bwol", "did you mean 'bowl'?"),
        ("run missing.toml", "missing.toml: cannot be read"),
        ("run .", "cannot be read"),
        (f"run {'a' * 300}.toml", "cannot be read"),
        ("run e.toml", "nothing to run"),
        ("run", "Missing argument"),
        ("race bowl", "No such command"),
        ("run bowl --csv out.xlsx", "should end in .csv"),
        ("run bowl --csv nowhere/out.csv", "cannot write nowhere"),
        ("run bowl --weights w.csv", "only to a training problem"),
        ("run line-fit --csv a.csv --weights ./a.csv", "another output"),
        ("--plugin none.py list", "no such file"),
        (f"list --plugin {'a' * 300}.py", "aaa"),
        ("open bwol", "did you mean 'bowl'?"),
        ("open bowl --speed nan", "--speed"),
        ("open bowl --speed 0", "--speed"),
        ("render bowl -o out.jpg", ".png or .svg"),
        ("render bowl -o out.png --size big", "WIDTHxHEIGHT"),
        ("render bowl -o out.png --step -1", "--step"),
        ("basins bowl -o out.csv", ".png or .npz"),
        ("basins bowl --optimizer Adan", "did you mean 'Adam'?"),
        ("basins bowl --size 0", "size"),
        ("basins bowl --size 1000000", "size"),
        ("basins line-fit", "surface"),
        ("basins e.toml", "optimizer"),
        ("sweep bowl --vary rl=1:2:3", "rl"),
        ("sweep bowl --vary lr", "lr"),
        ("sweep e.toml", "optimizer"),
        ("compare bowl --seeds 0", "seeds"),
        ("check none.py --against sdg", "did you mean 'sgd'?"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_input_is_named_and_leaves_nothing_behind(gdsim, line, words):
    write_experiment()
    status, out, err = gdsim(line)
    assert (status, out) == (2, "")
    assert words in err
    assert [path.name for path in Path().iterdir()] == ["e.toml"]


def test_an_output_is_refused_before_the_work(gdsim, monkeypatch):
    monkeypatch.setattr("gdsim.simulation.run", pytest.fail)
    Path("taken.csv").mkdir()
    assert "not an ordinary file" in gdsim("run bowl --csv taken.csv").err


def test_a_progress_bar_shows_only_on_a_terminal(gdsim, monkeypatch):
    assert gdsim("run bowl").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    outcome = gdsim("run bowl --json")
    assert "Running" in outcome.err
    assert len(json.loads(outcome.out)["runs"]) == 7


def test_a_script_loads_the_plugin_that_it_needs(gdsim):
    write_plugin()
    write_experiment('kind = "mine"\nlr = 0.02')
    (run,) = json_of(gdsim("run e.toml --json --plugin mine.py"))["runs"]
    script, names = as_script(load("e.toml")), {}
    PLUGINS.clear()
    exec(script, names)
    assert names["result"].runs[0].loss == run["loss"]
