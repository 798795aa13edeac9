"""A plain branch and bound for a few hundred nodes, with node weights alone.

Its bound is the first stage of the one in `covering.py`. Without that search's roots, edge weights
and second stage, it takes microseconds to set up, and a fifth of the time to compile.
"""

import math
from functools import partial

import numpy as np

from cliquekit.graph import Adjacency
from cliquekit.solvers.kernels.bitsets import (
    ZERO,
    Words,
    clear_bit,
    count_words,
    drop_lowest,
    find_highest,
    find_lowest,
    set_bit,
)
from cliquekit.solvers.kernels.jit import kernel, new_record, routine
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step,
    update_incumbent,
)
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes

# The rows of `sets`, each by node or by depth.
_ADJACENT, _CANDIDATES, _BRANCHES, _SCRATCH = range(4)
_WEIGHT, _TOTAL, _UNPAID = range(3)  # the rows of `floats`
_NODE_OF, _CLIQUE, _PLACE = range(3)  # the rows of `nodes`


class Position:
    depth: int  # the clique's size; -1 once the search is done


class SmallSearch:
    """A resumable exact search for the heaviest clique of a small graph."""

    def __init__(self, edges: Adjacency, weight: Floats, *, are_conflicts: bool) -> None:
        """Set up the search.

        With `are_conflicts`, `edges` lists the pairs that are not adjacent.
        """
        n_nodes, self._position = len(weight), new_record(Position)
        sets = np.zeros((4, n_nodes + 1, count_words(n_nodes)), np.uint64)
        floats, nodes = np.zeros((3, n_nodes + 1)), np.empty((3, n_nodes), np.uint32)
        floats[_TOTAL, :n_nodes] = weight  # held here until the nodes are ordered
        _order_nodes(edges.offsets, are_conflicts, floats, nodes)
        _fill_bitsets(edges.offsets, edges.neighbours, are_conflicts, nodes, sets)
        monitor = new_monitor(n_nodes)
        self.search = Search(
            monitor, partial(_run_slice, sets, floats, nodes, self._position, monitor), math.inf
        )

    @property
    def is_done(self) -> bool:
        return bool(self._position.depth < 0)


@kernel
def _order_nodes(offsets: Integers, are_conflicts: bool, floats: Floats, nodes: Nodes) -> None:
    """Renumber the nodes so that light ones with few conflicts come first.

    The bound pays for those first, so they are branched on last. The numbering is written into
    `nodes`, and the reordered weights into `floats`.
    """
    weight, keys, n_nodes = floats[_TOTAL], floats[_UNPAID], nodes.shape[1]
    for node in range(n_nodes):
        degree = offsets[node + 1] - offsets[node]
        keys[node] = (degree if are_conflicts else n_nodes - 1 - degree) * np.sqrt(
            np.sqrt(abs(weight[node]))
        )
    for node in range(n_nodes):
        index = 0
        for other in range(n_nodes):
            index += (keys[other] < keys[node]) | ((keys[other] == keys[node]) & (other < node))
        nodes[_NODE_OF, index], nodes[_PLACE, node] = node, index
        floats[_WEIGHT, index] = weight[node]
    floats[_TOTAL, 0] = 0


@kernel
def _fill_bitsets(
    offsets: Integers, neighbours: Nodes, are_conflicts: bool, nodes: Nodes, sets: Words
) -> None:
    """Fill `sets` with each renumbered node's neighbours, and make every node a first branch."""
    index_of, all_nodes = nodes[_PLACE], sets[_CANDIDATES, 0]
    for index in range(len(index_of)):
        set_bit(all_nodes, np.uint64(index))
        set_bit(sets[_BRANCHES, 0], np.uint64(index))
    for node in range(len(index_of)):
        adjacent = sets[_ADJACENT, index_of[node]]
        for entry in range(offsets[node], offsets[node + 1]):
            set_bit(adjacent, np.uint64(index_of[neighbours[entry]]))
        for word in range(len(all_nodes)):
            adjacent[word] ^= all_nodes[word] if are_conflicts else ZERO
        clear_bit(adjacent, np.uint64(index_of[node]))


@kernel
def _run_slice(
    sets: Words, floats: Floats, nodes: Nodes, position: Position, monitor: Monitor
) -> None:
    """Run the plain branch and bound until the slice is over or the search is done."""
    counters, depth, n_words = monitor.counters, position.depth, sets.shape[2]
    while depth >= 0:
        last = n_words - 1
        while last >= 0 and not sets[_BRANCHES, depth, last]:
            last -= 1
        if last < 0:
            depth -= 1
            continue
        if not take_step(counters):
            break
        chosen = find_highest(last, sets[_BRANCHES, depth, last])
        clear_bit(sets[_BRANCHES, depth], chosen)
        clear_bit(sets[_CANDIDATES, depth], chosen)
        for word in range(n_words):
            common = sets[_CANDIDATES, depth, word] & sets[_ADJACENT, chosen, word]
            sets[_CANDIDATES, depth + 1, word] = sets[_BRANCHES, depth + 1, word] = common
        nodes[_CLIQUE, depth] = nodes[_NODE_OF, chosen]
        total = floats[_TOTAL, depth + 1] = floats[_TOTAL, depth] + floats[_WEIGHT, chosen]
        depth += 1
        update_incumbent(monitor, nodes[_CLIQUE][:depth], total)
        gap = counters.weight_to_beat - total
        counters.work_left -= _prune_branches(
            sets, floats, nodes[_PLACE], sets[_BRANCHES, depth], gap
        )
    position.depth = depth


@routine
def _prune_branches(
    sets: Words, floats: Floats, members: Nodes, branches: Words, gap: float
) -> int:
    """Remove from `branches` the nodes that a weighted colouring covers, and return the work done.

    Independent sets pay for the nodes' weights until their capacities add up to `gap`. Only the
    nodes that stay unpaid need a branch.
    """
    unpaid, eligible, n_words, work = floats[_UNPAID], sets[_SCRATCH, 0], len(branches), 0
    for index in range(n_words):
        word = branches[index]
        while word:
            node, word = find_lowest(index, word), drop_lowest(word)
            unpaid[node] = floats[_WEIGHT, node]
            if unpaid[node] <= 0:
                clear_bit(branches, node)
    size = 1
    while gap > 0 and size:
        size, capacity = 0, gap
        for index in range(n_words):
            eligible[index] = branches[index]
        for index in range(n_words):
            word = eligible[index]
            while word:
                node = find_lowest(index, word)
                members[size], size, capacity = node, size + 1, min(capacity, unpaid[node])
                word = drop_lowest(word) & ~sets[_ADJACENT, node, index]
                for later in range(index + 1, n_words):
                    eligible[later] &= ~sets[_ADJACENT, node, later]
        for member in range(size):
            unpaid[members[member]] -= capacity
            if unpaid[members[member]] <= 0:
                clear_bit(branches, np.uint64(members[member]))
        gap, work = gap - capacity, work + 4 + size * (2 + n_words)
    return work
