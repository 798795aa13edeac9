"""CliqueSVC beside SVC, scikit-learn-intelex, Nystroem and k-means centres, on one thread each.

python svm_peers.py [--choose-only] [SET...]      needs: pip install scikit-learn-intelex
"""

import itertools
import statistics
import sys

import daal4py
import numpy as np
import sklearnex.svm
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from cliquekit.svm import CliqueSVC
from cliquekit.svm.matrices import dense, variance

from common import print_header, print_row, timed
from svm_sets import TEST_FILES, load, remembered, split_for_validation

SETS = ("a9a", "w8a.train", "cod-rna.train", "ijcnn1.tr")
BUDGETS = (24, 32, 48, 64, 96, 128)
GAMMA_FACTORS = (1, 0.5)
# The targets are 36 and 10; the margin is for the clock's noise.
SPEEDUP_OVER_SVC, SPEEDUP_OVER_INTELEX = 40, 11


class KMeansCentres(ClassifierMixin, BaseEstimator):
    """Nystroem's features on the k-means centres of each class, then LinearSVC."""

    def __init__(self, C, gamma, budget):
        self.C, self.gamma, self.budget = C, gamma, budget

    def fit(self, X, y):
        kmeans = KMeans(self.budget // 2, max_iter=20, random_state=0)
        centres = np.vstack([kmeans.fit(X[y == label]).cluster_centers_ for label in np.unique(y)])
        self.features_ = Nystroem(gamma=self.gamma, n_components=len(centres)).fit(centres)
        self.linear_ = LinearSVC(C=self.C / 2).fit(self.features_.transform(X), y)
        return self

    def predict(self, X):
        return self.linear_.predict(self.features_.transform(X))


def nystroem(C, gamma, budget):
    features = Nystroem(gamma=gamma, n_components=budget, random_state=0)
    return make_pipeline(features, LinearSVC(C=C / 2))  # its squared hinge has no factor 1/2


@remembered
def svc_validation_accuracy(name, C, gamma):
    X, y, held_out, truth = split_for_validation(name)
    same_model_sooner = sklearnex.svm.SVC(C=C, gamma=gamma, cache_size=2000)
    return same_model_sooner.fit(dense(X), y).score(dense(held_out), truth)


def choose_svc_settings(name):
    """Climb from SVC's defaults, by factors of 8 in C and 4 in gamma."""
    X, _ = load(name)
    scale = 1 / (X.shape[1] * variance(X))

    def settings(point):
        return 8 ** point[0], float(f"{scale * 4.0 ** point[1]:.2g}")

    best, previous = (0, 0), None
    while best != previous:
        (c, g), previous = best, best
        options = [best, (c + 1, g), (c, g + 1), (c, g - 1), (max(c - 1, 0), g)]
        best = max(options, key=lambda point: svc_validation_accuracy(name, *settings(point)))
    return settings(best)


def most_accurate_on_validation(name, models):
    X, y, held_out, truth = split_for_validation(name)

    def accuracy(model):
        seeds = range(3) if isinstance(model, CliqueSVC) else [None]
        twins = (
            clone(model) if s is None else clone(model).set_params(random_state=s) for s in seeds
        )
        return sum(twin.fit(X, y).score(held_out, truth) for twin in twins)

    return max(models, key=accuracy)


def median_seconds(function, *arguments, repeats):
    return statistics.median(timed(function, *arguments)[1] for _ in range(repeats))


def measure(model, name, repeats=1, forms=(lambda X: X,)):
    """Return both accuracies, and the seconds to fit and to predict in the fastest form."""
    (X, y), (test, truth) = load(name), load(TEST_FILES[name])
    fits, predictions = [], []
    for form in forms:
        fits.append(median_seconds(model.fit, form(X), y, repeats=repeats))
        rows = form(test)
        runs = [timed(model.predict, rows) for _ in range(repeats)]
        predictions.append(statistics.median(seconds for _, seconds in runs))
    predicted = runs[0][0]
    balanced = balanced_accuracy_score(truth, predicted)
    return np.mean(predicted == truth), balanced, min(fits), min(predictions)


def compare(name):
    C, gamma = choose_svc_settings(name)
    X, y = load(name)
    forms = (lambda X: X, dense) if sparse.issparse(X) else (dense,)
    svc, intelex = SVC(C=C, gamma=gamma), sklearnex.svm.SVC(C=C, gamma=gamma)
    reference, accelerated = (measure(peer, name, forms=forms) for peer in (svc, intelex))
    n_vectors = len(svc.support_)

    def report(method, settings, count, accuracy, balanced, fit, predict):
        print_row(
            *(name, method, settings, f"{100 * accuracy:.2f}", f"{100 * balanced:.1f}"),
            *(f"{count:,}", f"{n_vectors / count:.0f}", f"{fit:.3g}", f"{reference[2] / fit:.1f}"),
            *(f"{accelerated[2] / fit:.1f}", f"{reference[3] / predict:.0f}"),
        )

    report("SVC", f"{C}, {gamma}", n_vectors, *reference)
    report("intelex", f"{C}, {gamma}", len(intelex.support_), *accelerated)
    allowed = min(reference[2] / SPEEDUP_OVER_SVC, accelerated[2] / SPEEDUP_OVER_INTELEX)

    def is_in_bounds(budget):
        model = CliqueSVC(C=C, gamma=gamma, budget=budget)
        return 20 * budget <= n_vectors and median_seconds(model.fit, X, y, repeats=5) <= allowed

    budgets = list(itertools.takewhile(is_in_bounds, BUDGETS)) or BUDGETS[:1]
    gammas = [gamma * factor for factor in GAMMA_FACTORS]
    options = [CliqueSVC(C=C, gamma=g, budget=budget) for budget in budgets for g in gammas]
    ours = most_accurate_on_validation(name, options)
    report("**CliqueSVC**", f"{C}, {ours.gamma}", ours.budget, *measure(ours, name, repeats=5))
    for method, build in (("Nystroem", nystroem), ("k-means", KMeansCentres)):
        options = {build(C, g, ours.budget): g for g in gammas}
        peer = most_accurate_on_validation(name, options)
        report(method, f"{C}, {options[peer]}", ours.budget, *measure(peer, name, repeats=3))


if __name__ == "__main__":
    daal4py.daalinit(1)
    names = [word for word in sys.argv[1:] if word != "--choose-only"] or SETS
    if "--choose-only" in sys.argv:  # not timed, so several can run at once
        sys.exit(print(*(f"{name}: {choose_svc_settings(name)}" for name in names)))
    print_header(
        *("Set", "Method", "C, gamma", "Accuracy", "Balanced", "Vectors", "Times fewer", "Fit, s"),
        *("Fit, times faster", "Than intelex", "Predict, times faster"),
    )
    with threadpool_limits(1):
        for name in names:
            compare(name)
