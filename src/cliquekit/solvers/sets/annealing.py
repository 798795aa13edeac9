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
    """The temperature that a cooling falls towards, as the same share."""
    bonus: float = 2
    """Weight added to each set, in temperatures, or large sets that pack badly get stuck in."""
    quench_rate: int = 10
    """In the last of this many parts of a cooling, the temperature goes on down to 0."""
    first_stages: int = 4
    """The stages of the first cooling. Each is a survey, then core trials at that temperature."""
    growth: float = 1.6
    """The ratio of one cooling's stages to those of the one before."""
    core_per_member: int = 5
    """The core's size, for each chosen set."""
    core_trials: int = 8
    """The trials in the core during one stage, for each set of the family."""
    min_trials: int = 10_000
    """The fewest trials in a stage, since each stage takes time to set up."""
    memory: float = 0.7
    """The share of a set's score that comes from the earlier surveys."""


_PARAMS = SetAnnealingParams()
_N_DRAWS = 1 << 14
_TRIALS_PER_STEP = 64  # so that steps pass while no move is made


class Trials:
    """The run of trials that is under way."""

    n_left: int
    index: int  # the position in the list of the sets to try
    number: int  # the number of the latest trial, counted over the whole search
    temperature: float
    bonus: float
    weight: float  # the weight of the chosen sets


class Packing(NamedTuple):
    """The family of sets, and the current packing."""

    offsets: Integers
    items: Nodes
    weight: Floats  # The extra last entry stands for no set. With the bonus added, it weighs 0.
    holder: Nodes  # the chosen set that holds each item
    counted_in: Integers  # for each set, the last trial that counted its weight as lost
    gain: Floats  # each set's gain at its last trial
    members: NodeSet
    trials: Trials


class SetAnnealing:
    """One thread's annealing search for a packing. Every weight must be positive."""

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
        self._random, self._sets_to_try = np.random.default_rng(seed), problem.initial
        self._draws = -self._random.exponential(size=_N_DRAWS)
        self._packing.trials.n_left, self._plan = len(problem.initial), self._plan_trials()
        self.search = Search(new_monitor(n_sets), self._run_slice, math.inf)

    def _run_slice(self) -> None:
        """Run trials for one slice, and move on to the next planned run whenever one ends."""
        monitor, trials = self.search.monitor, self._packing.trials
        while True:
            _try_sets(self._packing, self._sets_to_try, self._draws, monitor)
            if trials.n_left:
                return
            self._sets_to_try, trials.n_left = next(self._plan)
            trials.index, trials.number = 0, trials.number + int(self._random.integers(_N_DRAWS))

    def _plan_trials(self) -> Iterator[tuple[Integers, int]]:
        """Yield the sets to try next and the number of trials, and set the temperature for them.

        Surveys of all sets alternate with trials in the core, in ever longer coolings, without end.
        """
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
def _try_sets(packing: Packing, sets_to_try: Integers, draws: Floats, monitor: Monitor) -> None:
    """Try the listed sets in turn, and force in each that the Metropolis rule accepts.

    Stop when the run of trials or the slice is over.
    """
    trials, counters, bonus = packing.trials, monitor.counters, packing.trials.bonus
    n_left, index, number, work_left = (
        trials.n_left,
        trials.index,
        trials.number,
        counters.work_left,
    )
    while n_left and work_left > 0 and counters.step < counters.step_limit:
        node = np.uint64(sets_to_try[index])
        n_left, index, number = n_left - 1, index + 1, number + 1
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
        if index == len(sets_to_try):
            index = 0
            if trials.weight > counters.weight_to_beat:
                update_incumbent(monitor, get_nodes(packing.members), trials.weight)
    trials.n_left, trials.index, trials.number, counters.work_left = (
        n_left,
        index,
        number,
        work_left,
    )
    update_incumbent(monitor, get_nodes(packing.members), trials.weight)


@helper
def _force_in(packing: Packing, node: int) -> None:
    """Add set number `node` to the packing, and remove the sets that hold any of its items."""
    no_set = len(packing.gain)
    for entry in range(packing.offsets[node], packing.offsets[node + 1]):
        holder = packing.holder[packing.items[entry]]
        if holder != no_set:
            for held_entry in range(packing.offsets[holder], packing.offsets[holder + 1]):
                packing.holder[packing.items[held_entry]] = no_set
            remove_node(packing.members, holder)
            packing.trials.weight -= packing.weight[holder]
        packing.holder[packing.items[entry]] = node
    insert_node(packing.members, node)
    packing.trials.weight += packing.weight[node]
