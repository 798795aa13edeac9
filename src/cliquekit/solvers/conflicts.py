"""A node-weighted problem seen as one of independent sets, and the way back from a part of it.

Wherever a graph is `Conflicts`, a node's *neighbours* are those that it conflicts with.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency, Complement, Graph
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.lists import Lists, get_list, list_non_neighbours, to_lists
from cliquekit.solvers.kernels.node_set import NO_NODE, Floats, Integers, Nodes

Mask = NDArray[np.bool_]

_UNSEEN, _LEFT_OUT = -1, -2


class Conflicts(NamedTuple):
    """Nodes with weights, and the pairs that cannot both be chosen."""

    edges: Adjacency
    weight: Floats

    @classmethod
    def of(cls, graph: Graph) -> "Conflicts":
        weight = graph.node_weight.astype(np.float64)
        if isinstance(graph.edges, Complement):
            return cls(graph.edges.missing, weight)
        assert isinstance(graph.edges, Adjacency)
        return cls(list_non_neighbours(graph.edges), weight)

    @property
    def n_nodes(self) -> int:
        return len(self.weight)

    @property
    def lists(self) -> Lists:
        return to_lists(self.edges)

    @property
    def extent(self) -> int:
        """The work of reading it once."""
        return self.n_nodes + len(self.edges.neighbours)

    def between(self, start: int, stop: int) -> "Conflicts":
        """Whole components, whose nodes are numbered from `start` to `stop`."""
        offsets = self.edges.offsets[start : stop + 1]
        neighbours = self.edges.neighbours[offsets[0] : offsets[-1]] - np.uint32(start)
        return Conflicts(Adjacency(offsets - offsets[0], neighbours), self.weight[start:stop])

    def neighbours_of(self, nodes: Mask) -> Mask:
        is_neighbour = np.zeros(self.n_nodes, bool)
        is_neighbour[self.edges.neighbours[nodes.repeat(np.diff(self.edges.offsets))]] = True
        return is_neighbour

    def greedy_set(self, order: Integers | None = None) -> Mask:
        """Take each of these nodes in turn, unless a neighbour has been taken.

        By default, all with a positive weight, by falling weight for each node that they block.
        """
        if order is None:
            order = (-self.weight / (np.diff(self.edges.offsets) + 1)).argsort(kind="stable")
            order = order[: np.count_nonzero(self.weight > 0)]
        is_chosen, is_blocked = np.zeros((2, self.n_nodes), bool)
        _take_in_turn(self.lists, order, is_chosen, is_blocked)
        return is_chosen


class Reduced(NamedTuple):
    """What is left of a problem. Weights are positive, and each component is numbered in a row."""

    rest: Conflicts
    starts: Integers  # the first node of each component, and then the number of nodes
    origin: Integers  # each node's number in the problem, or NO_NODE if it stands for several
    offset: float  # lifting adds at least this weight
    lift: Callable[[Mask], Mask]  # from an independent set of `rest` to one of the problem

    def then(self, later: "Reduced") -> "Reduced":
        """Follow it by a reduction of its rest."""
        lift, later_lift = self.lift, later.lift  # so that the graphs between are not kept
        origin = np.append(self.origin, NO_NODE)[later.origin]
        offset = self.offset + later.offset
        return later._replace(origin=origin, offset=offset, lift=lambda x: lift(later_lift(x)))

    def projection(self, chosen: Mask) -> Mask:
        """Those of a set's nodes that are left, and that reductions have not set in conflict."""
        return self.rest.greedy_set(np.flatnonzero(np.append(chosen, False)[self.origin]))


def mask_of(nodes: Integers | Nodes, n_nodes: int) -> Mask:
    mask = np.zeros(n_nodes, bool)
    mask[nodes] = True
    return mask


def restricted(conflicts: Conflicts, is_kept: Mask, is_taken: Mask | None = None) -> Reduced:
    """Keep some nodes and take others, which have no neighbour among those. The rest are lost."""
    rest, starts, origin = split(conflicts.lists, conflicts.weight, is_kept)
    taken = np.zeros(conflicts.n_nodes, bool) if is_taken is None else is_taken

    def lift(chosen: Mask) -> Mask:
        lifted = taken.copy()
        lifted[origin] = chosen
        return lifted

    return Reduced(rest, starts, origin, float(conflicts.weight[taken].sum()), lift)


def split(lists: Lists, weight: Floats, is_kept: Mask) -> tuple[Conflicts, Integers, Integers]:
    """Number the kept nodes breadth first. Return `rest`, `starts` and `origin` of a `Reduced`."""
    number_of, n_kept = np.where(is_kept, _UNSEEN, _LEFT_OUT), np.count_nonzero(is_kept)
    order, starts, offsets = np.zeros((3, n_kept + 2), np.int64)
    n_components = _breadth_first(lists, number_of, order, starts, offsets)
    order, neighbours = order[:n_kept], np.empty(offsets[-1], np.uint32)
    _renumber(lists, number_of, order, offsets[1:], neighbours)
    rest = Conflicts(Adjacency(offsets[:-1], neighbours), weight[order])
    return rest, starts[: n_components + 1], order


@kernel
def _breadth_first(
    lists: Lists, number_of: Integers, order: Integers, starts: Integers, offsets: Integers
) -> int:
    """`offsets[v + 1]` becomes the start of v's list."""
    n_seen = n_components = 0
    for seed in range(len(number_of)):
        if number_of[seed] != _UNSEEN:
            continue
        place, order[n_seen], number_of[seed] = n_seen, seed, n_seen
        n_seen += 1
        while place < n_seen:
            degree = 0
            for other in get_list(lists, order[place]):
                degree += number_of[other] != _LEFT_OUT
                if number_of[other] == _UNSEEN:
                    order[n_seen], number_of[other] = other, n_seen
                    n_seen += 1
            offsets[place + 2] = offsets[place + 1] + degree
            place += 1
        n_components += 1
        starts[n_components] = n_seen
    return n_components


@kernel
def _renumber(
    lists: Lists, number_of: Integers, order: Integers, ends: Integers, neighbours: Nodes
) -> None:
    """Each node in turn enters its neighbours' lists, so that these come out sorted."""
    for number in range(len(order)):
        for other in get_list(lists, order[number]):
            if number_of[other] != _LEFT_OUT:
                neighbours[ends[number_of[other]]] = number
                ends[number_of[other]] += 1


@kernel
def _take_in_turn(lists: Lists, order: Integers, is_chosen: Mask, is_blocked: Mask) -> None:
    for node in order:
        if not is_blocked[node]:
            is_chosen[node] = True
            for other in get_list(lists, node):
                is_blocked[other] = True
