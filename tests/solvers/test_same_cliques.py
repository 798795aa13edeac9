"""For the same `seed` and `max_steps`, the searches find the cliques that are recorded.

Each case stops long before its search has settled, so that its answer depends on the search's path.
None depends on the CPU: SIMD sums are exact here, and the order of ties in a sort does not matter.
The packing solver is left out, since the path of HiGHS depends on its version.
If a path must change, run this file to record the new cliques.
"""

import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import cliquekit as ck
from cliquekit.solvers.running.schedule import Schedule

RECORDED = Path(__file__).with_name("same_cliques.json")


def random_graph(n_nodes, density, nodes=(1, 10**6), edges=None):
    """Weights from so wide a range give each root of branch and bound a different bound."""
    random = np.random.RandomState(0)
    pairs = np.argwhere(np.triu(random.rand(n_nodes, n_nodes) < density, 1))
    node_weight = random.randint(*nodes, n_nodes, np.int64)
    edge_weight = edges and random.randint(*edges, len(pairs), np.int64)
    return ck.Graph.from_edges(pairs, n_nodes, node_weight, edge_weight)


def planted_cliques(n_cliques, size):
    """The cliques hide among 400 heavier nodes, which greedy moves prefer."""
    random, n_nodes = np.random.RandomState(0), n_cliques * size + 400
    is_edge = random.rand(n_nodes, n_nodes) < 0.4
    weight = random.randint(12 * 10**5, 13 * 10**5, n_nodes, np.int64)
    for first in range(0, n_cliques * size, size):
        is_edge[first : first + size, first : first + size] = True
        weight[first : first + size] -= 2 * 10**5
    return ck.Graph.from_adjacency(np.triu(is_edge), weight)


def independent_sets(n_nodes, n_edges):
    random = np.random.RandomState(0)
    pairs = random.randint(0, n_nodes, (n_edges, 2), np.int64)
    weight = random.randint(10**5, 10**6, n_nodes, np.int64)
    return ck.Graph.from_edges(pairs, node_weight=weight).complement()


def constraint_graph(n_groups, group_size, density):
    """Unweighted, with many cliques that meet every group."""
    random, n_nodes = np.random.RandomState(0), n_groups * group_size
    group = random.permutation(n_nodes) // group_size
    is_edge = (random.rand(n_nodes, n_nodes) < density) & (group[:, None] != group)
    return ck.Graph.from_adjacency(np.triu(is_edge))


def feature_graph(n_groups, group_size):
    """Rows of 64 signs have length 8, so their cosines are exact in any order of summing."""
    random, n_rows = np.random.RandomState(0), n_groups * group_size
    signs = np.where(random.rand(n_rows, 64) < 0.5, -1.0, 1.0)
    weight = random.randint(0, 2**20, n_rows, np.int64) / 2**22
    return ck.Graph.from_features(signs, np.arange(n_rows) // group_size, weight)


GRAPHS = {
    "sparse": lambda: random_graph(1500, 0.08),
    "sparse, edge weights": lambda: random_graph(800, 0.2, edges=(-(10**5), 10**6)),
    "planted": lambda: planted_cliques(80, 15),
    "dense": lambda: random_graph(600, 0.88),
    "dense, edge weights": lambda: random_graph(500, 0.85, edges=(-(10**5), 10**5)),
    "very dense": lambda: random_graph(1000, 0.97),
    "independent sets": lambda: independent_sets(1200, 3600),
    "large independent sets": lambda: independent_sets(8000, 32000),
    "constraints": lambda: constraint_graph(40, 15, 0.895),
    "features": lambda: feature_graph(40, 10),
}

# The graph, `max_steps`, and other options.
CASES = {
    "tabu": ("dense", 3000, {"method": "tabu"}),
    "tabu on neighbour lists": ("sparse, edge weights", 1000, {"method": "tabu"}),
    "tabu on features": ("features", 1000, {"method": "tabu"}),
    "tabu from an initial clique": ("dense", 1000, {"method": "tabu", "initial": [7]}),
    "lsmwc": ("dense", 10_000, {"method": "lsmwc"}),
    "lsmwc with edge weights": ("dense, edge weights", 3000, {"method": "lsmwc"}),
    "dynamics": ("dense", 3000, {"method": "dynamics"}),
    "exact": ("planted", 20_000, {"method": "exact"}),
    "exact on a sparse graph": ("sparse", 300, {"method": "exact"}),
    "exact with edge weights": ("sparse, edge weights", 5000, {"method": "exact"}),
    "exact on features": ("features", 3000, {"method": "exact"}),
    "the styles of tabu search": ("dense, edge weights", 40_000, {}),
    "dynamic local search": ("planted", 60_000, {}),
    "iterated local search": ("very dense", 60_000, {}),
    "simulated annealing": ("large independent sets", 100_000, {}),
    "min-conflicts": ("constraints", 500_000, {}),
    "coordinate ascent": ("features", 5000, {}),
    "reductions": ("independent sets", 100_000, {}),
    "include and exclude": ("very dense", 30_000, {"include": [3], "exclude": range(400, 500)}),
    "max_size": ("dense", 10_000, {"max_size": 25}),
    "two threads": ("very dense", 200_000, {"n_jobs": 2}),
    "two threads of tabu": ("dense", 3000, {"method": "tabu", "n_jobs": 2}),
}
SEEDS = (0, 1, 2)


def outcomes(case):
    """For each seed, the clique and the weights of those that were the best before it."""
    name, max_steps, options = CASES[case]
    graph = GRAPHS[name]()
    for seed in SEEDS:
        with patch.object(Schedule, "_interleave_packing", lambda _, others: others):
            result = ck.solve(graph, seed=seed, max_steps=max_steps, time_limit=None, **options)
        weights = [weight for _, weight, _ in result.trace]
        nodes = result.nodes if len(result.nodes) < 50 else [len(result.nodes), sum(result.nodes)]
        yield {"nodes": nodes, "weights": weights}


@pytest.mark.parametrize("case", CASES)
def test_the_cliques_are_those_recorded(case):
    assert list(outcomes(case)) == json.loads(RECORDED.read_text("utf-8"))[case]


if __name__ == "__main__":
    lines = (f"{json.dumps(case)}: {json.dumps(list(outcomes(case)))}" for case in CASES)
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
