import threading
import time
from contextlib import suppress

from cliquekit.svm.threads import mapped, using_threads


def test_a_long_task_ends_once_its_pool_is_abandoned():
    started, ended = threading.Event(), threading.Event()

    def long_task(_):
        started.set()
        try:
            for _ in range(3000):
                list(mapped(time.sleep, [0.01]))
        finally:
            ended.set()

    with suppress(KeyboardInterrupt), using_threads(2):
        mapped(long_task, range(2))
        started.wait()
        raise KeyboardInterrupt
    assert ended.wait(10)
