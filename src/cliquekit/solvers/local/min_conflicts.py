"""Min-conflicts search for a clique with a node from every group of non-neighbours.

No clique can be larger. Each group always has a chosen node, and a step repairs a random conflict
between two choices. The rule is that of Rosin's unweighted stochastic local search for constraint
problems.
"""

import math
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.graph import Adjacency
from cliquekit.solvers.kernels.bitsets import ONE, ZERO, Words, find_lowest
from cliquekit.solvers.kernels.jit import helper, kernel, new_record, routine
from cliquekit.solvers.kernels.lists import Lists, get_list, to_lists
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step,
    update_incumbent,
)
from cliquekit.solvers.kernels.node_set import Nodes, to_signed
from cliquekit.solvers.kernels.randomness import Random, draw_below, new_random
from cliquekit.solvers.local.base import LocalSearch, Seed

_MAX_GROUP_SIZE = 64  # a group's nodes are the bits of one word
_NO_WAY = 100  # conflicts, for a group that has no other node


class Groups(NamedTuple):
    """Nodes are renumbered group by group. One more number stands for "not yet chosen"."""

    first: NDArray[np.int64]  # each group's first number
    node_of: Nodes
    bans: Words  # (groups, numbers): the nodes of a group that conflict with a node
    constrained: Lists  # the other groups that have any conflict with a group's nodes
    node_weight: float


class Counts:
    n_conflicts: int
    last_changed: int


class State(NamedTuple):
    choice: Nodes  # a number for each group
    changed_at: NDArray[np.int64]
    conflicts: Nodes  # (conflicts, 2): pairs of groups
    clique: Nodes  # scratch
    counts: Counts
    random: Random


class Option(NamedTuple):
    group: int
    nodes: np.uint64  # its other nodes with the fewest conflicts
    n_conflicts: int
    change: int  # in the number of all conflicts


class MinConflicts(LocalSearch):
    has_reserved_share = True

    def joins_portfolio(self) -> bool:
        return self._groups is not None

    def bound(self) -> float:
        """A clique has at most one node of each group."""
        assert self._groups is not None
        return len(self._groups.bans) * self._groups.node_weight

    def start(self, seed: Seed) -> Search:
        groups = self._groups
        assert groups is not None
        n_groups = len(groups.bans)
        state = State(
            choice=np.full(n_groups, len(groups.node_of), np.uint32),
            changed_at=np.zeros(n_groups, np.int64),
            conflicts=np.empty((n_groups**2, 2), np.uint32),
            clique=np.empty(n_groups, np.uint32),
            counts=new_record(Counts),
            random=new_random(seed),
        )
        monitor = new_monitor(n_groups)
        return Search(monitor, partial(_run, groups, state, monitor), math.inf)

    @cached_property
    def _groups(self) -> Groups | None:
        weight = self.context.graph.node_weight
        group_of = self.context.groups if weight.min() == weight.max() else None
        if group_of is None or np.bincount(group_of).max() > _MAX_GROUP_SIZE:
            return None
        return _tabulate(group_of, self.context.layout.lists, float(weight[0]))


def _tabulate(group_of: NDArray[np.int64], non_neighbours: Lists, node_weight: float) -> Groups:
    node_of = group_of.argsort(kind="stable")
    number_of, first = node_of.argsort(), np.append(0, np.bincount(group_of).cumsum())
    bit_of = ONE << (number_of - first[group_of]).astype(np.uint64)
    owners = np.repeat(np.arange(len(group_of)), non_neighbours.stop - non_neighbours.start)
    bans = np.zeros((len(first) - 1, len(group_of) + 1), np.uint64)
    places = group_of[non_neighbours.entries] * bans.shape[1] + number_of[owners]
    np.add.at(bans.reshape(-1), places, bit_of[non_neighbours.entries])
    is_constrained = np.logical_or.reduceat(bans, first[:-1], axis=1)
    np.fill_diagonal(is_constrained, False)
    constrained = to_lists(Adjacency.from_mask(is_constrained))
    return Groups(first, node_of.astype(np.uint32), bans, constrained, node_weight)


@kernel
def _run(groups: Groups, state: State, monitor: Monitor) -> None:
    counters, counts, n_groups = monitor.counters, state.counts, len(state.choice)
    while (counters.step < n_groups or counts.n_conflicts) and take_step(counters):
        if counters.step <= n_groups:
            option = _best_option(groups, state, counters.step - 1)
        else:
            option = _repair(groups, state)
        counts.last_changed = group = option.group
        state.changed_at[group] = counters.step
        if option.nodes:
            _choose(groups, state, option)
        counters.work_left -= 2 * len(get_list(groups.constrained, group)) + counts.n_conflicts
        promised = groups.node_weight * (n_groups - counts.n_conflicts)
        if promised > counters.slice_peak and counters.step >= n_groups:
            _record(groups, state, monitor)


@helper
def _repair(groups: Groups, state: State) -> Option:
    """Change the group that has been still for longer, unless that adds conflicts and the other
    does better. No group changes twice in a row, if it can be helped.
    """
    conflict = draw_below(state.random, state.counts.n_conflicts)
    one, other = to_signed(state.conflicts[conflict, 0]), to_signed(state.conflicts[conflict, 1])
    is_in_order = state.changed_at[one] < state.changed_at[other]
    older = one if is_in_order else other
    newer = one + other - older
    option = _best_option(groups, state, older)
    if option.change > 0 and newer != state.counts.last_changed:
        second = _best_option(groups, state, newer)
        if second.change < option.change + draw_below(state.random, 2):
            return second
    return option


@helper
def _best_option(groups: Groups, state: State, group: int) -> Option:
    """Conflicts are counted for all of the group's nodes at once, up to three."""
    once = twice = thrice = ZERO
    bans = groups.bans[group]
    for other in get_list(groups.constrained, group):
        banned = bans[state.choice[other]]
        thrice |= twice & banned
        twice |= once & banned
        once |= banned
    n_nodes = groups.first[group + 1] - groups.first[group]
    place = state.choice[group] - groups.first[group]
    current = ONE << np.uint64(place) if place < n_nodes else ZERO
    all_nodes = ~ZERO >> np.uint64(_MAX_GROUP_SIZE - n_nodes)
    others = all_nodes & ~current
    nodes, fewest, at_present = others, 3 if others else _NO_WAY, 0
    for too_many in (thrice, twice, once):
        better = others & ~too_many
        nodes = better if better else nodes
        fewest -= better != ZERO
        at_present += (too_many & current) != ZERO
    return Option(group, nodes, fewest, fewest - at_present)


@helper
def _choose(groups: Groups, state: State, option: Option) -> None:
    """Take the first of the option's nodes from a random place on, and list its conflicts."""
    group, conflicts = option.group, state.conflicts
    first, bans = groups.first[group], groups.bans[group]
    skipped = np.uint64(draw_below(state.random, groups.first[group + 1] - first))
    later = option.nodes >> skipped << skipped
    place = find_lowest(0, later if later else option.nodes)
    state.choice[group] = first + to_signed(place)
    # Every pair is written, and `end` moves on only past those that count: no branch to guess.
    end = ZERO
    for conflict in range(state.counts.n_conflicts):
        one, other = conflicts[conflict, 0], conflicts[conflict, 1]
        conflicts[end, 0], conflicts[end, 1] = one, other
        end += np.uint64((one != group) & (other != group))
    if option.n_conflicts:
        for other in get_list(groups.constrained, group):
            conflicts[end, 0], conflicts[end, 1] = group, other
            end += (bans[state.choice[other]] >> place) & ONE
    state.counts.n_conflicts = to_signed(end)


@routine
def _record(groups: Groups, state: State, monitor: Monitor) -> None:
    """Leaving out one group of each conflict gives a clique."""
    n_members = 0
    for group in range(len(state.choice)):
        is_left_out = False
        for conflict in range(state.counts.n_conflicts):
            is_left_out |= state.conflicts[conflict, 0] == group
        if not is_left_out:
            state.clique[n_members] = groups.node_of[state.choice[group]]
            n_members += 1
    update_incumbent(monitor, state.clique[:n_members], n_members * groups.node_weight)
