"""The estimators beside scikit-learn's, with default settings and on one thread each.

python svm_peers.py [SECTION...]      needs: pip install scikit-learn-intelex
"""

import statistics
import sys
from typing import NamedTuple

from scipy import sparse
from sklearn.base import is_outlier_detector
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM
from threadpoolctl import threadpool_limits

from cliquekit.svm import CliqueOneClassSVM, CliqueSVC, CliqueSVR
from cliquekit.svm.matrices import to_dense

from common import print_header, print_row, timed
from svm_sets import split

QUICK_SECONDS = 2  # a quicker fit is timed three times


class Outcome(NamedTuple):
    score: float
    n_vectors: int | None
    fit: float
    predict: float


def measure(model, name, form=lambda X: X):
    X, y, test, truth = split(name)
    X, test = form(X), form(test)
    fits = [timed(model.fit, X, y)[1]]
    fits += [timed(model.fit, X, y)[1] for _ in range(2 if fits[0] < QUICK_SECONDS else 0)]
    if is_outlier_detector(model):
        scores, seconds = timed(model.decision_function, test)
        score = roc_auc_score(truth, -scores)
    else:
        score, seconds = timed(model.score, test, truth)
    n_vectors = model.support_vectors_.shape[0] if hasattr(model, "support_vectors_") else None
    return Outcome(100 * score, n_vectors, statistics.median(fits), seconds)


def in_its_faster_form(model, name):
    forms = (lambda X: X, to_dense) if sparse.issparse(split(name)[0]) else (to_dense,)
    return min((measure(model, name, form) for form in forms), key=lambda each: each.fit)


def begin(measure_name):
    titles = "Vectors", "Times fewer", "Fit, s", "Times faster", "Predict, times faster"
    print_header("Set", "Method", measure_name, *titles)


def report(name, outcomes):
    """Ratios are to the first. Return that of the second's fit."""
    first, second, *_ = outcomes.values()
    for method, (score, count, fit, predict) in outcomes.items():
        print_row(
            *(name, f"**{method}**" if "Clique" in method else method, f"{score:.2f}"),
            *((f"{count:,}", first.n_vectors / count) if count else ("", "")),
            *(f"{fit:.3g}", first.fit / fit, first.predict / predict),
        )
    return first.fit / second.fit


def two_classes():
    import daal4py
    import sklearnex.svm

    daal4py.daalinit(1)
    begin("Accuracy")
    ratios = []
    for name in ("a9a", "w8a.train", "cod-rna.train", "ijcnn1.tr"):
        ours = CliqueSVC()
        outcomes = {"SVC": in_its_faster_form(SVC(), name), "CliqueSVC": measure(ours, name)}
        features = Nystroem(gamma=ours.gamma_, n_components=ours.n_support_.sum(), random_state=0)
        outcomes |= {
            "intelex": measure(sklearnex.svm.SVC(), name, to_dense),
            # LinearSVC's squared hinge has no factor 1/2.
            "Nystroem": measure(make_pipeline(features, LinearSVC(C=0.5)), name),
            "Boosting": measure(HistGradientBoostingClassifier(random_state=0), name, to_dense),
        }
        ratios.append(report(name, outcomes))
    print(f"\nCliqueSVC fits {statistics.geometric_mean(ratios):.1f} times faster than SVC.")


def many_classes():
    begin("Accuracy")
    for name in (
        "letter.scale",
        "pendigits",
        "satimage.scale",
        "20 blobs",
        "100 blobs",
        "500 blobs",
    ):
        models = {"SVC": SVC(), "CliqueSVC": CliqueSVC()}
        if "blobs" not in name:
            models["Boosting"] = HistGradientBoostingClassifier(random_state=0)
        report(name, {method: measure(model, name) for method, model in models.items()})


def many_vectors():
    begin("Accuracy")
    models = {
        "SVC": SVC(C=10, gamma=1),
        "CliqueSVC": CliqueSVC(C=10, gamma=1),
        "Boosting": HistGradientBoostingClassifier(random_state=0),
    }
    report("eeg", {method: measure(model, "eeg") for method, model in models.items()})


def regression():
    begin("R², %")
    boosting = HistGradientBoostingRegressor(random_state=0)
    models = {"SVR": SVR(), "CliqueSVR": CliqueSVR(), "Boosting": boosting}
    for name in ("diamonds", "housing"):
        report(name, {method: measure(model, name) for method, model in models.items()})


def outliers():
    begin("ROC AUC, %")
    models = {"OneClassSVM": OneClassSVM(), "CliqueOneClassSVM": CliqueOneClassSVM()}
    for name in ("shuttle", "mammography"):
        report(name, {method: measure(model, name) for method, model in models.items()})


if __name__ == "__main__":
    with threadpool_limits(1):
        for section in (two_classes, many_classes, many_vectors, regression, outliers):
            if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
                section()
                print()
