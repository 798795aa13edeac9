"""Drawing batches of augmented crops from the training images, in bounded memory."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.learning.compact.params import DEFAULT_TIME_LIMIT, CropParams
from cliquekit.vision.learning.training_set import TrainingImage
from cliquekit.vision.learning.views import choose_long_side, decode_images, measure_sides
from cliquekit.vision.models.compact.batch import Batch, BatchBoxes

_GREY = 114  # fills a crop where its image ends
_COARSEST_STRIDE = 32
_BYTES_PER_PIXEL = 4  # as Pillow holds RGB
_SPARE_ZOOM = 1.25  # by which images are held larger than their usual size, for the zoomed crops


class Sizes(NamedTuple):
    long_side: int  # of a whole image, in pixels
    crop_side: int


def choose_sizes(images: Sequence[TrainingImage], params: CropParams, time_limit: float) -> Sizes:
    """Make the small objects large enough to see, and the crops large enough for the large ones."""
    sides = np.concatenate([*map(measure_sides, images)])
    small = np.quantile(np.sqrt(sides.prod(axis=1)), params.size_quantile)
    growth = np.clip(time_limit / DEFAULT_TIME_LIMIT, 0.25, 10) ** params.time_power
    long_side = choose_long_side(images, small, growth * params.object_pixels, params.long_sides)
    large = long_side * np.quantile(sides.max(axis=1), params.large_quantile)
    crop_side = min(np.clip(params.side_in_objects * large, *params.sides), long_side)
    return Sizes(long_side, _COARSEST_STRIDE * round(crop_side / _COARSEST_STRIDE))


class ImagePool:
    """The decoded images. Where not all fit in memory, they take turns."""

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
        self._pinned = self._choose_pinned()
        self._stream = self._decode_in_turns()
        self._started, self._decoding_seconds = time.monotonic(), 0.0

    def refresh(self) -> None:
        """Decode more images. Once the pool is full, that gets only a small share of the time."""
        while len(self.pixels) < len(self._images):
            now, is_full = time.monotonic(), self._n_bytes >= self._params.max_pool_bytes
            # Training begins before all are decoded, since large photos take long.
            share = self._params.decoding_share if is_full else 0.5
            if self.pixels and self._decoding_seconds > share * (now - self._started):
                return
            place, pixels = next(self._stream)
            self._drop_image(place)
            while self._n_bytes >= self._params.max_pool_bytes:
                self._drop_image(next(each for each in self.pixels if each not in self._pinned))
            self.pixels[place] = pixels
            self._n_bytes += _count_bytes(pixels)
            self._decoding_seconds += time.monotonic() - now
            if not is_full and self._n_bytes >= self._params.max_pool_bytes:
                self._started, self._decoding_seconds = time.monotonic(), 0.0

    def _choose_pinned(self) -> set[int]:
        """Choose the images that never leave: a person's, if they take at most half of the pool."""
        checked = {place: image for place, image in enumerate(self._images) if image.is_checked}
        n_pixels = sum(
            np.prod(image.size) * min(self._long_side / image.span, 1) ** 2
            for image in checked.values()
        )
        return (
            {*checked} if 2 * _BYTES_PER_PIXEL * n_pixels < self._params.max_pool_bytes else set()
        )

    def _drop_image(self, place: int) -> None:
        if place in self.pixels:
            self._n_bytes -= _count_bytes(self.pixels.pop(place))

    def _decode_in_turns(self) -> Iterator[tuple[int, Image.Image]]:
        yield from self._decode_shuffled(sorted(self._pinned))
        others = [place for place in range(len(self._images)) if place not in self._pinned]
        while True:
            yield from self._decode_shuffled(others)

    def _decode_shuffled(self, places: list[int]) -> Iterator[tuple[int, Image.Image]]:
        """Take the files in a random order. A video's frames stay in theirs, to be quick."""
        files = [[*run] for _, run in groupby(places, lambda n: self._images[n].ref.content)]
        for number in self._random.permutation(len(files)):
            images = [self._images[place] for place in files[number]]
            shrunk = (pixels for _, pixels in decode_images(images, self._long_side))
            yield from zip(files[number], shrunk, strict=True)


def _count_bytes(pixels: Image.Image) -> int:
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
            [~np.isin(range(n_classes), i.open_classes) & i.is_complete for i in images]
        )

    def _weigh_images(self) -> Floats:
        """Favour images with rare classes or many objects, and those that a person has labelled."""
        rarities = [self._rarities[image.objects.classes] for image in self._images]
        chances = np.array([each.sum() / max(len(each), 1) ** 0.5 for each in rarities])
        chances = np.maximum(chances, 0.3 * chances.mean() + 1e-9)
        is_checked = np.array([image.is_checked for image in self._images])
        if is_checked.any() and not is_checked.all():
            odds = self._params.least_checked_share / (1 - self._params.least_checked_share)
            wanted = odds * chances[~is_checked].sum()
            chances[is_checked] *= max(wanted / chances[is_checked].sum(), 1)
        return np.asarray(chances)

    def draw_batch(self, n_pixels: int) -> Batch:
        self._pool.refresh()
        side, params, random = self._sizes.crop_side, self._params, self._random
        n_crops, held = max(round(n_pixels / side**2), 2), np.array([*self._pool.pixels])
        places = random.choice(held, n_crops, p=self._chances[held] / self._chances[held].sum())
        n_turns = random.integers(1, 4, n_crops) * (random.random(n_crops) < params.turned_share)
        orientations = 2 * n_turns + random.integers(2, size=n_crops)
        pixels = np.empty((n_crops, side, side, 3), np.uint8)
        of_kind: list[list[Floats]] = [[], [], []]  # objects, rejected boxes and ignored ones
        for number, place in enumerate(places):
            image = self._images[place]
            crop, xyxy = self._cut_crop(image, self._pool.pixels[place])
            crop, xyxy = _orient(crop, xyxy, orientations[number])
            pixels[number] = np.asarray(crop)
            visible = boxes.areas(xyxy.clip(0, side)) / boxes.areas(xyxy)
            kinds = np.append(np.where(image.objects.present, 0, 1), [2] * len(image.ignored))
            kinds[(kinds == 0) & (visible < params.min_visible)] = 2
            classes = np.append(image.objects.classes, np.zeros(len(image.ignored), int))
            rows = np.column_stack([np.full(len(xyxy), number), xyxy.clip(0, side), classes])
            for kind, chosen in enumerate(of_kind):
                chosen.append(rows[(kinds == kind) & (visible > 0)])
        tints = np.exp(random.uniform(-params.tint, params.tint, (n_crops, 3)))
        all_boxes = map(_join_rows, of_kind)
        return Batch(pixels, tints, orientations, self._is_complete[places], *all_boxes)

    def _cut_crop(self, image: TrainingImage, pixels: Image.Image) -> tuple[Image.Image, Floats]:
        """Return a crop, and in its pixels the image's objects and then its ignored boxes."""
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
        shown = pixels.resize(
            (width, height), Image.Resampling.BILINEAR, (left, top, right, bottom)
        )
        crop = Image.new("RGB", (side, side), (_GREY,) * 3)
        crop.paste(shown, tuple((first - start).astype(int).tolist()))
        xyxy = np.vstack([image.objects.xyxy, image.ignored])
        return crop, xyxy * np.tile(size, 2) - np.tile(start, 2)


def _orient(crop: Image.Image, xyxy: Floats, orientation: int) -> tuple[Image.Image, Floats]:
    """Mirror a square crop with its boxes if `orientation` is odd, and turn it by half of that."""
    n_turns, is_mirrored = divmod(orientation, 2)
    if is_mirrored:
        crop, xyxy = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT), boxes.mirror(xyxy, crop.width)
    for _ in range(n_turns):
        xyxy = boxes.turn(xyxy, crop.width)
    return crop.rotate(90 * n_turns), xyxy


def _join_rows(rows: list[Floats]) -> BatchBoxes:
    joined = np.vstack(rows).astype(np.float32)
    return BatchBoxes(joined[:, 0].astype(int), joined[:, 1:5], joined[:, 5].astype(int))
