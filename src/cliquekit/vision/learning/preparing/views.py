"""Augment a few images into hundreds of views: windows around objects, zoomed, turned and tinted.

A view is planned without its pixels, so one that is in the cache costs no decoding.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageEnhance

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_values
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.learning.params import (
    MAX_LONG_SIDE,
    MIN_OBJECT_PIXELS,
    MIN_VISIBLE,
    ScaleParams,
    ViewParams,
)
from cliquekit.vision.learning.preparing.training_set import TrainingImage
from cliquekit.vision.media.images import decode_all, shrink_large
from cliquekit.vision.media.parts import Part
from cliquekit.vision.models.sizes import DENSITY_PIXELS, STRIDE, round_to_stride

Item = TypeVar("Item")

_TINTS = (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color)
_MIN_WINDOW = 1.8  # a window is at least this many times as large as its object


class Scale(NamedTuple):
    """The resolution at which the backbone sees the images."""

    long_side: int  # of a whole image, in pixels
    density: int  # the transformer's patches along 1,024 pixels
    object_size: float  # as a share of the long side


class Transform(NamedTuple):
    """How a view's pixels are made from its image: a crop, resized, mirrored, turned and tinted."""

    xyxy: tuple[float, ...]  # from 0 to 1
    size: tuple[int, int]  # before it is turned
    is_mirrored: bool = False
    n_turns: int = 0
    tints: tuple[float, ...] = ()


class View(NamedTuple):
    """The plan of one view of a training image, with its boxes from 0 to 1."""

    transform: Transform
    objects: Detections
    ignored: Floats
    image: int  # its place in the training set
    zoom: float = 1
    is_whole: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height in pixels, after turning."""
        width, height = self.transform.size
        return (height, width) if self.transform.n_turns % 2 else (width, height)

    @property
    def is_upright(self) -> bool:
        """Whether it is neither mirrored nor turned."""
        return not (self.transform.is_mirrored or self.transform.n_turns)


def choose_scale(images: list[TrainingImage], params: ScaleParams) -> Scale:
    """Choose the long side and the density of patches at which the smaller objects are visible.

    Their size is rounded to a quarter of an octave, so that a few more labels seldom outdate the
    cache.
    """
    sizes = np.concatenate([measure_sides(image).prod(axis=1) ** 0.5 for image in images])
    size = 2 ** (round(4 * np.log2(np.quantile(sizes, params.size_quantile))) / 4)
    long_side = choose_long_side(images, size, params.object_pixels, params.long_sides)
    n_patches = np.clip(params.object_patches / size, *params.patch_counts)
    return Scale(long_side, int(n_patches * DENSITY_PIXELS / long_side), size)


def choose_long_side(
    images: Sequence[TrainingImage],
    object_size: float,
    object_pixels: float,
    bounds: tuple[int, int],
) -> int:
    """Choose the long side, within `bounds`, at which an object measures `object_pixels`.

    `object_size` is a share of the long side. For tiny objects, the result may exceed the bounds,
    up to the images' own resolution.
    """
    native_side = min(max(image.span for image in images), MAX_LONG_SIDE)
    long_side = np.clip(object_pixels / object_size, *bounds)
    long_side = max(long_side, min(MIN_OBJECT_PIXELS / object_size, native_side))
    return STRIDE * round(float(long_side) / STRIDE)


def measure_sides(image: TrainingImage) -> Floats:
    """Return each object's width and height, as shares of the long side."""
    return np.asarray(
        boxes.measure_sides(image.objects.xyxy[image.objects.present]) * image.size / image.span
    )


def measure_growth(images: Sequence[TrainingImage], params: ViewParams) -> float:
    """Return how many times as many views and training boxes these images get as five images do."""
    # Beyond a few images, only those that a person has checked raise the budget.
    n_images = max(
        sum(image.is_checked for image in images), min(len(images), params.max_whole_images)
    )
    return float(max(n_images / 5, 1) ** params.growth_power)


def count_patches(view: View, scale: Scale, params: ViewParams) -> float:
    """Return the cost of running the backbone on a view, counted in DINOv2's patches."""
    per_pixel = max((scale.density / DENSITY_PIXELS) ** 2, 1 / params.max_pixels_per_patch)
    return view.size[0] * view.size[1] * per_pixel


def measure_whole_size(image: TrainingImage, long_side: int) -> tuple[int, int]:
    """Return the width and height to which a whole training image is resized for the network."""
    return round_to_stride(side * long_side / image.span for side in image.size)


def plan_whole_view(image: TrainingImage, number: int, scale: Scale) -> View:
    """Plan the view that shows all of an image, unaugmented. `number` is the image's place."""
    size = measure_whole_size(image, scale.long_side)
    return View(Transform((0, 0, 1, 1), size), image.objects, image.ignored, number, is_whole=True)


def plan_views(
    images: Sequence[TrainingImage], scale: Scale, params: ViewParams, seed: int
) -> list[View]:
    """Plan the views of a training set: some whole images, and augmented windows of every image.

    An image's windows are drawn from a seed of its own. Only their number depends on the other
    images, so most stay in the cache when images are added.
    """
    counts = np.bincount(
        np.concatenate([image.objects.classes[image.objects.present] for image in images])
    )
    # Rare classes and sparse images get more than their share.
    rarities = [counts[image.objects.classes] ** -0.5 for image in images]
    shares = np.array(
        [image_rarities.sum() / max(len(image_rarities), 1) ** 0.3 for image_rarities in rarities]
    )
    shares = np.maximum(shares, params.least_budget_share * shares.mean())
    is_checked = np.array([image.is_checked for image in images])
    if is_checked.any() and not is_checked.all():
        max_unchecked_share = params.unchecked_worth * shares[is_checked].mean()
        shares[~is_checked] *= min(max_unchecked_share / shares[~is_checked].sum(), 1)
    budgets = params.n_patches * measure_growth(images, params) * shares / shares.sum()
    n_wholes = np.clip(params.max_whole_pixels // scale.long_side**2, 5, params.max_whole_images)
    is_complete = np.array([image.is_complete for image in images])
    whole_numbers = _choose_eligible_evenly(is_complete, n_wholes)
    whole_numbers += _choose_eligible_evenly(~is_complete, n_wholes - is_complete.sum())
    views = []
    for n, image in enumerate(images):
        if n in whole_numbers:
            views.append(plan_whole_view(image, n, scale))
        random = np.random.default_rng([seed, int(_hash_image(image)[:8], 16)])
        while budgets[n] > 0:
            views.append(
                _augment_view(_plan_window(image, n, scale, params, random), params, random)
            )
            budgets[n] -= count_patches(views[-1], scale, params)
    return views


def hash_view(view: View, image: TrainingImage, scale: Scale) -> str:
    """Return a cache key: the hash of all that a view's pixels depend on."""
    return hash_values("view", _hash_image(image), image.span, scale.long_side, view.transform)


def render_views(
    views: Sequence[View], images: Sequence[TrainingImage], scale: Scale, params: ViewParams
) -> Iterator[Image.Image]:
    """Yield the pixels of each view. Consecutive views of one image decode it only once."""
    runs = [(images[n], [*run]) for n, run in groupby(views, key=lambda view: view.image)]
    # Cutting each window from all the pixels of a large photo would be slow.
    decoded_images = decode_images([image for image, _ in runs], scale.long_side * params.zooms[1])
    for (_, run), (pixels, shrunk_pixels) in zip(runs, decoded_images, strict=True):
        yield from (
            _render_view(view.transform, pixels if view.is_whole else shrunk_pixels) for view in run
        )


def decode_images(
    images: Sequence[TrainingImage], long_side: float
) -> Iterator[tuple[Image.Image, Image.Image]]:
    """Yield two versions of each image: as decoded, and shrunk to a span of at most `long_side`."""
    sides = [max(image.size) * long_side / image.span for image in images]
    refs = (shrink_large(image.ref, side) for image, side in zip(images, sides, strict=True))
    for image, side, pixels in zip(images, sides, decode_all(refs), strict=True):
        if not isinstance(pixels, Image.Image):
            raise InputError(f"{image.ref} can no longer be read: {pixels}")
        yield pixels, Part.from_corners((0, 0, *pixels.size), side).cut_from(pixels)


def _render_view(transform: Transform, pixels: Image.Image) -> Image.Image:
    """Crop, resize, mirror, turn and tint an image, as the transform says."""
    left, top, right, bottom = np.multiply(transform.xyxy, pixels.size * 2).tolist()
    pixels = pixels.resize(transform.size, Image.Resampling.BICUBIC, (left, top, right, bottom))
    if transform.is_mirrored:
        pixels = pixels.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    for _ in range(transform.n_turns):
        pixels = pixels.transpose(Image.Transpose.ROTATE_90)
    for tint, factor in zip(_TINTS, transform.tints, strict=False):
        pixels = tint(pixels).enhance(factor)
    return pixels


def _hash_image(image: TrainingImage) -> str:
    """Return a hash that identifies an image, or a piece of one."""
    return hash_values(*image.ref.identity, image.ref.part)


def choose_evenly(items: Sequence[Item], n_wanted: int) -> list[Item]:
    """Choose up to `n_wanted` items at even distances, from the first to the last."""
    n_chosen = np.clip(n_wanted, 0, len(items))
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, n_chosen)]


def _choose_eligible_evenly(is_eligible: Bools, n_wanted: int) -> list[int]:
    """Choose up to `n_wanted` of the eligible places, at even distances."""
    return choose_evenly(np.flatnonzero(is_eligible).tolist(), n_wanted)


def _plan_window(
    image: TrainingImage, number: int, scale: Scale, params: ViewParams, random: np.random.Generator
) -> View:
    """Plan a window around a random object of an image, at a random zoom.

    Objects of rare classes are drawn more often. Those that the window cuts off become ignored
    boxes.
    """
    (min_zoom, max_zoom), nearness, objects = params.zooms, random.random(), image.objects
    focus = np.tile(random.random(2), 2)
    if len(objects):
        chances = np.bincount(objects.classes)[objects.classes] ** -0.5
        focus = objects.xyxy[random.choice(len(objects), p=chances / chances.sum())]
        size = np.sqrt(np.prod((focus[2:] - focus[:2]) * image.size)) / image.span
        min_zoom *= min(params.large_object_ratio * scale.object_size / size, 1)
    zoom = float(np.exp(np.log(min_zoom) + (np.log(max_zoom) - np.log(min_zoom)) * nearness))
    patch = DENSITY_PIXELS / scale.density
    side = params.window_objects * scale.object_size * scale.long_side
    side = np.clip(side, *np.multiply(params.window_patches, patch))
    # The window is a whole number of strides, and so is stretched a little.
    zoomed_size = np.multiply(image.size, zoom * scale.long_side / image.span)
    focus_sides = focus[2:] - focus[:2]
    sides = np.maximum(side / zoomed_size, _MIN_WINDOW * focus_sides).clip(max=1)
    start = (focus[:2] - (sides - focus_sides) * random.uniform(0.15, 0.85, 2)).clip(0, 1 - sides)
    corners = np.hstack([start, start + sides]).clip(0, 1).tolist()

    xyxy = (np.vstack([objects.xyxy, image.ignored]) - np.tile(start, 2)) / np.tile(sides, 2)
    visible_shares = boxes.measure_areas(xyxy.clip(0, 1)) / boxes.measure_areas(xyxy)
    is_shown = (visible_shares > MIN_VISIBLE) & (np.arange(len(xyxy)) < len(objects))
    shown_objects = objects[is_shown[: len(objects)]].replace(xyxy=xyxy[is_shown].clip(0, 1))
    transform = Transform(tuple(corners), round_to_stride(sides * zoomed_size))
    return View(
        transform, shown_objects, xyxy[~is_shown & (visible_shares > 0)].clip(0, 1), number, zoom
    )


def _augment_view(view: View, params: ViewParams, random: np.random.Generator) -> View:
    """Return a view that is mirrored, turned and tinted at random, with its boxes to match.

    It turns only by quarters, since other angles would loosen the boxes.
    """
    xyxy = np.vstack([view.objects.xyxy, view.ignored])
    is_mirrored = bool(random.random() < 0.5)
    n_turns = int(random.integers(1, 4) * (random.random() < params.turned_share))
    if is_mirrored:
        xyxy = boxes.mirror(xyxy)
    for _ in range(n_turns):
        xyxy = boxes.turn_quarter(xyxy)
    tints = tuple(np.exp(random.uniform(-params.tint, params.tint, len(_TINTS))).tolist())
    object_xyxy, ignored = np.split(xyxy, [len(view.objects)])
    transform = view.transform._replace(is_mirrored=is_mirrored, n_turns=n_turns, tints=tints)
    return view._replace(
        transform=transform, objects=view.objects.replace(xyxy=object_xyxy), ignored=ignored
    )
