"""Estimating which steps before the search a time limit leaves room for."""

from cliquekit.graph import Complement, Graph, GroupedFeatures, SetFamily
from cliquekit.solvers.local.registry import MIXED_METHODS
from cliquekit.solvers.params.running import TimingParams
from cliquekit.solvers.problem import Problem

_PARAMS = TimingParams()


def can_presolve(problem: Problem, method: str, seconds: float) -> bool:
    """Return whether presolve suits this problem and method, and `seconds` leaves time for it."""
    return (
        problem.is_node_packing
        and method in MIXED_METHODS
        and not is_short_of_time(problem, seconds)
    )


def needs_greedy_start(problem: Problem, method: str, seconds: float) -> bool:
    """Return whether to find a greedy set first: if an independent set problem gets presolve."""
    return isinstance(problem.graph.edges, Complement) and can_presolve(problem, method, seconds)


def compute_presolve_budget(problem: Problem, seconds: float) -> float:
    """Return the work that the reductions may do within a time limit of `seconds`.

    It leaves time for the steps after them, which cannot be cut short.
    """
    seconds_left = _PARAMS.time_share * seconds - _PARAMS.copies * _estimate_edge_seconds(
        problem.graph
    )
    return seconds_left / _PARAMS.seconds_per_work


def is_short_of_time(problem: Problem, seconds: float) -> bool:
    """Return whether `seconds` is too little for colouring, copying and ordering the graph.

    It never is if `max_size` is 0, since only the colouring's bound can end such a run.
    """
    return estimate_setup_seconds(problem.graph) > max(seconds, 0) and problem.max_size > 0


def estimate_setup_seconds(graph: Graph) -> float:
    """Estimate the time for colouring, copying and ordering a graph, or return 0 if negligible."""
    if isinstance(graph.edges, GroupedFeatures):
        return 0
    seconds = _PARAMS.seconds_per_node * graph.n_nodes + _estimate_edge_seconds(graph)
    return seconds if seconds > _PARAMS.unnoticed_seconds else 0


def estimate_greedy_seconds(graph: Graph) -> float:
    """Estimate the time for finding one greedy clique."""
    return _PARAMS.greedy_seconds_per_node * graph.n_nodes


def _estimate_edge_seconds(graph: Graph) -> float:
    """Estimate the part of the setup time that goes to the stored edges, or to the sets' items."""
    if isinstance(graph.edges, SetFamily):
        return _PARAMS.seconds_per_edge * len(graph.edges.items)
    edges = graph.edges.missing if isinstance(graph.edges, Complement) else graph.edges
    return _PARAMS.seconds_per_edge * edges.n_edges
