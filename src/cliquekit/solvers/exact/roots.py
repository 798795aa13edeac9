"""Splitting a clique problem into one subproblem for each node, which is called its *root*.

A subproblem holds the cliques among the root and its later neighbours. In a degeneracy order no
node has more later neighbours than the densest core's degree. So the subproblems of a large sparse
graph are small, and a bound dismisses nearly all of them before they are built.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency
from cliquekit.solvers.bounds import Colours
from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.lists import Lists, get_list, to_lists
from cliquekit.solvers.kernels.node_set import Nodes, to_signed


class Roots(NamedTuple):
    """A graph's subproblems, one for each node, with their bounds.

    Node v's later neighbours are `later[offsets[v]:offsets[v + 1]]`, innermost core first.
    """

    offsets: NDArray[np.int64]
    later: Nodes
    edge_weight: NDArray[np.float64]  # parallel to `later`, or empty
    node_weight: NDArray[np.float64]
    bound: NDArray[np.float64]  # no clique of this root's subproblem is heavier
    queue: NDArray[np.int64]  # the roots by falling bound


def build_roots(edges: Adjacency, node_weight: NDArray[np.float64], colours: Colours) -> Roots:
    """Order the nodes by degeneracy, and return each one's later neighbours and colouring bound."""
    n_nodes, lists = edges.n_nodes, to_lists(edges)
    degree = (lists.stop - lists.start).astype(np.uint32)
    order = degree.argsort(kind="stable").astype(np.uint32)
    rank_of, offsets = np.empty(n_nodes, np.uint32), np.zeros(n_nodes + 1, np.int64)
    _sort_by_degeneracy(lists, order, rank_of, degree, np.empty(n_nodes + 1, np.uint32), offsets)
    weight = np.zeros(0) if edges.weight is None else edges.weight.astype(np.float64)
    later, bound = np.empty(edges.n_edges, np.uint32), np.empty(n_nodes)
    later_weight, no_queue = np.empty(len(weight) // 2), np.zeros(0, np.int64)
    roots = Roots(offsets, later, later_weight, node_weight, bound, no_queue)
    _list_later_neighbours(lists, weight, order, rank_of, roots)
    _bound_roots(roots, colours.colour_of, colours.worth, np.zeros(n_nodes + 1))
    return roots._replace(queue=(-bound).argsort(kind="stable"))


@kernel
def _sort_by_degeneracy(
    lists: Lists,
    order: Nodes,
    rank_of: Nodes,
    degree: Nodes,
    first_with_degree: Nodes,
    offsets: NDArray[np.int64],
) -> None:
    """Turn `order`, which comes sorted by degree, into a degeneracy order.

    This keeps removing a node of least degree, as Matula and Beck do. `rank_of` becomes the inverse
    of `order`, and `offsets[v + 1]` the start of v's list of later neighbours.
    """
    for rank in range(len(order) - 1, -1, -1):
        rank_of[order[rank]] = rank
    rank = 0
    for level in range(len(order)):
        while rank < len(order) and degree[order[rank]] < level:
            rank += 1
        first_with_degree[level] = rank
    for rank in range(len(order)):
        for other in get_list(lists, order[rank]):
            if rank_of[other] > rank:
                # Move it to the front of the nodes of its degree. That makes it the last of those
                # with one neighbour fewer.
                front = max(to_signed(first_with_degree[degree[other]]), rank + 1)
                displaced = order[front]
                order[rank_of[other]], rank_of[displaced] = displaced, rank_of[other]
                order[front], rank_of[other] = other, front
                first_with_degree[degree[other]] = front + 1
                degree[other] -= 1
    for node in range(1, len(order)):
        offsets[node + 1] = offsets[node] + degree[node - 1]


@kernel
def _list_later_neighbours(
    lists: Lists, weight: NDArray[np.float64], order: Nodes, rank_of: Nodes, roots: Roots
) -> None:
    """Fill `roots` with each node's neighbours that come later in `order`, with edge weights."""
    for rank in range(len(order) - 1, -1, -1):
        node = order[rank]
        for entry in range(lists.start[node], lists.stop[node]):
            other = lists.entries[entry]
            if rank_of[other] < rank:
                end = roots.offsets[other + 1]
                roots.later[end] = node
                if len(weight):
                    roots.edge_weight[end] = weight[entry]
                roots.offsets[other + 1] = end + 1


@kernel
def _bound_roots(
    roots: Roots,
    colour_of: Nodes,
    worth: NDArray[np.float64],
    max_worth: NDArray[np.float64],
) -> None:
    """Fill `roots.bound` with an upper bound on the cliques of each root's subproblem.

    It is the root's worth, plus the greatest worth in each colour among its later neighbours.
    """
    for root in range(len(worth)):
        later = roots.later[roots.offsets[root] : roots.offsets[root + 1]]
        for node in later:
            max_worth[colour_of[node]] = max(max_worth[colour_of[node]], worth[node])
        bound = worth[root]
        for node in later:
            bound += max_worth[colour_of[node]]
            max_worth[colour_of[node]] = 0
        roots.bound[root] = bound
