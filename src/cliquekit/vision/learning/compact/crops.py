"""Draw batches of augmented crops from the training images, in bounded memory."""

import time
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit._io import defaults
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.learning.compact.params import CropParams
from cliquekit.vision.learning.preparing.training_set import TrainingImage
from cliquekit.vision.learning.preparing.views import choose_long_side, decode_images, measure_sides
from cliquekit.vision.models.compact.batch import Batch, BatchBoxes

_GREY = 114  # fills a crop where its image ends
_COARSEST_STRIDE = 32
_BYTES_PER_PIXEL = 4  # as Pillow holds RGB
_SPARE_ZOOM = 1.25  # images are held this much larger than usual, for the zoomed crops


class Sizes(NamedTuple):
    long_side: int  # of a whole image, in pixels
    crop_side: int


def choose_sizes(images: Sequence[TrainingImage], params: CropParams, time_limit: float) -> Sizes:
    """Choose the images' long side and the crops' side for training.

    Small objects must be large enough to see, and crops large enough to hold the large objects. A
    longer time limit allows more detail.
    """
    sides = np.concatenate([*map(measure_sides, images)])
    small_size = np.quantile(np.sqrt(sides.prod(axis=1)), params.size_quantile)
    growth = np.clip(time_limit / defaults.COMPACT_TIME_LIMIT, 0.25, 10) ** params.time_power
    long_side = choose_long_side(
        images, small_size, growth * params.object_pixels, params.long_sides
    )
    large_side = long_side * np.quantile(sides.max(axis=1), params.large_quantile)
    crop_side = min(np.clip(params.side_in_objects * large_side, *params.sides), long_side)
    return Sizes(long_side, _COARSEST_STRIDE * round(crop_side / _COARSEST_STRIDE))


class ImagePool:
    """Holds decoded training images in limited memory. If not all fit, they take turns."""

    def __init__(
        self,
        images: Sequence[TrainingImage],
        long_side: int,
        params: CropParams,
        random: np.random.Generator,
    ) -> None:
        self.pixels: dict[int, Image.Image] = {}  # by place, and the oldest first
        self._images, self._params, self._random = images, params, random
        self._long_side, self._n_bytes = long_side * _SPARE_ZOOM, 0
        self._pinned_places = self._choose_pinned()
        self._stream = self._decode_in_turns()
        self._started, self._decoding_seconds = time.monotonic(), 0.0

    def refresh(self) -> None:
        """Decode more images into the pool, and drop the oldest ones if it is full.

        Decoding gets a limited share of the time, and a small one once the pool is full.
        """
        while len(self.pixels) < len(self._images):
            now, is_full = time.monotonic(), self._n_bytes >= self._params.max_pool_bytes
            # Training begins before all are decoded, since large photos take long.
            share = self._params.decoding_share if is_full else 0.5
            if self.pixels and self._decoding_seconds > share * (now - self._started):
                return
            place, pixels = next(self._stream)
            self._drop_image(place)
            while self._n_bytes >= self._params.max_pool_bytes:
                unpinned = (n for n in self.pixels if n not in self._pinned_places)
                self._drop_image(next(unpinned))
            self.pixels[place] = pixels
            self._n_bytes += _count_bytes(pixels)
            self._decoding_seconds += time.monotonic() - now
            if not is_full and self._n_bytes >= self._params.max_pool_bytes:
                self._started, self._decoding_seconds = time.monotonic(), 0.0

    def _choose_pinned(self) -> set[int]:
        """Choose the images that never leave the pool: those that a person has labelled.

        None is pinned if together they would take half of the pool or more.
        """
        checked_images = {
            place: image for place, image in enumerate(self._images) if image.is_checked
        }
        n_pixels = sum(
            np.prod(image.size) * min(self._long_side / image.span, 1) ** 2
            for image in checked_images.values()
        )
        return (
            {*checked_images}
            if 2 * _BYTES_PER_PIXEL * n_pixels < self._params.max_pool_bytes
            else set()
        )

    def _drop_image(self, place: int) -> None:
        if place in self.pixels:
            self._n_bytes -= _count_bytes(self.pixels.pop(place))

    def _decode_in_turns(self) -> Iterator[tuple[int, Image.Image]]:
        """Yield places and decoded images: the pinned ones once, then the rest without end."""
        yield from self._decode_shuffled(sorted(self._pinned_places))
        other_places = [
            place for place in range(len(self._images)) if place not in self._pinned_places
        ]
        while True:
            yield from self._decode_shuffled(other_places)

    def _decode_shuffled(self, places: list[int]) -> Iterator[tuple[int, Image.Image]]:
        """Yield these images' places and pixels, with the files in a random order.

        A video's frames stay in their order, in which they decode quickly.
        """
        files = [[*run] for _, run in groupby(places, lambda n: self._images[n].ref.content)]
        for number in self._random.permutation(len(files)):
            images = [self._images[place] for place in files[number]]
            shrunk_images = (pixels for _, pixels in decode_images(images, self._long_side))
            yield from zip(files[number], shrunk_images, strict=True)


def _count_bytes(pixels: Image.Image) -> int:
    """Return the memory that a decoded image takes."""
    return _BYTES_PER_PIXEL * pixels.width * pixels.height


class CropSampler:
    """Draws crops around the objects, zoomed, stretched, mirrored, turned and tinted."""

    def __init__(
        self,
        images: Sequence[TrainingImage],
        n_classes: int,
        sizes: Sizes,
        params: CropParams,
        random: np.random.Generator,
    ) -> None:
        self._images, self._sizes, self._params, self._random = images, sizes, params, random
        self._pool = ImagePool(images, sizes.long_side, params, random)
        every_class = np.concatenate([image.objects.classes for image in images])
        self._rarities = (
            np.bincount(every_class, minlength=n_classes).clip(1) ** -params.rarity_power
        )
        self._chances = self._weigh_images()
        log_sizes = [np.log(sides).mean() for sides in map(measure_sides, images) if len(sides)]
        self._zoom = np.clip(params.zoom_share * np.std(log_sizes), *params.zooms)
        self._is_complete = np.array(
            [~np.isin(range(n_classes), image.open_classes) & image.is_complete for image in images]
        )

    def _weigh_images(self) -> Floats:
        """Return each image's weight in the draw of crops.

        Images with rare classes or many objects, and those that a person has labelled, weigh more.
        """
        rarities = [self._rarities[image.objects.classes] for image in self._images]
        chances = np.array([values.sum() / max(len(values), 1) ** 0.5 for values in rarities])
        chances = np.maximum(chances, 0.3 * chances.mean() + 1e-9)
        is_checked = np.array([image.is_checked for image in self._images])
        if is_checked.any() and not is_checked.all():
            odds = self._params.least_checked_share / (1 - self._params.least_checked_share)
            wanted_weight = odds * chances[~is_checked].sum()
            chances[is_checked] *= max(wanted_weight / chances[is_checked].sum(), 1)
        return np.asarray(chances)

    def draw_batch(self, n_pixels: int, *, is_blending: bool = False) -> Batch:
        """Draw a batch of augmented crops that have about `n_pixels` in all.

        Blending lays a second crop over most of them, as in Zhang and others, "mixup: Beyond
        Empirical Risk Minimization". That makes the labels harder to learn by heart.
        """
        self._pool.refresh()
        side, params, random = self._sizes.crop_side, self._params, self._random
        n_crops, pool_places = max(round(n_pixels / side**2), 2), np.array([*self._pool.pixels])
        n_turns = random.integers(1, 4, n_crops) * (random.random(n_crops) < params.turned_share)
        orientations = 2 * n_turns + random.integers(2, size=n_crops)
        n_layers = 1 + (random.random(n_crops) < params.blended_share * is_blending)
        chances = self._chances[pool_places] / self._chances[pool_places].sum()
        pixels = np.empty((n_crops, side, side, 3), np.uint8)
        is_complete, labels = [], []
        for number, orientation in enumerate(orientations):
            places, layers = random.choice(pool_places, n_layers[number], p=chances), []
            for place in places:
                image = self._images[place]
                crop, xyxy = _orient_crop(
                    *self._cut_crop(image, self._pool.pixels[place]), orientation
                )
                layers.append(crop)
                labels.append(self._label_crop(number, image, xyxy))
            pixels[number] = np.asarray(reduce(partial(Image.blend, alpha=0.5), layers))
            is_complete.append(self._is_complete[places].all(axis=0))
        tints = np.exp(random.uniform(-params.tint, params.tint, (n_crops, 3)))
        all_boxes = map(_join_rows, zip(*labels, strict=True))
        return Batch(pixels, tints, orientations, np.array(is_complete), *all_boxes)

    def _label_crop(self, number: int, image: TrainingImage, xyxy: Floats) -> list[Floats]:
        """Sort a crop's boxes into three arrays: objects, rejected boxes, and ignored ones.

        A row has the crop's number, the corners and the class. Objects that are mostly cut off are
        ignored.
        """
        clipped_xyxy = xyxy.clip(0, self._sizes.crop_side)
        visible_shares = boxes.measure_areas(clipped_xyxy) / boxes.measure_areas(xyxy)
        padding = np.zeros(len(image.ignored), bool)
        is_rejected = np.append(~image.objects.present, padding)
        is_object = np.append(image.objects.present, padding) & (
            visible_shares >= self._params.min_visible
        )
        classes = np.append(image.objects.classes, padding)
        rows = np.column_stack([np.full(len(xyxy), number), clipped_xyxy, classes])
        kinds = is_object, is_rejected, ~(is_object | is_rejected)
        return [rows[is_of_kind & (visible_shares > 0)] for is_of_kind in kinds]

    def _cut_crop(self, image: TrainingImage, pixels: Image.Image) -> tuple[Image.Image, Floats]:
        """Cut a randomly zoomed and stretched crop from an image, usually around an object.

        Return it, and in its pixels the corners of the image's objects and then of its ignored
        boxes.
        """
        side, params, random = self._sizes.crop_side, self._params, self._random
        zoom, stretch = random.uniform(-1, 1, 2) * (self._zoom, params.stretch / 2)
        size = np.multiply(image.size, self._sizes.long_side / image.span)
        size = (size * np.exp(zoom + np.array([stretch, -stretch]))).round().clip(1)
        focus = np.tile(random.random(2), 2)
        if len(image.objects) and random.random() < params.object_share:
            chances = self._rarities[image.objects.classes]
            focus = image.objects.xyxy[random.choice(len(chances), p=chances / chances.sum())]
        # The crop lies anywhere that shows the object, and within the image if it can.
        spare = side - (focus[2:] - focus[:2]) * size
        start = focus[:2] * size - spare * random.uniform(0.05, 0.95, 2)
        start = start.clip(np.minimum(size - side, 0), np.maximum(size - side, 0)).round()
        first, last = start.clip(0), np.minimum(start + side, size)
        left, top, right, bottom = np.hstack([first, last]) / np.tile(size, 2) * (pixels.size * 2)
        width, height = (last - first).astype(int).tolist()
        resized_part = pixels.resize(
            (width, height), Image.Resampling.BILINEAR, (left, top, right, bottom)
        )
        crop = Image.new("RGB", (side, side), (_GREY,) * 3)
        crop.paste(resized_part, tuple((first - start).astype(int).tolist()))
        xyxy = np.vstack([image.objects.xyxy, image.ignored])
        return crop, xyxy * np.tile(size, 2) - np.tile(start, 2)


def _orient_crop(crop: Image.Image, xyxy: Floats, orientation: int) -> tuple[Image.Image, Floats]:
    """Mirror and turn a square crop and its boxes.

    It is mirrored if `orientation` is odd, and then turned by `orientation // 2` quarters.
    """
    n_turns, is_mirrored = divmod(orientation, 2)
    if is_mirrored:
        crop, xyxy = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT), boxes.mirror(xyxy, crop.width)
    for _ in range(n_turns):
        xyxy = boxes.turn_quarter(xyxy, crop.width)
    return crop.rotate(90 * n_turns), xyxy


def _join_rows(rows: Sequence[Floats]) -> BatchBoxes:
    """Stack the crops' rows of (crop number, corners, class) into the boxes of a batch."""
    table = np.vstack(rows).astype(np.float32)
    return BatchBoxes(table[:, 0].astype(int), table[:, 1:5], table[:, 5].astype(int))
