"""Listing maximal cliques by Bron and Kerbosch's search with Tomita's pivot, root by root.

A node that is adjacent to the whole clique but may not join it is *spent*: its cliques have been
listed already. A clique is maximal if it has neither a candidate nor a spent node.
"""

from typing import NamedTuple

import numpy as np

from cliquekit.graph import Graph
from cliquekit.solvers.bounds import colour_graph
from cliquekit.solvers.exact.branch_and_bound import list_edges_and_roots
from cliquekit.solvers.exact.branching import (
    BETWEEN_ROOTS,
    Stack,
    backtrack_to_next,
    enter_branch,
    enter_root,
    get_gains,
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
from cliquekit.solvers.params.running import SliceParams

_SLICES = SliceParams()
_BATCH_NODES = 2**15  # few enough that the first clique comes at once


class SpentNodes(NamedTuple):
    """Bron and Kerbosch's excluded set, at each depth.

    Those in the subproblem, the *inner* ones, are a bitset. The root's earlier neighbours, the
    *outer* ones, may be far more than its later ones, so they are a list.
    """

    inner: Words  # (depths, words)
    n_outer: Integers  # for each depth, how many at the front of `outer` are still spent
    outer: Nodes  # rows of `adjacent`
    adjacent: Words  # (earlier neighbours, words)
    scratch: Words


class BatchSize:
    n_cliques: int


class Batch(NamedTuple):
    """The cliques of one slice. Clique i is the sorted `nodes[offsets[i]:offsets[i + 1]]`."""

    size: BatchSize
    nodes: Nodes
    offsets: Integers
    weights: Floats  # running sums, which with floats may be a little off


class Lister:
    """Lists a graph's maximal cliques, a batch at a time. One of `max_size` counts as maximal."""

    def __init__(self, graph: Graph, min_size: int = 0, max_size: int = NO_LIMIT) -> None:
        edges, roots = list_edges_and_roots(graph, colour_graph(graph))
        capacity, degree = (
            int(np.diff(offsets).max(initial=0)) for offsets in (roots.offsets, edges.offsets)
        )
        sub = new_subproblem(roots, capacity)
        stack, n_words = new_stack(sub, capacity, 0, 1), sub.adjacent.shape[1]
        spent = SpentNodes(
            inner=np.empty_like(stack.candidates),
            n_outer=np.empty(capacity + 1, np.int64),
            outer=np.empty(degree, np.uint32),
            adjacent=np.empty((degree, n_words), np.uint64),
            scratch=np.empty(n_words, np.uint64),
        )
        self._batch = Batch(
            size=new_record(BatchSize),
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

    def list_next_batch(self, weight_to_beat: float) -> tuple[Nodes, Integers, Floats]:
        """Run one slice, and return the maximal cliques in it that outweigh `weight_to_beat`.

        The arrays are the `nodes`, `offsets` and `weights` of a `Batch`. The next call overwrites
        them.
        """
        batch, counters = self._batch, self._counters
        counters.weight_to_beat, counters.work_left = weight_to_beat, _SLICES.work
        batch.size.n_cliques = 0
        _run_slice(*self._state, counters, batch)
        count = batch.size.n_cliques
        offsets = batch.offsets[: count + 1]
        return batch.nodes[: offsets[-1]], offsets, batch.weights[:count]


@kernel
def _run_slice(
    roots: Roots,
    lists: Lists,
    sub: Subproblem,
    stack: Stack,
    spent: SpentNodes,
    cover: Cover,
    sizing: Sizing | None,
    counters: Counters,
    batch: Batch,
) -> None:
    """List maximal cliques into `batch`, until it is full, the slice is over, or none are left."""
    position = stack.position
    while backtrack_to_next(roots, sub, stack, counters):
        if batch.offsets[batch.size.n_cliques] >= _BATCH_NODES or not take_step(counters):
            return
        if position.depth == BETWEEN_ROOTS:
            counters.work_left -= enter_root(roots, sub, stack)
            counters.work_left -= _mark_earlier_spent(roots, lists, sub, stack.clique[0], spent)
        else:
            _mark_branch_spent(sub, spent, position.depth, enter_branch(sub, stack))
        position.depth += 1
        depth, n_words = position.depth, sub.extent.n_words
        is_full = depth + 1 >= counters.max_size
        if has_any_bit(stack.candidates[depth], n_words) and not is_full:
            _choose_listing_branches(sub, stack, spent, cover, sizing, counters)
            continue
        clear_all_bits(stack.branches[depth], n_words)
        is_maximal = spent.n_outer[depth] == 0 and not has_any_bit(spent.inner[depth], n_words)
        is_wanted = depth + 1 >= counters.min_size and stack.weight[depth] > counters.weight_to_beat
        if (is_maximal or is_full) and is_wanted:
            _add_to_batch(batch, stack.clique[: depth + 1], stack.weight[depth])


@routine
def _mark_earlier_spent(
    roots: Roots, lists: Lists, sub: Subproblem, root: int, spent: SpentNodes
) -> int:
    """Start a root's excluded set with its earlier neighbours, and return the work done.

    Their cliques are listed under other roots.
    """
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
            # A node with no neighbour in the subproblem would drop out at any branch.
            n_outer += n_nodes == 0 or has_any_bit(row, n_words)
    for number in range(n_nodes):
        sub.number_of[sub.node_of[number]] = OUTSIDE
    clear_all_bits(spent.inner[0], n_words)
    spent.n_outer[0] = n_outer
    return work


@helper
def _mark_branch_spent(sub: Subproblem, spent: SpentNodes, depth: int, chosen: np.uint64) -> None:
    """Update the excluded set on entering the branch of `chosen`.

    The next depth keeps the spent neighbours of `chosen`. At this depth, `chosen` becomes spent for
    the later branches.
    """
    for index in range(sub.extent.n_words):
        spent.inner[depth + 1, index] = spent.inner[depth, index] & sub.adjacent[chosen, index]
    set_bit(spent.inner[depth], chosen)
    n_kept = 0
    for position in range(spent.n_outer[depth]):
        row = spent.outer[position]
        if has_bit(spent.adjacent[row], chosen):
            spent.outer[position], spent.outer[n_kept] = spent.outer[n_kept], row
            n_kept += 1
    spent.n_outer[depth + 1] = n_kept


@helper
def _choose_listing_branches(
    sub: Subproblem,
    stack: Stack,
    spent: SpentNodes,
    cover: Cover,
    sizing: Sizing | None,
    counters: Counters,
) -> None:
    """Set the candidates to branch on at the current depth.

    Every wanted clique has a non-neighbour of the pivot, and also a node that the colouring bound
    leaves unpaid. So the smaller of these two sets is enough.
    """
    depth, n_words = stack.position.depth, sub.extent.n_words
    candidates, branches = stack.candidates[depth], stack.branches[depth]
    n_candidates = count_common(candidates, candidates, n_words)
    min_added, max_added = counters.min_size - depth - 1, counters.max_size - depth - 1
    copy_bits(branches, candidates, n_words)
    # Otherwise a clique of `max_size` might hold only the pivot's neighbours.
    if n_candidates < max_added:
        _drop_pivot_neighbours(sub, spent, depth, branches, n_candidates)
        counters.work_left -= (n_candidates + spent.n_outer[depth]) * n_words
    gain, gap = get_gains(stack), counters.weight_to_beat - stack.weight[depth]
    if gap >= 0 and has_any_bit(branches, n_words):
        counters.work_left -= choose_branches(sub, cover, candidates, gain, gap, spent.scratch)
        keep_smaller_set(branches, spent.scratch, n_words)
    if sizing is not None:
        counters.work_left -= narrow_branches(
            sub, cover, sizing, candidates, gain, gap, min_added, max_added, branches
        )


@helper
def _drop_pivot_neighbours(
    sub: Subproblem, spent: SpentNodes, depth: int, candidates: Words, n_candidates: int
) -> None:
    """Remove the pivot's neighbours from `candidates`, since they need no branch.

    The pivot is the node, spent or not, with the most neighbours among the candidates.
    """
    n_words, pivot_neighbours, best_count = sub.extent.n_words, sub.adjacent[0], -1
    for row in spent.outer[: spent.n_outer[depth]]:
        count = count_common(spent.adjacent[row], candidates, n_words)
        if count > best_count:
            pivot_neighbours, best_count = spent.adjacent[row], count
    for index in range(n_words):
        word = candidates[index] | spent.inner[depth, index]
        while word and best_count < n_candidates:
            node, word = find_lowest(index, word), drop_lowest(word)
            count = count_common(sub.adjacent[node], candidates, n_words)
            if count > best_count:
                pivot_neighbours, best_count = sub.adjacent[node], count
    for index in range(n_words):
        candidates[index] &= ~pivot_neighbours[index]


@helper
def _add_to_batch(batch: Batch, clique: Nodes, weight: float) -> None:
    """Append a clique, with its nodes sorted, and its weight to the batch."""
    number = batch.size.n_cliques
    start = batch.offsets[number]
    for index in range(len(clique)):  # an insertion sort
        slot = start + index
        while slot > start and batch.nodes[slot - 1] > clique[index]:
            batch.nodes[slot] = batch.nodes[slot - 1]
            slot -= 1
        batch.nodes[slot] = clique[index]
    batch.offsets[number + 1], batch.weights[number] = start + len(clique), weight
    batch.size.n_cliques += 1
