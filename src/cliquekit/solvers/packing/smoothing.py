"""The smoothed relaxation: a rough solution of the linear one, in time linear in its size.

With an entropy term, the best price for one clique scales its nodes' values so that they and its
slack add up to 1. Sweeps of such updates, at a falling temperature, are the method of Haller and
Savchynskyy, *A Bregman-Sinkhorn Algorithm for the Maximum Weight Independent Set Problem*.
"""

from collections.abc import Callable

import numpy as np

from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes
from cliquekit.solvers.packing.rows import Dual, Rows
from cliquekit.solvers.params.packing import SmoothingParams
from cliquekit.solvers.tasks import Task

_PARAMS = SmoothingParams()
_MAX_EXPONENT = 60  # far enough from underflow, which is slow


def solve_smoothed_relaxation(
    node_weight: Floats,
    cliques: Rows,
    on_dual: Callable[[Dual], None],
    params: SmoothingParams = _PARAMS,
) -> Task[Floats]:
    """Approximate the linear relaxation with these clique rows, and return each node's value.

    After each temperature, `on_dual` gets the upper bound that the current prices give.
    """
    unit, left = node_weight.mean(), cliques.left
    weight, prices = node_weight / unit, np.zeros(len(cliques.right))
    starts, members = left.indptr.astype(np.int64), left.indices.astype(np.uint32)
    value: Floats
    for temperature in np.geomspace(params.hottest, params.coldest, params.n_temperatures):
        value, slack = (
            np.exp((exponent / temperature).clip(-_MAX_EXPONENT, _MAX_EXPONENT))
            for exponent in (weight - prices @ left, -prices)
        )
        first_slack = slack.copy()
        for _ in range(params.n_sweeps):
            _rescale_cliques(starts, members, value, slack)
            yield params.work_per_entry * left.nnz
        prices -= temperature * np.log(slack / first_slack)
        on_dual(cliques.compute_dual(node_weight, unit * prices))
    return value


@kernel
def _rescale_cliques(starts: Integers, members: Nodes, value: Floats, slack: Floats) -> None:
    """Make one Sinkhorn sweep: scale each clique's values and slack towards a sum of 1."""
    for clique in range(len(slack)):
        total = slack[clique]
        for node in members[starts[clique] : starts[clique + 1]]:
            total += value[node]
        # Near the solution, overshooting converges faster.
        factor = 1 / (total * np.sqrt(total) if 0.5 < total < 2 else total)
        slack[clique] *= factor
        for node in members[starts[clique] : starts[clique + 1]]:
            value[node] *= factor
