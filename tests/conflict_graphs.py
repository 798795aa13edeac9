"""Small independent set problems, and their optima by brute force in exact arithmetic."""

import functools
from fractions import Fraction

import numpy as np

import cliquekit as ck
from cliquekit.solvers.conflicts import Conflicts

# Each takes a random generator and a count.
WEIGHTS = {
    "equal": lambda rng, n: np.ones(n, np.int64),
    "varied": lambda rng, n: rng.integers(1, 200, n),
    "multiples": lambda rng, n: 7 * rng.integers(1, 4, n),
    "huge and near-equal": lambda rng, n: 2**53 // n - rng.integers(0, 4, n),
    "large and near-equal": lambda rng, n: 10**9 + rng.integers(0, 3, n),
    "tiers": lambda rng, n: 10 ** rng.choice([0, 6, 12], n) + rng.integers(0, 3, n),
    "tiny": lambda rng, n: rng.random(n) * 1e-300,
    "vast": lambda rng, n: rng.random(n) * 1e300,
    "near-equal floats": lambda rng, n: 0.1 + 1e-9 * rng.random(n),
    "floats of every size": lambda rng, n: 10 ** rng.uniform(-12, 12, n),
}


def random_pairs(rng, n_nodes, degree):
    return rng.integers(n_nodes, size=(int(n_nodes * degree / 2), 2))


def disc_pairs(rng, n_nodes, degree):
    """On a torus, which has no border for reductions to start from."""
    apart = np.abs((points := rng.random((n_nodes, 2))) - points[:, None])
    distances = np.hypot(*np.minimum(apart, 1 - apart).T)
    return np.argwhere(distances < (degree / np.pi / n_nodes) ** 0.5)


def grid_pairs(side, steps=((0, 1), (1, 0))):
    cells = np.arange(side * side).reshape(side, side)
    shifted = (np.roll(cells, step, (0, 1)) for step in steps)
    return np.concatenate([np.column_stack([cells.ravel(), each.ravel()]) for each in shifted])


def king_pairs(side):
    return grid_pairs(side, ((0, 1), (1, 0), (1, 1), (1, -1)))


def conflict_graph(pairs, weight):
    return ck.Graph.from_edges(pairs, node_weight=weight).complement()


def conflicts_of(pairs, weight):
    return Conflicts.from_graph(conflict_graph(pairs, weight))


def exact_weight(conflicts, chosen):
    """Asserts that the set is independent."""
    assert not (chosen[conflicts.edges.list_tails()] & chosen[conflicts.edges.neighbours]).any()
    return sum(map(Fraction, conflicts.weight[chosen].tolist()))


def optimum(conflicts):
    weight, closed = [*map(Fraction, conflicts.weight)], [1 << v for v in range(conflicts.n_nodes)]
    for node, other in zip(
        conflicts.edges.list_tails(), conflicts.edges.neighbours.tolist(), strict=True
    ):
        closed[node] |= 1 << other

    @functools.cache
    def best(left):
        if not left:
            return 0
        node = left.bit_length() - 1
        return max(best(left ^ 1 << node), weight[node] + best(left & ~closed[node]))

    return best(2**conflicts.n_nodes - 1)


def is_optimal(weight, best, weights):
    """Exactly for integers, and for floats as `Result.optimal` promises."""
    return abs(Fraction(weight) - best) <= (best / 10**11 if weights.dtype.kind == "f" else 0)
