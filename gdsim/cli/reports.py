"""Results as people read them, made from the same data that `--json` prints."""

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from itertools import repeat
from operator import itemgetter
from typing import Any

from gdsim.cli.terminal import say, say_table
from gdsim.formatting import counted, number

Data = dict[str, Any]
# Longer tables are cut short; `--json` has everything.
_MOST_MINIMA = 20
_MOST_CELLS = 64
_BEST_CELLS = 10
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
        features = counted(data["features"], "feature")
        summary = f"Data: {data['rows']:,} rows, {features}, {task}; the target is '{data['target']}'"
        say("\n  ".join([summary, *data["report"]]) + "\n")
    keys = [key for key in _MEASURES if any(run.get(key) is not None for run in runs)]
    say_table(
        ["Optimizer", "Status", ">Steps", *(">" + _MEASURES[key] for key in keys)],
        (
            [run["label"], run["status"], f"{run['steps']:,}", *(_cell(key, run[key]) for key in keys)]
            for run in runs
        ),
    )
    say("".join(f"\n{run['label']}: {run['reason']}" for run in runs))


def show_diagnosis(result: Data) -> None:
    from gdsim.studies.diagnosis import CAUSES

    runs = result["runs"]
    say_table(
        ["Optimizer", "Status", "Cause", ">Loss", ">With the fix", ">Sharpness"],
        (
            [run["label"], run["status"], run["cause"] or "-"]
            + [_number(run[key]) for key in ("loss", "loss_with_fix", "sharpness")]
            for run in runs
        ),
    )
    for run in runs:
        say(f"\n{run['label']}: {CAUSES[run['cause']]}. {run['reason']}")


def show_basins(result: Data) -> None:
    minima = sorted(result["minima"], key=lambda minimum: -minimum["share"])
    ends = [
        (f"minimum at {_point(minimum['position'])}", minimum["share"]) for minimum in minima[:_MOST_MINIMA]
    ]
    if others := minima[_MOST_MINIMA:]:
        ends.append((f"{len(others):,} other minima", sum(minimum["share"] for minimum in others)))
    ends += [("diverged", result["diverged"]), ("not settled", result["unsettled"])]
    say_table(["End", ">Share of starts"], ([end, _share(share)] for end, share in ends))


def sweep_cells(result: Data) -> Iterator[tuple[Any, ...]]:
    """A header, then each run's settings and outcome."""
    axes, outcomes = result["axes"], ("loss", "steps", "diverged")
    yield (*(axis["name"] for axis in axes), "loss", "steps_to_converge", "diverged")
    for row, cells in enumerate(zip(*(result[outcome] for outcome in outcomes), strict=True)):
        second = (repeat(axis["values"][row]) for axis in axes[1:])
        yield from zip(axes[0]["values"], *second, *cells, strict=False)


def show_sweep(result: Data) -> None:
    cells = sweep_cells(result)
    names, runs = next(cells)[:-3], sum(map(len, result["loss"]))
    say(f"{runs:,} runs, of which {sum(map(sum, result['diverged'])):,} diverged.\n")
    if len(names) > 1 or runs > _MOST_CELLS:
        cells = iter(nsmallest(_BEST_CELLS, (cell for cell in cells if cell[-3] is not None), itemgetter(-3)))
        say("The lowest losses:\n")
    say_table(
        [*(">" + name for name in names), ">Loss", ">Steps to arrive"],
        ([*map(_number, cell[:-2]), "diverged" if cell[-1] else _number(cell[-2])] for cell in cells),
    )


def show_comparison(result: Data) -> None:
    rows, digits = result["rows"], max(result["digits"], 4)
    counts_steps = result["ranked_by"] in ("escape", "separation")
    scores = {"score": f"Median {result['score_name']}", "score_low": "Least", "score_high": "Greatest"}
    others = {"loss": "Loss"} if result["ranked_by"] in ("excess", "separation") else {}
    others |= {"test_loss": "Test loss", "test_accuracy": "Test accuracy or R²"}
    keys = [key for key in others if any(row[key] is not None for row in rows)]

    def score(value: float | None) -> str:
        return (
            "-" if value is None else f"{value:,.10g}" if counts_steps else number(value, digits, plain=True)
        )

    ranks = [row["rank"] for row in rows]
    say(f"{result['budget']}\n{result['ranking']}\n")
    say_table(
        [
            ">Rank",
            "Optimizer",
            ">lr",
            *(">" + name for name in (*scores.values(), *(others[key] for key in keys))),
        ],
        (
            [
                f"{'=' if ranks.count(row['rank']) > 1 else ''}{row['rank']}",
                row["label"],
                _number(row["tuned"].get("lr")),
                *(score(row[key]) for key in scores),
                *(_number(row[key]) for key in keys),
            ]
            for row in rows
        ),
    )
    if notes := [f"\n{row['label']}: {row['note']}" for row in rows if row["note"]]:
        say("".join(notes))


def _cell(key: str, value: Any) -> str:
    if key == "position":
        return _point(value)
    return _share(value) if key.endswith("accuracy") else _number(value)


def _number(value: float | None) -> str:
    return "-" if value is None else number(value, 6, plain=True)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def _point(position: Sequence[float | None]) -> str:
    return f"({', '.join(map(_number, position[:8]))}{', ...' if position[8:] else ''})"
