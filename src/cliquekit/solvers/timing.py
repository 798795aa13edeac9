"""Which steps before the search a time limit leaves room for."""

from cliquekit.graph import Complement, Graph, GroupedFeatures, SetFamily
from cliquekit.solvers.local.registry import MIXED_METHODS
from cliquekit.solvers.params import PresolveParams
from cliquekit.solvers.problem import Problem

_PARAMS = PresolveParams()


def may_presolve(problem: Problem, method: str, seconds: float) -> bool:
    return problem.is_node_packing and method in MIXED_METHODS and not lacks_time(problem, seconds)


def starts_greedily(problem: Problem, method: str, seconds: float) -> bool:
    return isinstance(problem.graph.edges, Complement) and may_presolve(problem, method, seconds)


def presolve_work(problem: Problem, seconds: float) -> float:
    """What the reductions may do. They leave time for the steps that cannot be cut short."""
    seconds_left = _PARAMS.time_share * seconds - _PARAMS.copies * _edge_seconds(problem.graph)
    return seconds_left / _PARAMS.seconds_per_work


def lacks_time(problem: Problem, seconds: float) -> bool:
    """With no room for a node, it is the colouring's bound that ends the run."""
    return estimate_setup_seconds(problem.graph) > max(seconds, 0) and problem.max_size > 0


def estimate_setup_seconds(graph: Graph) -> float:
    """Reckon the time for colouring, copying and ordering. It is 0 where nobody would notice it."""
    if isinstance(graph.edges, GroupedFeatures):
        return 0
    seconds = _PARAMS.seconds_per_node * graph.n_nodes + _edge_seconds(graph)
    return seconds if seconds > _PARAMS.unnoticed_seconds else 0


def estimate_greedy_seconds(graph: Graph) -> float:
    return _PARAMS.greedy_seconds_per_node * graph.n_nodes


def _edge_seconds(graph: Graph) -> float:
    if isinstance(graph.edges, SetFamily):
        return _PARAMS.seconds_per_edge * len(graph.edges.items)
    edges = graph.edges.missing if isinstance(graph.edges, Complement) else graph.edges
    return _PARAMS.seconds_per_edge * edges.n_edges
