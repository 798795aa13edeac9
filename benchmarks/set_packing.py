"""Set packing as it is stated, beside CHILS and HiGHS.

python set_packing.py [large] [small]
needs: pip install chils
"""

import multiprocessing
import resource
import statistics
import sys

import numpy as np

import cliquekit as ck

from common import print_header, print_row, timed

SECONDS = 10
# The sets, the items, and the fewest and the most items in a set.
SMALL = [
    (100, 50, 2, 5),
    (200, 30, 2, 8),
    (200, 100, 2, 5),
    (300, 60, 3, 12),
    (400, 200, 1, 4),
    (500, 50, 1, 6),
    (500, 100, 3, 12),
    (1000, 40, 3, 12),
    (1000, 500, 1, 3),
    (3000, 30, 2, 6),
]


def draw_bids(n_sets, n_items, least, most, seed, *, are_runs=False):
    """Each bid offers 70 to 130 for each of its items. Runs are items in a row, as in a shift."""
    random = np.random.default_rng(seed)
    sizes = random.integers(least, most + 1, n_sets)
    if are_runs:
        starts = random.integers(n_items - sizes + 1)
        bids = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    else:
        bids = [random.choice(n_items, size, replace=False).tolist() for size in sizes]
    return bids, (sizes * random.uniform(70, 130, n_sets)).astype(int)


def solve_sets(bids, weight):
    """Like each solver, return a weight and a bound on it."""
    result = ck.solve(ck.Graph.from_sets(bids, weight))
    return result.weight, result.upper_bound


def solve_listed(bids, weight):
    conflicts = ck.Graph.from_sets(bids).edges.list_conflicts()
    result = ck.solve(ck.Graph(range(len(bids)), conflicts, weight).complement())
    return result.weight, result.upper_bound


def solve_by_chils(bids, weight):
    from chils import CHILS

    peer, conflicts = CHILS(), ck.Graph.from_sets(bids).edges.list_conflicts()
    for each in weight.tolist():
        peer.add_vertex(each)
    for node in range(len(bids)):
        for other in conflicts.get_neighbours(node)[conflicts.get_neighbours(node) > node].tolist():
            peer.add_edge(node, other)
    peer.run_full(SECONDS, 16, 0)
    return peer.get_solution_weight(), None


def solve_by_highs(bids, weight):
    from scipy import optimize

    rows = optimize.LinearConstraint(ck.Graph.from_sets(bids).edges.to_matrix().T * 1.0, ub=1)
    options = {"time_limit": SECONDS, "mip_rel_gap": 0}
    found = optimize.milp(-weight, integrality=1, bounds=(0, 1), constraints=rows, options=options)
    return round(-found.fun), -found.mip_dual_bound


def measure_large(solver, n_sets):
    weight, bound = solver(*draw_bids(n_sets, 2000, 3, 12, seed=1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{weight:,}", f"{bound:,}" if bound else "", f"{peak:.2f}"


def large():
    print_header("Solver", "Sets", "Weight", "Bound", "Peak GB")
    for name, solver, n_sets in (
        ("from_sets", solve_sets, 50_000),
        ("With every conflict listed", solve_listed, 50_000),
        ("CHILS", solve_by_chils, 50_000),
        ("from_sets", solve_sets, 500_000),
    ):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print_row(name, f"{n_sets:,}", *pool.apply(measure_large, (solver, n_sets)))


def small():
    print_header("Sets, items, sizes", "Runs", "from_sets, s", "HiGHS, s")
    solvers, times = (solve_sets, solve_by_highs), []
    for shape in SMALL:
        for are_runs in (False, True):
            for solver in solvers:  # loads the code, on a problem of another seed
                solver(*draw_bids(*shape, seed=0, are_runs=are_runs))
            bids = draw_bids(*shape, seed=1, are_runs=are_runs)
            (own, own_time), (peer, peer_time) = (timed(solver, *bids) for solver in solvers)
            assert min(own[1], peer[1]) + 1e-3 >= max(own[0], peer[0]), "a bound is wrong"
            times.append((own_time, peer_time))
            print_row(shape, are_runs, f"{own_time:.3f}", f"{peer_time:.3f}")
    for mean in (statistics.mean, statistics.geometric_mean):
        print_row(mean.__name__, "", *(f"{mean(each):.3f}" for each in zip(*times, strict=True)))


if __name__ == "__main__":
    for section in (large, small):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
            print()
