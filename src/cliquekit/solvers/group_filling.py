"""Searching for an independent set that has a node from every one of many small groups.

A *group* is a clique of conflicts, such as the places for one label or the ways to meet one
constraint. A set that fills every group with its heaviest node is its own proof. Each step forces a
node into a *hole*, a group that has none, and refills the groups that this empties. The Metropolis
rule keeps or undoes the chain. That is Seitz, Alava and Orponen's focused Metropolis search.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from cliquekit.graph import Complement
from cliquekit.solvers.conflicts import Conflicts
from cliquekit.solvers.kernels.jit import helper, kernel, routine, to_constants
from cliquekit.solvers.kernels.lists import Lists, get_list
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step,
    update_incumbent,
)
from cliquekit.solvers.kernels.node_set import (
    NO_NODE,
    Integers,
    NodeList,
    NodeSet,
    append_node,
    clear_nodes,
    count_nodes,
    get_nodes,
    has_node,
    insert_node,
    new_node_list,
    new_node_set,
    remove_node,
    to_signed,
)
from cliquekit.solvers.kernels.randomness import Random, draw_below, draw_uniform, new_random
from cliquekit.solvers.local.neighbourhoods.forced_insertion import (
    InsertionClique,
    add_member,
    is_member,
    new_insertion_clique,
    remove_member,
)
from cliquekit.solvers.params import FillingParams
from cliquekit.solvers.presolve.partition import find_small_groups
from cliquekit.solvers.problem import Problem

_PARAMS = to_constants(FillingParams())


class Filling(NamedTuple):
    groups: Lists  # each group's nodes
    group_of: Integers
    holes: NodeSet
    flipped: NodeList  # the nodes that have entered or left in this step, in order
    banned_in: Integers  # for each node, the last step that forced in a neighbour of it
    temperature: float
    random: Random


class FillingSchedule:
    """It works on the problem as it was before the reductions, which blur its groups."""

    may_give_up, max_slices = False, math.inf

    def __init__(self, problem: Problem, n_jobs: int, seed: int | None) -> None:
        self.problem, self.n_jobs, self._seed = problem, n_jobs, seed

    @staticmethod
    def suits(problem: Problem) -> bool:
        graph = problem.graph
        if not (isinstance(graph.edges, Complement) and problem.is_node_packing):
            return False
        most = min(_PARAMS.max_edges, _PARAMS.max_mean_degree * graph.n_nodes / 2)
        return graph.edges.missing.n_edges <= most and bool((graph.node_weight > 0).all())

    def is_promising(self, weight_to_beat: float) -> bool:
        return self.bound() <= (1 + _PARAMS.max_gap) * weight_to_beat

    def next_searches(self, weight_to_beat: float, incumbent: Integers | None) -> list[Search]:
        return self._searches

    def bound(self) -> float:
        return self._bound

    def patience(self) -> float:
        return math.inf

    @functools.cached_property
    def _group_of(self) -> Integers:
        return find_small_groups(Conflicts.of(self.problem.graph).lists)

    @functools.cached_property
    def _bound(self) -> float:
        heaviest = np.zeros(self._group_of.max() + 1)
        np.maximum.at(heaviest, self._group_of, self.problem.graph.node_weight)
        return math.fsum(heaviest)

    @functools.cached_property
    def _searches(self) -> list[Search]:
        return [*map(self._start, np.random.SeedSequence(self._seed).spawn(self.n_jobs))]

    def _start(self, seed: np.random.SeedSequence) -> Search:
        graph, ends = self.problem.graph, np.append(0, np.bincount(self._group_of).cumsum())
        n_groups, by_group = len(ends) - 1, self._group_of.argsort(kind="stable")
        filling = Filling(
            groups=Lists(ends[:-1], ends[1:], by_group.astype(np.uint32)),
            group_of=self._group_of,
            holes=new_node_set(n_groups, full=True),
            flipped=new_node_list(2 * graph.n_nodes),
            banned_in=np.zeros(graph.n_nodes, np.int64),
            temperature=_PARAMS.temperature * self._bound / n_groups,
            random=new_random(seed),
        )
        monitor = new_monitor(graph.n_nodes)
        clique = new_insertion_clique(graph, Conflicts.of(graph).lists, monitor.counters)
        return Search(monitor, functools.partial(_run, clique, filling, monitor), math.inf)


@kernel
def _run(clique: InsertionClique, filling: Filling, monitor: Monitor) -> None:
    holes, random = filling.holes, filling.random
    while take_step(monitor.counters):
        # With no hole left, another node of any group may still weigh more.
        place = draw_below(random, count_nodes(holes) if count_nodes(holes) else len(holes.nodes))
        group = get_list(filling.groups, holes.nodes[place] if count_nodes(holes) else place)
        node, weight_before = to_signed(group[draw_below(random, len(group))]), clique.total.weight
        if is_member(clique, node):
            continue
        _follow_chain(node, clique, filling)
        update_incumbent(monitor, get_nodes(clique.members), clique.total.weight)
        loss = weight_before - clique.total.weight
        if loss > 0 and loss > -filling.temperature * math.log(draw_uniform(random)):
            for place in range(count_nodes(filling.flipped) - 1, -1, -1):
                _flip(to_signed(filling.flipped.nodes[place]), clique, filling)
            clique.total.weight = weight_before  # sheds rounding errors


@helper
def _follow_chain(first: int, clique: InsertionClique, filling: Filling) -> None:
    """Force a node in, refill each group that loses its node, and fill any freed holes."""
    flipped = filling.flipped
    clear_nodes(flipped)
    _force_in(first, clique, filling)
    n_direct, place = count_nodes(flipped), 0
    while place < count_nodes(flipped) < len(clique.gain):
        group = filling.group_of[flipped.nodes[place]]
        if has_node(filling.holes, group):
            # A group of two has no choice, so the chain goes on through it.
            may_push = place < n_direct or len(get_list(filling.groups, group)) == 2
            node = _choose_node(group, may_push, clique, filling)
            if node != NO_NODE:
                _force_in(node, clique, filling)
        place += 1
    for mover in get_nodes(flipped):
        if is_member(clique, mover):
            continue
        for node in get_list(clique.non_neighbours, mover):
            is_free = clique.gain[node] > 0 and has_node(filling.holes, filling.group_of[node])
            if is_free and count_nodes(flipped) < len(clique.gain):
                _force_in(to_signed(node), clique, filling)


@helper
def _choose_node(group: int, may_push: bool, clique: InsertionClique, filling: Filling) -> int:
    """Return the node that gains most, of those that undo nothing that this step has forced."""
    nodes = get_list(filling.groups, group)
    best, best_gain, first = (
        NO_NODE,
        -np.inf if may_push else 0.0,
        draw_below(filling.random, len(nodes)),
    )
    for place in range(first, first + len(nodes)):
        node = nodes[place - len(nodes) if place >= len(nodes) else place]
        if clique.gain[node] > best_gain and filling.banned_in[node] != clique.counters.step:
            best, best_gain = to_signed(node), clique.gain[node]
    clique.counters.work_left -= 5 + len(nodes)
    return best


@routine
def _force_in(node: int, clique: InsertionClique, filling: Filling) -> None:
    flipped, n_before = filling.flipped, count_nodes(filling.flipped)
    for other in get_list(clique.non_neighbours, node):
        if is_member(clique, other):
            append_node(flipped, other)
    if count_nodes(flipped) > n_before or n_before == 0:
        for other in get_list(clique.non_neighbours, node):
            filling.banned_in[other] = clique.counters.step
    append_node(flipped, node)
    for place in range(n_before, count_nodes(flipped)):
        _flip(to_signed(flipped.nodes[place]), clique, filling)


@routine
def _flip(node: int, clique: InsertionClique, filling: Filling) -> None:
    clique.counters.work_left -= 5
    if is_member(clique, node):
        remove_member(clique, node)
        insert_node(filling.holes, filling.group_of[node])
    else:
        add_member(clique, node)
        remove_node(filling.holes, filling.group_of[node])
