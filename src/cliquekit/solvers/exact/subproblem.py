"""The subproblem of one root: its later neighbours, renumbered from 0, with bitsets for edges."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.exact.roots import Roots
from cliquekit.solvers.kernels.bitsets import Words, clear_all_bits, count_words, set_bit
from cliquekit.solvers.kernels.jit import new_record, routine
from cliquekit.solvers.kernels.node_set import Nodes

OUTSIDE = -1


class Extent:
    """The size of the current subproblem, which may fill only a part of its arrays."""

    n_nodes: int
    n_words: int


class Subproblem(NamedTuple):
    extent: Extent
    node_of: Nodes  # the graph's node for each number
    # The reverse of `node_of` while it is being built, and otherwise OUTSIDE.
    number_of: NDArray[np.int32]
    adjacent: Words  # (nodes, words)
    edge_weight: NDArray[np.float64]  # (nodes, nodes), 0 without an edge; or empty


def new_subproblem(roots: Roots, capacity: int) -> Subproblem:
    """Allocate room for a subproblem of up to `capacity` nodes, which every root reuses."""
    n_weighted = capacity if len(roots.edge_weight) else 0
    return Subproblem(
        extent=new_record(Extent),
        node_of=np.empty(capacity, np.uint32),
        number_of=np.full(len(roots.bound), OUTSIDE, np.int32),
        adjacent=np.empty((capacity, count_words(capacity)), np.uint64),
        edge_weight=np.empty((n_weighted, n_weighted)),
    )


@routine
def build_subproblem(sub: Subproblem, roots: Roots, root: int, gain: NDArray[np.float64]) -> int:
    """Fill `sub` with the graph on the root's later neighbours, and return the work done.

    `gain` gets the weight that each of them would add to the root.
    """
    first, has_edge_weights = roots.offsets[root], len(roots.edge_weight) > 0
    n_nodes = roots.offsets[root + 1] - first
    sub.extent.n_nodes, sub.extent.n_words = n_nodes, (n_nodes + 63) >> 6
    for number in range(n_nodes):
        node = roots.later[first + number]
        sub.node_of[number], sub.number_of[node] = node, number
        gain[number] = roots.node_weight[node]
        clear_all_bits(sub.adjacent[number], sub.extent.n_words)
        if has_edge_weights:
            gain[number] += roots.edge_weight[first + number]
            for other in range(n_nodes):
                sub.edge_weight[number, other] = 0
    work = n_nodes
    for number in range(n_nodes):
        node = sub.node_of[number]
        for entry in range(roots.offsets[node], roots.offsets[node + 1]):
            other = sub.number_of[roots.later[entry]]
            if other != OUTSIDE:
                set_bit(sub.adjacent[number], other)
                set_bit(sub.adjacent[other], number)
                if has_edge_weights:
                    sub.edge_weight[number, other] = roots.edge_weight[entry]
                    sub.edge_weight[other, number] = roots.edge_weight[entry]
        work += roots.offsets[node + 1] - roots.offsets[node]
    for number in range(n_nodes):
        sub.number_of[sub.node_of[number]] = OUTSIDE
    return int(work)
