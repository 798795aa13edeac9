"""Maximising x'Ax / 2 over masses x >= 0, where each group of nodes holds a fixed total mass.

With one group this is Motzkin and Straus's form of the clique problem; with one for each class,
it is Eq. 6 of Brendel and Marujo. A node's *payoff* is its entry of Ax. At a local optimum, all the
nodes of a group that have mass have the same payoff, and no other node of the group has more.

A is never stored. A kernel that lacks a row returns to Python, which puts it in a bounded cache.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cliquekit.solvers.kernels.jit import helper, kernel, new_record
from cliquekit.solvers.kernels.node_set import Floats, Integers

_NONE = -1
# Where A is not concave along a step, this makes the step as long as the masses allow.
_MIN_CURVATURE = 1e-12
_MIN_REST = 1e-12  # the least share of a group's mass assumed to lie outside any one node


class Status:
    step: int
    step_limit: int
    tolerance: float  # in payoff
    has_converged: bool
    missing_row: int
    n_lookups: int


class RowCache(NamedTuple):
    """The rows of A that were used most recently."""

    rows: Floats  # (slots, n)
    slot_of: Integers
    node_in: Integers
    used_at: Integers


class Population(NamedTuple):
    """The masses and payoffs, with all else that the kernels need."""

    group_of: Integers
    diagonal: Floats
    mass: Floats
    payoff: Floats
    payoff_from: Floats  # (groups, n): each group's part of the payoff; empty for SMO
    group_mass: Floats
    per_group: Floats  # scratch
    cache: RowCache
    status: Status


class Simplex:
    """A resumable local maximisation of x'Ax / 2. `row_of(i)` gives row i of the symmetric A.

    It uses infection and immunization dynamics, or with `use_smo` sequential minimal optimisation.
    """

    def __init__(
        self,
        row_of: Callable[[int], Floats],
        diagonal: Floats,
        group_of: Integers,
        *,
        use_smo: bool,
        cache_bytes: float,
    ) -> None:
        n_nodes, n_groups = len(group_of), int(group_of.max()) + 1
        n_slots = min(n_nodes, max(2, int(cache_bytes) // (8 * n_nodes)))
        cache = RowCache(
            rows=np.empty((n_slots, n_nodes)),
            slot_of=np.full(n_nodes, _NONE),
            node_in=np.full(n_slots, _NONE),
            used_at=np.zeros(n_slots, np.int64),
        )
        self.mass, self.payoff = np.zeros(n_nodes), np.zeros(n_nodes)
        self.status = new_record(Status)
        self._row_of, self._run = row_of, _run_smo if use_smo else _run_dynamics
        self._population = Population(
            group_of=group_of.astype(np.int64),
            diagonal=diagonal.astype(np.float64),
            mass=self.mass,
            payoff=self.payoff,
            payoff_from=np.zeros((0 if use_smo else n_groups, n_nodes)),
            group_mass=np.zeros(n_groups),
            per_group=np.zeros(n_groups),
            cache=cache,
            status=self.status,
        )

    def restart(self, nodes: Integers, masses: Floats, tolerance: float) -> None:
        """Start a new ascent with these masses on the distinct `nodes`, and none elsewhere.

        Every group must get some mass. The ascent ends once payoffs agree within `tolerance`.
        """
        population = self._population
        for values in (self.mass, self.payoff, population.payoff_from, population.group_mass):
            values[:] = 0
        for node, mass in zip(nodes.tolist(), masses.tolist(), strict=True):
            group, share = population.group_of[node], mass * self.fetch_row(node)
            self.mass[node] = mass
            self.payoff += share
            population.payoff_from[group : group + 1] += share  # SMO has no such rows
            population.group_mass[group] += mass
        self.status.tolerance, self.status.has_converged = tolerance, False

    def advance(self, n_steps: int) -> None:
        """Take `n_steps` steps, or fewer if that reaches a local optimum."""
        status = self.status
        status.step_limit = status.step + n_steps
        while True:
            status.missing_row = _NONE
            self._run(self._population)
            if status.missing_row == _NONE:
                return
            self.fetch_row(int(status.missing_row))

    def fetch_row(self, node: int) -> Floats:
        """Return a node's row of A, from the cache or newly computed.

        It is valid only until the next row is asked for.
        """
        cache = self._population.cache
        if (slot := cache.slot_of[node]) == _NONE:
            slot = cache.used_at.argmin()
            if cache.node_in[slot] != _NONE:
                cache.slot_of[cache.node_in[slot]] = _NONE
            cache.rows[slot] = self._row_of(node)
            cache.slot_of[node], cache.node_in[slot] = slot, node
        self.status.n_lookups += 1
        cache.used_at[slot] = self.status.n_lookups
        return np.asarray(cache.rows[slot])


@kernel
def _run_dynamics(population: Population) -> None:
    """Take steps of Rota Bulo and Bomze's infection and immunization dynamics.

    Each moves mass between one node and the rest of its group. Stop at the step limit, at a local
    optimum, or when a row is not in the cache.
    """
    status = population.status
    while status.step < status.step_limit:
        node, excess = _find_farthest_from_mean(population)
        status.has_converged = abs(excess) <= status.tolerance / 2
        if status.has_converged or not _request_row(population, node):
            return
        _infect_or_immunize(population, node, excess)
        status.step += 1


@helper
def _find_farthest_from_mean(population: Population) -> tuple[int, float]:
    """Return the node whose payoff is farthest from its group's mean, and the signed difference.

    A node below the mean counts only if it has mass to give up.
    """
    group_of, mass, payoff = population.group_of, population.mass, population.payoff
    mean = population.per_group
    for group in range(len(mean)):
        mean[group] = 0.0
    for node in range(len(mass)):
        if mass[node] > 0:
            group = group_of[node]
            mean[group] += mass[node] * payoff[node] / population.group_mass[group]
    farthest, largest = 0, 0.0
    for node in range(len(mass)):
        excess = payoff[node] - mean[group_of[node]]
        if abs(excess) > abs(largest) and (excess > 0 or mass[node] > 0):
            farthest, largest = node, excess
    return farthest, largest


@helper
def _infect_or_immunize(population: Population, node: int, excess: float) -> None:
    """Move the best share of its group's mass to `node`, and update the payoffs.

    If its payoff's `excess` over the group's mean is negative, mass is taken from it instead.
    """
    group_of, mass, group = population.group_of, population.mass, population.group_of[node]
    total, from_group = population.group_mass[group], population.payoff_from[group]
    within = 0.0
    for other in range(len(mass)):
        if group_of[other] == group:
            within += mass[other] * from_group[other]
    curvature = 2 * from_group[node] / total - population.diagonal[node] - within / total**2
    min_share = -mass[node] / max(total - mass[node], _MIN_REST * total)
    share = min(1.0, max(min_share, excess / (total * max(curvature, _MIN_CURVATURE))))
    row = population.cache.rows[population.cache.slot_of[node]]
    for other in range(len(mass)):
        change = share * (total * row[other] - from_group[other])
        from_group[other] += change
        population.payoff[other] += change
        mass[other] *= 1 - share if group_of[other] == group else 1.0
    mass[node] = 0.0 if share == min_share else mass[node] + share * total


@kernel
def _run_smo(population: Population) -> None:
    """Take steps of sequential minimal optimisation: each moves mass between two nodes of a group.

    The pair is chosen by Fan, Chen and Lin's second-order rule. Stop at the step limit, at a local
    optimum, or when a row is not in the cache.
    """
    status, cache = population.status, population.cache
    while status.step < status.step_limit:
        taker, gap = _find_best_taker(population)
        status.has_converged = gap <= status.tolerance
        if status.has_converged or not _request_row(population, taker):
            return
        taker_row = cache.rows[cache.slot_of[taker]]
        giver, amount = _find_best_giver(population, taker, taker_row)
        if not _request_row(population, giver):
            return
        giver_row = cache.rows[cache.slot_of[giver]]
        population.mass[taker] += amount
        population.mass[giver] -= amount
        for other in range(len(taker_row)):
            population.payoff[other] += amount * (taker_row[other] - giver_row[other])
        status.step += 1


@helper
def _find_best_taker(population: Population) -> tuple[int, float]:
    """Return the node that should receive mass, and its payoff's lead.

    It is the one whose payoff is farthest above the lowest among its group's nodes with mass.
    """
    group_of, payoff, lowest = population.group_of, population.payoff, population.per_group
    for group in range(len(lowest)):
        lowest[group] = np.inf
    for node in range(len(payoff)):
        if population.mass[node] > 0:
            lowest[group_of[node]] = min(lowest[group_of[node]], payoff[node])
    farthest, widest = 0, 0.0
    for node in range(len(payoff)):
        if payoff[node] - lowest[group_of[node]] > widest:
            farthest, widest = node, payoff[node] - lowest[group_of[node]]
    return farthest, widest


@helper
def _find_best_giver(population: Population, taker: int, taker_row: Floats) -> tuple[int, float]:
    """Return the node whose mass gains most by moving to `taker`, and the amount to move."""
    payoff, diagonal = population.payoff, population.diagonal
    giver, amount, best_gain = _NONE, 0.0, -1.0
    for node in range(len(payoff)):
        if population.mass[node] > 0 and population.group_of[node] == population.group_of[taker]:
            gap = payoff[taker] - payoff[node]
            curvature = max(2 * taker_row[node] - diagonal[taker] - diagonal[node], _MIN_CURVATURE)
            if gap > 0 and gap * gap / curvature > best_gain:
                giver, amount, best_gain = node, gap / curvature, gap * gap / curvature
    return giver, min(amount, population.mass[giver])


@helper
def _request_row(population: Population, node: int) -> bool:
    """Return whether a node's row is cached, and mark it as used.

    If not, ask Python to compute it.
    """
    slot, status = population.cache.slot_of[node], population.status
    if slot == _NONE:
        status.missing_row = node
        return False
    status.n_lookups += 1
    population.cache.used_at[slot] = status.n_lookups
    return True
