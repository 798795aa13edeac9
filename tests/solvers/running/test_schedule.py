import numpy as np

import cliquekit as ck
from cliquekit.solvers.params.running import TimingParams
from cliquekit.solvers.running import timing

from helpers import random_problem


def test_with_no_time_to_presolve_the_result_and_bound_still_hold(monkeypatch):
    monkeypatch.setattr(timing, "_PARAMS", TimingParams(seconds_per_node=100))
    for seed in range(10):
        problem = random_problem(15, 0.6, seed, nodes=(-9, 9), edges=(-9, 9))
        result = ck.solve(problem.graph(), max_steps=20_000)
        assert problem.weigh(result.nodes) == result.weight > 0
        assert problem.optimum() <= result.upper_bound < np.inf
        assert ck.solve(problem.graph(), max_size=0).nodes == []
