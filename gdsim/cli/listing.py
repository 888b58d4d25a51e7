"""All that can be named in an experiment or on the command line, read from its own definition."""

from pathlib import Path
from typing import Any

from gdsim.cli.terminal import say, say_table
from gdsim.data.datasets import DATASETS
from gdsim.experiment import examples
from gdsim.files import read_toml
from gdsim.lessons import lessons
from gdsim.optimizers import Optimizer, kinds
from gdsim.problems.surface import catalogue

Details = dict[str, Any]


def listing() -> Details:
    """Each group's names, and under "details" what there is to say of each name."""
    details = {
        "optimizers": {kind: _of_rule(rule) for kind, rule in kinds().items()},
        "surfaces": {
            name: {"title": entry.title, "description": entry.teaches, "formula": entry.formula}
            for name, entry in catalogue().items()
        },
        "datasets": {
            name: {"title": data.title, "description": data.description, "task": data.task}
            for name, data in DATASETS.items()
        },
        "examples": {name: _of_file(path) for name, path in examples().items()},
        "lessons": {name: _of_file(path) for name, path in lessons().items()},
    }
    return {group: list(named) for group, named in details.items()} | {"details": details}


def show_listing(listed: Details) -> None:
    details = listed["details"]
    shared = _defaults(Optimizer)
    del shared["lr"]
    say_table(
        ["Optimizer", "Idea", "Defaults"],
        (
            [kind, rule["description"], _settings(rule["settings"], but=shared)]
            for kind, rule in details["optimizers"].items()
        ),
    )
    say(f"\nEvery optimizer also takes {', '.join(shared)}.")
    for group, headings, keys in (
        ("surfaces", ["Surface", "Shows"], ["description"]),
        ("datasets", ["Data set", "Task", "Holds"], ["task", "description"]),
        ("examples", ["Example", "Title"], ["title"]),
        ("lessons", ["Lesson", "Title"], ["title"]),
    ):
        say("")
        say_table(headings, ([name, *(said[key] for key in keys)] for name, said in details[group].items()))


def _settings(defaults: Details, but: Details) -> str:
    return " ".join(f"{name}={value}" for name, value in defaults.items() if but.get(name) != value)


def _defaults(rule: type[Optimizer]) -> Details:
    return {control.name: control.default for control in rule.controls()}


def _of_rule(rule: type[Optimizer]) -> Details:
    about = {"title": rule.title, "description": rule.idea, "family": rule.family, "paper": rule.paper}
    return about | {"settings": _defaults(rule)}


def _of_file(path: Path) -> Details:
    data = read_toml(path)
    return {"title": data["title"], "description": data.get("description") or data.get("summary", "")}
