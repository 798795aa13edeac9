"""Give a mask to each box that a person has checked, in a result that was made with masks."""

import logging
import threading
from dataclasses import replace
from functools import partial

from cliquekit._io.errors import USER_ERRORS, describe_error
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image
from cliquekit.vision.review.segmenter import Segmenter
from cliquekit.vision.review.store import Store
from cliquekit.vision.segmenting import list_unmasked_boxes

logger = logging.getLogger(__name__)


class MaskWorker:
    """Makes the missing masks in a background thread, so that a save need not wait for SAM."""

    def __init__(self, store: Store, segmenter: Segmenter) -> None:
        self._store, self._segmenter = store, segmenter
        self._lock = threading.Lock()
        self._is_running = False
        self._failed_images: set[object] = set()

    def make_missing_masks(self) -> None:
        """Start the thread that makes missing masks, unless it runs or the result has no masks."""
        with self._lock:
            if self._store.labels.settings.get("masks") and not self._is_running:
                self._is_running = True
                threading.Thread(target=self._mask_all_images, daemon=True).start()

    def _mask_all_images(self) -> None:
        """Mask one image after another until none lacks a mask. Skip images that have failed."""
        while True:
            with self._lock:
                labels = self._store.labels
                unmasked = (
                    i
                    for i in labels.images
                    if _list_unmasked_boxes(i)
                    and locate_image(labels, i) not in self._failed_images
                )
                if (image := next(unmasked, None)) is None:
                    self._is_running = False
                    return
            try:
                self._mask_image(labels, image)
            except (*USER_ERRORS, RuntimeError) as error:  # such as running out of GPU memory
                logger.warning("warning: no masks for %s: %s", image.path, describe_error(error))
                self._failed_images.add(locate_image(labels, image))

    def _mask_image(self, labels: Labels, image: LabelledImage) -> None:
        """Make the masks that an image's checked boxes lack, and commit them to the store."""
        make = partial(self._segmenter.make_mask, labels, image, waits=True)
        new_masks = {box.xyxy: make(box) for box in _list_unmasked_boxes(image)}
        with self._store.lock_latest() as latest:  # the boxes may have been edited meanwhile
            changed = {
                place: replace(
                    current,
                    boxes=[replace(b, mask=b.mask or new_masks.get(b.xyxy)) for b in current.boxes],
                )
                for place, current in enumerate(latest.images)
                if locate_image(latest, current) == locate_image(labels, image)
            }
            self._store.commit(changed)


def _list_unmasked_boxes(image: LabelledImage) -> list[Box]:
    """List an image's checked boxes that have no mask yet."""
    return [box for box in list_unmasked_boxes(image) if box.checked] if image.reviewed else []
