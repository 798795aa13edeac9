"""Listing maximal cliques: Bron and Kerbosch's search with Tomita's pivot, one root at a time.

A node that is adjacent to the whole clique but may not join it is *spent*: its cliques have been
listed already. A clique is maximal if it has neither a candidate nor a spent node.
"""

from typing import NamedTuple

import numpy as np

from cliquekit.graph import Graph
from cliquekit.solvers.bounds import colours_of
from cliquekit.solvers.exact.branch_and_bound import listed_roots
from cliquekit.solvers.exact.branching import (
    BETWEEN_ROOTS,
    Stack,
    enter_branch,
    enter_root,
    gain_at,
    has_more,
    new_stack,
)
from cliquekit.solvers.exact.covering import Cover, choose_branches, new_cover
from cliquekit.solvers.exact.roots import Roots
from cliquekit.solvers.exact.sizing import Sizing, narrow_branches, new_sizing
from cliquekit.solvers.exact.subproblem import OUTSIDE, Subproblem, new_subproblem
from cliquekit.solvers.kernels.bitsets import (
    Words,
    clear_all_bits,
    copy_bits,
    count_common,
    drop_lowest,
    find_lowest,
    has_any_bit,
    has_bit,
    keep_smaller_set,
    set_bit,
)
from cliquekit.solvers.kernels.jit import helper, kernel, new_record, routine
from cliquekit.solvers.kernels.lists import Lists, get_list, to_lists
from cliquekit.solvers.kernels.monitor import NO_LIMIT, Counters, take_step
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes
from cliquekit.solvers.params import SliceParams

_SLICES = SliceParams()
_BATCH_NODES = 2**15  # few enough that the first clique comes at once


class Spent(NamedTuple):
    """Those in the subproblem are a bitset. The root's earlier neighbours, the *outer* ones, may
    be far more than its later ones, so they are a list.
    """

    inner: Words  # (depths, words)
    n_outer: Integers  # for each depth: so many at the front of `outer`
    outer: Nodes  # rows of `adjacent`
    adjacent: Words  # (earlier neighbours, words)
    scratch: Words


class Fill:
    n_cliques: int


class Batch(NamedTuple):
    """Clique i is the sorted `nodes[offsets[i]:offsets[i + 1]]`."""

    fill: Fill
    nodes: Nodes
    offsets: Integers
    weights: Floats  # running sums, which with floats may be a little off


class Lister:
    """A clique of `max_size` nodes counts as maximal."""

    def __init__(self, graph: Graph, min_size: int = 0, max_size: int = NO_LIMIT) -> None:
        edges, roots = listed_roots(graph, colours_of(graph))
        capacity, degree = (
            int(np.diff(each).max(initial=0)) for each in (roots.offsets, edges.offsets)
        )
        sub = new_subproblem(roots, capacity)
        stack, n_words = new_stack(sub, capacity, 0, 1), sub.adjacent.shape[1]
        spent = Spent(
            inner=np.empty_like(stack.candidates),
            n_outer=np.empty(capacity + 1, np.int64),
            outer=np.empty(degree, np.uint32),
            adjacent=np.empty((degree, n_words), np.uint64),
            scratch=np.empty(n_words, np.uint64),
        )
        self._batch = Batch(
            fill=new_record(Fill),
            nodes=np.empty(_BATCH_NODES + capacity + 1, np.uint32),
            offsets=np.zeros(_BATCH_NODES + 1, np.int64),
            weights=np.empty(_BATCH_NODES),
        )
        self._counters = counters = new_record(Counters)
        counters.min_size, counters.max_size, counters.step_limit = min_size, max_size, NO_LIMIT
        self._position = stack.position
        sizing = new_sizing(capacity) if min_size > 1 or max_size < graph.n_nodes else None
        self._state = roots, to_lists(edges), sub, stack, spent, new_cover(capacity), sizing

    @property
    def is_done(self) -> bool:
        return bool(self._position.is_done)

    @property
    def n_steps(self) -> int:
        return int(self._counters.step)

    def next_batch(self, weight_to_beat: float) -> tuple[Nodes, Integers, Floats]:
        """Run one slice. The arrays are as in `Batch`, and last until the next call."""
        batch, counters = self._batch, self._counters
        counters.weight_to_beat, counters.work_left = weight_to_beat, _SLICES.work
        batch.fill.n_cliques = 0
        _run(*self._state, counters, batch)
        count = batch.fill.n_cliques
        offsets = batch.offsets[: count + 1]
        return batch.nodes[: offsets[-1]], offsets, batch.weights[:count]


@kernel
def _run(
    roots: Roots,
    lists: Lists,
    sub: Subproblem,
    stack: Stack,
    spent: Spent,
    cover: Cover,
    sizing: Sizing | None,
    counters: Counters,
    batch: Batch,
) -> None:
    position = stack.position
    while has_more(roots, sub, stack, counters):
        if batch.offsets[batch.fill.n_cliques] >= _BATCH_NODES or not take_step(counters):
            return
        if position.depth == BETWEEN_ROOTS:
            counters.work_left -= enter_root(roots, sub, stack)
            counters.work_left -= _spend_earlier(roots, lists, sub, stack.clique[0], spent)
        else:
            _spend_branch(sub, spent, position.depth, enter_branch(sub, stack))
        position.depth += 1
        depth, n_words = position.depth, sub.extent.n_words
        is_full = depth + 1 >= counters.max_size
        if has_any_bit(stack.candidates[depth], n_words) and not is_full:
            _choose_branches(sub, stack, spent, cover, sizing, counters)
            continue
        clear_all_bits(stack.branches[depth], n_words)
        is_maximal = spent.n_outer[depth] == 0 and not has_any_bit(spent.inner[depth], n_words)
        is_enough = depth + 1 >= counters.min_size and stack.weight[depth] > counters.weight_to_beat
        if (is_maximal or is_full) and is_enough:
            _add_to(batch, stack.clique[: depth + 1], stack.weight[depth])


@routine
def _spend_earlier(roots: Roots, lists: Lists, sub: Subproblem, root: int, spent: Spent) -> int:
    """Return the work done."""
    n_nodes, n_words, n_outer, work = sub.extent.n_nodes, sub.extent.n_words, 0, 0
    for number in range(n_nodes):
        sub.number_of[sub.node_of[number]] = number
    for node in get_list(lists, root):
        if sub.number_of[node] == OUTSIDE:
            row = spent.adjacent[n_outer]
            clear_all_bits(row, n_words)
            for later in roots.later[roots.offsets[node] : roots.offsets[node + 1]]:
                if sub.number_of[later] != OUTSIDE:
                    set_bit(row, sub.number_of[later])
            work += roots.offsets[node + 1] - roots.offsets[node]
            spent.outer[n_outer] = n_outer
            n_outer += n_nodes == 0 or has_any_bit(row, n_words)  # else it is gone after any branch
    for number in range(n_nodes):
        sub.number_of[sub.node_of[number]] = OUTSIDE
    clear_all_bits(spent.inner[0], n_words)
    spent.n_outer[0] = n_outer
    return work


@helper
def _spend_branch(sub: Subproblem, spent: Spent, depth: int, chosen: np.uint64) -> None:
    """The branch keeps the spent neighbours of `chosen`, which is then spent for its siblings."""
    for place in range(sub.extent.n_words):
        spent.inner[depth + 1, place] = spent.inner[depth, place] & sub.adjacent[chosen, place]
    set_bit(spent.inner[depth], chosen)
    n_kept = 0
    for index in range(spent.n_outer[depth]):
        row = spent.outer[index]
        if has_bit(spent.adjacent[row], chosen):
            spent.outer[index], spent.outer[n_kept] = spent.outer[n_kept], row
            n_kept += 1
    spent.n_outer[depth + 1] = n_kept


@helper
def _choose_branches(
    sub: Subproblem,
    stack: Stack,
    spent: Spent,
    cover: Cover,
    sizing: Sizing | None,
    counters: Counters,
) -> None:
    """Every wanted clique has a non-neighbour of the pivot, and also a node that the bound leaves
    unpaid. So the fewer of the two will do.
    """
    depth, n_words = stack.position.depth, sub.extent.n_words
    candidates, branches = stack.candidates[depth], stack.branches[depth]
    n_candidates = count_common(candidates, candidates, n_words)
    least, most = counters.min_size - depth - 1, counters.max_size - depth - 1
    copy_bits(branches, candidates, n_words)
    if n_candidates < most:  # or a full clique might consist of the pivot's neighbours
        _spare_pivots_neighbours(sub, spent, depth, branches, n_candidates)
        counters.work_left -= (n_candidates + spent.n_outer[depth]) * n_words
    gain, gap = gain_at(stack), counters.weight_to_beat - stack.weight[depth]
    if gap >= 0 and has_any_bit(branches, n_words):
        counters.work_left -= choose_branches(sub, cover, candidates, gain, gap, spent.scratch)
        keep_smaller_set(branches, spent.scratch, n_words)
    if sizing is not None:
        counters.work_left -= narrow_branches(
            sub, cover, sizing, candidates, gain, gap, least, most, branches
        )


@helper
def _spare_pivots_neighbours(
    sub: Subproblem, spent: Spent, depth: int, candidates: Words, n_candidates: int
) -> None:
    """The pivot is the node, spent or not, with the most neighbours among the candidates."""
    n_words, best, most = sub.extent.n_words, sub.adjacent[0], -1
    for row in spent.outer[: spent.n_outer[depth]]:
        count = count_common(spent.adjacent[row], candidates, n_words)
        if count > most:
            best, most = spent.adjacent[row], count
    for place in range(n_words):
        word = candidates[place] | spent.inner[depth, place]
        while word and most < n_candidates:
            node, word = find_lowest(place, word), drop_lowest(word)
            count = count_common(sub.adjacent[node], candidates, n_words)
            if count > most:
                best, most = sub.adjacent[node], count
    for place in range(n_words):
        candidates[place] &= ~best[place]


@helper
def _add_to(batch: Batch, clique: Nodes, weight: float) -> None:
    number = batch.fill.n_cliques
    start = batch.offsets[number]
    for index in range(len(clique)):  # an insertion sort
        place = start + index
        while place > start and batch.nodes[place - 1] > clique[index]:
            batch.nodes[place] = batch.nodes[place - 1]
            place -= 1
        batch.nodes[place] = clique[index]
    batch.offsets[number + 1], batch.weights[number] = start + len(clique), weight
    batch.fill.n_cliques += 1
