"""The order in which an independent set problem is reduced."""

from collections.abc import Callable

import numpy as np

from cliquekit.graph import Complement, Graph
from cliquekit.solvers.conflicts import Conflicts, Reduced, mask_of, restricted
from cliquekit.solvers.kernels.node_set import Integers
from cliquekit.solvers.params import PassParams, ReductionParams
from cliquekit.solvers.presolve.critical_sets import reduce_by_min_cut
from cliquekit.solvers.presolve.reductions import reduce
from cliquekit.solvers.problem import Problem
from cliquekit.solvers.tasks import Task

_PARAMS, _COPYING_WORK = PassParams(), ReductionParams().copying_work


def presolve(conflicts: Conflicts, must_stop: Callable[[], bool] = lambda: False) -> Task[Reduced]:
    """Keep one of the optima. Once `must_stop` says so, it ends with what it has."""
    reduced = restricted(conflicts, conflicts.weight > 0)
    yield _COPYING_WORK * conflicts.extent
    if must_stop():
        return reduced
    # The first pass keeps a bipartite graph bipartite, and the later ones would not.
    step, has_settled = yield from reduce(reduced.rest, _PARAMS.first, must_stop)
    reduced = reduced.then(step)
    if not must_stop():
        reduced = yield from reduce_by_min_cut(reduced, must_stop)
    for limits in _PARAMS.later:
        if reduced.rest.n_nodes == 0 or not has_settled or must_stop():
            break
        step, has_settled = yield from reduce(reduced.rest, limits, must_stop)
        if _difficulty(step.rest) <= _difficulty(reduced.rest):
            is_flat = step.rest.n_nodes > (1 - _PARAMS.min_gain) * reduced.rest.n_nodes
            reduced = reduced.then(step)
        else:
            is_flat = True
        if is_flat and limits.extra_sets:
            break
    return reduced


def _difficulty(conflicts: Conflicts) -> int:
    """A struction may trade a few nodes for many edges, which only slows the searches."""
    return int(conflicts.n_nodes**_PARAMS.node_exponent) * conflicts.edges.n_edges


def presolved(problem: Problem, must_stop: Callable[[], bool]) -> Task[Problem]:
    """The same for a problem on a `Complement`, with no limit on size."""
    graph = problem.graph
    reduced = yield from presolve(Conflicts.of(graph), must_stop)
    rest, as_given = reduced.rest, graph.node_weight.dtype.type
    n_nodes, lift_set = rest.n_nodes, reduced.lift

    def lift(clique: Integers) -> Integers:
        return problem.lift(np.flatnonzero(lift_set(mask_of(clique, n_nodes))))

    return Problem(
        graph=Graph(range(n_nodes), Complement(rest.edges), rest.weight.astype(as_given)),
        max_size=problem.max_size,
        lift=lift,
        offset=problem.offset + as_given(reduced.offset).item(),
        initial=np.flatnonzero(reduced.projection(mask_of(problem.initial, graph.n_nodes))),
    )
