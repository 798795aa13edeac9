"""Which steps before the search a time limit leaves room for."""

from cliquekit.graph import Complement, Graph, GroupedFeatures
from cliquekit.solvers.local.registry import MIXED_METHODS
from cliquekit.solvers.params import (
    PresolveParams,
)
from cliquekit.solvers.problem import Problem

_PARAMS = PresolveParams()


def may_presolve(problem: Problem, method: str, seconds: float) -> bool:
    return problem.is_node_packing and method in MIXED_METHODS and not lacks_time(problem, seconds)


def starts_greedily(problem: Problem, method: str, seconds: float) -> bool:
    """Whatever the limits on size."""
    is_complement = isinstance(problem.graph.edges, Complement)
    return is_complement and method in MIXED_METHODS and not lacks_time(problem, seconds)


def presolve_work(problem: Problem, seconds: float) -> float:
    """What the reductions may do. They leave time for the steps that cannot be cut short."""
    seconds_left = _PARAMS.time_share * seconds - _PARAMS.copies * _edge_seconds(problem.graph)
    return seconds_left / _PARAMS.seconds_per_work


def lacks_time(problem: Problem, seconds: float) -> bool:
    """With no room for a node, it is the colouring's bound that ends the run."""
    is_short = _presolve_seconds(problem.graph) > max(seconds, _PARAMS.unnoticed_seconds)
    return is_short and problem.max_size > 0


def _presolve_seconds(graph: Graph) -> float:
    if isinstance(graph.edges, GroupedFeatures):
        return 0
    return _PARAMS.seconds_per_node * graph.n_nodes + _edge_seconds(graph)


def _edge_seconds(graph: Graph) -> float:
    edges = graph.edges.missing if isinstance(graph.edges, Complement) else graph.edges
    return _PARAMS.seconds_per_edge * edges.n_edges
