"""Plain-Python references that share no code with the product, and ways to run it."""

import itertools
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np

import cliquekit as ck
from cliquekit.solvers.bounds import colour_graph
from cliquekit.solvers.exact import BranchAndBound
from cliquekit.solvers.local.base import Context
from cliquekit.solvers.presolve.fixing import fix_nodes
from cliquekit.solvers.running.schedule import Schedule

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
    problem = fix_nodes(graph, None, None, None, graph.n_nodes)
    [search] = Schedule(problem, method, 1, 0, np.inf, lambda: np.inf).choose_next_searches(0, None)
    return search


def context_of(graph):
    return Context(fix_nodes(graph, None, None, None, graph.n_nodes))


def best_of(local_search, problem, n_steps=20_000):
    """Run a search, and check that the weight it claims is that of a true clique."""
    search = local_search.start(np.random.SeedSequence(0))
    counters = search.monitor.counters
    counters.step_limit, counters.work_left = n_steps, 10**9
    search.run_slice()
    found = search.monitor.incumbent[: counters.incumbent_size].tolist()
    assert problem.weigh(found) == counters.weight_to_beat
    return found


def network(problem):
    graph = nx.Graph(list(problem.edge_weight))
    graph.add_nodes_from((node, {"weight": w}) for node, w in enumerate(problem.node_weight))
    return graph


def branch_and_bound_alone(graph, weight_to_beat):
    """Without a local search, which would hide a bound that prunes too much."""
    tree = BranchAndBound(graph, colour_graph(graph), 1)
    [(monitor, run_slice, _)] = tree.searches
    monitor.counters.weight_to_beat, monitor.counters.step_limit = weight_to_beat, 10**9
    while not tree.is_done(0):
        monitor.counters.has_new_incumbent, monitor.counters.work_left = False, 10**6
        run_slice()
    return monitor.counters.weight_to_beat


def constraint_problem(n_groups, group_size, seed):
    """Groups of non-neighbours, random conflicts, a clique that meets all, shuffled nodes."""
    rng, n_nodes = np.random.default_rng(seed), n_groups * group_size
    group, place = np.divmod(rng.permutation(n_nodes), group_size)
    pairs = [
        (u, v)
        for u, v in itertools.combinations(range(n_nodes), 2)
        if group[u] != group[v] and (place[u] == place[v] == 0 or rng.random() > 0.15)
    ]
    return Problem([1] * n_nodes, dict.fromkeys(pairs, 0)), group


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
    listed = zip(edges.list_tails(), edges.neighbours, weights, strict=True)
    return {(labels[u], labels[v]): weight for u, v, weight in listed if u < v}
