"""In a result with masks, giving one to each box that a person has checked."""

import logging
import threading
from dataclasses import replace
from functools import partial

from cliquekit._io.errors import USER_ERRORS, describe
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.review.segmenter import Segmenter
from cliquekit.vision.review.store import Store
from cliquekit.vision.segmenting import lacking_masks

logger = logging.getLogger(__name__)


class Masking:
    """It works in a thread, so that a save need not wait for SAM."""

    def __init__(self, store: Store, segmenter: Segmenter) -> None:
        self._store, self._segmenter = store, segmenter
        self._lock = threading.Lock()
        self._is_running = False
        self._failed: set[object] = set()

    def catch_up(self) -> None:
        with self._lock:
            if self._store.labels.settings.get("masks") and not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while True:
            with self._lock:
                labels = self._store.labels
                due = (
                    i
                    for i in labels.images
                    if _due_in(i) and locate_image(labels, i) not in self._failed
                )
                if (image := next(due, None)) is None:
                    self._is_running = False
                    return
            try:
                self._mask(labels, image)
            except (*USER_ERRORS, RuntimeError) as error:  # such as a GPU without memory
                logger.warning("warning: no masks for %s: %s", image.path, describe(error))
                self._failed.add(locate_image(labels, image))

    def _mask(self, labels: Labels, image: LabelledImage) -> None:
        make = partial(self._segmenter.make_mask, labels, image, waits=True)
        made = {box.xyxy: make(box) for box in _due_in(image)}
        with self._store.latest() as now:  # the boxes may have moved on
            changed = {
                place: replace(
                    each, boxes=[replace(b, mask=b.mask or made.get(b.xyxy)) for b in each.boxes]
                )
                for place, each in enumerate(now.images)
                if locate_image(now, each) == locate_image(labels, image)
            }
            self._store.commit(changed)


def _due_in(image: LabelledImage) -> list[Box]:
    return [box for box in lacking_masks(image) if box.checked] if image.reviewed else []
