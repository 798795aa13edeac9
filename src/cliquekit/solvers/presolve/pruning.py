"""Cutting a large sparse graph down to the nodes that have enough neighbours to beat a clique."""

import numpy as np

from cliquekit.graph import Adjacency
from cliquekit.solvers.kernels.node_set import Floats, Integers
from cliquekit.solvers.params import PruningParams
from cliquekit.solvers.problem import Problem

_PARAMS = PruningParams()


def pruned(problem: Problem) -> Problem:
    """For node weights on listed edges. It spares later steps most of their reads from memory."""
    graph, edges = problem.graph, problem.graph.edges
    assert isinstance(edges, Adjacency)
    degree, weight = np.diff(edges.offsets), graph.node_weight
    bound = weight + degree * float(max(weight.max(), 0))
    seeds = np.flatnonzero(bound >= np.partition(bound, -_PARAMS.n_seeds)[-_PARAMS.n_seeds])
    cliques = [
        problem.initial,
        *(_greedy_clique(edges, bound, v) for v in seeds[: _PARAMS.n_seeds]),
    ]
    clique = max(cliques, key=lambda nodes: weight[nodes].sum())
    is_kept = bound >= weight[clique].sum()
    is_kept[clique] = True
    if degree[is_kept].sum() > _PARAMS.max_kept_share * len(edges.neighbours):
        return problem
    return problem._replace(initial=clique).keep_nodes(is_kept)


def _greedy_clique(edges: Adjacency, bound: Floats, node: int) -> Integers:
    members, candidates = [node], edges.of(node)
    while len(candidates):
        members.append(candidates[bound[candidates].argmax()])
        neighbours = edges.of(members[-1])
        candidates = candidates[
            neighbours.take(neighbours.searchsorted(candidates), mode="clip") == candidates
        ]
    return np.array(members, np.int64)
