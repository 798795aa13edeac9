import threading
import time
from contextlib import suppress

import numpy as np
from sklearn.datasets import make_moons

from cliquekit import svm
from cliquekit.svm.threads import map_in_threads, use_threads

from helpers import python


def test_a_long_task_ends_once_its_pool_is_abandoned():
    started, ended = threading.Event(), threading.Event()

    def long_task(_):
        started.set()
        try:
            for _ in range(3000):
                list(map_in_threads(time.sleep, [0.01]))
        finally:
            ended.set()

    with suppress(KeyboardInterrupt), use_threads(2):
        map_in_threads(long_task, range(2))
        started.wait()
        raise KeyboardInterrupt
    assert ended.wait(10)


def test_overlapping_fits_leave_blas_as_it_was():
    script = """
from threadpoolctl import threadpool_info
from cliquekit.svm.threads import use_threads
import scipy.linalg
before, first, second = threadpool_info(), use_threads(1), use_threads(1)
first.__enter__(), second.__enter__()
first.__exit__(None, None, None), second.__exit__(None, None, None)
print(threadpool_info() == before)
"""
    finished = python("-c", script, OMP_NUM_THREADS="2")
    assert finished.stdout == "True\n", finished.stderr


def test_far_rows_are_no_floating_point_error():
    X, y = make_moons(300, noise=0.1, random_state=0)
    model = svm.CliqueSVC(gamma=30).fit(X, y)
    with np.errstate(all="raise"):
        assert model.predict(X + 50).shape == y.shape
