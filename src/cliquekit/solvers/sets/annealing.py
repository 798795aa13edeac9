"""Simulated annealing for set packing. It needs to know only which set holds each item.

A move forces a set in, and the holders of its items out. Most sets of a large family would push
out too much to have a chance. So an occasional *survey* tries every set, and the trials in
between go to the *core*: the sets that have lost least in the surveys.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cliquekit.graph import SetFamily
from cliquekit.solvers.kernels.jit import helper, kernel, new_record
from cliquekit.solvers.kernels.monitor import Monitor, Search, new_monitor, update_incumbent
from cliquekit.solvers.kernels.node_set import (
    Floats,
    Integers,
    Nodes,
    NodeSet,
    get_nodes,
    has_node,
    insert_node,
    new_node_set,
    remove_node,
    to_signed,
)
from cliquekit.solvers.problem import Problem


@dataclass(frozen=True)
class SetAnnealingParams:
    hottest: float = 0.28
    """The first temperature of a cooling, as a share of the chosen sets' mean weight."""
    coldest: float = 0.08
    """The temperature that it falls towards."""
    bonus: float = 2
    """That each set gets, in temperatures. Or large sets, which pack badly, would get stuck in."""
    quench_rate: int = 10
    """In the last of this many parts of a cooling, the temperature goes on down to 0."""
    first_stages: int = 4
    """Of the first cooling. A stage is a survey, and trials in the core at the same temperature."""
    growth: float = 1.6
    """The ratio of one cooling's stages to those of the one before."""
    core_per_member: int = 5
    """The core's size, for each chosen set."""
    core_trials: int = 8
    """In a stage, for each set of the family."""
    min_trials: int = 10_000
    """In a stage, which takes time to set up."""
    memory: float = 0.7
    """The share of a set's score that comes from the earlier surveys."""


_PARAMS = SetAnnealingParams()
_N_DRAWS = 1 << 14
_TRIALS_PER_STEP = 64  # so that steps pass while no move is made


class Trials:
    """The run of trials that is under way."""

    n_left: int
    place: int  # in the list of the sets to try
    number: int  # of the latest trial, among all
    temperature: float
    bonus: float
    weight: float  # of the chosen sets


class Packing(NamedTuple):
    offsets: Integers
    items: Nodes
    weight: Floats  # one more number stands for no set, and weighs nothing once it has its bonus
    holder: Nodes  # of each item
    counted_in: Integers  # for each set, the last trial that counted its weight as lost
    gain: Floats  # of each set, at its last trial
    members: NodeSet
    trials: Trials


class SetAnnealing:
    """One thread's search. Every weight must be positive."""

    def __init__(self, problem: Problem, seed: np.random.SeedSequence) -> None:
        family, n_sets = problem.graph.edges, problem.graph.n_nodes
        assert isinstance(family, SetFamily)
        self._packing = Packing(
            family.offsets,
            family.items,
            weight=np.append(problem.graph.node_weight, 0.0),
            holder=np.full(family.n_items, n_sets, np.uint32),
            counted_in=np.zeros(n_sets + 1, np.int64),
            gain=np.zeros(n_sets),
            members=new_node_set(n_sets),
            trials=new_record(Trials),
        )
        self._random, self._tried = np.random.default_rng(seed), problem.initial
        self._draws = -self._random.exponential(size=_N_DRAWS)
        self._packing.trials.n_left, self._plan = len(problem.initial), self._plan_trials()
        self.search = Search(new_monitor(n_sets), self._run_slice, math.inf)

    def _run_slice(self) -> None:
        monitor, trials = self.search.monitor, self._packing.trials
        while True:
            _try_sets(self._packing, self._tried, self._draws, monitor)
            if trials.n_left:
                return
            self._tried, trials.n_left = next(self._plan)
            trials.place, trials.number = 0, trials.number + int(self._random.integers(_N_DRAWS))

    def _plan_trials(self) -> Iterator[tuple[Integers, int]]:
        """Set the temperature, and yield the sets to try with the number of trials, for ever."""
        packing, n_sets = self._packing, len(self._packing.gain)
        every_set, score = np.arange(n_sets), np.zeros(n_sets)
        for n_coolings in itertools.count():
            n_stages = round(_PARAMS.first_stages * _PARAMS.growth**n_coolings)
            for progress in np.linspace(0, 1, n_stages):
                n_members = max(int(packing.members.length[0]), 1)
                share = _PARAMS.hottest * (_PARAMS.coldest / _PARAMS.hottest) ** progress
                quench = min(1, _PARAMS.quench_rate * (1 - progress))
                packing.trials.temperature = share * quench * packing.trials.weight / n_members
                packing.trials.bonus = _PARAMS.bonus * packing.trials.temperature
                packing.weight[n_sets] = -packing.trials.bonus
                yield every_set, n_sets
                score = _PARAMS.memory * score + packing.gain
                n_left_out = max(n_sets - _PARAMS.core_per_member * n_members, 0)
                core = np.flatnonzero(score >= np.partition(score, n_left_out)[n_left_out])
                self.search.monitor.counters.work_left -= 4 * n_sets
                yield core, max(_PARAMS.core_trials * n_sets, _PARAMS.min_trials)


@kernel
def _try_sets(packing: Packing, tried: Integers, draws: Floats, monitor: Monitor) -> None:
    trials, counters, bonus = packing.trials, monitor.counters, packing.trials.bonus
    n_left, place, number, work_left = (
        trials.n_left,
        trials.place,
        trials.number,
        counters.work_left,
    )
    while n_left and work_left > 0 and counters.step < counters.step_limit:
        node = np.uint64(tried[place])
        n_left, place, number = n_left - 1, place + 1, number + 1
        gain, first, end = (
            packing.weight[node] + bonus,
            packing.offsets[node],
            packing.offsets[node + 1],
        )
        for entry in range(np.uint64(first), np.uint64(end)):
            holder = packing.holder[packing.items[entry]]
            gain -= (packing.weight[holder] + bonus) * (packing.counted_in[holder] != number)
            packing.counted_in[holder] = number
        packing.gain[node], work_left = gain, work_left - 2 - (end - first)
        is_accepted = gain >= trials.temperature * draws[number & (_N_DRAWS - 1)]
        if is_accepted and not has_node(packing.members, to_signed(node)):
            _force_in(packing, to_signed(node))
            counters.step, work_left = counters.step + 1, work_left - 20
        elif number % _TRIALS_PER_STEP == 0:
            counters.step += 1
        if place == len(tried):
            place = 0
            if trials.weight > counters.weight_to_beat:
                update_incumbent(monitor, get_nodes(packing.members), trials.weight)
    trials.n_left, trials.place, trials.number, counters.work_left = (
        n_left,
        place,
        number,
        work_left,
    )
    update_incumbent(monitor, get_nodes(packing.members), trials.weight)


@helper
def _force_in(packing: Packing, node: int) -> None:
    no_set = len(packing.gain)
    for entry in range(packing.offsets[node], packing.offsets[node + 1]):
        holder = packing.holder[packing.items[entry]]
        if holder != no_set:
            for held in range(packing.offsets[holder], packing.offsets[holder + 1]):
                packing.holder[packing.items[held]] = no_set
            remove_node(packing.members, holder)
            packing.trials.weight -= packing.weight[holder]
        packing.holder[packing.items[entry]] = node
    insert_node(packing.members, node)
    packing.trials.weight += packing.weight[node]
