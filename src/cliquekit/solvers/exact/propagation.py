"""An upper bound on the independent sets of a sparse graph, by cliques and unit propagation.

Cliques with *capacities* pay for the nodes' weights. A set holds at most one node of each clique,
so it weighs no more than the capacities together. Choosing a node rules out its neighbours, which
may leave a clique only one node, and so on until a clique has none. If that happens for every node
of a clique, the clique *fails*: no set meets all the cliques involved, and the bound falls by their
least capacity. This is the MaxSAT reasoning of Li, Jiang and Manyà's MoMC, with weights.
"""

from typing import NamedTuple, cast

import numpy as np

from cliquekit.solvers.kernels.jit import helper, new_record, routine, to_constants
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes
from cliquekit.solvers.params.searches import BranchAndReduceParams

_PARAMS = to_constants(BranchAndReduceParams())
_NONE = cast(int, np.uint32(2**32 - 1))  # unsigned, like the indices in the same arrays
# The rows of `Cover.marks`, each with a stamp for each node or clique.
_CANDIDATE, _RULED_OUT, _CHOSEN, _TRACED, _INVOLVED = range(5)
# The rows of `Cover.links`.
_OPEN_DEGREE, _FIRST_ENTRY, _REASON, _START, _QUEUE, _QUEUED_NODE, _STACK, _FAILED = range(8)
# The rows of `Cover.entries`, which has a column for each member of each clique.
_MEMBER, _CLIQUE, _NEXT_ENTRY = range(3)


class Tally:
    stamp: int  # the value that counts as a mark; raising it clears all marks at once
    n_cliques: int
    n_failed: int  # the number of cliques involved in the tested clique's failure
    work: int


class Cover(NamedTuple):
    """Scratch space for covering the weights with cliques.

    Each clique pays one node in full, so there are no more cliques than nodes.
    """

    unpaid: Floats
    capacity: Floats
    marks: Integers
    links: Nodes
    entries: Nodes
    tally: Tally


def new_cover(n_nodes: int) -> Cover:
    """Allocate the clique cover's scratch space for a graph of up to `n_nodes`."""
    unpaid, capacity = np.zeros((2, n_nodes))
    marks, links = np.zeros((5, n_nodes), np.int64), np.zeros((8, n_nodes + 1), np.uint32)
    entries = np.empty((3, n_nodes * (n_nodes + 1) // 2), np.uint32)
    return Cover(unpaid, capacity, marks, links, entries, new_record(Tally))


@routine
def is_bounded(lists: Lists, nodes: Nodes, weight: Floats, gap: float, cover: Cover) -> bool:
    """Return whether the bound proves that no independent set of `nodes` outweighs `gap`.

    `nodes` must be ordered by rising degree.
    """
    links, tally, capacity = cover.links, cover.tally, cover.capacity
    for node in nodes:
        cover.unpaid[node], links[_FIRST_ENTRY, node] = weight[node], _NONE
        links[_OPEN_DEGREE, node] = lists.stop[node] - lists.start[node]
    tally.n_cliques, bound = 0, 0.0
    for min_shared in range(1, -1, -1):  # triangles first, since they pay for more
        for node in nodes:
            while cover.unpaid[node] > 0 and _add_clique(lists, node, min_shared, cover):
                bound += capacity[tally.n_cliques - 1]
    if bound <= gap or bound - gap > _PARAMS.max_excess * bound:
        return bool(bound <= gap)
    first_stamp = tally.stamp + 1
    for size in range(1, _PARAMS.max_tested_size + 1):
        for clique in range(tally.n_cliques - 1, -1, -1):
            if links[_START, clique + 1] - links[_START, clique] != size:
                continue
            while capacity[clique] > 0 and _is_failed_clique(lists, clique, first_stamp, cover):
                min_capacity = capacity[clique]
                for index in range(tally.n_failed):
                    min_capacity = min(min_capacity, capacity[links[_FAILED, index]])
                for index in range(tally.n_failed):
                    capacity[links[_FAILED, index]] -= min_capacity
                bound -= min_capacity
                if bound <= gap:
                    return True
    return False


@helper
def _add_clique(lists: Lists, node: int, min_shared: int, cover: Cover) -> bool:
    """Add a clique of unpaid nodes around `node` to the cover, and return whether one was added.

    Its capacity is its members' least unpaid weight. With `min_shared` 1, only a clique of three
    nodes or more is added.
    """
    links, marks, members, tally = (
        cover.links,
        cover.marks[_CANDIDATE],
        cover.entries[_MEMBER],
        cover.tally,
    )
    unpaid, first = cover.unpaid, np.uint64(links[_START, tally.n_cliques])
    end, capacity, stamp = first, np.inf, 0
    while node != _NONE:
        members[end], capacity = node, min(capacity, unpaid[node])
        end, n_candidates = end + np.uint64(1), 0
        tally.stamp += 1
        for other in get_list(lists, node):
            is_candidate = (marks[other] == stamp) if stamp else (unpaid[other] > 0)
            marks[other], links[_STACK, n_candidates] = tally.stamp * is_candidate, other
            n_candidates += is_candidate
        tally.work += 10 + lists.stop[node] - lists.start[node]
        stamp, node, best = tally.stamp, _NONE, -len(marks)
        for other in links[_STACK][:n_candidates]:
            n_shared = 0
            if min_shared and n_candidates > 1:
                for third in get_list(lists, other):
                    n_shared += marks[third] == stamp
                tally.work += lists.stop[other] - lists.start[other]
            merit = n_shared * len(marks) - links[_OPEN_DEGREE, other]
            if merit > best:
                node, best = other, merit
        if min_shared and end == first + np.uint64(1) and best <= 0:
            return False
    for entry in range(first, end):
        member = members[entry]
        cover.entries[_CLIQUE, entry] = tally.n_cliques
        cover.entries[_NEXT_ENTRY, entry] = links[_FIRST_ENTRY, member]
        links[_FIRST_ENTRY, member] = entry
        unpaid[member] -= capacity
        if unpaid[member] <= 0:
            for other in get_list(lists, member):
                links[_OPEN_DEGREE, other] -= 1
    cover.capacity[tally.n_cliques] = capacity
    tally.n_cliques += 1
    links[_START, tally.n_cliques] = end
    return True


@helper
def _is_failed_clique(lists: Lists, clique: int, first_stamp: int, cover: Cover) -> bool:
    """Return whether choosing each node of `clique` leaves some other clique with no node.

    If so, the cliques involved are listed in the cover's row `_FAILED`.
    """
    links, marks, tally = cover.links, cover.marks, cover.tally
    members = cover.entries[_MEMBER][links[_START, clique] : links[_START, clique + 1]]
    for node in members:
        # All that follows from a node was tried when it was chosen, so it cannot fail now.
        if marks[_CHOSEN, node] >= first_stamp:
            return False
    tally.stamp += 1
    test_stamp = marks[_INVOLVED, clique] = tally.stamp
    links[_FAILED, 0], tally.n_failed = clique, 1
    for index in range(len(members) - 1, -1, -1):
        emptied = _propagate_choice(lists, clique, members[index], cover)
        if emptied == _NONE:
            return False
        _trace_failure(emptied, clique, test_stamp, cover)
    return True


@helper
def _propagate_choice(lists: Lists, tested_clique: int, seed: int, cover: Cover) -> int:
    """Choose the node `seed`, and then each node that is the last one left in its clique.

    Return a clique that has no node left, or `_NONE` if there is none.
    """
    links, marks, entries, tally = cover.links, cover.marks, cover.entries, cover.tally
    tally.stamp += 1
    stamp, index, n_queued = tally.stamp, 0, 1
    links[_QUEUE, 0], links[_QUEUED_NODE, 0] = tested_clique, seed
    while index < n_queued:
        reason, node = links[_QUEUE, np.uint64(index)], links[_QUEUED_NODE, np.uint64(index)]
        index += 1
        tally.work += 3 * (lists.stop[node] - lists.start[node])
        for other in get_list(lists, node):
            if marks[_RULED_OUT, other] == stamp:
                continue
            marks[_RULED_OUT, other], links[_REASON, other] = stamp, reason
            entry = links[_FIRST_ENTRY, other]
            while entry != _NONE:
                clique, entry = entries[_CLIQUE, entry], entries[_NEXT_ENTRY, entry]
                if cover.capacity[clique] <= 0 or clique == tested_clique:
                    continue
                n_left, last = 0, other
                for member_entry in range(
                    links[_START, clique], links[_START, clique + np.uint32(1)]
                ):
                    member = entries[_MEMBER, np.uint64(member_entry)]
                    is_left = marks[_RULED_OUT, member] != stamp
                    n_left, last = n_left + is_left, member if is_left else last
                if n_left == 0:
                    return clique  # type: ignore[no-any-return]
                if n_left == 1:
                    links[_QUEUE, np.uint64(n_queued)] = clique
                    links[_QUEUED_NODE, np.uint64(n_queued)] = last
                    n_queued += 1
    for index in range(n_queued):
        marks[_CHOSEN, links[_QUEUED_NODE, index]] = stamp
    return _NONE


@helper
def _trace_failure(empty_clique: int, tested_clique: int, test_stamp: int, cover: Cover) -> None:
    """List in the row `_FAILED` the emptied clique and the cliques whose choices emptied it."""
    links, marks, tally = cover.links, cover.marks, cover.tally
    stamp, n_stacked = tally.stamp, 1
    links[_STACK, 0], marks[_TRACED, empty_clique], marks[_TRACED, tested_clique] = (
        empty_clique,
        stamp,
        stamp,
    )
    while n_stacked:
        n_stacked -= 1
        clique = links[_STACK, n_stacked]
        if marks[_INVOLVED, clique] != test_stamp:
            marks[_INVOLVED, clique], links[_FAILED, tally.n_failed] = test_stamp, clique
            tally.n_failed += 1
        for entry in range(links[_START, clique], links[_START, clique + 1]):
            member = cover.entries[_MEMBER, entry]
            reason = links[_REASON, member]
            if marks[_RULED_OUT, member] == stamp and marks[_TRACED, reason] != stamp:
                marks[_TRACED, reason], links[_STACK, n_stacked] = stamp, reason
                n_stacked += 1
