"""What a search and its driver tell each other: steps taken, limits, and a new incumbent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.kernels.jit import helper, new_record
from cliquekit.solvers.kernels.node_set import Nodes

NO_LIMIT = 2**62
_WORK_PER_STEP = 20  # apart from the entries that it visits


class Counters:
    step: int
    step_limit: int
    work_left: int  # in array entries visited, which follows time far better than steps do
    weight_to_beat: float
    min_size: int
    max_size: int
    slice_peak: float  # the heaviest clique of this slice, which shows how well a search suits
    incumbent_step: int
    incumbent_size: int
    has_new_incumbent: bool  # which the driver has not yet seen


class Monitor(NamedTuple):
    counters: Counters
    incumbent: Nodes  # the first `incumbent_size`: the last clique with which this search set one


class Search(NamedTuple):
    """A resumable search, as the driver sees it."""

    monitor: Monitor
    run_slice: Callable[[], None]
    patience: float  # steps without a new incumbent after which more are unlikely to help


def new_monitor(n_nodes: int) -> Monitor:
    counters = new_record(Counters)
    counters.max_size = NO_LIMIT
    return Monitor(counters, np.zeros(n_nodes, np.uint32))


@helper
def begin_step(counters: Counters) -> bool:
    """Like `take_step`, but a slice also ends after a run of improvements, to report it."""
    climb_has_ended = counters.has_new_incumbent and counters.incumbent_step < counters.step
    return not climb_has_ended and take_step(counters)


@helper
def take_step(counters: Counters) -> bool:
    """Count a step, unless the slice is over."""
    if counters.work_left <= 0 or counters.step >= counters.step_limit:
        return False
    counters.step += 1
    counters.work_left -= _WORK_PER_STEP
    return True


@helper
def update_incumbent(monitor: Monitor, nodes: Nodes, weight: float) -> None:
    counters = monitor.counters
    if len(nodes) < counters.min_size:
        return
    counters.slice_peak = max(counters.slice_peak, weight)
    if weight > counters.weight_to_beat:
        for place in range(len(nodes)):
            monitor.incumbent[place] = nodes[place]
        counters.weight_to_beat = weight
        counters.incumbent_size = len(nodes)
        counters.incumbent_step = counters.step
        counters.has_new_incumbent = True
        counters.work_left -= len(nodes)
