"""Getting a recipe's outputs for pictures: from the cache, or else into it."""

import os
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError, needing_extra
from cliquekit._io.hashing import file_hash, value_hash
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.stages import PREVIEW, Outputs, Stage
from cliquekit.vision.features.worker import Job, Outcome, Worker, run_resident
from cliquekit.vision.media import Picture, UnreadableError, decode_all, finding, photos, video

_Work = Callable[[list[Job]], list[Outcome]]


class Workplace(NamedTuple):
    device: str
    n_jobs: int | None = None
    executor: Executor | None = None


class Extractor:
    """Turns sources into pictures, and pictures into cached outputs."""

    def __init__(self, stages: Sequence[Stage], cache: Cache, workplace: Workplace) -> None:
        self.cache = cache
        self.device = workplace.device
        self.failures: dict[Picture, str] = {}
        self.done: set[Picture] = set()
        self._stages, self._workplace, self._worker = [PREVIEW, *stages], workplace, Worker()

    def pictures_of(self, source: finding.Source, fps: float) -> list[Picture]:
        """Return one picture for a photo, several for a video, and none for what cannot be read."""
        path = source if isinstance(source, Path) else None
        try:
            picture = identify(source)
            if path is None or not finding.is_video(path):
                return [picture]
            key = (picture.content, "frames", float(fps))
            frames = self.cache.get(*key)
            if frames is None:
                frames = {"numbers": np.array(video.sample_frames(path, fps))}
                self.cache.put(*key, arrays=frames)
            return [Picture(path, number, picture.content) for number in frames["numbers"].tolist()]
        except UnreadableError as error:
            self._skip(Picture(path), error)
            return []

    def extract(self, pictures: Sequence[Picture], callback: Callable[[int, int], object]) -> None:
        """Fill the cache. `done` and `failures` are up to date even if this is interrupted."""
        self.done.update(picture for picture in pictures if self.has_outputs(picture))
        missing = [picture for picture in pictures if picture not in self.done]
        if not missing:
            return
        n_done, executor = len(pictures) - len(missing), self._workplace.executor
        arrivals = self._locally(missing) if executor is None else self._remotely(missing, executor)
        with closing(arrivals):
            for outcomes in arrivals:
                n_done += len(outcomes)
                callback(n_done, len(pictures))

    def has_outputs(self, picture: Picture) -> bool:
        return all(self.cache.has(picture.content, picture.frame, s.key) for s in self._stages)

    def outputs(self, picture: Picture) -> Outputs:
        outputs = self._cached(picture)
        if len(outputs) < len(self._stages):  # an entry is damaged, or has just been deleted
            [(_, fresh)] = self._run_here([Job(picture, outputs)])
            if isinstance(fresh, UnreadableError):
                raise InputError(f"{picture} is neither in the cache nor readable: {fresh}")
            outputs |= fresh
        return outputs

    def preview(self, picture: Picture) -> Arrays:
        cached = self.cache.get(picture.content, picture.frame, PREVIEW.key)
        return cached or self.outputs(picture)[PREVIEW]

    def _cached(self, picture: Picture) -> Outputs:
        entries = {s: self.cache.get(picture.content, picture.frame, s.key) for s in self._stages}
        return {stage: arrays for stage, arrays in entries.items() if arrays is not None}

    def _locally(self, pictures: list[Picture]) -> Generator[list[Outcome], None, None]:
        """Work in threads while this one decodes the next batch."""
        with needing_extra("vision"):
            from cliquekit.vision.models import hardware
        with hardware.sharing(self.device, self._workplace.n_jobs) as (n_threads, batch_size):
            decoded = zip(pictures, decode_all(pictures), strict=True)
            jobs = (Job(picture, self._cached(picture), image) for picture, image in decoded)
            batches = iter(lambda: list(islice(jobs, batch_size)), [])
            # The first batch loads the networks. It runs here, where Ctrl-C can stop a download.
            yield self._run_here(next(batches))
            with ThreadPoolExecutor(n_threads) as threads:
                yield from _as_finished(threads, self._run_here, batches, n_threads + 1)

    def _remotely(
        self, pictures: list[Picture], executor: Executor
    ) -> Generator[list[Outcome], None, None]:
        # Frames are decoded here, since a worker would have to decode all those before its own.
        frames = decode_all(picture for picture in pictures if picture.frame is not None)
        batches = (
            [Job(p, self._cached(p), None if p.frame is None else next(frames))] for p in pictures
        )
        work = partial(run_resident, self._stages, self.device)
        # Twice as many, so that a worker finds its next image waiting.
        n_in_flight = 2 * (self._workplace.n_jobs or os.cpu_count() or 1)
        with closing(_as_finished(executor, work, batches, n_in_flight)) as arrivals:
            for [(picture, fresh)] in arrivals:
                if isinstance(fresh, UnreadableError) and picture.path and picture.frame is None:
                    _check_is_unreadable_here(picture, fresh)
                yield self._store([(picture, fresh)])

    def _run_here(self, jobs: list[Job]) -> list[Outcome]:
        return self._store(self._worker.run(self._stages, self.device, jobs))

    def _store(self, outcomes: list[Outcome]) -> list[Outcome]:
        for picture, fresh in outcomes:
            if isinstance(fresh, UnreadableError):
                self._skip(picture, fresh)
                continue
            for stage, arrays in fresh.items():
                self.cache.put(picture.content, picture.frame, stage.key, arrays=arrays)
            self.done.add(picture)
        return outcomes

    def _skip(self, picture: Picture, error: UnreadableError) -> None:
        warnings.warn(f"skipped {picture}: {error}", stacklevel=2)
        self.failures[picture] = str(error)


def identify(source: finding.Source, frame: int | None = None) -> Picture:
    if isinstance(source, Image.Image):
        image = photos.decode(source)
        return Picture(None, None, value_hash(image.size, image.tobytes()), image)
    try:
        return Picture(source, frame, file_hash(source))
    except OSError as error:
        raise UnreadableError(error.strerror) from error


def _check_is_unreadable_here(picture: Picture, workers_error: UnreadableError) -> None:
    if not isinstance(next(decode_all([picture])), UnreadableError):
        raise InputError(
            f"a worker cannot read {picture}, though this machine can ({workers_error}). Workers "
            "need the photos under the same paths, and the same extras of cliquekit"
        )


def _as_finished(
    executor: Executor, work: _Work, batches: Iterator[list[Job]], n_in_flight: int
) -> Generator[list[Outcome], None, None]:
    in_flight: set[Future[list[Outcome]]] = set()
    try:
        while True:
            for batch in islice(batches, n_in_flight - len(in_flight)):
                in_flight.add(executor.submit(work, batch))
            if not in_flight:
                return
            finished, in_flight = wait(in_flight, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    finally:
        for future in in_flight:
            future.cancel()
