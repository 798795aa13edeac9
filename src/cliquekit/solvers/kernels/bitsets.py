"""Sets of small numbers, as the bits of 64-bit words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cliquekit.solvers.kernels.jit import helper
from cliquekit.solvers.kernels.node_set import signed
from cliquekit.solvers.kernels.numba_internals import count_ones, leading_zeros, trailing_zeros

Words = NDArray[np.uint64]
ZERO, ONE = np.uint64(0), np.uint64(1)


def n_words_for(n_members: int) -> int:
    return max(1, (n_members + 63) >> 6)


@helper
def lowest(place: int, word: np.uint64) -> np.uint64:
    """The smallest member in `word`, which is word number `place` of a set and not empty."""
    return np.uint64(place << 6) + np.uint64(trailing_zeros(word))


@helper
def highest(place: int, word: np.uint64) -> np.uint64:
    return np.uint64((place << 6) + 63) - np.uint64(leading_zeros(word))


@helper
def without_lowest(word: np.uint64) -> np.uint64:
    return word & (word - ONE)


@helper
def has_any(words: Words, n_words: int) -> bool:
    union = ZERO
    for place in range(n_words):
        union |= words[place]
    return bool(union)


@helper
def count_common(one: Words, other: Words, n_words: int) -> int:
    count = 0
    for place in range(n_words):
        count += signed(count_ones(one[place] & other[place]))
    return count


@helper
def assign(words: Words, other: Words, n_words: int) -> None:
    for place in range(n_words):
        words[place] = other[place]


@helper
def keep_smaller(words: Words, other: Words, n_words: int) -> None:
    if count_common(other, other, n_words) < count_common(words, words, n_words):
        assign(words, other, n_words)


@helper
def clear(words: Words, n_words: int) -> None:
    for place in range(n_words):
        words[place] = ZERO


@helper
def has(words: Words, member: Any) -> bool:
    return bool(
        words[np.uint64(member) >> np.uint64(6)] >> (np.uint64(member) & np.uint64(63)) & ONE
    )


@helper
def put(words: Words, member: Any) -> None:
    words[np.uint64(member) >> np.uint64(6)] |= ONE << (np.uint64(member) & np.uint64(63))


@helper
def take(words: Words, member: Any) -> None:
    words[np.uint64(member) >> np.uint64(6)] &= ~(ONE << (np.uint64(member) & np.uint64(63)))
