"""Min-conflicts search for a clique with a node from every group of mutual non-neighbours.

No clique can be larger than that. Each group always has a chosen node, and a step repairs a random
conflict between two choices. The rule is that of Rosin's unweighted stochastic local search for
constraint problems.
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
_NO_ALTERNATIVE = 100  # the number of conflicts assumed for a group that has no other node


class Groups(NamedTuple):
    """The groups and their conflicts.

    Nodes are renumbered group by group. One more number stands for "not yet chosen".
    """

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
    """A possible change of one group's node."""

    group: int
    nodes: np.uint64  # its other nodes with the fewest conflicts
    n_conflicts: int  # the conflicts that each of those would have, counted up to three
    change: int  # how the number of all conflicts would change


class MinConflicts(LocalSearch):
    has_reserved_share = True

    def joins_portfolio(self) -> bool:
        """Return whether the nodes have equal weights, and fall into a few groups of at most 64."""
        return self._groups is not None

    def compute_bound(self) -> float:
        """Return the weight of one node from every group, which no clique can exceed."""
        assert self._groups is not None
        return len(self._groups.bans) * self._groups.node_weight

    def start(self, seed: Seed) -> Search:
        """Return one thread's min-conflicts search, which starts with no node chosen."""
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
        return Search(monitor, partial(_run_slice, groups, state, monitor), math.inf)

    @cached_property
    def _groups(self) -> Groups | None:
        """The tables of groups and conflicts, or None if this search does not suit the problem."""
        weight = self.context.graph.node_weight
        group_of = self.context.groups if weight.min() == weight.max() else None
        if group_of is None or np.bincount(group_of).max() > _MAX_GROUP_SIZE:
            return None
        return _build_groups(group_of, self.context.layout.lists, float(weight[0]))


def _build_groups(group_of: NDArray[np.int64], non_neighbours: Lists, node_weight: float) -> Groups:
    """Renumber the nodes by group, and tabulate as bits the nodes that each one conflicts with."""
    node_of = group_of.argsort(kind="stable")
    number_of, first = node_of.argsort(), np.append(0, np.bincount(group_of).cumsum())
    bit_of = ONE << (number_of - first[group_of]).astype(np.uint64)
    owners = np.repeat(np.arange(len(group_of)), non_neighbours.stop - non_neighbours.start)
    bans = np.zeros((len(first) - 1, len(group_of) + 1), np.uint64)
    flat_indices = group_of[non_neighbours.entries] * bans.shape[1] + number_of[owners]
    np.add.at(bans.reshape(-1), flat_indices, bit_of[non_neighbours.entries])
    is_constrained = np.logical_or.reduceat(bans, first[:-1], axis=1)
    np.fill_diagonal(is_constrained, False)
    constrained = to_lists(Adjacency.from_mask(is_constrained))
    return Groups(first, node_of.astype(np.uint32), bans, constrained, node_weight)


@kernel
def _run_slice(groups: Groups, state: State, monitor: Monitor) -> None:
    """Run min-conflicts for one slice, or until no conflict is left.

    The first steps give each group a node, and each later one repairs a conflict.
    """
    counters, counts, n_groups = monitor.counters, state.counts, len(state.choice)
    while (counters.step < n_groups or counts.n_conflicts) and take_step(counters):
        if counters.step <= n_groups:
            option = _find_best_option(groups, state, counters.step - 1)
        else:
            option = _choose_repair(groups, state)
        counts.last_changed = group = option.group
        state.changed_at[group] = counters.step
        if option.nodes:
            _apply_option(groups, state, option)
        counters.work_left -= 2 * len(get_list(groups.constrained, group)) + counts.n_conflicts
        least_weight = groups.node_weight * (n_groups - counts.n_conflicts)
        if least_weight > counters.slice_peak and counters.step >= n_groups:
            _record_clique(groups, state, monitor)


@helper
def _choose_repair(groups: Groups, state: State) -> Option:
    """Pick a random conflict, and return the change of one of its two groups that should repair it.

    Prefer the group that has been unchanged for longer, unless its change adds conflicts and the
    other does better. No group changes twice in a row, if that can be avoided.
    """
    conflict = draw_below(state.random, state.counts.n_conflicts)
    one, other = to_signed(state.conflicts[conflict, 0]), to_signed(state.conflicts[conflict, 1])
    is_in_order = state.changed_at[one] < state.changed_at[other]
    older = one if is_in_order else other
    newer = one + other - older
    option = _find_best_option(groups, state, older)
    if option.change > 0 and newer != state.counts.last_changed:
        other_option = _find_best_option(groups, state, newer)
        if other_option.change < option.change + draw_below(state.random, 2):
            return other_option
    return option


@helper
def _find_best_option(groups: Groups, state: State, group: int) -> Option:
    """Return the nodes of `group`, apart from its current one, that have the fewest conflicts.

    Conflicts are counted for all of the group's nodes at once, in bits, up to three.
    """
    once = twice = thrice = ZERO
    bans = groups.bans[group]
    for other in get_list(groups.constrained, group):
        banned = bans[state.choice[other]]
        thrice |= twice & banned
        twice |= once & banned
        once |= banned
    n_nodes = groups.first[group + 1] - groups.first[group]
    index = state.choice[group] - groups.first[group]
    current = ONE << np.uint64(index) if index < n_nodes else ZERO
    all_nodes = ~ZERO >> np.uint64(_MAX_GROUP_SIZE - n_nodes)
    others = all_nodes & ~current
    nodes, fewest, n_current = others, 3 if others else _NO_ALTERNATIVE, 0
    for too_many in (thrice, twice, once):
        better = others & ~too_many
        nodes = better if better else nodes
        fewest -= better != ZERO
        n_current += (too_many & current) != ZERO
    return Option(group, nodes, fewest, fewest - n_current)


@helper
def _apply_option(groups: Groups, state: State, option: Option) -> None:
    """Make one of the option's nodes its group's choice, and update the list of conflicts.

    The node is the first one from a random position on.
    """
    group, conflicts = option.group, state.conflicts
    first, bans = groups.first[group], groups.bans[group]
    n_skipped = np.uint64(draw_below(state.random, groups.first[group + 1] - first))
    later = option.nodes >> n_skipped << n_skipped
    index = find_lowest(0, later if later else option.nodes)
    state.choice[group] = first + to_signed(index)
    # Write every pair, and advance `end` only past those that count, to avoid a branch.
    end = ZERO
    for conflict in range(state.counts.n_conflicts):
        one, other = conflicts[conflict, 0], conflicts[conflict, 1]
        conflicts[end, 0], conflicts[end, 1] = one, other
        end += np.uint64((one != group) & (other != group))
    if option.n_conflicts:
        for other in get_list(groups.constrained, group):
            conflicts[end, 0], conflicts[end, 1] = group, other
            end += (bans[state.choice[other]] >> index) & ONE
    state.counts.n_conflicts = to_signed(end)


@routine
def _record_clique(groups: Groups, state: State, monitor: Monitor) -> None:
    """Make a clique of the choices, without one group of each conflict, and offer it.

    It becomes the incumbent if it is heavier.
    """
    n_members = 0
    for group in range(len(state.choice)):
        is_left_out = False
        for conflict in range(state.counts.n_conflicts):
            is_left_out |= state.conflicts[conflict, 0] == group
        if not is_left_out:
            state.clique[n_members] = groups.node_of[state.choice[group]]
            n_members += 1
    update_incumbent(monitor, state.clique[:n_members], n_members * groups.node_weight)
