"""Running a recipe's stages on pictures, for whatever the cache lacks."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from cliquekit._io.errors import InputError, needing_extra
from cliquekit._io.hashing import file_hash, value_hash
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.stages import PREVIEW, Network, Outputs, Stage
from cliquekit.vision.media import Picture, UnreadableError, decode_all, finding, photos, video

_Item = TypeVar("_Item")


class Extractor:
    """Turns sources into pictures, and pictures into cached outputs."""

    def __init__(self, stages: Sequence[Stage], cache: Cache, device: str) -> None:
        self.cache = cache
        self.device = device
        self.failures: dict[Picture, str] = {}
        self.done: set[Picture] = set()
        self._stages = [PREVIEW, *stages]
        self._networks: dict[Stage, Network] = {}
        self._loading = threading.Lock()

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
        with needing_extra("vision"):
            from cliquekit.vision.models import hardware
        n_done = len(pictures) - len(missing)
        with hardware.sharing(self.device) as (n_workers, batch_size):
            decoded = zip(missing, decode_all(missing), strict=True)
            batches = iter(lambda: list(islice(decoded, batch_size)), [])
            with closing(_in_workers(self._take_in, batches, n_workers)) as finished:
                for n_taken in finished:
                    n_done += n_taken
                    callback(n_done, len(pictures))

    def has_outputs(self, picture: Picture) -> bool:
        return len(self._cached(picture)) == len(self._stages)

    def outputs(self, picture: Picture) -> Outputs:
        outputs = self._cached(picture)
        if len(outputs) < len(self._stages):
            raise InputError("the feature cache was emptied during the run. Run the command again")
        return outputs

    def _cached(self, picture: Picture) -> Outputs:
        entries = {s: self.cache.get(picture.content, picture.frame, s.key) for s in self._stages}
        return {stage: arrays for stage, arrays in entries.items() if arrays is not None}

    def _take_in(self, batch: list[tuple[Picture, Image.Image | UnreadableError]]) -> int:
        readable = []
        for picture, image in batch:
            if isinstance(image, UnreadableError):
                self._skip(picture, image)
            else:
                readable.append((picture, image))
        self._run_stages(readable)
        self.done.update(picture for picture, _ in readable)
        return len(batch)

    def _run_stages(self, batch: list[tuple[Picture, Image.Image]]) -> None:
        outputs = [self._cached(picture) for picture, _ in batch]
        for stage in self._stages:
            lacking = [index for index, known in enumerate(outputs) if stage not in known]
            if not lacking:
                continue
            with self._loading, needing_extra("vision"):
                if stage not in self._networks:
                    self._networks[stage] = stage.load(self.device)
            fresh = self._networks[stage](
                [batch[i][1] for i in lacking], [outputs[i] for i in lacking]
            )
            for index, arrays in zip(lacking, fresh, strict=True):
                picture = batch[index][0]
                outputs[index][stage] = arrays
                self.cache.put(picture.content, picture.frame, stage.key, arrays=arrays)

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


def _in_workers(
    work: Callable[[_Item], int], batches: Iterator[_Item], n_workers: int
) -> Generator[int, None, None]:
    """Work in threads while this one decodes the next batch."""
    # The first batch loads the networks. It runs here, where Ctrl-C can stop a download.
    yield work(next(batches))
    pool = ThreadPoolExecutor(n_workers)
    try:
        in_flight: deque[Future[int]] = deque()
        for batch in batches:
            in_flight.append(pool.submit(work, batch))
            if len(in_flight) > n_workers:
                yield in_flight.popleft().result()
        yield from (future.result() for future in in_flight)
    finally:
        pool.shutdown(cancel_futures=True)
