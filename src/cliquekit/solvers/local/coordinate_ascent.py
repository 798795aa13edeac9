"""Coordinate ascent for feature graphs, in memory linear in the features.

A row's cosines to the chosen rows add up to its dot product with their sum. So one step can give
a group its best row, or none, in the time it takes to read that group's features.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import GroupedFeatures
from cliquekit.solvers.kernels.jit import dot, helper, kernel, new_record
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step_or_report,
    update_incumbent,
)
from cliquekit.solvers.kernels.node_set import (
    Nodes,
    NodeSet,
    clear_nodes,
    get_nodes,
    insert_node,
    new_node_set,
    remove_node,
    to_signed,
)
from cliquekit.solvers.kernels.randomness import Random, draw_below, new_random
from cliquekit.solvers.local.base import LocalSearch, Seed


@dataclass(frozen=True)
class AscentParams:
    base_patience: int = 5000
    """The steps without a new incumbent after which the search has stalled, for any graph."""
    patience_sweeps: int = 1000
    """Further sweeps over the groups. A climb takes about four, so this allows some 250 climbs."""


_PARAMS = AscentParams()

_NO_ROW = -1
# Smaller gains are rounding errors, and chasing them might never end.
_MIN_RELATIVE_GAIN = 1e-12

# How a climb fills the groups in its first sweep.
_LIKE_TEMPLATE = 0  # as if all other groups had picked one random row
_GREEDILY = 1  # from one random row, each by the rows chosen before it
_AT_RANDOM = 2


class Rows(NamedTuple):
    """A feature graph's unit vectors and weights.

    Group g is `members[offsets[g]:offsets[g + 1]]`.
    """

    vectors: NDArray[np.floating[Any]]
    weight: NDArray[np.float64]
    offsets: NDArray[np.int64]
    members: Nodes


class Climb:
    """The search since the last restart."""

    construction: int
    template: int
    n_steps: int
    n_steps_unchanged: int
    weight: float


class Choice(NamedTuple):
    """The current clique: at most one row of each group, and the sum of those rows' vectors."""

    row_of_group: NDArray[np.int64]
    chosen: NodeSet
    vector_sum: NDArray[np.float64]
    group_order: NDArray[np.int64]
    climb: Climb
    random: Random


class CoordinateAscent(LocalSearch):
    def runs_alone(self) -> bool:
        """Return whether this is a feature graph with no `max_size`."""
        has_features = isinstance(self.context.graph.edges, GroupedFeatures)
        return has_features and not self.context.has_size_limit

    def start(self, seed: Seed) -> Search:
        """Return one thread's coordinate ascent, which starts with no row chosen."""
        graph = self.context.graph
        features = graph.edges
        assert isinstance(features, GroupedFeatures)
        rows = Rows(
            features.vectors,
            graph.node_weight.astype(np.float64),
            features.offsets,
            features.members,
        )
        choice = Choice(
            row_of_group=np.full(features.n_groups, _NO_ROW),
            chosen=new_node_set(graph.n_nodes),
            vector_sum=np.zeros(features.vectors.shape[1]),
            group_order=np.arange(features.n_groups),
            climb=new_record(Climb),
            random=new_random(seed),
        )
        monitor = new_monitor(graph.n_nodes)
        patience = _PARAMS.base_patience + _PARAMS.patience_sweeps * features.n_groups
        return Search(monitor, partial(_run_slice, rows, choice, monitor), patience)


@kernel
def _run_slice(rows: Rows, choice: Choice, monitor: Monitor) -> None:
    """Run coordinate ascent for one slice. Each step chooses one group's row afresh."""
    climb, n_groups = choice.climb, len(choice.group_order)
    while take_step_or_report(monitor.counters):
        if climb.n_steps == 0 or climb.n_steps_unchanged >= n_groups:
            _restart(rows, choice)
        group = choice.group_order[climb.n_steps % n_groups]
        candidates = rows.members[rows.offsets[group] : rows.offsets[group + 1]]
        previous = choice.row_of_group[group]
        if previous != _NO_ROW:
            _remove_row(previous, rows, choice)
        if climb.n_steps < n_groups:
            row = _choose_first_row(candidates, rows, choice)
        else:
            row = _find_best_row(candidates, previous, rows, choice)
        if row != _NO_ROW:
            _add_row(row, rows, choice)
        choice.row_of_group[group] = row
        is_settled = row == previous and climb.n_steps >= n_groups
        climb.n_steps_unchanged = climb.n_steps_unchanged + 1 if is_settled else 0
        climb.n_steps += 1
        monitor.counters.work_left -= (len(candidates) + 4) * (1 + len(choice.vector_sum) // 4)
        if row != previous:
            update_incumbent(monitor, get_nodes(choice.chosen), climb.weight)


@helper
def _restart(rows: Rows, choice: Choice) -> None:
    """Empty the clique, shuffle the groups, and draw how the next climb fills them."""
    order, climb = choice.group_order, choice.climb
    for index in range(len(order)):
        other = draw_below(choice.random, index + 1)
        order[index], order[other] = order[other], order[index]
        choice.row_of_group[index] = _NO_ROW
    for dimension in range(len(choice.vector_sum)):
        choice.vector_sum[dimension] = 0
    clear_nodes(choice.chosen)
    climb.weight = 0.0
    climb.n_steps = climb.n_steps_unchanged = 0
    # On photos the template finds the best clique most often; the others add variety.
    climb.construction = (_LIKE_TEMPLATE, _LIKE_TEMPLATE, _GREEDILY, _AT_RANDOM)[
        draw_below(choice.random, 4)
    ]
    climb.template = draw_below(choice.random, len(rows.weight))


@helper
def _choose_first_row(candidates: Nodes, rows: Rows, choice: Choice) -> int:
    """Return a group's row for a climb's first sweep: greedy, random, or most like the template."""
    climb = choice.climb
    if climb.construction == _GREEDILY and climb.n_steps > 0:
        return _find_best_row(candidates, _NO_ROW, rows, choice)
    if climb.construction != _LIKE_TEMPLATE:
        return to_signed(candidates[draw_below(choice.random, len(candidates))])
    template, n_other_groups = rows.vectors[climb.template], len(choice.group_order) - 1
    best, best_gain = _NO_ROW, 0.0
    for row in candidates:
        gain = rows.weight[row] + n_other_groups * dot(rows.vectors[row], template)
        if gain > best_gain:
            best, best_gain = row, gain
    return best


@helper
def _find_best_row(candidates: Nodes, previous: int, rows: Rows, choice: Choice) -> int:
    """Return the candidate row that gains most, or `_NO_ROW` if all lose.

    A tie keeps `previous`.
    """
    best, best_gain, previous_gain = _NO_ROW, 0.0, 0.0
    for row in candidates:
        gain = _compute_gain(row, rows, choice)
        if gain > best_gain:
            best, best_gain = row, gain
        if row == previous:
            previous_gain = gain
    is_better = best_gain - previous_gain > _MIN_RELATIVE_GAIN * (1 + best_gain)
    return best if is_better else previous


@helper
def _compute_gain(row: int, rows: Rows, choice: Choice) -> float:
    """Return what an unchosen row would add: its weight plus its cosines to the chosen rows."""
    return float(rows.weight[row] + dot(rows.vectors[row], choice.vector_sum))


@helper
def _add_row(row: int, rows: Rows, choice: Choice) -> None:
    """Add a row to the clique, and update the clique's weight and vector sum."""
    choice.climb.weight += _compute_gain(row, rows, choice)
    insert_node(choice.chosen, row)
    for dimension in range(len(choice.vector_sum)):
        choice.vector_sum[dimension] += rows.vectors[row, dimension]


@helper
def _remove_row(row: int, rows: Rows, choice: Choice) -> None:
    """Remove a row from the clique, and update the clique's weight and vector sum."""
    for dimension in range(len(choice.vector_sum)):
        choice.vector_sum[dimension] -= rows.vectors[row, dimension]
    remove_node(choice.chosen, row)
    choice.climb.weight -= _compute_gain(row, rows, choice)
