"""Brendel and Marujo's Table II and Fig. 7, with NuCliqueSVC, on one thread.

python svm_paper.py FIGURE.png
"""

import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from cliquekit.svm import NuCliqueSVC

from common import print_header, print_row, timed
from svm_sets import TEST_FILES, load

FAMILIES = {
    "adult": ["a1a", "a2a", "a3a", "a4a", "a6a", "a8a", "a9a"],
    "webpage": ["w1a", "w7a", "w8a.train"],
    "cod-rna": ["cod-rna.train"],
    "splice": ["splice"],
}
# The paper searches 0 to 1 in steps of 1e-5; the smallest gammas are what make it stop early.
GAMMAS = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1)
MAX_CHOOSING_ROWS = 3000
# A hard margin does not converge where the classes overlap.
PAPER = {"C": np.inf, "solver": "dynamics", "max_iter": 2000}
METHODS = {
    "LIBSVM, converged": lambda gamma: SVC(gamma=gamma),
    "NuCliqueSVC, C = inf": lambda gamma: NuCliqueSVC(gamma=gamma, **PAPER),
    "NuCliqueSVC, C = 1": lambda gamma: NuCliqueSVC(gamma=gamma, max_iter=100_000),
}


def choose_gamma(build, name):
    X, y = load(name)
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_CHOOSING_ROWS]
    X, held_out, y, truth = train_test_split(X[rows], y[rows], test_size=0.3, random_state=0)
    return max(GAMMAS, key=lambda gamma: build(gamma).fit(X, y).score(held_out, truth))


def measure(model, name):
    model, seconds = timed(model.fit, *load(name))
    return 100 * model.score(*load(TEST_FILES[name])), len(model.support_), seconds


def span(values, form):
    return " to ".join(dict.fromkeys(format(value, form) for value in (values[0], values[-1])))


def main(figure_path):
    warnings.simplefilter("ignore")
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    panels = dict(zip(("adult", "webpage"), axes, strict=True))
    print_header("Data", "Method", "gamma", "Accuracy", "Vectors", "Fit, s")
    for family, names in FAMILIES.items():
        truths = [load(TEST_FILES[name])[1] for name in names]
        majority = np.mean([100 * max(np.mean(y == 1), np.mean(y != 1)) for y in truths])
        print_row(family, "Majority class", "", majority, "", "")
        for method, build in METHODS.items():
            gamma = choose_gamma(build, names[-1])  # which also compiles the kernels
            accuracies, counts, times = zip(*(measure(build(gamma), n) for n in names), strict=True)
            spread = f" ± {np.std(accuracies):.1f}" if len(names) > 1 else ""
            accuracy = f"{np.mean(accuracies):.1f}{spread}"
            print_row(family, method, f"{gamma:g}", accuracy, span(counts, ","), span(times, ".2g"))
            if family in panels:
                panels[family].plot([len(load(n)[1]) for n in names], times, "o-", label=method)
    for family, panel in panels.items():
        panel.set(title=family, xlabel="training rows", ylabel="seconds to fit", yscale="log")
    axes[0].legend()
    figure.savefig(figure_path, dpi=90)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1])
