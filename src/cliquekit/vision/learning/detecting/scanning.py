"""Run a detector on each image at the right zoom: on all of it at once, or in windows."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.learning import params
from cliquekit.vision.learning.detecting.zooming import Size, Zoomer
from cliquekit.vision.learning.model import Model
from cliquekit.vision.learning.stages import list_detection_stages, read_boxes
from cliquekit.vision.learning.windows import join_windows
from cliquekit.vision.media.georeference import read_pixel_metres
from cliquekit.vision.media.images import ImageRef, shrink_large
from cliquekit.vision.media.parts import Part
from cliquekit.vision.media.photos import THUMBNAIL_SIDE

logger = logging.getLogger(__name__)

_MANY_WINDOWS = 25  # an image with more windows lists no faint boxes, or it would have millions


class _NotReadyError(Exception):
    """Raised when an image cannot go on until the network has run another round."""


class Scanner:
    """Runs the network in rounds: on whole images, on probe windows, and then on all other windows.

    After each round, `scan` gives the boxes of the images that are finished. For the others, it
    notes the windows of the next round. Every window is cached, so a rerun resumes.
    """

    def __init__(
        self, model: Model, cache: Cache, resources: Resources, file: Path | None = None
    ) -> None:
        """Set up the stages. Given the model's `file`, workers read the model from there."""
        self._header, self._zoomer = model.header, Zoomer(model, params.DEFAULT.zoom)
        self._overlaps = model.overlaps
        self._stage, self._window_stage = list_detection_stages(model, file)
        self.extractor = Extractor([self._stage], cache, resources)
        self._window_extractor = self.extractor.with_stages([self._window_stage], has_preview=False)
        self._overviews: dict[ImageRef, ImageRef] = {}
        self._needed_windows: dict[ImageRef, list[ImageRef]] = {}
        # For each size, the first images to be probed, and whether each needed another zoom.
        self._trial_images: dict[Size, dict[ImageRef, bool | None]] = defaultdict(dict)
        self._n_finished_rounds = 0
        self._last_round_ran_network = True  # the first round, `survey`, always does
        self._unknown_scale_names: list[str] = []

    def survey(self, refs: Sequence[ImageRef], callback: Callback | None) -> None:
        """Run the first round: the network on each whole image."""
        side = max(self._header.long_side, THUMBNAIL_SIDE)
        self._overviews = {ref: shrink_large(ref, side) for ref in refs}
        self.extractor.extract([*self._overviews.values()], callback)
        self._n_finished_rounds = 1

    def run_windows(self, callback: Callback | None) -> bool:
        """Run the network on the windows that `scan` has asked for.

        Return whether any image may need another `scan`.
        """
        windows = [
            window for ref in self._needed_windows for window in self._list_missing_windows(ref)
        ]
        if windows:
            logger.info(
                "Detecting in %s windows, each of which counts as an image.", f"{len(windows):,}"
            )
            self._window_extractor.extract(windows, callback)
        self._n_finished_rounds += 1
        # An image that waits for the trial images of its size asks for no window. So one more scan
        # is needed after the last round that had any.
        needs_another_scan = bool(windows) or self._last_round_ran_network
        self._last_round_ran_network = bool(windows)
        return needs_another_scan

    def has_seen(self, ref: ImageRef) -> bool:
        """Return whether the network has run on this whole image."""
        return self._overviews.get(ref) in self.extractor.done

    def scan(self, ref: ImageRef) -> tuple[Size, Arrays] | None:
        """Return an image's size and its boxes, or None if it has failed or needs another round."""
        if ref in self.extractor.failures or self._list_missing_windows(ref):
            return None
        outputs = self.extractor.load_outputs(overview := self._overviews[ref])
        size: Size = (
            overview.part.sides if overview.part else tuple(outputs[PREVIEW]["size"].tolist())
        )
        if overview.part:  # reports and the editor look for the thumbnail under the whole image
            self.extractor.cache.put(
                PREVIEW.make_cache_key(ref), outputs[PREVIEW] | {"size": np.array(size)}
            )
        try:
            zoom = self._choose_zoom(ref, size, outputs[self._stage])
            output = (
                outputs[self._stage] if zoom is None else self._detect_in_windows(ref, size, zoom)
            )
        except _NotReadyError:
            return None
        self._needed_windows.pop(ref, None)
        if zoom is None and self._zoomer.is_doubtful(size, output):
            self._unknown_scale_names.append(str(ref))
        return size, output

    def warn_of_unknown_scale(self) -> None:
        """Warn of the very large images in which nothing was found, as their scale may be wrong."""
        if self._unknown_scale_names:
            warnings.warn(
                "found nothing in images that are far larger than those that the detector was "
                f"learnt from: {join_quoted_names(self._unknown_scale_names)}. If they show its "
                "objects at another scale, label one of them, or a region of one, and learn again",
                stacklevel=3,
            )

    def _choose_zoom(self, ref: ImageRef, size: Size, whole_output: Arrays) -> float | None:
        """Return the zoom at which to detect an image in windows, or None to keep it whole.

        A georeference decides if there is one. Otherwise probe windows do, which may raise
        `_NotReadyError`.
        """
        zoomer = self._zoomer
        if self._header.scale.metres and (metres := read_pixel_metres(ref, size)):
            return zoomer.match_ground(size, metres)
        if not (zooms := zoomer.list_other_zooms(size, whole_output)):
            return None
        if not self._should_probe(ref, size, whole_output):
            return None
        probes = {zoom: zoomer.place_probes(size, zoom, whole_output) for zoom in zooms}
        self._require_windows(ref, [part for parts in probes.values() for part in parts])
        probe_outputs = {
            zoom: [(part, self._read_window(ref, part)) for part in probes[zoom]] for zoom in zooms
        }
        zoom = zoomer.choose_zoom(size, whole_output, probe_outputs)
        if ref in self._trial_images[size]:
            self._trial_images[size][ref] = zoom is not None
        return zoom

    def _should_probe(self, ref: ImageRef, size: Size, whole_output: Arrays) -> bool:
        """Return whether to try other zooms on an image.

        The first few images of each size are probed as a trial. If none of them needs another zoom,
        the rest are spared that time, unless their own boxes are unsure or small. Until that is
        known, this raises `_NotReadyError` for the rest.

        At a size unlike the training images', only images with a likely box serve for the trial,
        since the others may be empty.
        """
        trial_images, n_wanted = self._trial_images[size], params.DEFAULT.zoom.n_probed_images
        if self._n_finished_rounds == 0:
            raise _NotReadyError
        has_likely_box = whole_output["scores"].max(initial=0) > 0.5
        is_informative = has_likely_box or not self._zoomer.has_other_size(size)
        if ref in trial_images or (is_informative and len(trial_images) < n_wanted):
            trial_images.setdefault(ref, None)
            return True
        if self._zoomer.looks_shrunk(size, whole_output):
            return True
        is_undecided = (
            needs_zoom is None
            for trial_ref, needs_zoom in trial_images.items()
            if trial_ref not in self.extractor.failures
        )
        if self._n_finished_rounds == 1 or any(is_undecided):
            raise _NotReadyError
        return len(trial_images) < n_wanted or any(trial_images.values())

    def _detect_in_windows(self, ref: ImageRef, size: Size, zoom: float) -> Arrays:
        """Join the boxes of an image's windows at this zoom into one output for the whole image.

        Raise `_NotReadyError` if the network has yet to run on some of them.
        """
        windows = self._zoomer.lay_windows(size, zoom)
        self._require_windows(ref, parts := [window.to_part(zoom) for window in windows])
        min_score = (
            params.LEAST_LISTED_SHARE * min(self._header.cuts) * (len(windows) > _MANY_WINDOWS)
        )
        window_boxes, unsure_features = [], []
        for window, part in zip(windows, parts, strict=True):
            output = self._read_window(ref, part)
            detections = read_boxes(output)
            window_boxes.append((window, detections[detections.scores >= min_score]))
            unsure_features.append(output["unsure_features"])
        image_boxes = join_windows(window_boxes, self._overlaps)
        return {
            "xyxy": image_boxes.xyxy / (size * 2),
            "scores": image_boxes.scores,
            "classes": image_boxes.classes,
            "unsure_features": np.array(unsure_features, np.float32).sum(axis=0),
        }

    def _require_windows(self, ref: ImageRef, parts: list[Part]) -> None:
        """Note the windows that an image needs, and raise `_NotReadyError` if any is not cached."""
        self._needed_windows[ref] = [replace(ref, part=part) for part in parts]
        self._window_extractor.done.update(
            filter(self._window_extractor.has_outputs, self._list_missing_windows(ref))
        )
        if self._list_missing_windows(ref):
            raise _NotReadyError

    def _list_missing_windows(self, ref: ImageRef) -> list[ImageRef]:
        """List the windows that an image needs, and that the network has not run on yet."""
        windows = () if ref in self.extractor.failures else self._needed_windows.get(ref, ())
        return [window for window in windows if window not in self._window_extractor.done]

    def _read_window(self, ref: ImageRef, part: Part) -> Arrays:
        """Return the network's output for one window of an image."""
        return self._window_extractor.load_outputs(replace(ref, part=part))[self._window_stage]
