"""What `discover`, `learn` and `detect` do alike: resources, listing images, notices and Ctrl-C."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import Any, NamedTuple, TypeVar

from cliquekit._io.arguments import check_executor, count_jobs
from cliquekit._io.errors import InputError
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.labels import checksum_of
from cliquekit.vision.media import finding
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.result import Discovery
from cliquekit.vision.segmenting import add_masks
from cliquekit.vision.tracking import add_tracks

logger = logging.getLogger(__name__)

_Item = TypeVar("_Item")

_ITEMS_PER_NOTICE = 2000


class DiscoveryInterrupted(KeyboardInterrupt):
    """Ctrl-C came in the middle of a run. `result` covers the images that were done."""

    result: Discovery


class Extras(NamedTuple):
    """What a run adds once it has the boxes."""

    masks: bool
    track: bool


def finished(
    found: Discovery,
    kept: Discovery | None,
    extras: Extras,
    extractor: Extractor,
    callback: Callback | None,
    *,
    is_finished: bool,
) -> Discovery:
    """Add the extras, those of a kept result too, and the checksum. After Ctrl-C, raise."""
    earlier = kept.settings if kept else {}
    found.settings |= {
        key: True for key, value in extras._asdict().items() if value or earlier.get(key)
    }
    try:
        if is_finished and "track" in found.settings:  # first, since it adds and removes boxes
            add_tracks(found, found.settings["seed"])
        if is_finished and "masks" in found.settings:
            add_masks(found, extractor.cache, extractor.device, callback)
    except KeyboardInterrupt:
        logger.info("Interrupted. Keeping the boxes; a rerun resumes.")
        is_finished = False
    found.checksum = None if kept and kept.is_edited else checksum_of(found)
    if is_finished:
        return found
    interruption = DiscoveryInterrupted()
    interruption.result = found
    raise interruption


def resources_for(device: str, n_jobs: int | None, executor: Executor | None) -> Resources:
    check_executor(executor)
    return Resources(device, None if n_jobs is None else count_jobs(n_jobs), executor)


def seed_setting(seed: int | None) -> int:
    """None draws one, so that result.json can say how to repeat the run."""
    if seed is None:
        return secrets.randbits(32)
    if not (isinstance(seed, Real) and 0 <= seed < float("inf")):
        raise InputError(f"seed must be a whole number from 0, or None, not {seed!r}")
    return int(seed)


def fps_setting(fps: float) -> float | None:
    """As result.json holds it."""
    if not (isinstance(fps, Real) and fps > 0):
        raise InputError(f"fps must be more than 0, not {fps!r}")
    return float(fps) if fps < float("inf") else None


def list_images(images: Any, fps: float, extractor: Extractor) -> list[ImageRef]:
    sources = with_notices(finding.collect(images), "Read %d of %d files.")
    return [ref for source in sources for ref in extractor.refs_of(source, fps)]


def with_notices(items: Sequence[_Item], notice: str) -> Iterator[_Item]:
    """Log the count now and then, in steps that are quick unless the collection is large."""
    for n_done, item in enumerate(items, start=1):
        yield item
        if n_done % _ITEMS_PER_NOTICE == 0:
            logger.info(notice, n_done, len(items))
