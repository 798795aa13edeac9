import numpy as np
import pytest

from helpers import first_search, random_problem


@pytest.mark.parametrize("method", ["tabu", "lsmwc"])
@pytest.mark.parametrize("density", [0.03, 0.2, 0.5, 0.97])
@pytest.mark.parametrize("edges", [(0, 0), (-50, 100)])
def test_gains_stay_true_over_a_long_search(method, density, edges):
    problem = random_problem(150, density, nodes=(-10, 100), edges=edges)
    graph = problem.graph()
    search = first_search(graph, method)
    search.monitor.counters.step_limit = search.monitor.counters.work_left = 10**9
    search.monitor.counters.weight_to_beat, search.monitor.counters.step_limit = np.inf, 20_000
    search.run_slice()
    clique = search.run_slice.args[0]
    members, addable, swappable = (
        set(group.nodes[: group.length[0]].tolist())
        for group in (clique.members, clique.addable, clique.swappable)
    )
    assert clique.totals.weight == problem.weigh(members)
    for node in set(range(150)) - members if len(members) > 1 else ():
        joined = [(min(node, m), max(node, m)) for m in members]
        n_missing = sum(pair not in problem.edge_weight for pair in joined)
        assert (node in addable, node in swappable) == (n_missing == 0, n_missing == 1)
        pull = sum(problem.edge_weight.get(pair, 0) for pair in joined)
        assert clique.gain[node] == problem.node_weight[node] + pull
