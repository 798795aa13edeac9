"""The local reduction rules, which decide nodes of an independent set problem without search."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.conflicts import Conflicts, Mask, Reduced, split_components
from cliquekit.solvers.kernels.bitsets import ONE, ZERO
from cliquekit.solvers.kernels.jit import kernel, routine, to_constants
from cliquekit.solvers.kernels.lists import get_list
from cliquekit.solvers.kernels.node_set import NO_NODE, Integers, NodeList, to_signed
from cliquekit.solvers.params.presolve import ReductionParams, StructionLimits
from cliquekit.solvers.presolve import struction
from cliquekit.solvers.presolve.editing import (
    EditableGraph,
    append_to_trail,
    compact_list,
    discard_node,
    enqueue_node,
    lift_through_trail,
    new_editable_graph,
)
from cliquekit.solvers.presolve.struction import Neighbourhood
from cliquekit.solvers.tasks import Task

_PARAMS = to_constants(ReductionParams())


class Marks(NamedTuple):
    """What a pass of reductions notes about each node."""

    neighbour_index: Integers  # its index among the visited node's neighbours, from 1; otherwise 0
    n_visits: Integers
    is_in_offset: Mask  # its last weight counts towards the reduction's offset


def apply_reductions(
    conflicts: Conflicts, limits: StructionLimits, must_stop: Callable[[], bool]
) -> Task[tuple[Reduced, bool]]:
    """Run one pass of the local rules, until none applies or its work budget is spent.

    Return the reduced problem, and whether the pass ended because no rule applied.
    """
    graph, trail = new_editable_graph(conflicts)
    usage, capacity = graph.usage, len(graph.weight)
    neighbour_index, n_visits = np.zeros((2, capacity), np.int64)
    marks = Marks(neighbour_index, n_visits, np.zeros(capacity, bool))
    neighbourhood = struction.new_neighbourhood(capacity)
    usage.work_budget = (
        _PARAMS.work_per_entry * conflicts.read_work + _PARAMS.work_per_node * usage.n_nodes
    )
    while usage.n_visited < usage.n_queued and usage.work < usage.work_budget and not must_stop():
        work_before = int(usage.work)
        _reduce_queued_nodes(graph, trail, neighbourhood, marks, limits)
        yield int(usage.work) - work_before
    n_before, n_nodes = conflicts.n_nodes, int(usage.n_nodes)
    rest, starts, kept = split_components(graph.lists, graph.weight, ~graph.is_removed[:n_nodes])
    trail = trail._replace(nodes=trail.nodes[: trail.length[0]].copy())
    yield _PARAMS.copying_work * conflicts.read_work

    def lift(chosen: Mask) -> Mask:
        """Map an independent set of the reduced problem to one of `conflicts`."""
        is_chosen = np.zeros(n_nodes, bool)
        is_chosen[kept] = chosen
        lift_through_trail(trail, is_chosen)
        return is_chosen[:n_before]

    origin, offset = (
        np.where(kept < n_before, kept, NO_NODE),
        graph.weight[marks.is_in_offset].sum(),
    )
    return Reduced(rest, starts, origin, float(offset), lift), usage.n_visited == usage.n_queued


@kernel
def _reduce_queued_nodes(
    graph: EditableGraph,
    trail: NodeList,
    neighbourhood: Neighbourhood,
    marks: Marks,
    limits: StructionLimits,
) -> None:
    """Apply domination, twin merging or a struction to each queued node, for one slice of work."""
    usage, pause_at = graph.usage, graph.usage.work + _PARAMS.work_per_call
    while usage.n_visited < usage.n_queued and usage.work < pause_at:
        node = to_signed(graph.queue[usage.n_visited % len(graph.queue)])
        graph.is_queued[node] = False
        usage.n_visited += 1
        marks.n_visits[node] += 1
        is_hub = graph.degree[node] > _PARAMS.hub_degree
        if graph.is_removed[node] or (is_hub and marks.n_visits[node] > _PARAMS.max_hub_visits):
            continue
        compact_list(graph, node)
        neighbours, node_weight, neighbours_weight = (
            get_list(graph.lists, node),
            graph.weight[node],
            0.0,
        )
        degree = len(neighbours)
        for other in neighbours:
            neighbours_weight += graph.weight[other]
        usage.work += _PARAMS.work_per_visit + degree
        if node_weight < neighbours_weight and degree > 1:
            if degree > _PARAMS.max_compared:
                continue
            n_inner, n_outer = _discard_dominated_neighbours(
                graph, neighbourhood, marks.neighbour_index, node, neighbours_weight
            )
            is_done = graph.degree[node] < degree or _merge_twin(
                graph, trail, neighbourhood, marks.neighbour_index, node
            )
            for other in neighbourhood.nodes[:degree]:
                marks.neighbour_index[other] = 0
            if is_done:
                continue
            if n_inner < degree * (degree - 1):
                max_sets = min(degree + limits.extra_sets, limits.max_sets)
                n_sets = _count_heavier_sets(
                    graph, neighbourhood, node, max_sets, n_outer, neighbours_weight
                )
                if n_sets >= 0:
                    marks.is_in_offset[node] = True
                    struction.replace_neighbours(graph, trail, neighbourhood, node, degree, n_sets)
                continue
        # The node outweighs all its neighbours together, or they form a clique. Either way, the
        # struction adds no edge.
        marks.is_in_offset[node] = True
        append_to_trail(trail, node, neighbours, np.bool_(False))
        struction.subtract_centre(graph, node, neighbours)


@routine
def _discard_dominated_neighbours(
    graph: EditableGraph,
    neighbourhood: Neighbourhood,
    neighbour_index: Integers,
    node: int,
    neighbours_weight: float,
) -> tuple[int, int]:
    """Discard each neighbour that `node` can replace in any set, and fill in `neighbourhood`.

    Return the number of arcs among the neighbours, and the sum of their degrees. That sum is -1 if
    a neighbour had so many edges, a *hub*, that its list was not read.
    """
    degree = graph.degree[node]
    max_degree = max(_PARAMS.hub_degree, _PARAMS.hub_ratio * degree)
    for index in range(degree):
        other = get_list(graph.lists, node)[index]
        neighbourhood.nodes[index], neighbourhood.weight[index] = other, graph.weight[other]
        neighbourhood.adjacent[index], neighbour_index[other] = ZERO, index + 1
    n_inner, n_outer, has_hub = 0, 0, False
    for index in range(degree):
        neighbour = to_signed(neighbourhood.nodes[index])
        if graph.degree[neighbour] > max_degree:
            has_hub = True
            continue
        compact_list(graph, neighbour)
        common_weight, word = 0.0, ZERO
        for other in get_list(graph.lists, neighbour):
            if neighbour_index[other]:
                common_weight += graph.weight[other]
                word |= ONE << np.uint64((neighbour_index[other] - 1) % struction.MAX_DEGREE)
                n_inner += 1
        neighbourhood.adjacent[index] = word
        n_outer += graph.degree[neighbour]
        # A set with this neighbour holds at most that much weight around `node`.
        if graph.weight[node] >= neighbours_weight - common_weight:
            discard_node(graph, neighbour)
            neighbours_weight -= neighbourhood.weight[index]
    graph.usage.work += 20 * degree + n_outer
    return n_inner, -1 if has_hub else n_outer


@routine
def _merge_twin(
    graph: EditableGraph,
    trail: NodeList,
    neighbourhood: Neighbourhood,
    neighbour_index: Integers,
    node: int,
) -> bool:
    """Merge `node` into a twin, a node with the same neighbours, and return whether it had one.

    Twins are chosen together or not at all.
    """
    degree, sparsest = graph.degree[node], neighbourhood.nodes[0]
    for other in neighbourhood.nodes[:degree]:
        sparsest = other if graph.degree[other] < graph.degree[sparsest] else sparsest
    if graph.degree[sparsest] > _PARAMS.hub_degree:
        return False
    for twin in get_list(graph.lists, sparsest):
        if graph.degree[twin] != degree or twin == node:
            continue
        for other in get_list(graph.lists, twin):
            if not (neighbour_index[other] or graph.is_removed[other]):
                break
        else:
            graph.weight[twin] += graph.weight[node]
            append_to_trail(trail, node, neighbourhood.nodes[:degree], np.bool_(False))
            discard_node(graph, node)
            enqueue_node(graph, to_signed(twin))
            return True
    return False


@routine
def _count_heavier_sets(
    graph: EditableGraph,
    neighbourhood: Neighbourhood,
    node: int,
    max_sets: int,
    n_outer: int,
    neighbours_weight: float,
) -> int:
    """List the independent sets of a node's neighbours that outweigh it, and return their number.

    Return -1 if there are over `max_sets`, or if the graph has no room for their struction. A
    negative `n_outer` means that a neighbour's list was not read, and then no such set is allowed.
    """
    usage, max_sets = graph.usage, max_sets if n_outer >= 0 else 0
    if graph.degree[node] > struction.MAX_DEGREE:
        return -1
    n_sets, n_listed = struction.list_heavier_sets(
        neighbourhood, graph.degree[node], graph.weight[node], max_sets
    )
    usage.work += 4 * n_listed
    has_room = (
        usage.n_nodes + n_sets <= len(graph.weight)
        and n_sets * (2 * n_outer + n_sets) <= usage.spare_arcs
        and n_sets * neighbours_weight <= usage.spare_weight
    )
    return n_sets if n_sets <= max_sets and has_room else -1
