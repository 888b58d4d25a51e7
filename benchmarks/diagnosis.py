"""A diagnosis of each built-in example, beside a run of it."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import gdsim
from benchmarks.harness import Row, report
from gdsim.experiment import examples


def processor_seconds(work: Callable[[], object]) -> float:
    """The best of three, after one that warms caches up."""
    times = []
    for _ in range(4):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times[1:])


def run_and_judge(experiment: gdsim.Experiment) -> object:
    """What `gdsim run` does. A verdict is worked out only when it is read."""
    return gdsim.run(experiment).to_data()


def measure() -> Iterator[Row]:
    steps, runs, diagnoses = {}, {}, {}
    for name in examples():
        experiment = gdsim.load(name)
        steps[name] = processor_seconds(partial(gdsim.run, experiment))
        runs[name] = processor_seconds(partial(run_and_judge, experiment))
        diagnoses[name] = processor_seconds(partial(gdsim.diagnose, experiment))
    ratios = {name: diagnoses[name] / runs[name] for name in runs}
    yield Row("all examples together", sum(diagnoses.values()) / sum(runs.values()), "runs", at_most=10)
    yield Row("the median example", statistics.median(ratios.values()), "runs", at_most=10)
    worst, longest = max(ratios, key=ratios.__getitem__), max(diagnoses, key=diagnoses.__getitem__)
    yield Row(f"the most runs, {worst}", ratios[worst], "runs", at_most=10)
    yield Row(f"the longest, {longest}", diagnoses[longest], "s")
    bare = [diagnoses[name] / steps[name] for name in steps]
    yield Row("against the steps alone: together", sum(diagnoses.values()) / sum(steps.values()), "runs")
    yield Row("against the steps alone: the median", statistics.median(bare), "runs")
    yield Row("against the steps alone: the most", max(bare), "runs")


if __name__ == "__main__":
    report(measure())
