"""Running stages on a batch of images, in this process or in another. It touches no cache."""

import multiprocessing
import os
import platform
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import needing_extra
from cliquekit.vision.features.stages import PICTURE, Network, Outputs, Stage, crop_of
from cliquekit.vision.media.images import CHANGED, ImageRef, decode_all, has_changed
from cliquekit.vision.media.photos import UnreadableError

Decoded = Image.Image | UnreadableError
Process = tuple[str, int]  # its machine and its number
_Result = TypeVar("_Result")

# A cluster's worker serves run after run, and would end up holding all their networks.
_IDLE_SECONDS = 120
MOVED_TO_CPU = "the GPU is out of memory, so a network runs on the CPU"


class WorkItem(NamedTuple):
    ref: ImageRef
    known: Outputs  # from the cache
    decoded: Decoded | None = None  # None leaves the decoding to the worker


Outcome = tuple[ImageRef, Outputs | UnreadableError]
"""The outputs that were not known, or why there are none."""


class Worker:
    """Loads each network once. Several threads may share it."""

    def __init__(self) -> None:
        self._networks: dict[tuple[Stage, str], Network] = {}
        self._last_used: dict[Stage, float] = {}
        self._loading = threading.Lock()
        self._batch_limits: dict[tuple[Stage, str], int] = {}  # since the device ran out of memory

    def run(self, stages: Sequence[Stage], device: str, items: Sequence[WorkItem]) -> list[Outcome]:
        self._unload_idle(but=stages)
        outcomes: list[Outcome] = []
        batch: list[tuple[Image.Image, Outputs, Outputs]] = []
        for ref, known, decoded in items:
            image = _image_of(ref, decoded)
            fresh: Outputs = {}
            outcomes.append((ref, image if isinstance(image, UnreadableError) else fresh))
            if not isinstance(image, UnreadableError):
                batch.append((image, known, fresh))
        for stage in stages:
            if lacking := [entry for entry in batch if stage not in entry[1]]:
                images = [image for image, _, _ in lacking]
                earlier = [known | fresh for _, known, fresh in lacking]
                results = self._within_memory(stage, device, images, earlier)
                for (_, _, fresh), arrays in zip(lacking, results, strict=True):
                    fresh[stage] = arrays
            if stage == PICTURE:
                batch = [_cropped(*entry) for entry in batch]
        return outcomes

    def _within_memory(
        self, stage: Stage, device: str, images: list[Image.Image], earlier: list[Outputs]
    ) -> list[Arrays]:
        """Halve the batches until they fit. At 0, the stage moves to the CPU."""
        results: list[Arrays] = []
        while len(results) < len(images):
            limit = self._batch_limits.get((stage, device), len(images))
            part = slice(len(results), len(results) + max(limit, 1))
            try:
                network = self.network(stage, device if limit else "cpu")
                results += network(images[part], earlier[part])
            except RuntimeError as error:
                if not is_out_of_memory(error) or not limit:
                    raise
                self._batch_limits[stage, device] = len(images[part]) // 2
                if len(images[part]) == 1:
                    self._networks.pop((stage, device), None)
                    warnings.warn(MOVED_TO_CPU, stacklevel=1)
        return results

    def network(self, stage: Stage, device: str) -> Network:
        with self._loading, needing_extra("vision"):
            if (stage, device) not in self._networks:
                self._networks[stage, device] = stage.load(device)
            self._last_used[stage] = time.monotonic()
            return self._networks[stage, device]

    def _unload_idle(self, but: Sequence[Stage]) -> None:
        with self._loading:
            for stage, device in list(self._networks):
                if stage not in but and time.monotonic() - self._last_used[stage] > _IDLE_SECONDS:
                    self._networks.pop((stage, device), None)


def is_out_of_memory(error: RuntimeError) -> bool:
    """By its words, since MPS has no class of error for it."""
    return "out of memory" in str(error)


def _cropped(
    image: Image.Image, known: Outputs, fresh: Outputs
) -> tuple[Image.Image, Outputs, Outputs]:
    if not (crop := crop_of(known | fresh)):
        return image, known, fresh
    # What was looked up before the bars were known is of the whole image.
    return image.crop(crop), {} if PICTURE in fresh else known, fresh


def _image_of(ref: ImageRef, decoded: Decoded | None) -> Decoded:
    # Or the cache would hold, for good, the features of other pixels. `decode_all` checks parts.
    if ref.frame is None and ref.part is None and has_changed(ref):
        return UnreadableError(CHANGED)
    return next(decode_all([ref])) if decoded is None else decoded


_RESIDENT = Worker()


def this_process() -> Process:
    return platform.node(), os.getpid()


def run_resident(sender: Process, task: Callable[[Worker], _Result]) -> _Result:
    """For an executor, whose process keeps the networks loaded from one task to the next."""
    if multiprocessing.parent_process() and this_process() != sender:
        # A fork has none of its parent's OpenMP threads, and would wait for them for ever.
        is_forked = multiprocessing.get_start_method(allow_none=True) == "fork"
        if is_forked or "OMP_NUM_THREADS" not in os.environ:
            with suppress(ModuleNotFoundError):  # an ONNX file runs without torch
                from cliquekit.vision.models import hardware

                hardware.keep_to_one_core()
    return task(_RESIDENT)
