"""Pruning a large sparse graph: dropping nodes with too few neighbours to be in a best clique."""

import numpy as np

from cliquekit.graph import Adjacency
from cliquekit.solvers.kernels.node_set import Floats, Integers
from cliquekit.solvers.params.presolve import PruningParams
from cliquekit.solvers.problem import Problem

_PARAMS = PruningParams()


def prune_nodes(problem: Problem) -> Problem:
    """Drop the nodes whose degree is too low for them to beat a greedy clique.

    This is for listed edges with node weights alone. It spares later steps most of their reads from
    memory. The problem is returned unchanged if too little would go.
    """
    graph, edges = problem.graph, problem.graph.edges
    assert isinstance(edges, Adjacency)
    degree, weight = np.diff(edges.offsets), graph.node_weight
    bound = weight + degree * float(max(weight.max(), 0))
    seeds = np.flatnonzero(bound >= np.partition(bound, -_PARAMS.n_seeds)[-_PARAMS.n_seeds])
    cliques = [
        problem.initial,
        *(_grow_greedy_clique(edges, bound, v) for v in seeds[: _PARAMS.n_seeds]),
    ]
    clique = max(cliques, key=lambda nodes: weight[nodes].sum())
    is_kept = bound >= weight[clique].sum()
    is_kept[clique] = True
    if degree[is_kept].sum() > _PARAMS.max_kept_share * len(edges.neighbours):
        return problem
    return problem._replace(initial=clique).keep_nodes(is_kept)


def _grow_greedy_clique(edges: Adjacency, bound: Floats, node: int) -> Integers:
    """Grow a maximal clique from `node`, always adding the candidate with the highest `bound`."""
    members, candidates = [node], edges.get_neighbours(node)
    while len(candidates):
        members.append(candidates[bound[candidates].argmax()])
        neighbours = edges.get_neighbours(members[-1])
        candidates = candidates[
            neighbours.take(neighbours.searchsorted(candidates), mode="clip") == candidates
        ]
    return np.array(members, np.int64)
