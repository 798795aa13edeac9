"""A bound on the independent sets of a sparse graph, by cliques and unit propagation.

Cliques with *capacities* pay for the nodes' weights. A set holds at most one node of each, so it
weighs no more than the capacities together. Choosing a node rules out its neighbours, which may
leave a clique only one node, and so on until a clique has none. If that befalls every node of a
clique, no set meets all the cliques involved, and the bound falls by their least capacity. This is
the MaxSAT reasoning of Li, Jiang and Manyà's MoMC, with weights.
"""

from typing import NamedTuple, cast

import numpy as np

from cliquekit.solvers.kernels.jit import helper, new_record, routine, to_constants
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes
from cliquekit.solvers.params import BranchAndReduceParams

_PARAMS = to_constants(BranchAndReduceParams())
_NONE = cast(int, np.uint32(2**32 - 1))  # unsigned, like the numbers that it stands beside
# The rows of `Cover.marks`, each with a stamp for each node or clique.
_CANDIDATE, _RULED_OUT, _CHOSEN, _TRACED, _INVOLVED = range(5)
# The rows of `Cover.links`.
_OPEN_DEGREE, _FIRST_ENTRY, _REASON, _START, _QUEUE, _QUEUED_NODE, _STACK, _FAILED = range(8)
# The rows of `Cover.entries`, which has a column for each member of each clique.
_MEMBER, _CLIQUE, _NEXT_ENTRY = range(3)


class Tally:
    stamp: int
    n_cliques: int
    n_failed: int  # the cliques that are involved in the current clique's failures
    work: int


class Cover(NamedTuple):
    """Scratch space. Each clique pays one node in full, so there are no more cliques than nodes."""

    unpaid: Floats
    capacity: Floats
    marks: Integers
    links: Nodes
    entries: Nodes
    tally: Tally


def new_cover(n_nodes: int) -> Cover:
    unpaid, capacity = np.zeros((2, n_nodes))
    marks, links = np.zeros((5, n_nodes), np.int64), np.zeros((8, n_nodes + 1), np.uint32)
    entries = np.empty((3, n_nodes * (n_nodes + 1) // 2), np.uint32)
    return Cover(unpaid, capacity, marks, links, entries, new_record(Tally))


@routine
def is_bounded(lists: Lists, nodes: Nodes, weight: Floats, gap: float, cover: Cover) -> bool:
    """Try to show that no set outweighs `gap`. The nodes are ordered by rising degree."""
    links, tally, capacity = cover.links, cover.tally, cover.capacity
    for node in nodes:
        cover.unpaid[node], links[_FIRST_ENTRY, node] = weight[node], _NONE
        links[_OPEN_DEGREE, node] = lists.stop[node] - lists.start[node]
    tally.n_cliques, bound = 0, 0.0
    for least_shared in range(1, -1, -1):  # triangles first, since they pay for more
        for node in nodes:
            while cover.unpaid[node] > 0 and _add_clique(lists, node, least_shared, cover):
                bound += capacity[tally.n_cliques - 1]
    if bound <= gap or bound - gap > _PARAMS.max_excess * bound:
        return bool(bound <= gap)
    first_stamp = tally.stamp + 1
    for size in range(1, _PARAMS.max_tested_size + 1):
        for clique in range(tally.n_cliques - 1, -1, -1):
            if links[_START, clique + 1] - links[_START, clique] != size:
                continue
            while capacity[clique] > 0 and _fails(lists, clique, first_stamp, cover):
                least = capacity[clique]
                for place in range(tally.n_failed):
                    least = min(least, capacity[links[_FAILED, place]])
                for place in range(tally.n_failed):
                    capacity[links[_FAILED, place]] -= least
                bound -= least
                if bound <= gap:
                    return True
    return False


@helper
def _add_clique(lists: Lists, node: int, least_shared: int, cover: Cover) -> bool:
    """Grow one among the unpaid nodes. With `least_shared` 1, only if it gets three or more."""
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
            if least_shared and n_candidates > 1:
                for third in get_list(lists, other):
                    n_shared += marks[third] == stamp
                tally.work += lists.stop[other] - lists.start[other]
            merit = n_shared * len(marks) - links[_OPEN_DEGREE, other]
            if merit > best:
                node, best = other, merit
        if least_shared and end == first + np.uint64(1) and best <= 0:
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
def _fails(lists: Lists, clique: int, first_stamp: int, cover: Cover) -> bool:
    """Whether choosing any of its nodes empties another clique. If so, list those involved."""
    links, marks, tally = cover.links, cover.marks, cover.tally
    members = cover.entries[_MEMBER][links[_START, clique] : links[_START, clique + 1]]
    for node in members:
        # All that follows from a node was tried when it was chosen, so it cannot fail now.
        if marks[_CHOSEN, node] >= first_stamp:
            return False
    tally.stamp += 1
    test = marks[_INVOLVED, clique] = tally.stamp
    links[_FAILED, 0], tally.n_failed = clique, 1
    for place in range(len(members) - 1, -1, -1):
        emptied = _propagate(lists, clique, members[place], cover)
        if emptied == _NONE:
            return False
        _trace(emptied, clique, test, cover)
    return True


@helper
def _propagate(lists: Lists, tested: int, seed: int, cover: Cover) -> int:
    """Choose a node, and each that is then the last of its clique. Return an emptied clique."""
    links, marks, entries, tally = cover.links, cover.marks, cover.entries, cover.tally
    tally.stamp += 1
    stamp, place, n_queued = tally.stamp, 0, 1
    links[_QUEUE, 0], links[_QUEUED_NODE, 0] = tested, seed
    while place < n_queued:
        reason, node = links[_QUEUE, np.uint64(place)], links[_QUEUED_NODE, np.uint64(place)]
        place += 1
        tally.work += 3 * (lists.stop[node] - lists.start[node])
        for other in get_list(lists, node):
            if marks[_RULED_OUT, other] == stamp:
                continue
            marks[_RULED_OUT, other], links[_REASON, other] = stamp, reason
            entry = links[_FIRST_ENTRY, other]
            while entry != _NONE:
                clique, entry = entries[_CLIQUE, entry], entries[_NEXT_ENTRY, entry]
                if cover.capacity[clique] <= 0 or clique == tested:
                    continue
                n_left, last = 0, other
                for each in range(links[_START, clique], links[_START, clique + np.uint32(1)]):
                    member = entries[_MEMBER, np.uint64(each)]
                    is_left = marks[_RULED_OUT, member] != stamp
                    n_left, last = n_left + is_left, member if is_left else last
                if n_left == 0:
                    return clique  # type: ignore[no-any-return]
                if n_left == 1:
                    links[_QUEUE, np.uint64(n_queued)] = clique
                    links[_QUEUED_NODE, np.uint64(n_queued)] = last
                    n_queued += 1
    for place in range(n_queued):
        marks[_CHOSEN, links[_QUEUED_NODE, place]] = stamp
    return _NONE


@helper
def _trace(emptied: int, tested: int, test: int, cover: Cover) -> None:
    """List the cliques whose choices led to the emptied one."""
    links, marks, tally = cover.links, cover.marks, cover.tally
    stamp, n_stacked = tally.stamp, 1
    links[_STACK, 0], marks[_TRACED, emptied], marks[_TRACED, tested] = emptied, stamp, stamp
    while n_stacked:
        n_stacked -= 1
        clique = links[_STACK, n_stacked]
        if marks[_INVOLVED, clique] != test:
            marks[_INVOLVED, clique], links[_FAILED, tally.n_failed] = test, clique
            tally.n_failed += 1
        for entry in range(links[_START, clique], links[_START, clique + 1]):
            member = cover.entries[_MEMBER, entry]
            reason = links[_REASON, member]
            if marks[_RULED_OUT, member] == stamp and marks[_TRACED, reason] != stamp:
                marks[_TRACED, reason], links[_STACK, n_stacked] = stamp, reason
                n_stacked += 1
