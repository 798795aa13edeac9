"""Time and peak memory of CliqueSVC(budget=200) on 100,000 and 1,000,000 rows of 50 features."""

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


def measure(n_rows):
    model, seconds = timed(CliqueSVC(budget=200).fit, *noisy_rows(n_rows, seed=0))
    peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak_bytes, model.score(*noisy_rows(20_000, seed=1))


if __name__ == "__main__":
    print_header("Rows", "Fit, s", "Times the first", "Peak memory with the data, GB", "Accuracy")
    first = None
    for n_rows in (100_000, 1_000_000):
        with ProcessPoolExecutor(1) as fresh_process:
            seconds, peak_bytes, accuracy = fresh_process.submit(measure, n_rows).result()
        first = first or seconds
        print_row(
            f"{n_rows:,}", seconds, seconds / first, f"{peak_bytes / 1e9:.2f}", 100 * accuracy
        )
