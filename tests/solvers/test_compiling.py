"""After `cliquekit compile`, no call compiles."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from cliquekit.solvers.compiling import WARM_UPS

pytestmark = pytest.mark.slow

# It runs in a new process, so that no other test has compiled anything for it.
SCRIPT = """
import json, pkgutil, sys
import numpy as np
import cliquekit as ck
from cliquekit import solvers
from cliquekit.solvers.compiling import WARM_UPS
from conflict_graphs import conflict_graph, king_pairs, random_pairs
from test_same_cliques import CASES, GRAPHS

def count_variants():
    names = (info.name for info in pkgutil.walk_packages(solvers.__path__, "cliquekit.solvers."))
    return {
        f"{function.__module__}.{function.__name__}": len(function.signatures)
        for name in names if not name.endswith("plotting")
        for function in vars(pkgutil.resolve_name(name)).values()
        if hasattr(function, "py_func") and function._cache.cache_path
    }

for warm_up in WARM_UPS:
    warm_up()
before, rng = count_variants(), np.random.default_rng(0)
for name, _, options in CASES.values():
    ck.solve(GRAPHS[name](), max_steps=20_000, time_limit=0.2, **options)
for graph in (
    conflict_graph(king_pairs(60), rng.random(3600)),
    conflict_graph(random_pairs(rng, 150, 10), np.ones(150, np.float32)),
    ck.Graph.from_sets(rng.integers(60, size=(300, 4)), rng.random(300)),
    ck.Graph.from_features(rng.random((40, 4), np.float32), np.arange(40) // 4),
    ck.Graph.from_adjacency(rng.random((40, 40)).round(1) * np.tri(40), edge_weight=True),
):
    for options in ({}, {"max_size": 9, "min_size": 3, "include": [1]}, {"method": "exact"}):
        ck.solve(graph, time_limit=0.3, **options)
    ck.top_cliques(graph, 2, disjoint=False, time_limit=0.1)
    next(ck.maximal_cliques(graph, min_size=2))
print(json.dumps([before, count_variants()]))
"""


def test_the_warm_ups_reach_every_kernel_and_searches_need_no_other_variant():
    for warm_up in WARM_UPS:  # fills the cache, which the other tests share
        warm_up()
    here = Path(__file__).parent
    paths = f"import sys; sys.path += {[str(here), str(here.parent)]!r}"
    printed = subprocess.check_output([sys.executable, "-c", paths + SCRIPT], text=True)
    before, after = json.loads(printed)
    assert len(before) > 30
    assert [name for name, count in before.items() if count == 0] == []
    assert after == before
