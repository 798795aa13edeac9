"""Summing the largest of some values without sorting them."""

import numpy as np

from cliquekit.solvers.kernels.jit import routine
from cliquekit.solvers.kernels.node_set import Floats


@routine
def sum_largest(values: Floats, min_count: int, max_count: int) -> float:
    """Return the largest sum of between `min_count` and `max_count` of the values.

    It is -inf if there are too few. The values are reordered in place.
    """
    if len(values) < min_count:
        return -np.inf
    _move_largest_first(values, max_count)
    chosen = values[:max_count]
    _move_largest_first(chosen, min_count)
    total = 0.0
    for index in range(len(chosen)):
        total += chosen[index] if index < min_count else max(chosen[index], 0.0)
    return total


@routine
def _move_largest_first(values: Floats, count: int) -> None:
    """Reorder the values so that the `count` largest come first, by Hoare's quickselect."""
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
