"""Finding cliques of the conflict graph, as rows of the linear program.

An independent set holds at most one node of each.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cliquekit.solvers.conflicts import Conflicts, Mask
from cliquekit.solvers.kernels.jit import kernel, new_record, routine, to_constants
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.node_set import Floats, Integers, to_signed
from cliquekit.solvers.packing.rows import Rows
from cliquekit.solvers.params.packing import LinearParams
from cliquekit.solvers.tasks import Task

_PARAMS = to_constants(LinearParams())


class Sweep:
    """How far the search for cliques has come."""

    node: int
    n_cliques: int
    work: int
    stamp: int


class Growth(NamedTuple):
    """The state and the output of the kernel that grows cliques."""

    lists: Lists
    value: Floats  # each node's value in the linear program
    is_covered: Mask  # for each entry of the lists, whether a clique has covered that edge
    marks: Integers  # a node is marked if it has the current stamp
    candidates: Integers
    key: Floats  # each candidate's priority
    members: Integers  # the nodes of the cliques that one call has found
    ends: Integers  # where each of those cliques ends in `members`
    sweep: Sweep


def find_violated_cliques(conflicts: Conflicts, value: Floats) -> Task[Rows | None]:
    """Return cliques whose nodes' values add up to more than 1, as rows; or None if too many.

    One is grown from each edge that no earlier one covers.
    """
    n_nodes, sweep = conflicts.n_nodes, new_record(Sweep)
    marks, candidates = np.zeros((2, n_nodes), np.int64)
    room = 2 * n_nodes + _PARAMS.entries_per_call
    growth = Growth(
        conflicts.lists,
        value,
        np.zeros(len(conflicts.edges.neighbours), bool),
        marks,
        candidates,
        np.empty(n_nodes),
        np.empty(room, np.int64),
        np.zeros(room, np.int64),
        sweep,
    )
    members, sizes = [], []
    while sweep.node < n_nodes:
        _grow_cliques(growth)
        ends = growth.ends[: sweep.n_cliques + 1]
        members.append(growth.members[: ends[-1]].copy())
        sizes.append(np.diff(ends))
        yield int(sweep.work)
        if sum(map(len, sizes)) > _PARAMS.max_rows_per_node * n_nodes:
            return None
    columns, starts = np.concatenate(members), np.concatenate([[0], *sizes]).cumsum()
    left = sparse.csr_array((np.ones_like(columns), columns, starts), (len(starts) - 1, n_nodes))
    return Rows(left, np.ones(left.shape[0], np.int64))


@kernel
def _grow_cliques(growth: Growth) -> None:
    """Grow a violated clique from each uncovered edge, until the call's work or room is used up.

    The next call goes on from the same node.
    """
    lists, sweep, value = growth.lists, growth.sweep, growth.value
    sweep.n_cliques = sweep.work = 0
    while sweep.node < len(value):
        node = sweep.node
        for entry in range(lists.start[node], lists.stop[node] if value[node] > 0 else 0):
            if growth.is_covered[entry] or value[lists.entries[entry]] <= 0:
                continue
            is_full = growth.ends[sweep.n_cliques] + len(value) > len(growth.members)
            if is_full or sweep.work > _PARAMS.work_per_call:
                return
            growth.is_covered[entry] = True
            _grow_clique(growth, node, to_signed(lists.entries[entry]))
        sweep.node += 1


@routine
def _grow_clique(growth: Growth, node: int, chosen: int) -> None:
    """Grow a maximal clique from the edge between `node` and `chosen`, and store it if violated.

    Candidates of high value go first, and among equals those that are adjacent to most others.
    """
    lists, sweep, marks, value = growth.lists, growth.sweep, growth.marks, growth.value
    first = end = growth.ends[sweep.n_cliques]
    growth.members[end], total, n_candidates = node, value[node], to_signed(0)
    for other in get_list(lists, node):
        growth.candidates[n_candidates] = other
        n_candidates += 1
    while n_candidates:
        end, total = end + 1, total + value[chosen]
        growth.members[end] = chosen
        sweep.stamp += 1
        for other in get_list(lists, chosen):
            marks[other] = sweep.stamp
        sweep.work += 20 + len(get_list(lists, chosen)) + n_candidates
        earlier, n_candidates, max_total = growth.candidates[:n_candidates], to_signed(0), total
        for other in earlier:
            if marks[other] == sweep.stamp:
                growth.candidates[n_candidates] = other
                n_candidates, max_total = n_candidates + 1, max_total + value[other]
        if max_total < 1 + _PARAMS.min_violation:
            return
        if end == first + 1:
            _rank_candidates(growth, n_candidates)
        best = -1.0
        for other in growth.candidates[:n_candidates]:
            if growth.key[other] > best:
                chosen, best = other, growth.key[other]
    sweep.n_cliques += 1
    growth.ends[sweep.n_cliques] = end + 1
    sweep.stamp += 1
    for member in growth.members[first : end + 1]:
        marks[member] = sweep.stamp
    for member in growth.members[first : end + 1]:
        for entry in range(lists.start[member], lists.stop[member]):
            growth.is_covered[entry] |= marks[lists.entries[entry]] == sweep.stamp
        sweep.work += lists.stop[member] - lists.start[member]


@routine
def _rank_candidates(growth: Growth, n_candidates: int) -> None:
    """Set each candidate's key to its value, with ties broken by its edges to other candidates."""
    sweep = growth.sweep
    sweep.stamp += 1
    for node in growth.candidates[:n_candidates]:
        growth.marks[node] = sweep.stamp
    for node in growth.candidates[:n_candidates]:
        n_shared = 0
        for other in get_list(growth.lists, node):
            n_shared += growth.marks[other] == sweep.stamp
        growth.key[node] = growth.value[node] + 1e-9 * n_shared
        sweep.work += len(get_list(growth.lists, node)) // 2
