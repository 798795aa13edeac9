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
    """The table of penalties has a byte for each pair."""
    min_slots_used: float = 0.25
    """With smaller groups, the other searches take far cheaper steps."""
    surcharge: int = 24
    """A conflict costs the lighter node's weight and this much more."""
    max_penalty: int = 39
    """But no more than this, or heavy nodes would freeze long before light ones."""
    hot: float = 12.3
    """The temperature."""
    cold: float = 5.3
    """And that of a cold spell."""
    n_hot_sweeps: int = 9
    """Between cold spells."""
    n_cold_sweeps: int = 6
    """In one."""
    work_per_draw: int = 8
    """For a block."""
    slots_per_work: int = 24
    """When a choice changes."""


_PARAMS = to_constants(HeatBathParams())

_BLOCK = 32  # slots. A fixed number lets the compiler turn a draw into a few SIMD instructions.
_PLACE_BITS = 8
_MEAN_WEIGHT, _MAX_WEIGHT = 100, 5000
_PADDING = -8000  # a slot's weight: never drawn, and with all penalties still within 16 bits
_N_NOISES = 4096


class Slots(NamedTuple):
    """Each group has `width` slots: one for "none", its nodes, and padding."""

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
        return self._slots is not None

    def start(self, seed: Seed) -> Search:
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
        return Search(monitor, partial(_run, slots, state, monitor), math.inf)

    @cached_property
    def _slots(self) -> Slots | None:
        """Where all nodes weigh the same, min-conflicts does better."""
        weight = self.context.graph.node_weight
        group_of = self.context.groups if weight.min() < weight.max() else None
        if group_of is None:
            return None
        sizes = np.bincount(group_of)
        width = (int(sizes.max()) // _BLOCK + 1) * _BLOCK
        max_slots = min(_PARAMS.max_slots, len(weight) / _PARAMS.min_slots_used)
        if width > 2**_PLACE_BITS or width * len(sizes) > max_slots:
            return None
        return _tabulate(group_of, width, self.context.layout.lists, weight)


def _tabulate(
    group_of: NDArray[np.int64], width: int, non_neighbours: Lists, weight: NDArray[np.number]
) -> Slots:
    sizes, order = np.bincount(group_of), group_of.argsort(kind="stable")
    slot_of = group_of * width + 1 + order.argsort() - (sizes.cumsum() - sizes)[group_of]
    n_slots = width * len(sizes)
    node_of, slot_weight = np.zeros(n_slots, np.uint32), np.zeros(n_slots)
    node_of[slot_of], slot_weight[slot_of] = np.arange(len(weight)), weight
    relative = weight / weight[weight > 0].mean()
    scaled = np.full(n_slots, _PADDING, np.int16)
    scaled[::width] = 0
    scaled[slot_of] = np.ceil(_MEAN_WEIGHT * relative).clip(_PADDING, _MAX_WEIGHT)
    price = (scaled + _PARAMS.surcharge).clip(1, _PARAMS.max_penalty).astype(np.uint8)
    owners = np.repeat(slot_of, non_neighbours.stop - non_neighbours.start)
    others = slot_of[non_neighbours.entries]
    penalty = np.zeros((n_slots, n_slots), np.uint8)
    are_apart = owners // width != others // width
    penalty[owners, others] = np.minimum(price[owners], price[others]) * are_apart
    return Slots(width, node_of, slot_weight, scaled, penalty)


@kernel
def _run(slots: Slots, state: State, monitor: Monitor) -> None:
    """A step is a sweep over the groups."""
    counters = monitor.counters
    while take_step(counters):
        phase = counters.step % (_PARAMS.n_hot_sweeps + _PARAMS.n_cold_sweeps)
        noise = state.noise[int(phase >= _PARAMS.n_hot_sweeps)]
        for group in range(len(state.choice)):
            slot = _draw(slots, state, noise, group)
            if slot != state.choice[group]:
                _choose(slots, state, group, slot)
                counters.work_left -= len(state.gain) // _PARAMS.slots_per_work
        counters.work_left -= len(state.gain) // _BLOCK * _PARAMS.work_per_draw
        if phase >= _PARAMS.n_hot_sweeps:
            _record(slots, state, monitor)


@helper
def _draw(slots: Slots, state: State, noise: NDArray[np.int16], group: int) -> int:
    first, offset = group * slots.width, draw_below(state.random, _N_NOISES)
    best = np.int32(-(2**31))
    for block in range(0, slots.width, _BLOCK):
        gains, noises = state.gain[first + block :], noise[offset + block :]
        for place in range(_BLOCK):
            # With the place in its low bits, one maximum also says where it is.
            key = np.int16(gains[place] + noises[place]) * 2**_PLACE_BITS + block + place
            best = max(best, np.int32(key))
    return first + (int(best) & ((1 << _PLACE_BITS) - 1))


@helper
def _choose(slots: Slots, state: State, group: int, slot: int) -> None:
    gain, lifted, imposed = state.gain, slots.penalty[state.choice[group]], slots.penalty[slot]
    state.choice[group] = slot
    for other in range(len(gain)):
        gain[other] += np.int16(lifted[other]) - np.int16(imposed[other])


@routine
def _record(slots: Slots, state: State, monitor: Monitor) -> None:
    """Leaving out the lighter node of each conflict gives a clique."""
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
