"""Reducing an independent set problem by passes of local rules and a minimum cut."""

from collections.abc import Callable

import numpy as np

from cliquekit.graph import Complement, Graph
from cliquekit.solvers.conflicts import Conflicts, Reduced, restrict_to_nodes, to_mask
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params.presolve import PassParams, ReductionParams
from cliquekit.solvers.presolve.critical_sets import reduce_by_min_cut
from cliquekit.solvers.presolve.reductions import apply_reductions
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.tasks import Task

_PARAMS, _COPYING_WORK = PassParams(), ReductionParams().copying_work


def presolve_conflicts(
    conflicts: Conflicts, must_stop: Callable[[], bool] = lambda: False
) -> Task[Reduced]:
    """Reduce an independent set problem by all the rules, keeping at least one optimum.

    Once `must_stop` returns True, return what has been reduced so far.
    """
    reduced = restrict_to_nodes(conflicts, conflicts.weight > 0)
    yield _COPYING_WORK * conflicts.read_work
    if must_stop():
        return reduced
    # The first pass keeps a bipartite graph bipartite, and the later ones would not.
    step, has_settled = yield from apply_reductions(reduced.rest, _PARAMS.first, must_stop)
    reduced = reduced.chain_with(step)
    if not must_stop():
        reduced = yield from reduce_by_min_cut(reduced, must_stop)
    for limits in _PARAMS.later:
        if reduced.rest.n_nodes == 0 or not has_settled or must_stop():
            break
        step, has_settled = yield from apply_reductions(reduced.rest, limits, must_stop)
        if _estimate_difficulty(step.rest) <= _estimate_difficulty(reduced.rest):
            has_stalled = step.rest.n_nodes > (1 - _PARAMS.min_gain) * reduced.rest.n_nodes
            reduced = reduced.chain_with(step)
        else:
            has_stalled = True
        if has_stalled and limits.extra_sets:
            break
    return reduced


def _estimate_difficulty(conflicts: Conflicts) -> int:
    """Score how hard a problem is to search: a power of its nodes, times its edges.

    Edges count because a struction may trade a few nodes for many edges, which only slows the
    searches.
    """
    return int(conflicts.n_nodes**_PARAMS.node_exponent) * conflicts.edges.n_edges


def presolve_problem(problem: Problem, must_stop: Callable[[], bool]) -> Task[Problem]:
    """Reduce a clique problem on a `Complement`, with no size limit, and return the smaller one."""
    graph = problem.graph
    reduced = yield from presolve_conflicts(Conflicts.from_graph(graph), must_stop)
    rest, weight_type = reduced.rest, graph.node_weight.dtype.type
    n_nodes, lift_set = rest.n_nodes, reduced.lift

    def lift(clique: Integers) -> Integers:
        """Map a clique of the reduced problem to one of the user's graph."""
        return problem.lift(np.flatnonzero(lift_set(to_mask(clique, n_nodes))))

    return Problem(
        graph=Graph(range(n_nodes), Complement(rest.edges), rest.weight.astype(weight_type)),
        max_size=problem.max_size,
        lift=lift,
        offset=problem.offset + weight_type(reduced.offset).item(),
        initial=np.flatnonzero(reduced.project_set(to_mask(problem.initial, graph.n_nodes))),
    )
