"""Running stages on a batch of images, in this process or in another. It touches no cache."""

import multiprocessing
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from PIL import Image

from cliquekit._io.errors import needing_extra
from cliquekit.vision.features.stages import Network, Outputs, Stage
from cliquekit.vision.media.images import ImageRef, content_of, decode_all
from cliquekit.vision.media.photos import UnreadableError

Decoded = Image.Image | UnreadableError


class Job(NamedTuple):
    ref: ImageRef
    known: Outputs  # from the cache
    decoded: Decoded | None = None  # None leaves the decoding to the worker


Outcome = tuple[ImageRef, Outputs | UnreadableError]
"""The outputs that were not known, or why there are none."""


class Worker:
    """Loads each network once. Several threads may share it."""

    def __init__(self) -> None:
        self._networks: dict[tuple[Stage, str], Network] = {}
        self._loading = threading.Lock()

    def run(self, stages: Sequence[Stage], device: str, jobs: Sequence[Job]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        batch: list[tuple[Image.Image, Outputs, Outputs]] = []
        for ref, known, decoded in jobs:
            image = _image_of(ref, decoded)
            fresh: Outputs = {}
            outcomes.append((ref, image if isinstance(image, UnreadableError) else fresh))
            if not isinstance(image, UnreadableError):
                batch.append((image, known, fresh))
        for stage in stages:
            if lacking := [entry for entry in batch if stage not in entry[1]]:
                images = [image for image, _, _ in lacking]
                earlier = [known | fresh for _, known, fresh in lacking]
                results = self._network(stage, device)(images, earlier)
                for (_, _, fresh), arrays in zip(lacking, results, strict=True):
                    fresh[stage] = arrays
        return outcomes

    def _network(self, stage: Stage, device: str) -> Network:
        with self._loading, needing_extra("vision"):
            if (stage, device) not in self._networks:
                self._networks[stage, device] = stage.load(device)
            return self._networks[stage, device]


def _image_of(ref: ImageRef, decoded: Decoded | None) -> Decoded:
    if ref.path and ref.frame is None:
        # Or the cache would hold, for good, the features of other pixels.
        with suppress(OSError):  # decoding reports that
            if content_of(ref.path) != ref.content:
                return UnreadableError("it is not the file that the run began with")
    return next(decode_all([ref])) if decoded is None else decoded


_RESIDENT = Worker()


def run_resident(stages: Sequence[Stage], device: str, jobs: Sequence[Job]) -> list[Outcome]:
    """For an executor: the networks stay loaded for as long as its process lives."""
    if multiprocessing.parent_process() and "OMP_NUM_THREADS" not in os.environ:
        with needing_extra("vision"):
            from cliquekit.vision.models import hardware
        hardware.keep_to_one_core()
    return _RESIDENT.run(stages, device, jobs)
