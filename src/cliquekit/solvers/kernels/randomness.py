"""Random numbers for kernels: SplitMix64 (Steele, Lea and Flood), whose state is one word."""

import numpy as np

from cliquekit.solvers.kernels.jit import helper, new_record


class Random:
    state: np.uint64


def new_random(seed: np.random.SeedSequence) -> Random:
    """Return the state of a random number generator for kernels, started from `seed`."""
    random = new_record(Random)
    random.state = seed.generate_state(1, np.uint64)[0]
    return random


@helper
def scramble_bits(word: np.uint64) -> np.uint64:
    """Hash a 64-bit word with SplitMix64's mixing function."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@helper
def draw_below(random: Random, bound: int) -> int:
    """Draw a random integer from 0 to `bound` - 1, for a bound under 2**32."""
    random.state += np.uint64(0x9E3779B97F4A7C15)
    return (int(scramble_bits(random.state) >> np.uint64(33)) * bound) >> 31


@helper
def draw_uniform(random: Random) -> float:
    """Draw a uniform random number above 0 and at most 1."""
    return (draw_below(random, 2**31) + 1) / 2**31
