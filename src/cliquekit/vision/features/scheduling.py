"""Distribute images among this machine's threads, or among an executor's workers."""

import logging
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import NamedTuple, TypeVar

from cliquekit._io.arguments import count_jobs
from cliquekit._io.errors import InputError, require_extra
from cliquekit.vision.features.stages import Outputs, Stage
from cliquekit.vision.features.worker import (
    Outcome,
    Process,
    Worker,
    WorkItem,
    identify_process,
    run_with_process_worker,
)
from cliquekit.vision.media.images import ImageRef, decode_all
from cliquekit.vision.media.photos import UnreadableError

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")

_STALL_SECONDS = 300


class Resources(NamedTuple):
    """Where the networks run: the device, the number of cores or workers, and any executor."""

    device: str
    n_jobs: int | None = None
    executor: Executor | None = None


class Scheduler:
    """Runs stages on images in batches, and passes each batch's outcomes to `store`.

    `read_cached` gives the outputs that an image has already, which are not computed again.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        resources: Resources,
        worker: Worker,
        read_cached: Callable[[ImageRef], Outputs],
        store: Callable[[list[Outcome]], None],
    ) -> None:
        self._stages, self._resources, self._worker = stages, resources, worker
        self._read_cached, self._store = read_cached, store

    def run(self, refs: Sequence[ImageRef]) -> Generator[int, None, None]:
        """Run the stages on the images. As each batch finishes, store it and yield its size."""
        executor = self._resources.executor
        return (
            self._run_in_threads(refs)
            if executor is None
            else self._run_on_executor(refs, executor)
        )

    def run_here(self, items: list[WorkItem]) -> list[Outcome]:
        """Run the stages on one batch in this thread, and store and return the outcomes."""
        outcomes = self._worker.run(self._stages, self._resources.device, items)
        self._store(outcomes)
        return outcomes

    def call(self, task: Callable[[Worker], _Result]) -> _Result:
        """Call `task` with the `Worker` that holds the networks: here, or on the executor."""
        if (executor := self._resources.executor) is None:
            return task(self._worker)
        future = executor.submit(run_with_process_worker, identify_process(), task)
        return _wait_for_any([future]).pop().result()

    def _run_in_threads(self, refs: Sequence[ImageRef]) -> Generator[int, None, None]:
        """Run batches in a thread pool, and yield each one's size.

        This thread decodes meanwhile.
        """
        with self._share_device() as (n_threads, batch_size):
            decoded_images = zip(refs, decode_all(refs), strict=True)
            items = (WorkItem(ref, self._read_cached(ref), image) for ref, image in decoded_images)
            batches = iter(lambda: list(islice(items, batch_size)), [])
            # The first batch loads the networks. It runs here, where Ctrl-C can stop a download.
            yield len(self.run_here(next(batches)))
            with (
                ThreadPoolExecutor(n_threads) as threads,
                closing(
                    _map_unordered(threads, self.run_here, batches, n_threads + 1)
                ) as finished_batches,
            ):
                yield from map(len, finished_batches)

    def _share_device(self) -> AbstractContextManager[tuple[int, int]]:
        """Return a context that gives how many batches to run at once, and the batch size."""
        device, n_cores, _ = self._resources
        if not any(stage.needs_torch for stage in self._stages):
            return nullcontext((n_cores or count_jobs(-1), 1))
        with require_extra("vision"):
            from cliquekit.vision.models import hardware
        return hardware.share_device(device, n_cores)

    def _run_on_executor(
        self, refs: Sequence[ImageRef], executor: Executor
    ) -> Generator[int, None, None]:
        """Send the images to the executor one by one. Store each outcome, and yield 1 for it."""
        decoded_images = decode_all(filter(_is_decoded_here, refs))
        batches = (
            [WorkItem(replace(ref, pixels=None), self._read_cached(ref), next(decoded_images))]
            if _is_decoded_here(ref)
            else [WorkItem(ref, self._read_cached(ref))]
            for ref in refs
        )
        work = partial(_run_remotely, identify_process(), self._stages, self._resources.device)
        # Keep two images in flight for each worker, so that it finds its next one waiting.
        n_in_flight = 2 * count_jobs(self._resources.n_jobs or -1)
        with closing(_map_unordered(executor, work, batches, n_in_flight)) as finished_batches:
            for [(ref, new_outputs)] in finished_batches:
                if isinstance(new_outputs, UnreadableError) and not _is_decoded_here(ref):
                    _check_is_unreadable_here(ref, new_outputs)
                self._store([(ref, new_outputs)])
                yield 1


def _is_decoded_here(ref: ImageRef) -> bool:
    """Return whether to decode an image here and send its pixels, instead of its path.

    That holds for frames and windows, for which a worker would have to decode much else, such as
    all the earlier frames.
    """
    return ref.frame is not None or ref.part is not None


def _run_remotely(
    sender: Process, stages: Sequence[Stage], device: str, items: list[WorkItem]
) -> list[Outcome]:
    """Run the stages on a batch in an executor's worker, with the networks that it has loaded."""
    return run_with_process_worker(sender, lambda worker: worker.run(stages, device, items))


def _check_is_unreadable_here(ref: ImageRef, workers_error: UnreadableError) -> None:
    """Raise InputError if this machine can decode an image that a worker could not."""
    if not isinstance(next(decode_all([ref])), UnreadableError):
        raise InputError(
            f"a worker cannot read {ref}, though this machine can ({workers_error}). Workers "
            "need the same photos under the same paths, and the same extras of cliquekit"
        )


def _wait_for_any(futures: Collection[Future[_Result]]) -> set[Future[_Result]]:
    """Wait until at least one future is done, and return those that are. Warn if it takes long."""
    for n_seconds in count(1):
        # Wait a second at a time, since on Windows Ctrl-C cannot interrupt a wait.
        if finished_futures := wait(futures, timeout=1, return_when=FIRST_COMPLETED).done:
            break
        if n_seconds == _STALL_SECONDS:
            logger.warning(
                "No image has come back for %d minutes. Unless the networks are still being "
                "downloaded, check that the workers are alive and not paused for lack of memory.",
                _STALL_SECONDS // 60,
            )
    return finished_futures


def _map_unordered(
    executor: Executor,
    work: Callable[[list[WorkItem]], list[Outcome]],
    batches: Iterator[list[WorkItem]],
    n_in_flight: int,
) -> Generator[list[Outcome], None, None]:
    """Run `work` on each batch, at most `n_in_flight` at once, and yield results as they finish.

    Closing the generator cancels the batches that have not started.
    """
    in_flight: dict[Future[list[Outcome]], list[WorkItem]] = {}
    try:
        while True:
            for batch in islice(batches, n_in_flight - len(in_flight)):
                in_flight[executor.submit(work, batch)] = batch
            if not in_flight:
                return
            for future in _wait_for_any(in_flight):
                batch = in_flight.pop(future)
                if error := future.exception():  # name the photos, since one may crash any worker
                    error.add_note(f"It failed on {', '.join(str(job.ref) for job in batch)}")
                yield future.result()
    finally:
        for future in in_flight:
            future.cancel()
