"""What `discover`, `learn` and `detect` do alike: resources, listing images, notices and Ctrl-C."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import Any, TypeVar

from cliquekit._io.arguments import check_executor, count_jobs
from cliquekit._io.errors import InputError
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.media import finding
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.result import Discovery

logger = logging.getLogger(__name__)

_Item = TypeVar("_Item")

_ITEMS_PER_NOTICE = 2000


class DiscoveryInterrupted(KeyboardInterrupt):
    """Ctrl-C came in the middle of a run. `result` covers the images that were done."""

    result: Discovery


def finished(found: Discovery, *, is_whole: bool) -> Discovery:
    if is_whole:
        return found
    interruption = DiscoveryInterrupted()
    interruption.result = found
    raise interruption


def resources_for(device: str, n_jobs: int | None, executor: Executor | None) -> Resources:
    check_executor(executor)
    return Resources(device, None if n_jobs is None else count_jobs(n_jobs), executor)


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
