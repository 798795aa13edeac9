"""A rough solution of the linear relaxation, in time that is linear in its size.

With an entropy term, the best price for one clique scales its nodes' values so that they and its
slack add up to 1. Sweeps of that, at a falling temperature, are the method of Haller and
Savchynskyy, *A Bregman-Sinkhorn Algorithm for the Maximum Weight Independent Set Problem*.
"""

from collections.abc import Callable

import numpy as np

from cliquekit.solvers.kernels.jit import kernel
from cliquekit.solvers.kernels.node_set import Floats, Integers, Nodes
from cliquekit.solvers.packing.rows import Dual, Rows
from cliquekit.solvers.params import SmoothingParams
from cliquekit.solvers.tasks import Task

_PARAMS = SmoothingParams()
_MAX_EXPONENT = 60  # far enough from underflow, which is slow


def smoothed_values(
    node_weight: Floats,
    cliques: Rows,
    take_dual: Callable[[Dual], None],
    params: SmoothingParams = _PARAMS,
) -> Task[Floats]:
    """Return each node's value, and pass on the bound of each temperature's prices."""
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
            _sweep(starts, members, value, slack)
            yield params.work_per_entry * left.nnz
        prices -= temperature * np.log(slack / first_slack)
        take_dual(cliques.dual(node_weight, unit * prices))
    return value


@kernel
def _sweep(starts: Integers, members: Nodes, value: Floats, slack: Floats) -> None:
    for clique in range(len(slack)):
        total = slack[clique]
        for node in members[starts[clique] : starts[clique + 1]]:
            total += value[node]
        # Near the solution, overshooting converges faster.
        factor = 1 / (total * np.sqrt(total) if 0.5 < total < 2 else total)
        slack[clique] *= factor
        for node in members[starts[clique] : starts[clique + 1]]:
            value[node] *= factor
