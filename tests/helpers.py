"""Plain-Python references that share no code with the product, and ways to run it."""

import itertools
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import cliquekit as ck
from cliquekit.solvers.presolve.fixing import fix_nodes
from cliquekit.solvers.schedule import Schedule

PROJECT = Path(__file__).parents[1]


@dataclass
class Problem:
    node_weight: list
    edge_weight: dict  # (low, high) -> weight

    def graph(self):
        weights = list(self.edge_weight.values())
        return ck.Graph.from_edges(
            list(self.edge_weight),
            node_weight=self.node_weight,
            edge_weight=weights if any(weights) else None,
        )

    def weigh(self, nodes):
        """Raises KeyError unless `nodes` is a clique."""
        pairs = itertools.combinations(sorted(nodes), 2)
        return sum(self.node_weight[v] for v in nodes) + sum(self.edge_weight[p] for p in pairs)

    def optimum(self, clique=()):
        later = range(clique[-1] + 1 if clique else 0, len(self.node_weight))
        addable = [v for v in later if all((u, v) in self.edge_weight for u in clique)]
        return max([self.weigh(clique), *(self.optimum((*clique, v)) for v in addable)])


def random_problem(n_nodes, density, seed=0, nodes=(1, 100), edges=(0, 0)):
    rng = np.random.default_rng(seed)
    pairs = [p for p in itertools.combinations(range(n_nodes), 2) if rng.random() < density]
    edge_weight = rng.integers(*edges, len(pairs), endpoint=True).tolist()
    node_weight = rng.integers(*nodes, n_nodes, endpoint=True).tolist()
    return Problem(node_weight, dict(zip(pairs, edge_weight, strict=True)))


def feature_problem(features, groups, node_weight):
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    pairs = itertools.combinations(range(len(features)), 2)
    cosines = {(u, v): float(unit[u] @ unit[v]) for u, v in pairs if groups[u] != groups[v]}
    return Problem(list(node_weight), cosines)


def first_search(graph, method):
    [search] = Schedule(
        fix_nodes(graph, None, None, None, graph.n_nodes), method, 1, 0, np.inf
    ).next_searches(0)
    return search


def write_dimacs(path, problem):
    lines = [f"p edge {len(problem.node_weight)} {len(problem.edge_weight)}"]
    lines += [f"n {v} {weight}" for v, weight in enumerate(problem.node_weight, start=1)]
    lines += [f"e {u + 1} {v + 1}" for u, v in problem.edge_weight]
    path.write_text("\n".join(lines))
    return path


def python(*arguments, cwd=None, stdin=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    settings = {"cwd": cwd, "input": stdin, "env": os.environ | environment}
    return subprocess.run(command, capture_output=True, text=True, check=False, **settings)


def cliquekit(*arguments, **options):
    return python("-m", "cliquekit", *arguments, **options)


def assert_clear_error(finished, *phrases):
    assert finished.returncode == 2, finished.stderr
    assert finished.stdout == ""
    assert "Traceback" not in finished.stderr
    assert finished.stderr.count("error:") == 1
    for phrase in phrases:
        assert phrase in finished.stderr


def edges_of(graph):
    """Map each edge, as its two labels in the graph's order, to its weight or None."""
    edges, labels = graph.edges, graph.labels
    weights = [None] * len(edges.neighbours) if edges.weight is None else edges.weight.tolist()
    listed = zip(edges.owners(), edges.neighbours, weights, strict=True)
    return {(labels[u], labels[v]): weight for u, v, weight in listed if u < v}
