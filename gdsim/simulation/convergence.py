"""Following a flock to the end, to see which minimum each member reaches and when."""

from typing import Literal, NamedTuple

import numpy as np

from gdsim.engine.batch_loop import Flock
from gdsim.problems.surface.minima import CELL, Bottoms, Terrain
from gdsim.settings import Array
from gdsim.tasks.jobs import Job

DIVERGED = -1
UNSETTLED = -2
MAX_MOVES = 10**11

_LAST_LEG = 20
_LEG_GROWTH = 1.3
# A member rests once a whole leg of some length stays this close to a smooth minimum.
_REST, _REST_STEPS = 0.004, 8
_PAUSE_SECONDS = 0.01

Rest = Literal["retire", "watch", "ignore"]


class Tolerance(NamedTuple):
    """The last steps must come `near` a minimum and never be further than `jitter`, in shares of the box."""

    near: float
    jitter: float


class Fates(NamedTuple):
    bottoms: Bottoms
    labels: Array
    steps: Array
    loss: Array
    # Whether members came to rest, and all that did stayed where they were.
    rest_is_final: bool


class Leg(NamedTuple):
    """The extent, (2, D, members), of some members' paths over a stretch, from the box's centre."""

    members: Array
    extent: Array


def leg_ends(steps: int) -> list[int]:
    """Legs grow as the run goes on, so that a few dozen extents stand in for every position."""
    last = steps - min(max(steps // 10, 1), _LAST_LEG)
    ends = [0]
    while ends[-1] < last:
        ends.append(min(max(ends[-1] + 1, round(ends[-1] * _LEG_GROWTH)), last))
    return [*ends, steps]


def follow(flock: Flock, terrain: Terrain, tolerance: Tolerance, rest: Rest = "ignore") -> Job[Fates]:
    """Members that come to `rest` are stopped ("retire"), checked for staying ("watch"), or ignored."""
    course, size = flock.course, flock.size
    ends = leg_ends(course.steps)
    legs: list[Leg] = []
    room = np.empty((len(ends), 2 * flock.w.size), np.float32)
    who, rested_by = np.arange(size), np.full(size, np.inf)
    final, last_extent = np.empty(flock.w.shape), np.empty((2, *flock.w.shape))
    for stop in ends[1:]:
        first = flock.state.t
        flock, extent = yield from _leg(flock, stop)
        kept = room[len(legs), : extent.size].reshape(extent.shape)
        legs.append(Leg(who, np.subtract(extent, terrain.centre, out=kept, casting="same_kind")))
        done = np.isnan(flock.w[0]) | (stop == course.steps)
        if rest != "ignore" and stop - first >= _REST_STEPS and stop < course.steps:
            calm = terrain.length(kept[1] - kept[0]) < _REST
            if rest == "watch":
                calm &= np.isinf(rested_by[who])
                rested_by[who[_at_a_minimum(flock.w, calm, terrain)]] = stop
            elif calm.mean() > 0.2:
                done[_at_a_minimum(flock.w, calm, terrain)] = True
        # Closing ranks costs as much as a few steps, so it waits until it pays.
        if done.mean() > 0.2:
            leaving, staying = np.flatnonzero(done), np.flatnonzero(~done)
            places = who[leaving]
            for row, last in zip(
                (*final, *last_extent[0], *last_extent[1]), (*flock.w, *extent[0], *extent[1]), strict=True
            ):
                row[places] = last.take(leaving)
            flock, who = flock.only(staying), who[staying]
            if not len(who):
                break
    loss = course.surface.value(final)
    diverged = course.bounds.escaped(final, loss)
    bottoms, labels, targets, radius = yield from _reached(last_extent, ~diverged, terrain, tolerance)
    labels[diverged], loss[diverged] = DIVERGED, np.nan
    steps = np.where(labels >= 0, _arrivals(legs, np.array(ends), targets, radius, terrain), np.nan)
    rested = np.isfinite(rested_by)
    return Fates(bottoms, labels, steps, loss, bool(rested.any() and (steps <= rested_by)[rested].all()))


def _leg(flock: Flock, stop: int) -> Job[tuple[Flock, Array]]:
    flock, extent = flock.stepped(flock.within_reach(stop, _PAUSE_SECONDS))
    while True:
        yield flock.state.t / flock.course.steps
        if flock.state.t == stop:
            return flock, extent
        flock, (low, high) = flock.stepped(flock.within_reach(stop, _PAUSE_SECONDS))
        np.minimum(extent[0], low, out=extent[0])
        np.maximum(extent[1], high, out=extent[1])


def _at_a_minimum(w: Array, among: Array, terrain: Terrain) -> Array:
    members = np.flatnonzero(among)
    step, convex = terrain.newton(w.take(members, axis=1))
    return members[convex & (terrain.length(step) < _REST)]


def _farthest(extent: Array, targets: Array, terrain: Terrain) -> Array:
    distances = np.maximum(extent[1] - targets, targets - extent[0])
    distances *= (1 / terrain.sides).astype(distances.dtype)
    return np.maximum(distances[0], distances[-1])


def _reached(
    extent: Array, alive: Array, terrain: Terrain, tolerance: Tolerance
) -> Job[tuple[Bottoms, Array, Array, Array]]:
    """The minima, and for each member its label, its minimum and how close counts as having arrived."""
    low, high = extent
    centres, swing = (low + high) / 2, terrain.length(high - low) / 2
    hopeful = np.flatnonzero(alive & (swing <= tolerance.jitter))
    chosen, places = terrain.distinct(centres.take(hopeful, axis=1))
    leash = np.zeros(len(chosen))
    np.maximum.at(leash, places, swing[hopeful] + (tolerance.near + CELL))
    bottoms, found = yield from terrain.bottoms(centres[:, hopeful[chosen]], leash)
    labels = np.full(len(alive), -1, np.int32)
    labels[hopeful] = found[places]
    targets = np.column_stack([bottoms.points, np.full(len(low), np.nan)]).take(labels, axis=1)
    # The floor of a valley is as good anywhere, so members that share a cell are let off its width.
    slack = np.append(~bottoms.strict * CELL, 0)[labels]
    gap, farthest = _farthest(extent[::-1], targets, terrain), _farthest(extent, targets, terrain)
    labels[~((gap <= tolerance.near + slack) & (farthest <= tolerance.jitter + slack))] = UNSETTLED
    radius = np.maximum(np.clip(2 * swing, tolerance.near, tolerance.jitter), 1.001 * farthest)
    return bottoms, labels, targets, radius


def _arrivals(legs: list[Leg], ends: Array, targets: Array, radius: Array, terrain: Terrain) -> Array:
    """When each member last came within its radius, interpolated inside the leg in which it did."""
    size = len(radius)
    distances = np.zeros((len(legs) + 1, size), np.float32)
    own = targets = (targets - terrain.centre).astype(np.float32)
    for row, (members, extent) in zip(distances, legs, strict=False):
        if len(members) != own.shape[1]:
            own = targets.take(members, axis=1)
        row[members if len(members) < size else slice(None)] = _farthest(extent, own, terrain)
    numbers = np.arange(1, len(distances) + 1, dtype=np.uint8)[:, None]
    first_inside = ((distances > radius.astype(np.float32)) * numbers).max(axis=0).astype(int)
    cells = first_inside * size + np.arange(size)
    outside, inside = distances.take(cells - size), distances.take(cells)
    share = np.log(outside / radius) / np.log(outside / np.maximum(inside, 1e-30))
    before, after = ends[first_inside - 1], ends[first_inside]
    return np.where(first_inside, np.ceil(before + np.clip(share, 1e-9, 1) * (after - before)), 0)
