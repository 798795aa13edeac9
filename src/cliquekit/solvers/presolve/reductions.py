"""The local reduction rules, which decide nodes of an independent set problem without search."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.conflicts import Conflicts, Mask, Reduced, split
from cliquekit.solvers.kernels.bitsets import ONE, ZERO
from cliquekit.solvers.kernels.jit import kernel, routine, to_constants
from cliquekit.solvers.kernels.lists import get_list
from cliquekit.solvers.kernels.node_set import NO_NODE, Integers, NodeList, to_signed
from cliquekit.solvers.params import ReductionParams, StructionLimits
from cliquekit.solvers.presolve import struction
from cliquekit.solvers.presolve.editing import (
    Editable,
    discard,
    enqueue,
    new_editable,
    note,
    tidy,
    undo,
)
from cliquekit.solvers.presolve.struction import Neighbourhood
from cliquekit.solvers.tasks import Task

_PARAMS = to_constants(ReductionParams())


class Marks(NamedTuple):
    """For each node."""

    place: Integers  # among the visited node's neighbours, from 1; 0 for the others
    n_visits: Integers
    is_certain: Mask  # its last weight went into the offset


def reduce(
    conflicts: Conflicts, limits: StructionLimits, must_stop: Callable[[], bool]
) -> Task[tuple[Reduced, bool]]:
    """Apply the rules while they pay. Also return whether that was until none applied."""
    graph, trail = new_editable(conflicts)
    usage, capacity = graph.usage, len(graph.weight)
    place, n_visits = np.zeros((2, capacity), np.int64)
    marks = Marks(place, n_visits, np.zeros(capacity, bool))
    near = struction.new_neighbourhood(capacity)
    usage.credit = _PARAMS.work_per_entry * conflicts.extent + _PARAMS.work_per_node * usage.n_nodes
    while usage.n_visited < usage.n_queued and usage.work < usage.credit and not must_stop():
        work_before = int(usage.work)
        _visit_queued(graph, trail, near, marks, limits)
        yield int(usage.work) - work_before
    n_before, n_nodes = conflicts.n_nodes, int(usage.n_nodes)
    rest, starts, kept = split(graph.lists, graph.weight, ~graph.is_gone[:n_nodes])
    trail = trail._replace(nodes=trail.nodes[: trail.length[0]].copy())
    yield _PARAMS.copying_work * conflicts.extent

    def lift(chosen: Mask) -> Mask:
        is_chosen = np.zeros(n_nodes, bool)
        is_chosen[kept] = chosen
        undo(trail, is_chosen)
        return is_chosen[:n_before]

    origin, offset = np.where(kept < n_before, kept, NO_NODE), graph.weight[marks.is_certain].sum()
    return Reduced(rest, starts, origin, float(offset), lift), usage.n_visited == usage.n_queued


@kernel
def _visit_queued(
    graph: Editable, trail: NodeList, near: Neighbourhood, marks: Marks, limits: StructionLimits
) -> None:
    usage, pause_at = graph.usage, graph.usage.work + _PARAMS.work_per_call
    while usage.n_visited < usage.n_queued and usage.work < pause_at:
        node = to_signed(graph.queue[usage.n_visited % len(graph.queue)])
        graph.is_queued[node] = False
        usage.n_visited += 1
        marks.n_visits[node] += 1
        is_hub = graph.degree[node] > _PARAMS.hub_degree
        if graph.is_gone[node] or (is_hub and marks.n_visits[node] > _PARAMS.max_hub_visits):
            continue
        tidy(graph, node)
        neighbours, own, theirs = get_list(graph.lists, node), graph.weight[node], 0.0
        degree = len(neighbours)
        for other in neighbours:
            theirs += graph.weight[other]
        usage.work += _PARAMS.work_per_visit + degree
        if own < theirs and degree > 1:
            if degree > _PARAMS.max_compared:
                continue
            n_inner, n_outer = _compare_neighbours(graph, near, marks.place, node, theirs)
            is_done = graph.degree[node] < degree or _merge_twin(
                graph, trail, near, marks.place, node
            )
            for other in near.nodes[:degree]:
                marks.place[other] = 0
            if is_done:
                continue
            if n_inner < degree * (degree - 1):
                most = min(degree + limits.extra_sets, limits.max_sets)
                n_sets = _count_heavier_sets(graph, near, node, most, n_outer, theirs)
                if n_sets >= 0:
                    marks.is_certain[node] = True
                    struction.replace_neighbours(graph, trail, near, node, degree, n_sets)
                continue
        # It outweighs its neighbours together, or they are a clique: a struction with no new edge.
        marks.is_certain[node] = True
        note(trail, node, neighbours, np.bool_(False))
        struction.lower_neighbours(graph, node, neighbours)


@routine
def _compare_neighbours(
    graph: Editable, near: Neighbourhood, place_of: Integers, node: int, theirs: float
) -> tuple[int, int]:
    """Fill `near`, and discard each neighbour that the node can replace in any set.

    Return the arcs known among the neighbours, and all their arcs: -1 if a hub's went unread.
    """
    degree = graph.degree[node]
    max_degree = max(_PARAMS.hub_degree, _PARAMS.hub_ratio * degree)
    for place in range(degree):
        other = get_list(graph.lists, node)[place]
        near.nodes[place], near.weight[place] = other, graph.weight[other]
        near.adjacent[place], place_of[other] = ZERO, place + 1
    n_inner, n_outer, has_hub = 0, 0, False
    for place in range(degree):
        neighbour = to_signed(near.nodes[place])
        if graph.degree[neighbour] > max_degree:
            has_hub = True
            continue
        tidy(graph, neighbour)
        common, word = 0.0, ZERO
        for other in get_list(graph.lists, neighbour):
            if place_of[other]:
                common += graph.weight[other]
                word |= ONE << np.uint64((place_of[other] - 1) % struction.MAX_DEGREE)
                n_inner += 1
        near.adjacent[place] = word
        n_outer += graph.degree[neighbour]
        if graph.weight[node] >= theirs - common:  # all that a set with this one can hold here
            discard(graph, neighbour)
            theirs -= near.weight[place]
    graph.usage.work += 20 * degree + n_outer
    return n_inner, -1 if has_hub else n_outer


@routine
def _merge_twin(
    graph: Editable, trail: NodeList, near: Neighbourhood, place_of: Integers, node: int
) -> bool:
    """Two nodes with the same neighbours are chosen together or not at all."""
    degree, sparest = graph.degree[node], near.nodes[0]
    for other in near.nodes[:degree]:
        sparest = other if graph.degree[other] < graph.degree[sparest] else sparest
    if graph.degree[sparest] > _PARAMS.hub_degree:
        return False
    for twin in get_list(graph.lists, sparest):
        if graph.degree[twin] != degree or twin == node:
            continue
        for other in get_list(graph.lists, twin):
            if not (place_of[other] or graph.is_gone[other]):
                break
        else:
            graph.weight[twin] += graph.weight[node]
            note(trail, node, near.nodes[:degree], np.bool_(False))
            discard(graph, node)
            enqueue(graph, to_signed(twin))
            return True
    return False


@routine
def _count_heavier_sets(
    graph: Editable, near: Neighbourhood, node: int, most: int, n_outer: int, theirs: float
) -> int:
    """-1 if there are over `most`, or no room for them. Beside a hub, there must be none."""
    usage, most = graph.usage, most if n_outer >= 0 else 0
    if graph.degree[node] > struction.MAX_DEGREE:
        return -1
    n_sets, n_listed = struction.list_heavier_sets(
        near, graph.degree[node], graph.weight[node], most
    )
    usage.work += 4 * n_listed
    has_room = (
        usage.n_nodes + n_sets <= len(graph.weight)
        and n_sets * (2 * n_outer + n_sets) <= usage.spare_arcs
        and n_sets * theirs <= usage.spare_weight
    )
    return n_sets if n_sets <= most and has_room else -1
