"""Branch and reduce, alone: a local search would hide a bound that is too low."""

import numpy as np
import pytest

from cliquekit.solvers.conflicts import to_mask
from cliquekit.solvers.exact.branch_and_reduce import BranchAndReduce
from cliquekit.solvers.exact.propagation import is_bounded, new_cover
from cliquekit.solvers.exact.small import SmallSearch
from cliquekit.solvers.kernels.jit import kernel

from conflict_graphs import (
    WEIGHTS,
    conflicts_of,
    disc_pairs,
    exact_weight,
    is_optimal,
    optimum,
    random_pairs,
)


def search(tree, conflicts, weight_to_beat=0.0):
    """Return the best set's exact weight and the steps, from slices of a few steps each."""
    (counters, clique), run_slice, _ = tree.search
    counters.step_limit, counters.weight_to_beat = 2**60, weight_to_beat
    while not tree.is_done:
        counters.work_left = 20_000
        run_slice()
    chosen = to_mask(clique[: counters.incumbent_size], conflicts.n_nodes)
    return exact_weight(conflicts, chosen), counters.step


@pytest.mark.parametrize("kind", WEIGHTS)
def test_it_finds_the_optimum_from_nothing_and_from_just_under_it(kind):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        pairs = (disc_pairs if seed % 4 == 0 else random_pairs)(rng, 26, 2 + seed * 0.6)
        conflicts = conflicts_of(pairs, weights := WEIGHTS[kind](rng, 26))
        best = optimum(conflicts)
        for start in (0, best - 1 if weights.dtype.kind == "i" else float(best) * (1 - 1e-12)):
            weight, _ = search(BranchAndReduce(conflicts), conflicts, float(start))
            assert is_optimal(weight, best, weights)


@pytest.mark.parametrize("kind", ["equal", "varied", "multiples"])
def test_it_agrees_with_plain_branch_and_bound_in_far_fewer_steps(kind):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        conflicts = conflicts_of(random_pairs(rng, 80, 5 + seed / 2), WEIGHTS[kind](rng, 80))
        best, plain_steps = search(SmallSearch(*conflicts, are_conflicts=True), conflicts)
        weight, steps = search(BranchAndReduce(conflicts), conflicts, float(best - 1))
        assert weight == best
        assert steps < plain_steps / 3


def test_propagation_sees_that_an_odd_ring_holds_one_node_fewer_than_its_cliques():
    bound = kernel(lambda *args: is_bounded(args[0], args[1], args[2], args[3], args[4]))
    conflicts = conflicts_of([(node, (node + 1) % 31) for node in range(31)], [7] * 31)
    ring = conflicts.lists, np.arange(31, dtype=np.uint32), conflicts.weight
    assert bound(*ring, 15 * 7.0, new_cover(31))
    assert not bound(*ring, 15 * 7.0 - 1, new_cover(31))
