"""Getting the stages' outputs for images: from the cache, or else into it."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError
from cliquekit.vision.arrays import Floats
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache, Key
from cliquekit.vision.features.scheduling import Resources, Scheduler
from cliquekit.vision.features.stages import PICTURE, PREVIEW, Outputs, Stage, crop_of
from cliquekit.vision.features.worker import Outcome, Worker, WorkItem
from cliquekit.vision.media import finding, stacks, video
from cliquekit.vision.media.images import ImageRef, PixelHash, hash_content, hash_pixels, identify
from cliquekit.vision.media.photos import UnreadableError

Callback = Callable[[int, int], object]
"""Gets the number of images done, and their total."""


class Extractor:
    """Lists the images of each file, and turns images into cached outputs."""

    def __init__(
        self,
        stages: Sequence[Stage],
        cache: Cache,
        resources: Resources,
        worker: Worker | None = None,
        *,
        has_preview: bool = True,
    ) -> None:
        self.cache = cache
        self.device = resources.device
        self.failures: dict[ImageRef, str] = {}
        self.frame_counts: dict[str, int] = {}  # of the videos that were listed, by their content
        self.done: set[ImageRef] = set()
        self._stages, self._resources, self._worker = (
            [PREVIEW, *stages] if has_preview else [*stages],
            resources,
            worker or Worker(),
        )
        self._scheduler = Scheduler(
            self._stages, resources, self._worker, self._cached, self._store
        )

    def with_stages(self, stages: Sequence[Stage], *, has_preview: bool = True) -> "Extractor":
        """Make an extractor that shares the loaded networks, and the failures, with this one."""
        other = Extractor(
            stages, self.cache, self._resources, self._worker, has_preview=has_preview
        )
        other.failures = self.failures
        return other

    def refs_of(self, source: finding.Source, fps: float) -> list[ImageRef]:
        """Return one image for a photo, several for a video or a stack, or none if unreadable."""
        path = source if isinstance(source, Path) else None
        try:
            ref = identify(source)
        except UnreadableError as error:
            self.skip(ImageRef(path), error)
            return []
        if path is None:
            return [ref]
        if finding.is_video(path):
            return [ImageRef(path, n, ref.content) for n in self._frames(path, ref.content, fps)]
        n_pages = stacks.count_pages(path)
        return [ImageRef(path, n, ref.content) for n in range(n_pages)] if n_pages > 1 else [ref]

    def _frames(self, path: Path, content: str, fps: float) -> list[int]:
        key = (content, "frames 3", float(fps))
        if cached := self.cache.get(key):
            is_chosen, fault = cached["is_chosen"].tolist(), str(cached["fault"])
        else:
            is_chosen, fault, is_lasting = [], "", True
            try:
                is_chosen.extend(video.choose_frames(path, fps))
            except UnreadableError as error:
                # An error with a cause, such as a failing disk, may be gone in the next run.
                fault, is_lasting = str(error), error.__cause__ is None
            if is_chosen and is_lasting:
                self.cache.put(key, {"is_chosen": np.array(is_chosen), "fault": np.array(fault)})
        self.frame_counts[content] = len(is_chosen)
        numbers = [number for number, chosen in enumerate(is_chosen) if chosen]
        if fault:
            rest = ". Its other frames are used" if numbers else ""
            self.skip(ImageRef(path), UnreadableError(fault + rest), partly=bool(numbers))
        return numbers

    def hash_pixels(self, ref: ImageRef) -> PixelHash:
        """Hash what an image's file shows. Return "" if that file has gone or changed."""
        key = (ref.content, "pixel hash 2")
        if cached := self.cache.get(key):
            return str(cached["hash"])
        with suppress(OSError):
            if ref.path and hash_content(ref.path) == ref.content:
                self.cache.put(key, {"hash": np.array(pixel_hash := hash_pixels(ref.path))})
                return pixel_hash
        return ""

    def extract(self, refs: Sequence[ImageRef], callback: Callback | None = None) -> None:
        """Fill the cache. `done` and `failures` are up to date even if this is interrupted."""
        self.done.update(ref for ref in refs if self.has_outputs(ref))
        missing = [ref for ref in refs if ref not in self.done and ref.whole not in self.failures]
        if not missing:
            return
        n_done = len(refs) - len(missing)
        with closing(self._scheduler.run(missing)) as counts:
            for n_finished in counts:
                n_done += n_finished
                if callback:
                    callback(n_done, len(refs))

    def embed_phrase(self, words: str) -> Floats:
        return self._scheduler.call(partial(networks.embed_phrase, words, self.device))

    def has_outputs(self, ref: ImageRef) -> bool:
        return all(map(self.cache.has, self._keys(ref, {}).values()))

    def outputs(self, ref: ImageRef) -> Outputs:
        outputs = self._cached(ref)
        if len(outputs) < len(self._stages):  # an entry is damaged, or has just been deleted
            [(_, fresh)] = self._scheduler.run_here([WorkItem(ref, outputs)])
            if isinstance(fresh, UnreadableError):
                raise InputError(f"{ref} is neither in the cache nor readable: {fresh}")
            outputs |= fresh
        return outputs

    def preview(self, ref: ImageRef) -> Arrays:
        return self.cache.get(PREVIEW.key_for(ref)) or self.outputs(ref)[PREVIEW]

    def _keys(self, ref: ImageRef, fresh: Outputs) -> dict[Stage, Key]:
        """What a stage gave for a part of the image is kept apart."""
        keys: dict[Stage, Key] = {}
        crop = None
        for stage in self._stages:
            keys[stage] = (*stage.key_for(ref), *(crop or ()))
            if stage == PICTURE and (picture := fresh.get(stage) or self.cache.get(keys[stage])):
                crop = crop_of({stage: picture})
        return keys

    def _cached(self, ref: ImageRef) -> Outputs:
        entries = {stage: self.cache.get(key) for stage, key in self._keys(ref, {}).items()}
        return {stage: arrays for stage, arrays in entries.items() if arrays is not None}

    def _store(self, outcomes: list[Outcome]) -> None:
        for ref, fresh in outcomes:
            if isinstance(fresh, UnreadableError):
                self.skip(ref, fresh)
                continue
            keys = self._keys(ref, fresh)
            for stage, arrays in fresh.items():
                self.cache.put(keys[stage], arrays)
            self.done.add(ref)

    def skip(self, ref: ImageRef, error: UnreadableError, *, partly: bool = False) -> None:
        if not (ref.part and ref.whole in self.failures):
            warnings.warn(f"skipped {'part of ' if partly else ''}{ref}: {error}", stacklevel=2)
        self.failures[ref.whole] = str(error)
