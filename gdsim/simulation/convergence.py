"""When a run counts as converged in maps, sweeps and rankings; and when a batch run's members did."""

from typing import Literal, NamedTuple

import numpy as np

from gdsim.engine.batch_loop import BatchRun
from gdsim.problems.surface.minima import CELL, Minima, MinimaFinder
from gdsim.settings import Array
from gdsim.tasks.jobs import Job

DIVERGED = -1
UNSETTLED = -2
MAX_MOVES = 10**11

_LAST_SEGMENT, _SEGMENT_GROWTH = 20, 1.3
_PAUSE_SECONDS = 0.01

# A run is at rest if its next STEPS_AHEAD steps stay within CLOSE times the distance that it has travelled.
CLOSE, STEPS_AHEAD = 1e-4, 20

Rest = Literal["stop", "watch", "ignore"]
# Members whose weight decay differs have different minima, and so a finder each. All share one box.
Finders = list[tuple[MinimaFinder, slice]]


class Tolerance(NamedTuple):
    """The last steps must come `near` a minimum and never be further than `jitter`, in shares of the box."""

    near: float
    jitter: float
    # As in a verdict, they must also be CLOSE, in shares of the distance travelled.
    at_rest: bool = False


# For basin maps, and for sweeps on a surface.
REACHED, CONVERGED = Tolerance(near=0.015, jitter=0.06), Tolerance(near=1e-3, jitter=1e-3, at_rest=True)
# A run is at rest once it stays this close to a smooth minimum for a segment of at least this many steps.
_REST, _REST_STEPS = 0.004, 8
# In other sweeps, the share of the fall from the first loss to the lowest known that may be left.
LEFT_TO_FALL = 0.02


def steps_to_arrive(steps: Array, curves: Array, reference: float) -> Array:
    """For each row of losses at `steps`, the step from which it stays near the lowest known, or NaN."""
    first = curves[0, 0]
    best = min(curves[:, -1].min(), first, reference)
    low = np.less(curves, best + LEFT_TO_FALL * (first - best))
    return np.append(steps, np.nan)[_after_last(~low.T)]


def _after_last(flags: Array) -> Array:
    """For each column, the index after its last true row, or 0. There are fewer than 256 rows."""
    return (flags * np.arange(1, len(flags) + 1, dtype=np.uint8)[:, None]).max(axis=0).astype(int)


class Convergence(NamedTuple):
    # Those of the last finder.
    minima: Minima
    labels: Array
    steps: Array
    loss: Array
    # Whether members came to rest, and all that did stayed where they were.
    rest_is_final: bool


class Segment(NamedTuple):
    """The extent, (2, D, members), of some members' paths over some steps, from the box's centre."""

    members: Array
    extent: Array


def segment_ends(steps: int) -> list[int]:
    """Only the extent of each segment of a path is kept. Segments grow, so a few dozen are enough."""
    last = steps - min(max(steps // 10, 1), _LAST_SEGMENT)
    ends = [0]
    while ends[-1] < last:
        ends.append(min(max(ends[-1] + 1, round(ends[-1] * _SEGMENT_GROWTH)), last))
    return [*ends, steps]


def run_to_end(
    batch: BatchRun, finders: Finders, tolerance: Tolerance, rest: Rest = "ignore"
) -> Job[Convergence]:
    """`rest` says whether to stop members that come to rest, watch whether they stay, or ignore it."""
    settings, size, starts, finder = batch.settings, batch.size, batch.w.copy(), finders[0][0]
    ends = segment_ends(settings.steps)
    segments: list[Segment] = []
    storage = np.empty((len(ends), 2 * batch.w.size), np.float32)
    active, rested_by = np.arange(size), np.full(size, np.inf)
    final, last_extent = np.empty(batch.w.shape), np.empty((2, *batch.w.shape))
    for stop in ends[1:]:
        first = batch.state.t
        batch, extent = yield from _run_segment(batch, stop)
        kept = storage[len(segments), : extent.size].reshape(extent.shape)
        segments.append(Segment(active, np.subtract(extent, finder.centre, out=kept, casting="same_kind")))
        done = np.isnan(batch.w[0]) | (stop == settings.steps)
        if rest != "ignore" and stop - first >= _REST_STEPS and stop < settings.steps:
            calm = finder.length(kept[1] - kept[0]) < _REST
            if rest == "watch":
                calm &= np.isinf(rested_by[active])
                rested_by[active[_at_a_minimum(batch.w, calm, finder)]] = stop
            elif calm.mean() > 0.2:
                done[_at_a_minimum(batch.w, calm, finder)] = True
        # Removing finished runs from the arrays costs about as much as a few steps, so wait for many.
        if done.mean() > 0.2:
            leaving, staying = np.flatnonzero(done), np.flatnonzero(~done)
            places = active[leaving]
            for row, last in zip(
                (*final, *last_extent[0], *last_extent[1]), (*batch.w, *extent[0], *extent[1]), strict=True
            ):
                row[places] = last.take(leaving)
            batch, active = batch.only(staying), active[staying]
            if not len(active):
                break
    loss = settings.surface.value(final)
    diverged = settings.bounds.escaped(final, loss)
    labels, targets, radius = np.empty(size, np.int32), np.empty(final.shape), np.empty(size)
    for own, part in finders:
        minima, labels[part], targets[:, part], radius[part] = yield from _reached(
            last_extent[..., part], starts[:, part], ~diverged[part], own, tolerance
        )
    labels[diverged], loss[diverged] = DIVERGED, np.nan
    steps = np.where(labels >= 0, _arrivals(segments, np.array(ends), targets, radius, finder), np.nan)
    rested = np.isfinite(rested_by)
    return Convergence(minima, labels, steps, loss, bool(rested.any() and (steps <= rested_by)[rested].all()))


def _run_segment(batch: BatchRun, stop: int) -> Job[tuple[BatchRun, Array]]:
    batch, extent = batch.stepped(batch.next_stop(stop, _PAUSE_SECONDS))
    while True:
        yield batch.state.t / batch.settings.steps
        if batch.state.t == stop:
            return batch, extent
        batch, (low, high) = batch.stepped(batch.next_stop(stop, _PAUSE_SECONDS))
        np.minimum(extent[0], low, out=extent[0])
        np.maximum(extent[1], high, out=extent[1])


def _at_a_minimum(w: Array, among: Array, finder: MinimaFinder) -> Array:
    members = np.flatnonzero(among)
    step, convex = finder.newton(w.take(members, axis=1))
    return members[convex & (finder.length(step) < _REST)]


def _farthest(extent: Array, targets: Array, finder: MinimaFinder) -> Array:
    distances = np.maximum(extent[1] - targets, targets - extent[0])
    distances *= (1 / finder.sides).astype(distances.dtype)
    return np.maximum(distances[0], distances[-1])


def _reached(
    extent: Array, starts: Array, alive: Array, finder: MinimaFinder, tolerance: Tolerance
) -> Job[tuple[Minima, Array, Array, Array]]:
    """The minima, and for each member its label, its minimum and how close counts as having arrived."""
    low, high = extent
    centres, spread = (low + high) / 2, finder.length(high - low) / 2
    candidates = np.flatnonzero(alive & (spread <= tolerance.jitter))
    chosen, places = finder.distinct(centres.take(candidates, axis=1))
    max_distance = np.zeros(len(chosen))
    np.maximum.at(max_distance, places, spread[candidates] + (tolerance.near + CELL))
    minima, found = yield from finder.find(centres[:, candidates[chosen]], max_distance)
    labels = np.full(len(alive), -1, np.int32)
    labels[candidates] = found[places]
    targets = np.column_stack([minima.points, np.full(len(low), np.nan)]).take(labels, axis=1)
    # Any point of a valley's floor will do, so allow for the width of a cell.
    slack = np.append(~minima.strict * CELL, 0)[labels]
    gap, farthest = _farthest(extent[::-1], targets, finder), _farthest(extent, targets, finder)
    labels[~((gap <= tolerance.near + slack) & (farthest <= tolerance.jitter + slack))] = UNSETTLED
    radius = np.maximum(np.clip(2 * spread, tolerance.near, tolerance.jitter), 1.001 * farthest)
    if tolerance.at_rest:
        way = targets - centres
        along = np.abs(((centres - starts) * way).sum(axis=0)) / np.linalg.norm(way, axis=0)
        travelled = np.fmin(np.linalg.norm(centres - starts, axis=0), np.where(slack, np.inf, along))
        left = np.linalg.norm(np.where(slack, high - low, np.maximum(high - targets, targets - low)), axis=0)
        labels[left > np.maximum(CLOSE * travelled, 1e-9 * finder.sides.min())] = UNSETTLED
    return minima, labels, targets, radius


def _arrivals(
    segments: list[Segment], ends: Array, targets: Array, radius: Array, finder: MinimaFinder
) -> Array:
    """When each member last came within its radius, interpolated inside the segment in which it did."""
    size = len(radius)
    distances = np.zeros((len(segments) + 1, size), np.float32)
    own = targets = (targets - finder.centre).astype(np.float32)
    for row, (members, extent) in zip(distances, segments, strict=False):
        if len(members) != own.shape[1]:
            own = targets.take(members, axis=1)
        row[members if len(members) < size else slice(None)] = _farthest(extent, own, finder)
    first_inside = _after_last(distances > radius.astype(np.float32))
    cells = first_inside * size + np.arange(size)
    outside, inside = distances.take(cells - size), distances.take(cells)
    share = np.log(outside / radius) / np.log(outside / np.maximum(inside, 1e-30))
    before, after = ends[first_inside - 1], ends[first_inside]
    return np.where(first_inside, np.ceil(before + np.clip(share, 1e-9, 1) * (after - before)), 0)
