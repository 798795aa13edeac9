"""Branch and reduce, for an independent set problem of a few hundred nodes and few conflicts.

Each step removes the nodes that have at most two neighbours, tries the bound of `propagation.py`,
and branches on the node whose loss thins the graph most: first with it, and then without.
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

_LIVING, _BY_DEGREE, _DEGREE_START = range(3)  # the rows of `Scratch.nodes`


class Position:
    depth: int  # the nodes that branching has taken; -1 at the end
    n_decided: int  # the rows of the trail


class Tree(NamedTuple):
    """The graph of the current step. `alive`, `weight` and `total` have a row for each depth."""

    adjacent: Words
    alive: Words
    weight: Floats
    total: Floats
    branched_at: Integers  # for each depth, the trail's row with the node that it branched on
    # Each row has a node and up to two neighbours. The node is in the set unless one of them is.
    # After a fold, it stands for both neighbours instead.
    trail: Nodes
    toggled: Words  # for each row of the trail, the edges of its node that a fold has changed
    changed: Words  # the nodes whose neighbours have changed since the reductions saw them
    position: Position


class Scratch(NamedTuple):
    lists: Lists  # of the living nodes' living neighbours
    nodes: Nodes
    is_chosen: Mask


class BranchAndReduce:
    """Every weight must be positive."""

    def __init__(self, conflicts: Conflicts) -> None:
        n_nodes, self._position = conflicts.n_nodes, new_record(Position)
        n_words = count_words(n_nodes)
        is_adjacent = np.zeros((n_nodes + 1, 64 * n_words), bool)
        is_adjacent[conflicts.edges.owners(), conflicts.edges.neighbours] = True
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
        run_slice = partial(_run, tree, scratch, new_cover(n_nodes), monitor)
        self.search = Search(monitor, run_slice, math.inf)

    @property
    def is_done(self) -> bool:
        return bool(self._position.depth < 0)


@kernel
def _run(tree: Tree, scratch: Scratch, cover: Cover, monitor: Monitor) -> None:
    position, counters, lists = tree.position, monitor.counters, scratch.lists
    while position.depth >= 0 and take_step(counters):
        _reduce(tree)
        total, weight = tree.total[position.depth], tree.weight[position.depth]
        if total > counters.weight_to_beat:
            _record(tree, scratch, monitor)
        nodes = scratch.nodes[_BY_DEGREE][: _list_living(tree, scratch)]
        cover.tally.work = 20 * len(nodes)
        if is_bounded(lists, nodes, weight, counters.weight_to_beat - total, cover):
            _go_back(tree)
        else:
            _branch(tree, lists, _choose_node(lists, nodes, weight))
        counters.work_left -= cover.tally.work


@routine
def _reduce(tree: Tree) -> None:
    changed, alive, n_words = tree.changed, tree.alive[tree.position.depth], len(tree.changed)
    place = to_signed(0)
    while place < n_words:
        word = changed[place] & alive[place]
        if not word:
            place += 1
            continue
        node = find_lowest(place, word)
        clear_bit(changed, node)
        if count_common(tree.adjacent[node], alive, n_words) <= 2:
            _decide(tree, node)
            place = 0


@helper
def _decide(tree: Tree, node: np.uint64) -> None:
    """Count a node's weight as certain, so that its neighbours are worth only what they add.

    That charges twice for choosing two unjoined neighbours. So the node stays as their *fold*,
    which conflicts with all that they do, and pays the difference back.
    """
    position, adjacent, n_words = tree.position, tree.adjacent, len(tree.changed)
    alive, weight = tree.alive[position.depth], tree.weight[position.depth]
    row, toggled, degree = tree.trail[position.n_decided], tree.toggled[position.n_decided], 0
    row[0], row[1], row[2] = node, len(weight), len(weight)
    for place in range(n_words):
        word = adjacent[node, place] & alive[place]
        while word:
            degree += 1
            row[degree], word = find_lowest(place, word), drop_lowest(word)
    own, one, other, fold_weight = weight[node], row[1], row[2], 0.0
    if degree == 2 and not has_bit(adjacent[one], other):
        if min(weight[one], weight[other]) > own:
            return  # all three would stay
        fold_weight = own + min(weight[one] - own, 0.0) + min(weight[other] - own, 0.0)
    clear_all_bits(toggled, n_words)
    if fold_weight > 0:
        for place in range(n_words):
            toggled[place] = (adjacent[one, place] | adjacent[other, place]) & alive[place]
        clear_bit(toggled, node)
        set_bit(toggled, np.uint64(one))
        set_bit(toggled, np.uint64(other))
        _toggle_edges(tree, position.n_decided)
    position.n_decided += 1
    tree.total[position.depth] += own
    for place in range(degree + 1):
        each = np.uint64(row[place])
        weight[each] = weight[each] - own if place else fold_weight
        set_bit(tree.changed, each)
        _mark_neighbours(tree, each)
        if weight[each] <= 0:
            clear_bit(alive, each)


@routine
def _toggle_edges(tree: Tree, row: int) -> None:
    """Make the changes of a row of the trail, or undo them."""
    node = np.uint64(tree.trail[row, 0])
    own_place, own_bit = node >> np.uint64(6), ONE << (node & np.uint64(63))
    for place in range(len(tree.changed)):
        word = tree.toggled[row, place]
        tree.adjacent[node, place] ^= word
        while word:
            tree.adjacent[find_lowest(place, word), own_place] ^= own_bit
            word = drop_lowest(word)


@helper
def _mark_neighbours(tree: Tree, node: np.uint64) -> None:
    for place in range(len(tree.changed)):
        tree.changed[place] |= tree.adjacent[node, place]


@routine
def _list_living(tree: Tree, scratch: Scratch) -> int:
    """List their neighbours, sort them by degree, and return their number."""
    alive, lists, nodes = tree.alive[tree.position.depth], scratch.lists, scratch.nodes
    living, by_degree, starts = nodes[_LIVING], nodes[_BY_DEGREE], nodes[_DEGREE_START]
    n_living, end = 0, np.uint64(0)
    for place in range(len(starts)):
        starts[place] = 0
    for node_place in range(len(alive)):
        node_word = alive[node_place]
        while node_word:
            node, node_word = find_lowest(node_place, node_word), drop_lowest(node_word)
            lists.start[node] = end
            for place in range(len(alive)):
                word = tree.adjacent[node, place] & alive[place]
                while word:
                    lists.entries[end], word = find_lowest(place, word), drop_lowest(word)
                    end += ONE
            lists.stop[node], living[n_living] = end, node
            n_living += 1
            starts[lists.stop[node] - lists.start[node] + 1] += 1
    for degree in range(n_living):
        starts[degree + 1] += starts[degree]
    for each in living[:n_living]:
        degree = lists.stop[each] - lists.start[each]
        by_degree[starts[degree]] = each
        starts[degree] += 1
    return n_living


@routine
def _choose_node(lists: Lists, nodes: Nodes, weight: Floats) -> np.uint64:
    """Choose by the edges: each counts as its lighter end, and more if its far end has few."""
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
def _branch(tree: Tree, lists: Lists, node: np.uint64) -> None:
    """Go one deeper, with the node in the set."""
    position, depth, n_nodes = tree.position, tree.position.depth, len(tree.adjacent)
    row = tree.branched_at[depth] = position.n_decided
    tree.trail[row, 0], tree.trail[row, 1], tree.trail[row, 2] = node, n_nodes, n_nodes
    clear_bit(tree.alive[depth], node)
    for place in range(len(tree.changed)):
        tree.alive[depth + 1, place] = tree.alive[depth, place] & ~tree.adjacent[node, place]
        tree.toggled[row, place] = 0
    for other in range(n_nodes):
        tree.weight[depth + 1, other] = tree.weight[depth, other]
    for neighbour in get_list(lists, to_signed(node)):
        _mark_neighbours(tree, np.uint64(neighbour))
    tree.total[depth + 1] = tree.total[depth] + tree.weight[depth, node]
    position.depth, position.n_decided = depth + 1, row + 1


@routine
def _go_back(tree: Tree) -> None:
    """Undo the last branch, and go on without its node."""
    position = tree.position
    position.depth -= 1
    if position.depth >= 0:
        while position.n_decided > tree.branched_at[position.depth]:
            position.n_decided -= 1
            _toggle_edges(tree, position.n_decided)
        _mark_neighbours(tree, np.uint64(tree.trail[position.n_decided, 0]))


@routine
def _record(tree: Tree, scratch: Scratch, monitor: Monitor) -> None:
    """Read the set off the trail, from its end, and make it the incumbent."""
    is_chosen, members, n_members = scratch.is_chosen, scratch.nodes[_LIVING], 0
    for row in range(tree.position.n_decided - 1, -1, -1):
        node, one, other = tree.trail[row, 0], tree.trail[row, 1], tree.trail[row, 2]
        if is_chosen[node]:
            is_chosen[one] = is_chosen[other] = True
        is_chosen[node] = not (is_chosen[one] or is_chosen[other])
    for each in range(len(tree.adjacent)):
        members[n_members] = each
        n_members += is_chosen[each]
        is_chosen[each] = False
    update_incumbent(monitor, members[:n_members], tree.total[tree.position.depth])
