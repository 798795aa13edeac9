"""What a search and its driver tell each other: steps taken, limits, and the best clique."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.jit import helper, new_record
from cliquekit.solvers.node_set import Nodes

NO_LIMIT = 2**62
_WORK_PER_STEP = 20  # apart from the entries that it visits


class Tally:
    step: int
    step_limit: int
    work_left: int  # in array entries visited, which follows time far better than steps do
    weight_to_beat: float
    max_size: int
    slice_peak: float  # the heaviest clique of this slice, which shows how well a search suits
    best_step: int
    best_size: int
    has_news: bool  # the driver has not yet seen the best clique


class Ledger(NamedTuple):
    tally: Tally
    best_nodes: Nodes


class Search(NamedTuple):
    """A resumable search, as the driver sees it."""

    ledger: Ledger
    run_slice: Callable[[], None]
    patience: float  # steps without a better clique after which more are unlikely to help


def new_ledger(n_nodes: int) -> Ledger:
    tally = new_record(Tally)
    tally.max_size = NO_LIMIT
    return Ledger(tally, np.zeros(n_nodes, np.uint32))


@helper
def begin_step(tally: Tally) -> bool:
    """Like `take_step`, but a slice also ends after a run of improvements, to report it."""
    climb_has_ended = tally.has_news and tally.best_step < tally.step
    return not climb_has_ended and take_step(tally)


@helper
def take_step(tally: Tally) -> bool:
    """Count a step, unless the slice is over."""
    if tally.work_left <= 0 or tally.step >= tally.step_limit:
        return False
    tally.step += 1
    tally.work_left -= _WORK_PER_STEP
    return True


@helper
def record_if_best(ledger: Ledger, nodes: Nodes, weight: float) -> None:
    tally = ledger.tally
    tally.slice_peak = max(tally.slice_peak, weight)
    if weight > tally.weight_to_beat:
        for place in range(len(nodes)):
            ledger.best_nodes[place] = nodes[place]
        tally.weight_to_beat = weight
        tally.best_size = len(nodes)
        tally.best_step = tally.step
        tally.has_news = True
        tally.work_left -= len(nodes)
