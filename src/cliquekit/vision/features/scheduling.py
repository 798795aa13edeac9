"""Sharing images out among this machine's threads, or an executor's workers."""

import logging
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import NamedTuple, TypeVar

from cliquekit._io.arguments import count_jobs
from cliquekit._io.errors import InputError, needing_extra
from cliquekit.vision.features.stages import Outputs, Stage
from cliquekit.vision.features.worker import (
    Outcome,
    Process,
    Worker,
    WorkItem,
    run_resident,
    this_process,
)
from cliquekit.vision.media.images import ImageRef, decode_all
from cliquekit.vision.media.photos import UnreadableError

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")

_STALL_SECONDS = 300


class Resources(NamedTuple):
    device: str
    n_jobs: int | None = None
    executor: Executor | None = None


class Scheduler:
    def __init__(
        self,
        stages: Sequence[Stage],
        resources: Resources,
        worker: Worker,
        known: Callable[[ImageRef], Outputs],
        store: Callable[[list[Outcome]], None],
    ) -> None:
        self._stages, self._resources, self._known, self._store = stages, resources, known, store
        self._worker = worker

    def run(self, refs: Sequence[ImageRef]) -> Generator[int, None, None]:
        """Store each batch as it is finished, and yield its size."""
        executor = self._resources.executor
        return self._locally(refs) if executor is None else self._remotely(refs, executor)

    def run_here(self, items: list[WorkItem]) -> list[Outcome]:
        outcomes = self._worker.run(self._stages, self._resources.device, items)
        self._store(outcomes)
        return outcomes

    def call(self, task: Callable[[Worker], _Result]) -> _Result:
        """Run it where the networks are."""
        if (executor := self._resources.executor) is None:
            return task(self._worker)
        future = executor.submit(run_resident, this_process(), task)
        return _first_finished([future]).pop().result()

    def _locally(self, refs: Sequence[ImageRef]) -> Generator[int, None, None]:
        """Work in threads while this one decodes the next batch."""
        with self._share_device() as (n_threads, batch_size):
            decoded = zip(refs, decode_all(refs), strict=True)
            items = (WorkItem(ref, self._known(ref), image) for ref, image in decoded)
            batches = iter(lambda: list(islice(items, batch_size)), [])
            # The first batch loads the networks. It runs here, where Ctrl-C can stop a download.
            yield len(self.run_here(next(batches)))
            with (
                ThreadPoolExecutor(n_threads) as threads,
                closing(_as_finished(threads, self.run_here, batches, n_threads + 1)) as finished,
            ):
                yield from map(len, finished)

    def _share_device(self) -> AbstractContextManager[tuple[int, int]]:
        """Give the number of batches to work on at once, and their size."""
        device, n_cores, _ = self._resources
        if not any(stage.needs_torch for stage in self._stages):
            return nullcontext((n_cores or count_jobs(-1), 1))
        with needing_extra("vision"):
            from cliquekit.vision.models import hardware
        return hardware.sharing(device, n_cores)

    def _remotely(self, refs: Sequence[ImageRef], executor: Executor) -> Generator[int, None, None]:
        decoded = decode_all(filter(_is_decoded_here, refs))
        batches = (
            [WorkItem(replace(ref, pixels=None), self._known(ref), next(decoded))]
            if _is_decoded_here(ref)
            else [WorkItem(ref, self._known(ref))]
            for ref in refs
        )
        work = partial(_run_remotely, this_process(), self._stages, self._resources.device)
        # Twice as many, so that a worker finds its next image waiting.
        n_in_flight = 2 * count_jobs(self._resources.n_jobs or -1)
        with closing(_as_finished(executor, work, batches, n_in_flight)) as finished:
            for [(ref, fresh)] in finished:
                if isinstance(fresh, UnreadableError) and not _is_decoded_here(ref):
                    _check_is_unreadable_here(ref, fresh)
                self._store([(ref, fresh)])
                yield 1


def _is_decoded_here(ref: ImageRef) -> bool:
    """Whether a worker would have to decode much else for it, such as all the earlier frames."""
    return ref.frame is not None or ref.part is not None


def _run_remotely(
    sender: Process, stages: Sequence[Stage], device: str, items: list[WorkItem]
) -> list[Outcome]:
    return run_resident(sender, lambda worker: worker.run(stages, device, items))


def _check_is_unreadable_here(ref: ImageRef, workers_error: UnreadableError) -> None:
    if not isinstance(next(decode_all([ref])), UnreadableError):
        raise InputError(
            f"a worker cannot read {ref}, though this machine can ({workers_error}). Workers "
            "need the same photos under the same paths, and the same extras of cliquekit"
        )


def _first_finished(futures: Collection[Future[_Result]]) -> set[Future[_Result]]:
    for n_seconds in count(1):
        # In short waits, since on Windows Ctrl-C does not end one.
        if done := wait(futures, timeout=1, return_when=FIRST_COMPLETED).done:
            break
        if n_seconds == _STALL_SECONDS:
            logger.warning(
                "No image has come back for %d minutes. Unless the networks are still being "
                "downloaded, check that the workers are alive and not paused for lack of memory.",
                _STALL_SECONDS // 60,
            )
    return done


def _as_finished(
    executor: Executor,
    work: Callable[[list[WorkItem]], list[Outcome]],
    batches: Iterator[list[WorkItem]],
    n_in_flight: int,
) -> Generator[list[Outcome], None, None]:
    in_flight: dict[Future[list[Outcome]], list[WorkItem]] = {}
    try:
        while True:
            for batch in islice(batches, n_in_flight - len(in_flight)):
                in_flight[executor.submit(work, batch)] = batch
            if not in_flight:
                return
            for future in _first_finished(in_flight):
                batch = in_flight.pop(future)
                if error := future.exception():  # one photo may be what kills every worker
                    error.add_note(f"It failed on {', '.join(str(job.ref) for job in batch)}")
                yield future.result()
    finally:
        for future in in_flight:
            future.cancel()
