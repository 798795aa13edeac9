"""The state that a search shares with its driver: steps taken, limits and its best clique.

A search runs in *slices* of a few milliseconds, measured in *work*: array entries visited. The
*incumbent* is the best clique so far.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.kernels.jit import helper, new_record
from cliquekit.solvers.kernels.node_set import Nodes

NO_LIMIT = 2**62
_WORK_PER_STEP = 20  # the fixed cost of a step, on top of the entries that it visits


class Counters:
    """The limits that the driver sets before a slice, and the counts that the search updates."""

    step: int
    step_limit: int
    work_left: int  # in array entries visited, which follows time far better than steps do
    weight_to_beat: float
    min_size: int
    max_size: int
    slice_peak: float  # the heaviest weight in this slice, by which the portfolio scores searches
    incumbent_step: int  # the step at which this search last found a new incumbent
    incumbent_size: int
    has_new_incumbent: bool  # cleared once the driver has read it


class Monitor(NamedTuple):
    """A search's counters, and the last incumbent that it found."""

    counters: Counters
    incumbent: Nodes  # the clique is the first `incumbent_size` entries


class Search(NamedTuple):
    """A resumable search, as the driver sees it."""

    monitor: Monitor
    run_slice: Callable[[], None]
    patience: float  # steps without a new incumbent after which more are unlikely to help


def new_monitor(n_nodes: int) -> Monitor:
    """Return a monitor with no size limit, and room for a clique of `n_nodes`."""
    counters = new_record(Counters)
    counters.max_size = NO_LIMIT
    return Monitor(counters, np.zeros(n_nodes, np.uint32))


@helper
def take_step_or_report(counters: Counters) -> bool:
    """Count a step and return True, unless the slice is over or there is an incumbent to report.

    Unlike `take_step`, it ends the slice once a run of improving steps has ended, so that the
    driver sees the new incumbent at once.
    """
    climb_has_ended = counters.has_new_incumbent and counters.incumbent_step < counters.step
    return not climb_has_ended and take_step(counters)


@helper
def take_step(counters: Counters) -> bool:
    """Count a step and return True, or return False if the slice has no work or steps left."""
    if counters.work_left <= 0 or counters.step >= counters.step_limit:
        return False
    counters.step += 1
    counters.work_left -= _WORK_PER_STEP
    return True


@helper
def update_incumbent(monitor: Monitor, nodes: Nodes, weight: float) -> None:
    """Record a clique as the incumbent if it has at least `min_size` nodes and is heavier.

    A clique of that size also counts towards the slice's peak weight.
    """
    counters = monitor.counters
    if len(nodes) < counters.min_size:
        return
    counters.slice_peak = max(counters.slice_peak, weight)
    if weight > counters.weight_to_beat:
        for index in range(len(nodes)):
            monitor.incumbent[index] = nodes[index]
        counters.weight_to_beat = weight
        counters.incumbent_size = len(nodes)
        counters.incumbent_step = counters.step
        counters.has_new_incumbent = True
        counters.work_left -= len(nodes)
