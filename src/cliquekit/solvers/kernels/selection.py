"""The largest of some values, without sorting them."""

import numpy as np

from cliquekit.solvers.kernels.jit import routine
from cliquekit.solvers.kernels.node_set import Floats


@routine
def best_sum(values: Floats, least: int, most: int) -> float:
    """The most that `least` to `most` of them add up to. They are reordered."""
    if len(values) < least:
        return -np.inf
    _move_largest_first(values, most)
    chosen = values[:most]
    _move_largest_first(chosen, least)
    total = 0.0
    for place in range(len(chosen)):
        total += chosen[place] if place < least else max(chosen[place], 0.0)
    return total


@routine
def _move_largest_first(values: Floats, count: int) -> None:
    """Hoare's selection."""
    low, high = 0, len(values) - 1
    while low < count <= high:
        pivot, left, right = values[count], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < count:
            low = left
        if count < left:
            high = right
