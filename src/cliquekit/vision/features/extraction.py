"""Get the stages' outputs for images: read them from the cache, or compute and cache them."""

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
from cliquekit.vision.features.stages import PICTURE, PREVIEW, Outputs, Stage, get_crop
from cliquekit.vision.features.worker import Outcome, Worker, WorkItem
from cliquekit.vision.media import file_search, stacks, video
from cliquekit.vision.media.images import (
    ImageRef,
    PixelHash,
    hash_content,
    hash_pixels,
    make_image_ref,
)
from cliquekit.vision.media.photos import UnreadableError

Callback = Callable[[int, int], object]
"""A progress callback, which gets the number of images done and their total."""


class Extractor:
    """Runs a list of stages on images, through the cache, and lists the images in each file.

    `done` holds the images whose outputs are cached, and `failures` says why others were skipped.
    """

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
        self.frame_counts: dict[str, int] = {}  # for each listed video, by its content hash
        self.done: set[ImageRef] = set()
        self._stages = [PREVIEW, *stages] if has_preview else [*stages]
        self._resources, self._worker = resources, worker or Worker()
        self._scheduler = Scheduler(
            self._stages, resources, self._worker, self._read_cached, self._store
        )

    def with_stages(self, stages: Sequence[Stage], *, has_preview: bool = True) -> "Extractor":
        """Make an extractor for other stages that shares this one's networks and failures."""
        other = Extractor(
            stages, self.cache, self._resources, self._worker, has_preview=has_preview
        )
        other.failures = self.failures
        return other

    def list_image_refs(self, source: file_search.Source, fps: float) -> list[ImageRef]:
        """List a source's images: one for a photo, several for a video or a TIFF stack.

        An unreadable source is recorded as skipped, and gives none.
        """
        path = source if isinstance(source, Path) else None
        try:
            ref = make_image_ref(source)
        except UnreadableError as error:
            self.skip(ImageRef(path), error)
            return []
        if path is None:
            return [ref]
        if file_search.is_video(path):
            return [
                ImageRef(path, n, ref.content) for n in self._choose_frames(path, ref.content, fps)
            ]
        n_pages = stacks.count_pages(path)
        return [ImageRef(path, n, ref.content) for n in range(n_pages)] if n_pages > 1 else [ref]

    def _choose_frames(self, path: Path, content: str, fps: float) -> list[int]:
        """Return the numbers of a video's frames to use at `fps`, and warn of any damage.

        The choice is cached, since making it decodes the whole video.
        """
        key = (content, "frames 3", float(fps))
        if entry := self.cache.get(key):
            is_chosen, fault = entry["is_chosen"].tolist(), str(entry["fault"])
        else:
            is_chosen, fault, is_cacheable = [], "", True
            try:
                is_chosen.extend(video.choose_frames(path, fps))
            except UnreadableError as error:
                # An error with a cause, such as a failing disk, may be gone in the next run.
                fault, is_cacheable = str(error), error.__cause__ is None
            if is_chosen and is_cacheable:
                self.cache.put(key, {"is_chosen": np.array(is_chosen), "fault": np.array(fault)})
        self.frame_counts[content] = len(is_chosen)
        numbers = [number for number, is_wanted in enumerate(is_chosen) if is_wanted]
        if fault:
            rest = ". Its other frames are used" if numbers else ""
            self.skip(ImageRef(path), UnreadableError(fault + rest), partly=bool(numbers))
        return numbers

    def hash_pixels(self, ref: ImageRef) -> PixelHash:
        """Hash what an image's file shows. Return "" if that file has gone or changed."""
        key = (ref.content, "pixel hash 2")
        if entry := self.cache.get(key):
            return str(entry["hash"])
        with suppress(OSError):
            if ref.path and hash_content(ref.path) == ref.content:
                self.cache.put(key, {"hash": np.array(pixel_hash := hash_pixels(ref.path))})
                return pixel_hash
        return ""

    def extract(self, refs: Sequence[ImageRef], callback: Callback | None = None) -> None:
        """Run the stages on the images that are not cached yet, and cache their outputs.

        `done` and `failures` are up to date even if this is interrupted.
        """
        self.done.update(ref for ref in refs if self.has_outputs(ref))
        uncached_refs = [
            ref for ref in refs if ref not in self.done and ref.whole not in self.failures
        ]
        if not uncached_refs:
            return
        n_done = len(refs) - len(uncached_refs)
        with closing(self._scheduler.run(uncached_refs)) as counts:
            for n_finished in counts:
                n_done += n_finished
                if callback:
                    callback(n_done, len(refs))

    def embed_phrase(self, words: str) -> Floats:
        """Return OWL-ViT's text embedding of the words, computed wherever the networks run."""
        return self._scheduler.call(partial(networks.embed_phrase, words, self.device))

    def has_outputs(self, ref: ImageRef) -> bool:
        """Return whether the cache has an entry of every stage for this image."""
        return all(map(self.cache.has, self._make_keys(ref, {}).values()))

    def load_outputs(self, ref: ImageRef) -> Outputs:
        """Return every stage's output for an image, and recompute any that the cache lacks."""
        outputs = self._read_cached(ref)
        if len(outputs) < len(self._stages):  # an entry is damaged, or has just been deleted
            [(_, new_outputs)] = self._scheduler.run_here([WorkItem(ref, outputs)])
            if isinstance(new_outputs, UnreadableError):
                raise InputError(f"{ref} is neither in the cache nor readable: {new_outputs}")
            outputs |= new_outputs
        return outputs

    def load_preview(self, ref: ImageRef) -> Arrays:
        """Return an image's "size", "thumbnail" and "sketch"."""
        return self.cache.get(PREVIEW.make_cache_key(ref)) or self.load_outputs(ref)[PREVIEW]

    def _make_keys(self, ref: ImageRef, new_outputs: Outputs) -> dict[Stage, Key]:
        """Return each stage's cache key for an image.

        If the image has bars, the stages after `PICTURE` see only a crop, so their keys include its
        corners. Those come from `new_outputs`, or else from the cache.
        """
        keys: dict[Stage, Key] = {}
        crop = None
        for stage in self._stages:
            keys[stage] = (*stage.make_cache_key(ref), *(crop or ()))
            if stage == PICTURE and (
                picture := new_outputs.get(stage) or self.cache.get(keys[stage])
            ):
                crop = get_crop({stage: picture})
        return keys

    def _read_cached(self, ref: ImageRef) -> Outputs:
        """Return the outputs of those stages that the cache has for this image."""
        entries = {stage: self.cache.get(key) for stage, key in self._make_keys(ref, {}).items()}
        return {stage: arrays for stage, arrays in entries.items() if arrays is not None}

    def _store(self, outcomes: list[Outcome]) -> None:
        """Cache each image's new outputs and mark it as done, or skip it if it was unreadable."""
        for ref, new_outputs in outcomes:
            if isinstance(new_outputs, UnreadableError):
                self.skip(ref, new_outputs)
                continue
            keys = self._make_keys(ref, new_outputs)
            for stage, arrays in new_outputs.items():
                self.cache.put(keys[stage], arrays)
            self.done.add(ref)

    def skip(self, ref: ImageRef, error: UnreadableError, *, partly: bool = False) -> None:
        """Record why an image cannot be read, and warn. Of its windows, only the first warns."""
        if not (ref.part and ref.whole in self.failures):
            warnings.warn(f"skipped {'part of ' if partly else ''}{ref}: {error}", stacklevel=2)
        self.failures[ref.whole] = str(error)
