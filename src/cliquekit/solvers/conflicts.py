"""A node-weighted problem as one of independent sets, and how to lift a set from a reduced one.

Wherever a graph is a `Conflicts`, a node's *neighbours* are those that it conflicts with. *Lifting*
maps a set of a reduced problem back to the original.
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
    def from_graph(cls, graph: Graph) -> "Conflicts":
        """Return a graph's node weights, with its non-adjacent pairs as the conflicts."""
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
    def read_work(self) -> int:
        """The work of reading the graph once: its nodes plus its list entries."""
        return self.n_nodes + len(self.edges.neighbours)

    def select_range(self, start: int, stop: int) -> "Conflicts":
        """Return the subgraph on the nodes `start` to `stop` - 1, which are whole components."""
        offsets = self.edges.offsets[start : stop + 1]
        neighbours = self.edges.neighbours[offsets[0] : offsets[-1]] - np.uint32(start)
        return Conflicts(Adjacency(offsets - offsets[0], neighbours), self.weight[start:stop])

    def mark_neighbours(self, nodes: Mask) -> Mask:
        """Return a mask of the nodes that conflict with any of the marked `nodes`."""
        is_neighbour = np.zeros(self.n_nodes, bool)
        is_neighbour[self.edges.neighbours[nodes.repeat(np.diff(self.edges.offsets))]] = True
        return is_neighbour

    def find_greedy_set(self, order: Integers | None = None) -> Mask:
        """Return a greedy independent set: take each node of `order` unless a neighbour is taken.

        By default, the order has all nodes of positive weight, by falling weight per node that they
        block.
        """
        if order is None:
            order = (-self.weight / (np.diff(self.edges.offsets) + 1)).argsort(kind="stable")
            order = order[: np.count_nonzero(self.weight > 0)]
        is_chosen, is_blocked = np.zeros((2, self.n_nodes), bool)
        _choose_greedily(self.lists, order, is_chosen, is_blocked)
        return is_chosen


class Reduced(NamedTuple):
    """A problem after reductions: what is left of it, and how to lift a set back.

    The weights that are left are positive, and each component's nodes have consecutive numbers.
    """

    rest: Conflicts
    starts: Integers  # the first node of each component, and then the number of nodes
    origin: Integers  # each node's number in the problem, or NO_NODE if it stands for several
    offset: float  # lifting adds at least this weight
    lift: Callable[[Mask], Mask]  # from an independent set of `rest` to one of the problem

    def chain_with(self, later: "Reduced") -> "Reduced":
        """Compose this reduction with a later one, which was applied to this one's `rest`."""
        # So that the closure keeps no intermediate graph alive.
        lift, later_lift = self.lift, later.lift
        origin = np.append(self.origin, NO_NODE)[later.origin]
        offset = self.offset + later.offset
        return later._replace(origin=origin, offset=offset, lift=lambda x: lift(later_lift(x)))

    def project_set(self, chosen: Mask) -> Mask:
        """Map a set of the original problem to an independent set of `rest`.

        It keeps the set's nodes that are left, except where reductions have put them in conflict.
        """
        return self.rest.find_greedy_set(np.flatnonzero(np.append(chosen, False)[self.origin]))


def to_mask(nodes: Integers | Nodes, n_nodes: int) -> Mask:
    """Return a boolean array of length `n_nodes` that is True at these indices."""
    mask = np.zeros(n_nodes, bool)
    mask[nodes] = True
    return mask


def restrict_to_nodes(conflicts: Conflicts, is_kept: Mask, is_taken: Mask | None = None) -> Reduced:
    """Reduce a problem to the nodes of `is_kept`, with those of `is_taken` fixed in the set.

    No taken node may conflict with a kept or another taken one. All other nodes are dropped.
    """
    rest, starts, origin = split_components(conflicts.lists, conflicts.weight, is_kept)
    is_in_set = np.zeros(conflicts.n_nodes, bool) if is_taken is None else is_taken

    def lift(chosen: Mask) -> Mask:
        """Map a set of the kept nodes back to the whole problem, and add the taken nodes."""
        whole_set = is_in_set.copy()
        whole_set[origin] = chosen
        return whole_set

    return Reduced(rest, starts, origin, float(conflicts.weight[is_in_set].sum()), lift)


def split_components(
    lists: Lists, weight: Floats, is_kept: Mask
) -> tuple[Conflicts, Integers, Integers]:
    """Return the subgraph on the kept nodes, renumbered breadth first, component by component.

    Also return where each component starts, and each node's old number.
    """
    number_of, n_kept = np.where(is_kept, _UNSEEN, _LEFT_OUT), np.count_nonzero(is_kept)
    order, starts, offsets = np.zeros((3, n_kept + 2), np.int64)
    n_components = _number_breadth_first(lists, number_of, order, starts, offsets)
    order, neighbours = order[:n_kept], np.empty(offsets[-1], np.uint32)
    _write_renumbered_lists(lists, number_of, order, offsets[1:], neighbours)
    rest = Conflicts(Adjacency(offsets[:-1], neighbours), weight[order])
    return rest, starts[: n_components + 1], order


@kernel
def _number_breadth_first(
    lists: Lists, number_of: Integers, order: Integers, starts: Integers, offsets: Integers
) -> int:
    """Number the kept nodes breadth first, and return the number of components.

    This fills `number_of`, its inverse `order`, and each component's start. `offsets[v + 1]`
    becomes the start of v's new list.
    """
    n_seen = n_components = 0
    for seed in range(len(number_of)):
        if number_of[seed] != _UNSEEN:
            continue
        index, order[n_seen], number_of[seed] = n_seen, seed, n_seen
        n_seen += 1
        while index < n_seen:
            degree = 0
            for other in get_list(lists, order[index]):
                degree += number_of[other] != _LEFT_OUT
                if number_of[other] == _UNSEEN:
                    order[n_seen], number_of[other] = other, n_seen
                    n_seen += 1
            offsets[index + 2] = offsets[index + 1] + degree
            index += 1
        n_components += 1
        starts[n_components] = n_seen
    return n_components


@kernel
def _write_renumbered_lists(
    lists: Lists, number_of: Integers, order: Integers, ends: Integers, neighbours: Nodes
) -> None:
    """Write the kept nodes' neighbour lists, in the new numbers, into `neighbours`.

    Each node in turn is appended to its neighbours' lists, so that these come out sorted.
    """
    for number in range(len(order)):
        for other in get_list(lists, order[number]):
            if number_of[other] != _LEFT_OUT:
                neighbours[ends[number_of[other]]] = number
                ends[number_of[other]] += 1


@kernel
def _choose_greedily(lists: Lists, order: Integers, is_chosen: Mask, is_blocked: Mask) -> None:
    """Mark each node of `order` in `is_chosen`, unless a chosen node conflicts with it."""
    for node in order:
        if not is_blocked[node]:
            is_chosen[node] = True
            for other in get_list(lists, node):
                is_blocked[other] = True
