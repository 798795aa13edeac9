"""Branch and reduce, for an independent set problem of a few hundred nodes and few conflicts.

Each step removes the nodes that have at most two neighbours, and tries the bound of
`propagation.py`. It then branches on the node whose removal thins the graph most: first with that
node in the set, and then without it. A node is *alive* until it is decided.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.conflicts import Conflicts, Mask
from cliquekit.solvers.exact.propagation import Cover, is_bounded, new_cover
from cliquekit.solvers.kernels.bitsets import (
    ONE,
    Words,
    clear_all_bits,
    clear_bit,
    count_common,
    count_words,
    drop_lowest,
    find_lowest,
    has_bit,
    set_bit,
)
from cliquekit.solvers.kernels.jit import helper, kernel, new_record, routine
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step,
    update_incumbent,
)
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes, to_signed

_ALIVE, _BY_DEGREE, _DEGREE_START = range(3)  # the rows of `Scratch.nodes`


class Position:
    depth: int  # the number of nodes taken by branching; -1 once the search is done
    n_decided: int  # the number of rows of the trail that are in use


class Tree(NamedTuple):
    """The search's stack and current graph. `alive`, `weight` and `total` have a row per depth."""

    adjacent: Words
    alive: Words
    weight: Floats
    total: Floats
    branched_at: Integers  # for each depth, the trail's row with the node that it branched on
    # The decisions so far. Each row has a node and up to two neighbours, and the node is in the set
    # unless one of them is. After a fold, the node stands for both neighbours instead.
    trail: Nodes
    toggled: Words  # for each row of the trail, the edges of its node that a fold has changed
    changed: Words  # the nodes whose neighbours have changed since the reductions last saw them
    position: Position


class Scratch(NamedTuple):
    lists: Lists  # the neighbour lists among the nodes that are alive
    nodes: Nodes
    is_chosen: Mask


class BranchAndReduce:
    """A resumable exact search for the heaviest independent set. Every weight must be positive."""

    def __init__(self, conflicts: Conflicts) -> None:
        n_nodes, self._position = conflicts.n_nodes, new_record(Position)
        n_words = count_words(n_nodes)
        is_adjacent = np.zeros((n_nodes + 1, 64 * n_words), bool)
        is_adjacent[conflicts.edges.list_tails(), conflicts.edges.neighbours] = True
        is_adjacent[n_nodes, :n_nodes] = True
        rows = np.packbits(is_adjacent, axis=1, bitorder="little").view("<u8").astype(np.uint64)
        alive, toggled = np.zeros((2, n_nodes + 1, n_words), np.uint64)
        weight, total = np.empty((n_nodes + 1, n_nodes)), np.zeros(n_nodes + 1)
        alive[0], weight[0] = rows[n_nodes], conflicts.weight
        branched_at, trail = np.zeros(n_nodes + 1, np.int64), np.zeros((n_nodes, 3), np.uint32)
        tree = Tree(
            rows[:-1], alive, weight, total, branched_at, trail, toggled, rows[-1], self._position
        )
        start, stop = np.zeros((2, n_nodes), np.int64)
        lists = Lists(start, stop, np.empty(n_nodes**2, np.uint32))
        nodes = np.zeros((3, n_nodes + 1), np.uint32)
        scratch, monitor = Scratch(lists, nodes, np.zeros(n_nodes + 1, bool)), new_monitor(n_nodes)
        run_slice = partial(_run_slice, tree, scratch, new_cover(n_nodes), monitor)
        self.search = Search(monitor, run_slice, math.inf)

    @property
    def is_done(self) -> bool:
        return bool(self._position.depth < 0)


@kernel
def _run_slice(tree: Tree, scratch: Scratch, cover: Cover, monitor: Monitor) -> None:
    """Run branch and reduce until the slice is over or the search is done."""
    position, counters, lists = tree.position, monitor.counters, scratch.lists
    while position.depth >= 0 and take_step(counters):
        _reduce_low_degrees(tree)
        total, weight = tree.total[position.depth], tree.weight[position.depth]
        if total > counters.weight_to_beat:
            _record_incumbent(tree, scratch, monitor)
        nodes = scratch.nodes[_BY_DEGREE][: _list_alive_nodes(tree, scratch)]
        cover.tally.work = 20 * len(nodes)
        if is_bounded(lists, nodes, weight, counters.weight_to_beat - total, cover):
            _backtrack(tree)
        else:
            _take_node(tree, lists, _choose_branch_node(lists, nodes, weight))
        counters.work_left -= cover.tally.work


@routine
def _reduce_low_degrees(tree: Tree) -> None:
    """Decide or fold the changed nodes that have at most two neighbours, until none is left."""
    changed, alive, n_words = tree.changed, tree.alive[tree.position.depth], len(tree.changed)
    index = to_signed(0)
    while index < n_words:
        word = changed[index] & alive[index]
        if not word:
            index += 1
            continue
        node = find_lowest(index, word)
        clear_bit(changed, node)
        if count_common(tree.adjacent[node], alive, n_words) <= 2:
            _fold_node(tree, node)
            index = 0


@helper
def _fold_node(tree: Tree, node: np.uint64) -> None:
    """Add the weight of a node with at most two neighbours to the total, and subtract it from them.

    If the two are not adjacent, a set with both would be charged twice. So the node then stays as
    their *fold*, which conflicts with all that they do, and weighs the difference. Nothing changes
    if both such neighbours outweigh the node.
    """
    position, adjacent, n_words = tree.position, tree.adjacent, len(tree.changed)
    alive, weight = tree.alive[position.depth], tree.weight[position.depth]
    row, toggled, degree = tree.trail[position.n_decided], tree.toggled[position.n_decided], 0
    row[0], row[1], row[2] = node, len(weight), len(weight)
    for index in range(n_words):
        word = adjacent[node, index] & alive[index]
        while word:
            degree += 1
            row[degree], word = find_lowest(index, word), drop_lowest(word)
    node_weight, one, other, fold_weight = weight[node], row[1], row[2], 0.0
    if degree == 2 and not has_bit(adjacent[one], other):
        if min(weight[one], weight[other]) > node_weight:
            return  # all three nodes would stay, so a fold would gain nothing
        fold_weight = (
            node_weight
            + min(weight[one] - node_weight, 0.0)
            + min(weight[other] - node_weight, 0.0)
        )
    clear_all_bits(toggled, n_words)
    if fold_weight > 0:
        for index in range(n_words):
            toggled[index] = (adjacent[one, index] | adjacent[other, index]) & alive[index]
        clear_bit(toggled, node)
        set_bit(toggled, np.uint64(one))
        set_bit(toggled, np.uint64(other))
        _toggle_edges(tree, position.n_decided)
    position.n_decided += 1
    tree.total[position.depth] += node_weight
    for index in range(degree + 1):
        member = np.uint64(row[index])
        weight[member] = weight[member] - node_weight if index else fold_weight
        set_bit(tree.changed, member)
        _mark_neighbours(tree, member)
        if weight[member] <= 0:
            clear_bit(alive, member)


@routine
def _toggle_edges(tree: Tree, row: int) -> None:
    """Flip the edges that the fold in this row of the trail changes. A second call undoes that."""
    node = np.uint64(tree.trail[row, 0])
    node_index, node_bit = node >> np.uint64(6), ONE << (node & np.uint64(63))
    for index in range(len(tree.changed)):
        word = tree.toggled[row, index]
        tree.adjacent[node, index] ^= word
        while word:
            tree.adjacent[find_lowest(index, word), node_index] ^= node_bit
            word = drop_lowest(word)


@helper
def _mark_neighbours(tree: Tree, node: np.uint64) -> None:
    """Mark a node's neighbours as changed, so that the reductions look at them again."""
    for index in range(len(tree.changed)):
        tree.changed[index] |= tree.adjacent[node, index]


@routine
def _list_alive_nodes(tree: Tree, scratch: Scratch) -> int:
    """Write the undecided nodes' neighbour lists into `scratch`, and return the number of nodes.

    The nodes themselves are written there too, by rising degree.
    """
    alive, lists, nodes = tree.alive[tree.position.depth], scratch.lists, scratch.nodes
    alive_nodes, by_degree, starts = nodes[_ALIVE], nodes[_BY_DEGREE], nodes[_DEGREE_START]
    n_alive, end = 0, np.uint64(0)
    for index in range(len(starts)):
        starts[index] = 0
    for node_index in range(len(alive)):
        node_word = alive[node_index]
        while node_word:
            node, node_word = find_lowest(node_index, node_word), drop_lowest(node_word)
            lists.start[node] = end
            for index in range(len(alive)):
                word = tree.adjacent[node, index] & alive[index]
                while word:
                    lists.entries[end], word = find_lowest(index, word), drop_lowest(word)
                    end += ONE
            lists.stop[node], alive_nodes[n_alive] = end, node
            n_alive += 1
            starts[lists.stop[node] - lists.start[node] + 1] += 1
    for degree in range(n_alive):
        starts[degree + 1] += starts[degree]
    for alive_node in alive_nodes[:n_alive]:
        degree = lists.stop[alive_node] - lists.start[alive_node]
        by_degree[starts[degree]] = alive_node
        starts[degree] += 1
    return n_alive


@routine
def _choose_branch_node(lists: Lists, nodes: Nodes, weight: Floats) -> np.uint64:
    """Return the node to branch on: the one whose edges score highest.

    An edge scores the weight of its lighter end, and more if its other end has few neighbours.
    """
    best, best_merit = nodes[0], 0.0
    for node in nodes:
        merit = 0.0
        for other in get_list(lists, node):
            degree = lists.stop[other] - lists.start[other]
            merit += min(weight[node], weight[other]) * (1 + 2 / degree)
        if merit > best_merit:
            best, best_merit = node, merit
    return np.uint64(best)


@routine
def _take_node(tree: Tree, lists: Lists, node: np.uint64) -> None:
    """Branch: go one level deeper, with `node` in the set and its neighbours removed."""
    position, depth, n_nodes = tree.position, tree.position.depth, len(tree.adjacent)
    row = tree.branched_at[depth] = position.n_decided
    tree.trail[row, 0], tree.trail[row, 1], tree.trail[row, 2] = node, n_nodes, n_nodes
    clear_bit(tree.alive[depth], node)
    for index in range(len(tree.changed)):
        tree.alive[depth + 1, index] = tree.alive[depth, index] & ~tree.adjacent[node, index]
        tree.toggled[row, index] = 0
    for other in range(n_nodes):
        tree.weight[depth + 1, other] = tree.weight[depth, other]
    for neighbour in get_list(lists, to_signed(node)):
        _mark_neighbours(tree, np.uint64(neighbour))
    tree.total[depth + 1] = tree.total[depth] + tree.weight[depth, node]
    position.depth, position.n_decided = depth + 1, row + 1


@routine
def _backtrack(tree: Tree) -> None:
    """Undo the last branch, and go on with its node left out of the set."""
    position = tree.position
    position.depth -= 1
    if position.depth >= 0:
        while position.n_decided > tree.branched_at[position.depth]:
            position.n_decided -= 1
            _toggle_edges(tree, position.n_decided)
        _mark_neighbours(tree, np.uint64(tree.trail[position.n_decided, 0]))


@routine
def _record_incumbent(tree: Tree, scratch: Scratch, monitor: Monitor) -> None:
    """Rebuild the current set by reading the trail backwards, and make it the incumbent."""
    is_chosen, members, n_members = scratch.is_chosen, scratch.nodes[_ALIVE], 0
    for row in range(tree.position.n_decided - 1, -1, -1):
        node, one, other = tree.trail[row, 0], tree.trail[row, 1], tree.trail[row, 2]
        if is_chosen[node]:
            is_chosen[one] = is_chosen[other] = True
        is_chosen[node] = not (is_chosen[one] or is_chosen[other])
    for member in range(len(tree.adjacent)):
        members[n_members] = member
        n_members += is_chosen[member]
        is_chosen[member] = False
    update_incumbent(monitor, members[:n_members], tree.total[tree.position.depth])
