"""Time and peak memory of CliqueSVC on 100,000 and 1,000,000 rows, on one thread and two."""

import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from cliquekit.svm import CliqueSVC

from common import print_header, print_row, timed


def noisy_rows(n_rows, seed):
    """A curved boundary so noisy that most rows lie inside the margin: the costly case."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 50))
    return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + rng.normal(size=n_rows) > 0


def measure(n_rows, n_jobs):
    model, seconds = timed(CliqueSVC(n_jobs=n_jobs).fit, *noisy_rows(n_rows, seed=0))
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return (
        seconds,
        peak_bytes,
        len(model.support_vectors_),
        model.score(*noisy_rows(20_000, seed=1)),
    )


def in_a_fresh_process(*arguments):
    with ProcessPoolExecutor(1) as process:
        return process.submit(measure, *arguments).result()


if __name__ == "__main__":
    print_header("Rows", "Fit, s", "On two threads", "Ratio", "Peak GB", "Vectors", "Accuracy")
    for n_rows in (100_000, 1_000_000):
        runs = [[in_a_fresh_process(n_rows, n_jobs) for n_jobs in (1, 2)] for _ in range(3)]
        (one, _, *model), (two, peak_bytes, *same_model) = np.median(runs, axis=0)
        assert model == same_model
        print_row(
            *(f"{n_rows:,}", f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"),
            *(f"{peak_bytes / 1e9:.2f}", round(model[0]), 100 * model[1]),
        )
