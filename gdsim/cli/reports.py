"""Results as people read them, made from the same data that `--json` prints."""

from collections.abc import Sequence
from typing import Any

from gdsim.cli.terminal import say, say_table

Data = dict[str, Any]
_MEASURES = {
    "loss": "Loss",
    "accuracy": "Accuracy",
    "r2": "R²",
    "test_loss": "Test loss",
    "test_accuracy": "Test accuracy",
    "test_r2": "Test R²",
    "position": "Position",
}


def show_race(result: Data) -> None:
    runs = result["runs"]
    if data := result.get("data"):
        task = f"{data['classes']} classes" if data["classes"] else "regression"
        features = f"{data['features']:,} feature{'s' * (data['features'] != 1)}"
        say("\n  ".join([f"Data: {data['rows']:,} rows, {features}, {task}", *data["report"]]) + "\n")
    keys = [key for key in _MEASURES if any(run.get(key) is not None for run in runs)]
    say_table(
        ["Optimizer", "Status", ">Steps", *(">" + _MEASURES[key] for key in keys)],
        (
            [run["label"], run["status"], f"{run['steps']:,}", *(_cell(key, run[key]) for key in keys)]
            for run in runs
        ),
    )
    say("".join(f"\n{run['label']}: {run['reason']}" for run in runs))


def _cell(key: str, value: Any) -> str:
    if key == "position":
        return _point(value)
    return _share(value) if key.endswith("accuracy") else _number(value)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def _point(position: Sequence[float | None]) -> str:
    return f"({', '.join(map(_number, position))})"
