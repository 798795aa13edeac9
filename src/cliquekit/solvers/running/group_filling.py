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
from cliquekit.solvers.params.searches import FillingParams
from cliquekit.solvers.presolve.partition import find_small_groups
from cliquekit.solvers.problem import Problem

_PARAMS = to_constants(FillingParams())


class Filling(NamedTuple):
    """The state of one thread's search, apart from its set."""

    groups: Lists  # each group's nodes
    group_of: Integers
    holes: NodeSet
    flipped: NodeList  # the nodes that have entered or left in this step, in order
    banned_in: Integers  # for each node, the last step that forced in a neighbour of it
    temperature: float
    random: Random


class FillingSchedule:
    """The schedule that runs group filling on every thread.

    It works on the problem as it was before the reductions, which blur its groups.
    """

    may_give_up, max_slices = False, math.inf

    def __init__(self, problem: Problem, n_jobs: int, seed: int | None) -> None:
        self.problem, self.n_jobs, self._seed = problem, n_jobs, seed

    @staticmethod
    def is_suitable(problem: Problem) -> bool:
        """Return whether this is a sparse independent set problem that group filling can take.

        Its weights must be positive, and it must have no limit on size.
        """
        graph = problem.graph
        if not (isinstance(graph.edges, Complement) and problem.is_node_packing):
            return False
        max_edges = min(_PARAMS.max_edges, _PARAMS.max_mean_degree * graph.n_nodes / 2)
        return graph.edges.missing.n_edges <= max_edges and bool((graph.node_weight > 0).all())

    def is_promising(self, weight_to_beat: float) -> bool:
        """Return whether the incumbent weighs nearly as much as a set that fills every group."""
        return self.compute_bound() <= (1 + _PARAMS.max_gap) * weight_to_beat

    def choose_next_searches(
        self, weight_to_beat: float, incumbent: Integers | None
    ) -> list[Search]:
        """Return each thread's search, which is the same for every slice."""
        return self._searches

    def compute_bound(self) -> float:
        """Return an upper bound on any set: the sum of each group's heaviest weight."""
        return self._bound

    def get_patience(self) -> float:
        """Return infinity, since this search never counts as stalled."""
        return math.inf

    @functools.cached_property
    def _group_of(self) -> Integers:
        """Each node's group: a small set of nodes that all conflict."""
        return find_small_groups(Conflicts.from_graph(self.problem.graph).lists)

    @functools.cached_property
    def _bound(self) -> float:
        """The sum of each group's heaviest weight."""
        heaviest = np.zeros(self._group_of.max() + 1)
        np.maximum.at(heaviest, self._group_of, self.problem.graph.node_weight)
        return math.fsum(heaviest)

    @functools.cached_property
    def _searches(self) -> list[Search]:
        """A search for each thread, set up on first use."""
        return [*map(self._start_search, np.random.SeedSequence(self._seed).spawn(self.n_jobs))]

    def _start_search(self, seed: np.random.SeedSequence) -> Search:
        """Set up one thread's search, from the empty set."""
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
        clique = new_insertion_clique(graph, Conflicts.from_graph(graph).lists, monitor.counters)
        return Search(monitor, functools.partial(_run_slice, clique, filling, monitor), math.inf)


@kernel
def _run_slice(clique: InsertionClique, filling: Filling, monitor: Monitor) -> None:
    """Run group filling for one slice.

    Each step forces a node into an empty group, follows the chain of refills, and keeps or undoes
    it by the Metropolis rule.
    """
    holes, random = filling.holes, filling.random
    while take_step(monitor.counters):
        # With no hole left, another node of any group may still weigh more.
        index = draw_below(random, count_nodes(holes) if count_nodes(holes) else len(holes.nodes))
        group = get_list(filling.groups, holes.nodes[index] if count_nodes(holes) else index)
        node, weight_before = to_signed(group[draw_below(random, len(group))]), clique.total.weight
        if is_member(clique, node):
            continue
        _follow_chain(node, clique, filling)
        update_incumbent(monitor, get_nodes(clique.members), clique.total.weight)
        loss = weight_before - clique.total.weight
        if loss > 0 and loss > -filling.temperature * math.log(draw_uniform(random)):
            for index in range(count_nodes(filling.flipped) - 1, -1, -1):
                _flip_node(to_signed(filling.flipped.nodes[index]), clique, filling)
            clique.total.weight = weight_before  # discards accumulated rounding errors


@helper
def _follow_chain(first: int, clique: InsertionClique, filling: Filling) -> None:
    """Force `first` in, refill each group that loses its node, and fill any freed empty groups."""
    flipped = filling.flipped
    clear_nodes(flipped)
    _force_in(first, clique, filling)
    n_direct, index = count_nodes(flipped), 0
    while index < count_nodes(flipped) < len(clique.gain):
        group = filling.group_of[flipped.nodes[index]]
        if has_node(filling.holes, group):
            # A group of two has no choice, so the chain goes on through it.
            may_push = index < n_direct or len(get_list(filling.groups, group)) == 2
            node = _choose_node(group, may_push, clique, filling)
            if node != NO_NODE:
                _force_in(node, clique, filling)
        index += 1
    for moving_node in get_nodes(flipped):
        if is_member(clique, moving_node):
            continue
        for node in get_list(clique.non_neighbours, moving_node):
            is_free = clique.gain[node] > 0 and has_node(filling.holes, filling.group_of[node])
            if is_free and count_nodes(flipped) < len(clique.gain):
                _force_in(to_signed(node), clique, filling)


@helper
def _choose_node(group: int, may_lose: bool, clique: InsertionClique, filling: Filling) -> int:
    """Return the node of `group` that gains most by being forced in, or NO_NODE.

    It must not conflict with a node that this step has forced in. Unless `may_lose`, its gain must
    be positive.
    """
    nodes = get_list(filling.groups, group)
    best, best_gain, first = (
        NO_NODE,
        -np.inf if may_lose else 0.0,
        draw_below(filling.random, len(nodes)),
    )
    for index in range(first, first + len(nodes)):
        node = nodes[index - len(nodes) if index >= len(nodes) else index]
        if clique.gain[node] > best_gain and filling.banned_in[node] != clique.counters.step:
            best, best_gain = to_signed(node), clique.gain[node]
    clique.counters.work_left -= 5 + len(nodes)
    return best


@routine
def _force_in(node: int, clique: InsertionClique, filling: Filling) -> None:
    """Add a node to the set, remove the members that conflict with it, and note these changes.

    If it displaces a member or starts the chain, its neighbours may not be chosen again in this
    step.
    """
    flipped, n_before = filling.flipped, count_nodes(filling.flipped)
    for other in get_list(clique.non_neighbours, node):
        if is_member(clique, other):
            append_node(flipped, other)
    if count_nodes(flipped) > n_before or n_before == 0:
        for other in get_list(clique.non_neighbours, node):
            filling.banned_in[other] = clique.counters.step
    append_node(flipped, node)
    for index in range(n_before, count_nodes(flipped)):
        _flip_node(to_signed(flipped.nodes[index]), clique, filling)


@routine
def _flip_node(node: int, clique: InsertionClique, filling: Filling) -> None:
    """Remove a node if it is in the set and otherwise add it, and update the empty groups."""
    clique.counters.work_left -= 5
    if is_member(clique, node):
        remove_member(clique, node)
        insert_node(filling.holes, filling.group_of[node])
    else:
        add_member(clique, node)
        remove_node(filling.holes, filling.group_of[node])
