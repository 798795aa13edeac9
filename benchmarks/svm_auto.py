"""budget="auto" beside SVC at the same C and gamma, on every set. Nothing here is timed.

python svm_auto.py [SET...]
"""

import sys

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from cliquekit.svm import CliqueSVC

from common import print_header, print_row
from svm_sets import TEST_FILES, WITHOUT_TEST_FILE, load, remembered

COSTS = (1, 16)


def splits(name):
    X, y = load(name)
    if name in TEST_FILES:
        yield X, y, *load(TEST_FILES[name])
        return
    folds = StratifiedKFold(10 if len(y) < 1000 else 2, shuffle=True, random_state=0)
    for train, test in folds.split(X, y):
        yield X[train], y[train], X[test], y[test]


def accuracy_and_vectors(model, name):
    results = [
        (100 * model.fit(X, y).score(test, truth), model.support_vectors_.shape[0])
        for X, y, test, truth in splits(name)
    ]
    return np.mean(results, axis=0).tolist()


@remembered
def svc_result(name, C):
    return accuracy_and_vectors(SVC(C=C, cache_size=2000), name)


if __name__ == "__main__":
    titles = (f"C = {C}: {what}" for C in COSTS for what in ("SVC", "ours", "vectors, SVC / ours"))
    print_header("Set", *titles)
    for name in sys.argv[1:] or [*TEST_FILES, *WITHOUT_TEST_FILE]:
        cells = []
        for C in COSTS:
            theirs, ours = svc_result(name, C), accuracy_and_vectors(CliqueSVC(C=C), name)
            cells += [f"{theirs[0]:.2f}", f"{ours[0]:.2f}", f"{theirs[1]:,.0f} / {ours[1]:,.0f}"]
        print_row(name, *cells)
