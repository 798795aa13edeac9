"""Bitsets for compiled code: sets of small integers, stored as the bits of 64-bit words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.kernels.jit import helper
from cliquekit.solvers.kernels.node_set import to_signed
from cliquekit.solvers.kernels.numba_internals import (
    count_leading_zeros,
    count_ones,
    count_trailing_zeros,
)

Words = NDArray[np.uint64]
ZERO, ONE = np.uint64(0), np.uint64(1)


def count_words(n_members: int) -> int:
    """Return how many 64-bit words a bitset needs for this many members, and at least one."""
    return max(1, (n_members + 63) >> 6)


@helper
def find_lowest(index: int, word: np.uint64) -> np.uint64:
    """Return the smallest member in `word`, a non-zero word at position `index` of a bitset."""
    return np.uint64(index << 6) + np.uint64(count_trailing_zeros(word))


@helper
def find_highest(index: int, word: np.uint64) -> np.uint64:
    """Return the largest member in `word`, a non-zero word at position `index` of a bitset."""
    return np.uint64((index << 6) + 63) - np.uint64(count_leading_zeros(word))


@helper
def drop_lowest(word: np.uint64) -> np.uint64:
    """Return `word` with its lowest set bit cleared."""
    return word & (word - ONE)


@helper
def has_any_bit(words: Words, n_words: int) -> bool:
    union = ZERO
    for index in range(n_words):
        union |= words[index]
    return bool(union)


@helper
def count_common(one: Words, other: Words, n_words: int) -> int:
    """Count the members that two bitsets share."""
    count = 0
    for index in range(n_words):
        count += to_signed(count_ones(one[index] & other[index]))
    return count


@helper
def copy_bits(target: Words, source: Words, n_words: int) -> None:
    """Overwrite the first `n_words` words of `target` with those of `source`."""
    for index in range(n_words):
        target[index] = source[index]


@helper
def keep_smaller_set(words: Words, other: Words, n_words: int) -> None:
    """Overwrite the bitset `words` with `other` if that has fewer members."""
    if count_common(other, other, n_words) < count_common(words, words, n_words):
        copy_bits(words, other, n_words)


@helper
def clear_all_bits(words: Words, n_words: int) -> None:
    for index in range(n_words):
        words[index] = ZERO


@helper
def has_bit(words: Words, member: Any) -> bool:
    return bool(
        words[np.uint64(member) >> np.uint64(6)] >> (np.uint64(member) & np.uint64(63)) & ONE
    )


@helper
def set_bit(words: Words, member: Any) -> None:
    words[np.uint64(member) >> np.uint64(6)] |= ONE << (np.uint64(member) & np.uint64(63))


@helper
def clear_bit(words: Words, member: Any) -> None:
    words[np.uint64(member) >> np.uint64(6)] &= ~(ONE << (np.uint64(member) & np.uint64(63)))
