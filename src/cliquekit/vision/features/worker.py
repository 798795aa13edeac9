"""Run stages on a batch of images, in this process or in another, without using the cache."""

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
from cliquekit._io.errors import require_extra
from cliquekit.vision.features.stages import PICTURE, Network, Outputs, Stage, get_crop
from cliquekit.vision.media.images import CHANGED, ImageRef, decode_all, has_changed
from cliquekit.vision.media.photos import UnreadableError

Decoded = Image.Image | UnreadableError
Process = tuple[str, int]  # the host name and the process id
_Result = TypeVar("_Result")

# Networks are unloaded after this long. A cluster's worker serves many runs, and would otherwise
# end up holding all their networks.
_IDLE_SECONDS = 120
MOVED_TO_CPU = "the GPU is out of memory, so a network runs on the CPU"


class WorkItem(NamedTuple):
    """One image for a worker to process."""

    ref: ImageRef
    cached_outputs: Outputs
    pixels: Decoded | None = None  # None leaves the decoding to the worker


Outcome = tuple[ImageRef, Outputs | UnreadableError]
"""An image with its newly computed outputs, or with the reason why it could not be read."""


class Worker:
    """Runs stages on batches, and loads each network only once. Several threads may share it."""

    def __init__(self) -> None:
        self._networks: dict[tuple[Stage, str], Network] = {}
        self._last_used: dict[Stage, float] = {}
        self._loading = threading.Lock()
        # The largest batch for each stage that has run out of memory on a device.
        self._batch_limits: dict[tuple[Stage, str], int] = {}

    def run(self, stages: Sequence[Stage], device: str, items: Sequence[WorkItem]) -> list[Outcome]:
        """Run the stages in order on a batch, and skip each output that an image has already.

        Return, for each image, its new outputs or the error that kept it from being read.
        """
        self._unload_idle(in_use=stages)
        outcomes: list[Outcome] = []
        batch: list[tuple[Image.Image, Outputs, Outputs]] = []
        for ref, cached_outputs, pixels in items:
            image = _decode_if_unchanged(ref, pixels)
            new_outputs: Outputs = {}
            outcomes.append((ref, image if isinstance(image, UnreadableError) else new_outputs))
            if not isinstance(image, UnreadableError):
                batch.append((image, cached_outputs, new_outputs))
        for stage in stages:
            if uncached := [entry for entry in batch if stage not in entry[1]]:
                images = [image for image, _, _ in uncached]
                earlier_outputs = [
                    cached_outputs | new_outputs for _, cached_outputs, new_outputs in uncached
                ]
                results = self._run_within_memory(stage, device, images, earlier_outputs)
                for (_, _, new_outputs), arrays in zip(uncached, results, strict=True):
                    new_outputs[stage] = arrays
            if stage == PICTURE:
                batch = [_crop_bars(*entry) for entry in batch]
        return outcomes

    def _run_within_memory(
        self, stage: Stage, device: str, images: list[Image.Image], earlier_outputs: list[Outputs]
    ) -> list[Arrays]:
        """Run one stage on the images, and halve the batch size whenever memory runs out.

        If even one image does not fit, the stage moves to the CPU.
        """
        results: list[Arrays] = []
        while len(results) < len(images):
            limit = self._batch_limits.get((stage, device), len(images))
            part = slice(len(results), len(results) + max(limit, 1))
            try:
                network = self.load_network(stage, device if limit else "cpu")
                results += network(images[part], earlier_outputs[part])
            except RuntimeError as error:
                if not is_out_of_memory(error) or not limit:
                    raise
                self._batch_limits[stage, device] = len(images[part]) // 2
                if len(images[part]) == 1:
                    self._networks.pop((stage, device), None)
                    warnings.warn(MOVED_TO_CPU, stacklevel=1)
        return results

    def load_network(self, stage: Stage, device: str) -> Network:
        """Return the stage's network on this device, and load it on first use."""
        with self._loading, require_extra("vision"):
            if (stage, device) not in self._networks:
                self._networks[stage, device] = stage.load(device)
            self._last_used[stage] = time.monotonic()
            return self._networks[stage, device]

    def _unload_idle(self, in_use: Sequence[Stage]) -> None:
        """Unload the networks that have been idle for two minutes, except those `in_use`."""
        with self._loading:
            for stage, device in list(self._networks):
                if (
                    stage not in in_use
                    and time.monotonic() - self._last_used[stage] > _IDLE_SECONDS
                ):
                    self._networks.pop((stage, device), None)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Return whether a device ran out of memory, going by the message: MPS has no error class."""
    return "out of memory" in str(error)


def _crop_bars(
    image: Image.Image, cached_outputs: Outputs, new_outputs: Outputs
) -> tuple[Image.Image, Outputs, Outputs]:
    """Crop any bars off the image. Return it, its cached outputs that still apply, and the new."""
    if not (crop := get_crop(cached_outputs | new_outputs)):
        return image, cached_outputs, new_outputs
    # If the bars were found only now, the cached outputs are of the uncropped image, so drop them.
    return image.crop(crop), {} if PICTURE in new_outputs else cached_outputs, new_outputs


def _decode_if_unchanged(ref: ImageRef, pixels: Decoded | None) -> Decoded:
    """Return an image's `pixels`, decoding them if need be, or an error if its file has changed."""
    # Otherwise the new file's features would be cached for good under the old file's hash. For
    # windows, decoding makes this check.
    if ref.frame is None and ref.part is None and has_changed(ref):
        return UnreadableError(CHANGED)
    return next(decode_all([ref])) if pixels is None else pixels


_PROCESS_WORKER = Worker()


def identify_process() -> Process:
    """Return this machine's host name and this process's id."""
    return platform.node(), os.getpid()


def run_with_process_worker(sender: Process, task: Callable[[Worker], _Result]) -> _Result:
    """Call `task` with this process's `Worker`, which keeps networks loaded between tasks.

    An executor's workers call this. In a child process other than `sender`, torch is first limited
    to one core, unless the process is no fork and OMP_NUM_THREADS is set.
    """
    if multiprocessing.parent_process() and identify_process() != sender:
        # A fork has none of its parent's OpenMP threads, and would wait for them for ever.
        is_forked = multiprocessing.get_start_method(allow_none=True) == "fork"
        if is_forked or "OMP_NUM_THREADS" not in os.environ:
            with suppress(ModuleNotFoundError):  # an ONNX file runs without torch
                from cliquekit.vision.models import hardware

                hardware.keep_to_one_core()
    return task(_PROCESS_WORKER)
