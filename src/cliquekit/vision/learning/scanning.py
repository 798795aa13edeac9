"""Running a detector on each image at the right zoom: on all of it at once, or in windows."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.tables.table import listed
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.learning import params
from cliquekit.vision.learning.model import Model
from cliquekit.vision.learning.stages import list_detection_stages, read_boxes
from cliquekit.vision.learning.windows import join_windows
from cliquekit.vision.learning.zooming import Size, Zoomer
from cliquekit.vision.media.georeference import read_pixel_metres
from cliquekit.vision.media.images import ImageRef, shrink_large
from cliquekit.vision.media.parts import Part
from cliquekit.vision.media.photos import THUMBNAIL_SIDE

logger = logging.getLogger(__name__)

_MANY_WINDOWS = 25  # an image with more lists no faint boxes, or it would have millions


class _NotReadyError(Exception):
    """The network has yet to see the windows that come next."""


class Scanner:
    """Runs the network in rounds: on whole images, on probes, and then on all other windows.

    After each round, `scan` gives the boxes of the images that need no more. For the others, it
    notes the windows of the next round. Every window is cached, so a rerun resumes.
    """

    def __init__(
        self, model: Model, cache: Cache, resources: Resources, file: Path | None = None
    ) -> None:
        """Given the model's `file`, workers read that."""
        self._header, self._zoomer = model.header, Zoomer(model, params.DEFAULT.zoom)
        self._stage, self._window_stage = list_detection_stages(model, file)
        self.extractor = Extractor([self._stage], cache, resources)
        self._windows = self.extractor.with_stages([self._window_stage], has_preview=False)
        self._overviews: dict[ImageRef, ImageRef] = {}
        self._wanted: dict[ImageRef, list[ImageRef]] = {}
        # For each size, the first images to be probed, and whether each needed another zoom.
        self._witnesses: dict[Size, dict[ImageRef, bool | None]] = defaultdict(dict)
        self._n_rounds = 0  # that the network has finished
        self._was_busy = True
        self._doubtful: list[str] = []

    def survey(self, refs: Sequence[ImageRef], callback: Callback | None) -> None:
        """Run the network on each whole image."""
        side = max(self._header.long_side, THUMBNAIL_SIDE)
        self._overviews = {ref: shrink_large(ref, side) for ref in refs}
        self.extractor.extract([*self._overviews.values()], callback)
        self._n_rounds = 1

    def run_windows(self, callback: Callback | None) -> bool:
        """Run the network on the windows that `scan` has noted. Return False if all is done."""
        wanted = [each for ref in self._wanted for each in self._list_missing(ref)]
        if wanted:
            logger.info(
                "Detecting in %s windows, each of which counts as an image.", f"{len(wanted):,}"
            )
            self._windows.extract(wanted, callback)
        self._n_rounds += 1
        # An image that waits for the witnesses of its size notes nothing, and needs one more look.
        was_busy, self._was_busy = self._was_busy, bool(wanted)
        return bool(wanted) or was_busy

    def has_seen(self, ref: ImageRef) -> bool:
        """Whether the survey has come to this image."""
        return self._overviews.get(ref) in self.extractor.done

    def scan(self, ref: ImageRef) -> tuple[Size, Arrays] | None:
        """Return an image's size and its boxes, or None if the network has more to do."""
        if ref in self.extractor.failures or self._list_missing(ref):
            return None
        outputs = self.extractor.outputs(overview := self._overviews[ref])
        size: Size = (
            overview.part.sides if overview.part else tuple(outputs[PREVIEW]["size"].tolist())
        )
        if overview.part:  # reports and the editor look for the thumbnail under the whole image
            self.extractor.cache.put(
                PREVIEW.key_for(ref), outputs[PREVIEW] | {"size": np.array(size)}
            )
        try:
            zoom = self._choose_zoom(ref, size, outputs[self._stage])
            found = (
                outputs[self._stage] if zoom is None else self._detect_in_windows(ref, size, zoom)
            )
        except _NotReadyError:
            return None
        self._wanted.pop(ref, None)
        if zoom is None and self._zoomer.is_doubtful(size, found):
            self._doubtful.append(str(ref))
        return size, found

    def warn(self) -> None:
        """Name the images whose scale could not be told."""
        if self._doubtful:
            warnings.warn(
                "found nothing in images that are far larger than those that the detector was "
                f"learnt from: {listed(self._doubtful)}. If they show its objects at another "
                "scale, label one of them, or a region of one, and learn again",
                stacklevel=3,
            )

    def _choose_zoom(self, ref: ImageRef, size: Size, whole: Arrays) -> float | None:
        """Return the zoom for an image's windows, or None if it is right as a whole."""
        zoomer = self._zoomer
        if self._header.scale.metres and (metres := read_pixel_metres(ref, size)):
            return zoomer.match_ground(size, metres)
        if not (zooms := zoomer.list_other_zooms(size, whole)):
            return None
        if not self._admit_to_probing(ref, size, whole):
            return None
        probes = {zoom: zoomer.place_probes(size, zoom, whole) for zoom in zooms}
        self._require(ref, [part for parts in probes.values() for part in parts])
        seen = {zoom: [(part, self._read(ref, part)) for part in probes[zoom]] for zoom in zooms}
        zoom = zoomer.choose_zoom(size, whole, seen)
        if ref in self._witnesses[size]:
            self._witnesses[size][ref] = zoom is not None
        return zoom

    def _admit_to_probing(self, ref: ImageRef, size: Size, whole: Arrays) -> bool:
        """Whether to probe an image. The first few of a size may spare the rest that time.

        Among images of a new size, only those with a likely box count: the others may be empty.
        """
        witnesses, n_wanted = self._witnesses[size], params.DEFAULT.zoom.n_probed_images
        if self._n_rounds == 0:
            raise _NotReadyError
        can_tell = whole["scores"].max(initial=0) > 0.5 or not self._zoomer.has_other_size(size)
        if ref in witnesses or (can_tell and len(witnesses) < n_wanted):
            witnesses.setdefault(ref, None)
            return True
        is_open = (
            zoomed is None
            for each, zoomed in witnesses.items()
            if each not in self.extractor.failures
        )
        if self._n_rounds == 1 or any(is_open):
            raise _NotReadyError
        return len(witnesses) < n_wanted or any(witnesses.values())

    def _detect_in_windows(self, ref: ImageRef, size: Size, zoom: float) -> Arrays:
        windows = self._zoomer.lay_windows(size, zoom)
        self._require(ref, parts := [window.to_part(zoom) for window in windows])
        least = params.LEAST_LISTED_SHARE * min(self._header.cuts) * (len(windows) > _MANY_WINDOWS)
        found, unsure_features = [], []
        for window, part in zip(windows, parts, strict=True):
            output = self._read(ref, part)
            own = read_boxes(output)
            found.append((window, own[own.scores >= least]))
            unsure_features.append(output["unsure_features"])
        joined = join_windows(found)
        return {
            "xyxy": joined.xyxy / (size * 2),
            "scores": joined.scores,
            "classes": joined.classes,
            "unsure_features": np.array(unsure_features, np.float32).sum(axis=0),
        }

    def _require(self, ref: ImageRef, parts: list[Part]) -> None:
        self._wanted[ref] = [replace(ref, part=part) for part in parts]
        self._windows.done.update(filter(self._windows.has_outputs, self._list_missing(ref)))
        if self._list_missing(ref):
            raise _NotReadyError

    def _list_missing(self, ref: ImageRef) -> list[ImageRef]:
        wanted = () if ref in self.extractor.failures else self._wanted.get(ref, ())
        return [each for each in wanted if each not in self._windows.done]

    def _read(self, ref: ImageRef, part: Part) -> Arrays:
        return self._windows.outputs(replace(ref, part=part))[self._window_stage]
