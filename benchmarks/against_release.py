"""The solver's steps per second and the classifiers' fit times, beside another version's.

python against_release.py CHECKOUT      a clone of that version, such as the last release

Each version runs in a process of its own, and they take turns, so that a drifting machine treats
them alike. Equal seeds and step limits give them the same work.
"""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

from common import data_folder, print_header, print_row, timed

N_TURNS = 25
# The graph, whether its independent sets are wanted, the method, and the steps.
SEARCHES = [
    ("dimacs/C1000.9.clq.b", False, "auto", 200_000),
    ("dimacs/C1000.9.clq.b", False, "tabu", 200_000),
    ("dimacs/C1000.9.clq.b", False, "lsmwc", 200_000),
    ("dimacs/C250.9.clq", False, "dynamics", 10_000),
    ("dimacs/brock800_2.clq.b", False, "auto", 200_000),
    ("dimacs/brock400_2.clq.b", False, "exact", 50_000),
    ("bhoslib/frb53-24-1.clq.b", False, "auto", 200_000),
    ("dimacs/MANN_a45.clq.b", False, "auto", 400_000),
]
FITS = [
    *(("CliqueSVC", name) for name in ("a9a", "w8a.train", "cod-rna.train", "ijcnn1.tr")),
    ("CliqueSVC", "satimage.scale"),
    ("NuCliqueSVC", "a1a"),
    ("NuCliqueSVC", "splice"),
]


def use_version(checkout):
    """So cliquekit is imported only inside the functions below."""
    sys.path.insert(0, str(checkout / "src"))


@cache
def graph_in(name, is_complement):
    import cliquekit as ck

    graph = ck.read_graph(data_folder("graphs") / f"{name}.xz")
    return graph.complement() if is_complement else graph


def seconds_per_step(name, is_complement, method, steps):
    import cliquekit as ck

    graph = graph_in(name, is_complement)
    result = ck.solve(graph, method=method, max_steps=steps, time_limit=None)
    return result.seconds / result.steps


def seconds_to_fit(estimator, name):
    from cliquekit import svm

    from svm_sets import load

    return timed(getattr(svm, estimator)().fit, *load(name))[1]


def compare(versions, work, case):
    """Each version's median time, and the median of the turns' ratios, which is the steadier."""
    turns = [[each.submit(work, *case).result() for each in versions] for _ in range(N_TURNS)]
    return *map(median, zip(*turns, strict=True)), median(here / there for there, here in turns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    spawning = multiprocessing.get_context("spawn")
    versions = [
        ProcessPoolExecutor(1, spawning, use_version, (checkout.resolve(),))
        for checkout in (parser.parse_args().checkout, Path(__file__).parents[1])
    ]
    print_header("Graph", "Method", "Thousand steps a second, there", "Here", "Ratio")
    ratios = []
    for case in SEARCHES:
        there, here, ratio = compare(versions, seconds_per_step, case)
        ratios.append(1 / ratio)
        print_row(case[0], case[2], 1e-3 / there, 1e-3 / here, f"{ratios[-1]:.3f}")
    print_row("Geometric mean", "", "", "", f"{geometric_mean(ratios):.3f}")
    print()
    print_header("Estimator", "Data", "Milliseconds to fit, there", "Here", "Ratio")
    ratios = []
    for case in FITS:
        there, here, ratio = compare(versions, seconds_to_fit, case)
        ratios.append(ratio)
        print_row(*case, 1e3 * there, 1e3 * here, f"{ratios[-1]:.3f}")
    print_row("Geometric mean", "", "", "", f"{geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
