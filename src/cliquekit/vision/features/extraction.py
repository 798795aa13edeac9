"""Getting a recipe's outputs for pictures: from the cache, or else into it."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.scheduling import Scheduler, Workplace
from cliquekit.vision.features.stages import PREVIEW, Outputs, Stage
from cliquekit.vision.features.worker import Job, Outcome
from cliquekit.vision.media import Picture, UnreadableError, finding, identify, video

Callback = Callable[[int, int], object]
"""Gets the number of images done, and their total."""


class Extractor:
    """Turns sources into pictures, and pictures into cached outputs."""

    def __init__(self, stages: Sequence[Stage], cache: Cache, workplace: Workplace) -> None:
        self.cache = cache
        self.device = workplace.device
        self.failures: dict[Picture, str] = {}
        self.done: set[Picture] = set()
        self._stages = [PREVIEW, *stages]
        self._scheduler = Scheduler(self._stages, workplace, self._cached, self._store)

    def pictures_of(self, source: finding.Source, fps: float) -> list[Picture]:
        """Return one picture for a photo, several for a video, and none for what cannot be read."""
        path = source if isinstance(source, Path) else None
        try:
            picture = identify(source)
        except UnreadableError as error:
            self._skip(Picture(path), error)
            return []
        if path is None or not finding.is_video(path):
            return [picture]
        return [Picture(path, n, picture.content) for n in self._frames(path, picture.content, fps)]

    def _frames(self, path: Path, content: str, fps: float) -> list[int]:
        key = (content, "frames", float(fps))
        if cached := self.cache.get(key):
            return [*map(int, cached["numbers"])]
        numbers: list[int] = []
        try:
            numbers.extend(video.sample_frames(path, fps))
            self.cache.put(key, {"numbers": np.array(numbers)})
        except UnreadableError as error:
            partly = f"all after frame {numbers[-1]}: " if numbers else ""
            self._skip(Picture(path), UnreadableError(f"{partly}{error}"))
        return numbers

    def extract(self, pictures: Sequence[Picture], callback: Callback | None = None) -> None:
        """Fill the cache. `done` and `failures` are up to date even if this is interrupted."""
        self.done.update(picture for picture in pictures if self.has_outputs(picture))
        missing = [picture for picture in pictures if picture not in self.done]
        if not missing:
            return
        n_done = len(pictures) - len(missing)
        with closing(self._scheduler.run(missing)) as counts:
            for n_finished in counts:
                n_done += n_finished
                if callback:
                    callback(n_done, len(pictures))

    def has_outputs(self, picture: Picture) -> bool:
        return all(self.cache.has(s.key_for(picture)) for s in self._stages)

    def outputs(self, picture: Picture) -> Outputs:
        outputs = self._cached(picture)
        if len(outputs) < len(self._stages):  # an entry is damaged, or has just been deleted
            [(_, fresh)] = self._scheduler.run_here([Job(picture, outputs)])
            if isinstance(fresh, UnreadableError):
                raise InputError(f"{picture} is neither in the cache nor readable: {fresh}")
            outputs |= fresh
        return outputs

    def preview(self, picture: Picture) -> Arrays:
        return self.cache.get(PREVIEW.key_for(picture)) or self.outputs(picture)[PREVIEW]

    def _cached(self, picture: Picture) -> Outputs:
        entries = {s: self.cache.get(s.key_for(picture)) for s in self._stages}
        return {stage: arrays for stage, arrays in entries.items() if arrays is not None}

    def _store(self, outcomes: list[Outcome]) -> None:
        for picture, fresh in outcomes:
            if isinstance(fresh, UnreadableError):
                self._skip(picture, fresh)
                continue
            for stage, arrays in fresh.items():
                self.cache.put(stage.key_for(picture), arrays)
            self.done.add(picture)

    def _skip(self, picture: Picture, error: UnreadableError) -> None:
        warnings.warn(f"skipped {picture}: {error}", stacklevel=2)
        self.failures[picture] = str(error)
