"""Heat-bath search for a heavy clique, where the nodes fall into few groups of non-neighbours.

Each group holds one of its nodes or none. Two choices may conflict, at a penalty, which lets the
search pass between cliques that no short run of swaps would join. A step draws one group's choice
afresh, given all the others. The temperature is mostly just above freezing, with short cold spells
in which the choices settle.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.kernels.jit import helper, kernel, routine, to_constants
from cliquekit.solvers.kernels.lists import Lists
from cliquekit.solvers.kernels.monitor import (
    Monitor,
    Search,
    new_monitor,
    take_step,
    update_incumbent,
)
from cliquekit.solvers.kernels.node_set import Nodes
from cliquekit.solvers.kernels.randomness import Random, draw_below, new_random
from cliquekit.solvers.local.base import LocalSearch, Seed


@dataclass(frozen=True)
class HeatBathParams:
    """Penalties and temperatures are in hundredths of the mean weight."""

    max_slots: int = 6400
    """The most slots. The table of penalties has a byte for each pair of them."""
    min_slots_used: float = 0.25
    """The least share of slots with a node. With smaller groups, other searches are far cheaper."""
    surcharge: int = 24
    """A conflict costs the lighter node's weight and this much more."""
    max_penalty: int = 39
    """The most that a conflict costs. Without a cap, heavy nodes would freeze before light ones."""
    hot: float = 12.3
    """The usual temperature."""
    cold: float = 5.3
    """The temperature of a cold spell."""
    n_hot_sweeps: int = 9
    """The sweeps between two cold spells."""
    n_cold_sweeps: int = 6
    """The sweeps in one cold spell."""
    work_per_draw: int = 8
    """The work charged for drawing from one block of slots."""
    slots_per_work: int = 24
    """The slots that are updated for one unit of work, when a group's choice changes."""


_PARAMS = to_constants(HeatBathParams())

# The slots in a block. A fixed number lets the compiler turn a draw into a few SIMD instructions.
_BLOCK = 32
_INDEX_BITS = 8
_MEAN_WEIGHT, _MAX_WEIGHT = 100, 5000
# The weight of an unused slot: so low that it is never drawn, but with all its penalties still
# within 16 bits.
_PADDING = -8000
_N_NOISES = 4096


class Slots(NamedTuple):
    """The nodes, laid out by group.

    Each group has `width` slots: "none", its nodes, and padding.
    """

    width: int
    node_of: Nodes
    weight: NDArray[np.float64]
    scaled_weight: NDArray[np.int16]
    penalty: NDArray[np.uint8]  # (slots, slots)


class State(NamedTuple):
    choice: Nodes  # a slot for each group
    gain: NDArray[np.int16]  # a slot's scaled weight, less its penalties with the choices
    noise: NDArray[np.int16]  # (hot and cold, draws)
    kept: Nodes  # scratch
    random: Random


class HeatBath(LocalSearch):
    has_reserved_share = True

    def joins_portfolio(self) -> bool:
        """Return whether the nodes have unequal weights, and form groups that fit the table."""
        return self._slots is not None

    def start(self, seed: Seed) -> Search:
        """Return one thread's heat-bath search, which starts with no node chosen in any group."""
        slots = self._slots
        assert slots is not None
        # The largest sum of a gain and Gumbel noise is a draw from the Boltzmann distribution.
        gumbel = np.random.RandomState(seed.generate_state(1)).gumbel(size=_N_NOISES + slots.width)
        choice = np.arange(0, len(slots.weight), slots.width, dtype=np.uint32)
        state = State(
            choice=choice,
            gain=slots.scaled_weight.copy(),
            noise=np.outer([_PARAMS.hot, _PARAMS.cold], gumbel).round().astype(np.int16),
            kept=np.empty_like(choice),
            random=new_random(seed),
        )
        monitor = new_monitor(len(choice))
        return Search(monitor, partial(_run_slice, slots, state, monitor), math.inf)

    @cached_property
    def _slots(self) -> Slots | None:
        """The table of slots, or None if there are no suitable groups.

        It is None for equal weights too, where min-conflicts does better.
        """
        weight = self.context.graph.node_weight
        group_of = self.context.groups if weight.min() < weight.max() else None
        if group_of is None:
            return None
        sizes = np.bincount(group_of)
        width = (int(sizes.max()) // _BLOCK + 1) * _BLOCK
        max_slots = min(_PARAMS.max_slots, len(weight) / _PARAMS.min_slots_used)
        if width > 2**_INDEX_BITS or width * len(sizes) > max_slots:
            return None
        return _build_slots(group_of, width, self.context.layout.lists, weight)


def _build_slots(
    group_of: NDArray[np.int64], width: int, non_neighbours: Lists, weight: NDArray[np.number]
) -> Slots:
    """Lay the nodes out in slots by group, with integer weights and a penalty for each conflict."""
    sizes, order = np.bincount(group_of), group_of.argsort(kind="stable")
    slot_of = group_of * width + 1 + order.argsort() - (sizes.cumsum() - sizes)[group_of]
    n_slots = width * len(sizes)
    node_of, slot_weight = np.zeros(n_slots, np.uint32), np.zeros(n_slots)
    node_of[slot_of], slot_weight[slot_of] = np.arange(len(weight)), weight
    relative_weight = weight / weight[weight > 0].mean()
    scaled_weight = np.full(n_slots, _PADDING, np.int16)
    scaled_weight[::width] = 0
    scaled_weight[slot_of] = np.ceil(_MEAN_WEIGHT * relative_weight).clip(_PADDING, _MAX_WEIGHT)
    price = (scaled_weight + _PARAMS.surcharge).clip(1, _PARAMS.max_penalty).astype(np.uint8)
    owners = np.repeat(slot_of, non_neighbours.stop - non_neighbours.start)
    others = slot_of[non_neighbours.entries]
    penalty = np.zeros((n_slots, n_slots), np.uint8)
    in_different_groups = owners // width != others // width
    penalty[owners, others] = np.minimum(price[owners], price[others]) * in_different_groups
    return Slots(width, node_of, slot_weight, scaled_weight, penalty)


@kernel
def _run_slice(slots: Slots, state: State, monitor: Monitor) -> None:
    """Run the heat bath for one slice. Each step draws every group's choice afresh."""
    counters = monitor.counters
    while take_step(counters):
        phase = counters.step % (_PARAMS.n_hot_sweeps + _PARAMS.n_cold_sweeps)
        noise = state.noise[int(phase >= _PARAMS.n_hot_sweeps)]
        for group in range(len(state.choice)):
            slot = _draw_slot(slots, state, noise, group)
            if slot != state.choice[group]:
                _choose_slot(slots, state, group, slot)
                counters.work_left -= len(state.gain) // _PARAMS.slots_per_work
        counters.work_left -= len(state.gain) // _BLOCK * _PARAMS.work_per_draw
        if phase >= _PARAMS.n_hot_sweeps:
            _record_clique(slots, state, monitor)


@helper
def _draw_slot(slots: Slots, state: State, noise: NDArray[np.int16], group: int) -> int:
    """Draw a slot of `group` from the Boltzmann distribution, as the maximum of gain plus noise."""
    first, offset = group * slots.width, draw_below(state.random, _N_NOISES)
    best = np.int32(-(2**31))
    for block in range(0, slots.width, _BLOCK):
        gains, noises = state.gain[first + block :], noise[offset + block :]
        for index in range(_BLOCK):
            # The key holds the index in its low bits, so its maximum also says which slot won.
            key = np.int16(gains[index] + noises[index]) * 2**_INDEX_BITS + block + index
            best = max(best, np.int32(key))
    return first + (int(best) & ((1 << _INDEX_BITS) - 1))


@helper
def _choose_slot(slots: Slots, state: State, group: int, slot: int) -> None:
    """Make `slot` the choice of `group`, and update every slot's gain for the changed penalties."""
    gain, old_penalties, new_penalties = (
        state.gain,
        slots.penalty[state.choice[group]],
        slots.penalty[slot],
    )
    state.choice[group] = slot
    for other in range(len(gain)):
        gain[other] += np.int16(old_penalties[other]) - np.int16(new_penalties[other])


@routine
def _record_clique(slots: Slots, state: State, monitor: Monitor) -> None:
    """Make a clique of the choices, without the lighter node of each conflict, and offer it.

    It becomes the incumbent if it is heavier.
    """
    n_kept, weight = 0, 0.0
    for slot in state.choice:
        is_kept = slots.weight[slot] > 0
        if is_kept and state.gain[slot] < slots.scaled_weight[slot]:
            for other in state.choice:
                if slots.penalty[slot, other]:
                    is_kept &= (slots.weight[slot], slot) > (slots.weight[other], other)
        if is_kept:
            state.kept[n_kept] = slots.node_of[slot]
            n_kept += 1
            weight += slots.weight[slot]
    update_incumbent(monitor, state.kept[:n_kept], weight)
