"""Do what `discover`, `detect` and the editor share: list images, keep labels, handle Ctrl-C."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeVar, cast

from cliquekit._io.arguments import check_executor, count_jobs
from cliquekit._io.errors import InputError
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.labels import ownership
from cliquekit.vision.labels.merge import merge_boxes
from cliquekit.vision.labels.records import INTERRUPTED, LabelledImage, Labels, Settings, Skipped
from cliquekit.vision.labels.relinking import relink_images
from cliquekit.vision.media import file_search
from cliquekit.vision.media.images import ImageRef, find_common_folder, format_path
from cliquekit.vision.result import Discovery
from cliquekit.vision.segmenting import add_masks
from cliquekit.vision.tracking import add_tracks

logger = logging.getLogger(__name__)

_Item = TypeVar("_Item")

_ITEMS_PER_NOTICE = 2000
NO_USABLE_IMAGE = "found no usable image. Give photos or a video that can be read"


class DiscoveryInterrupted(KeyboardInterrupt):
    """Ctrl-C came in the middle of a run. `result` covers the images that were done."""

    result: Discovery


@dataclass(slots=True)
class Entry:
    """One image of a run, with the labels that it has so far."""

    ref: ImageRef
    image: LabelledImage | None
    is_due: bool = False  # it is still to be labelled in this run


class Run:
    """The images and labels of one labelling run, from listing them to returning the result.

    `entries` holds the images of the earlier result, `kept`, and then the new ones. A video's
    frames stay in order. `input_refs` holds only the images that the caller passed in.
    """

    def __init__(self, images: Any, kept: Labels | None, fps: float, extractor: Extractor) -> None:
        self.extractor, self.is_interrupted, self._has_new_boxes = extractor, False, False
        self._was_edited = kept is not None and ownership.is_edited(kept)
        self.kept = Labels(None, []) if kept is None else ownership.reconcile_marks(kept)
        self.has_untraced_edits = ownership.has_untraced_edits(self.kept)
        sources = log_progress(file_search.collect_sources(images), "Read %d of %d files.")
        self.input_refs = [
            ref for source in sources for ref in extractor.list_image_refs(source, fps)
        ]
        self.entries = self._list_entries()
        find_common_folder(entry.ref for entry in self.entries)  # refuse images on two drives now

    def _list_entries(self) -> list[Entry]:
        """List the kept result's images, relinked to their files, and then the new images."""
        stack_paths = {ref.path for ref in self.input_refs if ref.frame is not None}
        entries = []
        pairs = relink_images(self.kept, self.input_refs)
        for (ref, image), old_image in zip(pairs, self.kept.images, strict=True):
            # a TIFF stack that was stored as one photo means its first page
            if ref.frame is None and ref.path in stack_paths:
                ref = replace(ref, frame=0)
            is_stale_frame = ref.frame is not None and not (image.boxes or image.searched_for)
            is_stale = is_stale_frame and image.content != old_image.content
            if ownership.has_human_work(image) or not (
                is_stale or (old_image.path and not ref.path)
            ):
                entries.append(self._make_entry(ref, image))
        # A new copy of a labelled photo starts with its labels.
        edited_last = sorted(
            entries, key=lambda e: bool(e.image and ownership.has_human_work(e.image))
        )
        originals = {entry.ref.identity: entry.image for entry in edited_last}
        listed_keys = {entry.ref if entry.ref.path else id(entry.ref.pixels) for entry in entries}
        new_refs = (
            ref
            for ref in self.input_refs
            if (ref if ref.path else id(ref.pixels)) not in listed_keys
        )
        new_entries = [self._make_entry(ref, originals.get(ref.identity)) for ref in new_refs]
        for image in (entry.image for entry in new_entries if entry.image):
            image.name, image.findings = None, []
        return _order_frames(entries + new_entries)

    def _make_entry(self, ref: ImageRef, image: LabelledImage | None) -> Entry:
        """Make an entry with a copy of the image's labels, if it has any."""
        if image is None:
            return Entry(ref, None)
        # Tracking and masking change boxes in place, and the caller's must stay as they are.
        boxes, alternatives = [*map(copy, image.boxes)], [*map(copy, image.alternatives)]
        image = replace(image, frame=ref.frame, boxes=boxes, alternatives=alternatives)
        image.pixel_hash = image.pixel_hash or self.extractor.hash_pixels(ref)
        return Entry(ref, image)

    def is_available(self, ref: ImageRef) -> bool:
        """Return whether the image's pixels, or at least its cached outputs, can still be read."""
        exists = ref.pixels is not None or (ref.path is not None and ref.path.exists())
        return exists or self.extractor.has_outputs(ref)

    def make_image(self, ref: ImageRef, size: Sequence[int]) -> LabelledImage:
        """Make the record of an image, with no boxes yet."""
        image = LabelledImage(None, ref.frame, size[0], size[1], [], content=ref.content)
        image.pixel_hash, image.checksum = self.extractor.hash_pixels(ref), None
        return image

    def add_boxes(
        self, entry: Entry, new_image: LabelledImage, kept_image: LabelledImage | None
    ) -> None:
        """Merge a model's boxes, in `new_image`, with those of `kept_image`, and store them.

        The entry is no longer due afterwards. It changes in one step, so Ctrl-C cannot leave it
        half done.
        """
        image = new_image if kept_image is None else merge_boxes(kept_image, new_image)
        entry.image, entry.is_due = image, False
        self._has_new_boxes = True

    @contextmanager
    def until_interrupted(self) -> Iterator[None]:
        """Catch Ctrl-C in the block and set `is_interrupted`, so that later steps only save."""
        try:
            yield
        except KeyboardInterrupt:
            logger.info("Interrupted. Keeping the images that were done; a rerun resumes.")
            self.is_interrupted = True

    def gather_labels(self, header: Labels) -> Labels:
        """Return `header` with the run's images, root folder and list of skipped images filled in.

        An image that is still due keeps any earlier labels, but is listed as skipped too. Raise
        KeyboardInterrupt if Ctrl-C came before any image was boxed.
        """
        reasons, images = dict(self.extractor.failures), []
        root = find_common_folder([*reasons, *(entry.ref for entry in self.entries)])
        for entry in self.entries:
            if entry.image is None or entry.is_due:
                reasons.setdefault(entry.ref, INTERRUPTED)
            if entry.image is not None:
                path, pixels = format_path(entry.ref.path, root), entry.ref.pixels
                images.append(replace(entry.image, path=path, pixels=pixels))
        if self.is_interrupted and not self._has_new_boxes:
            raise KeyboardInterrupt
        if not images:
            raise InputError(NO_USABLE_IMAGE)
        skipped = [Skipped(format_path(ref.path, root), reason) for ref, reason in reasons.items()]
        header = replace(header, editor=self.kept.editor, attributes=self.kept.attributes)
        counts = self.kept.frame_counts | self.extractor.frame_counts
        return replace(header, root=root, images=images, skipped=skipped, frame_counts=counts)

    def inherit_settings(self, *, masks: bool, track: bool) -> Settings:
        """Return the settings that carry over from the kept result to this run.

        Masks and tracks are on if they are asked for now, or if the kept result had a model make
        them.
        """
        kept_settings = self.kept.settings
        # A data set's boxes do not count: its tracks are a person's work, which tracking would
        # renumber.
        boxes = [box for i in self.kept.images if not i.from_dataset for box in i.boxes]
        has_masks = any(box.mask and not box.mask_checked for box in boxes)
        has_tracks = any(b.present and b.track is not None and not b.track_checked for b in boxes)
        settings = {
            "masks": masks or kept_settings.get("masks") or has_masks,
            "track": track or kept_settings.get("track") or has_tracks,
            **{key: kept_settings.get(key) for key in ("tiles", "cuts", "rounds", "pixel_size")},
        }
        return cast(Settings, {key: value for key, value in settings.items() if value})

    def finish(self, labels: Labels, callback: Callback | None = None) -> Discovery:
        """Add the tracks and masks that the settings ask for, and return the result.

        After Ctrl-C, raise `DiscoveryInterrupted` with the partial result instead.
        """
        with self.until_interrupted():
            if labels.settings.get("track") and not self.is_interrupted:
                add_tracks(labels, labels.settings["seed"])  # first, since it adds boxes
            if labels.settings.get("masks") and not self.is_interrupted:
                add_masks(labels, self.extractor.cache, self.extractor.device, callback)
        result = Discovery(**vars(self.add_checksums(labels)), _cache=self.extractor.cache)
        if self.is_interrupted:
            interruption = DiscoveryInterrupted()
            interruption.result = result
            raise interruption
        return result

    def add_checksums(self, labels: Labels) -> Labels:
        """Return the labels with checksums, by which later edits can be detected."""
        images = [
            image
            if self.has_untraced_edits and image.checksum == ""
            else ownership.stamp_checksum(image)
            for image in labels.images
        ]
        checksum = None if self._was_edited else ownership.hash_labels(labels)
        return replace(labels, images=images, checksum=checksum)


def _order_frames(entries: list[Entry]) -> list[Entry]:
    """Put the frames of each video together and in order.

    A rerun with another fps adds frames between those of the kept result.
    """
    starts: dict[object, int] = {}
    sort_keys = [
        (index, 0)
        if ref.frame is None
        else (starts.setdefault(ref.path or index, index), ref.frame)
        for index, ref in enumerate(entry.ref for entry in entries)
    ]
    return [entries[index] for index in sorted(range(len(entries)), key=sort_keys.__getitem__)]


def check_resources(device: str, n_jobs: int | None, executor: Executor | None) -> Resources:
    """Validate the options for where the networks run, and return them as `Resources`."""
    check_executor(executor)
    return Resources(device, None if n_jobs is None else count_jobs(n_jobs), executor)


def check_seed(seed: int | None) -> int:
    """Validate and return the seed. For None, draw one, so that result.json can record it."""
    if seed is None:
        return secrets.randbits(32)
    if not (isinstance(seed, Real) and 0 <= seed < float("inf")):
        raise InputError(f"seed must be a whole number from 0, or None, not {seed!r}")
    return int(seed)


def check_fps(fps: float) -> float | None:
    """Validate `fps` and return it as result.json holds it: infinity, for all frames, is None."""
    if not (isinstance(fps, Real) and fps > 0):
        raise InputError(f"fps must be more than 0, not {fps!r}")
    return float(fps) if fps < float("inf") else None


def log_progress(items: Sequence[_Item], notice: str) -> Iterator[_Item]:
    """Yield the items, and log `notice` with the count and the total after every 2,000."""
    for n_done, item in enumerate(items, start=1):
        yield item
        if n_done % _ITEMS_PER_NOTICE == 0:
            logger.info(notice, n_done, len(items))
