"""Making five images into hundreds: windows around the objects, zoomed, turned and tinted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Bools, Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.learning.params import ScaleParams, ViewParams
from cliquekit.vision.learning.training_set import TrainingImage, TrainingSet
from cliquekit.vision.media.images import decode_all
from cliquekit.vision.models.few_shot.sizes import PATCHES_PER, STRIDE, resized

_TINTS = (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color)
_MIN_WINDOW = 1.8  # in sides of the object that it is cut around


class Scale(NamedTuple):
    long_side: int  # of a whole image, in pixels
    density: int  # the transformer's patches along 1,024 pixels
    object_size: float  # as a share of the long side


class View(NamedTuple):
    pixels: Image.Image
    objects: Detections
    ignored: Floats
    image: int  # its place in the training set
    zoom: float = 1
    is_upright: bool = True
    is_whole: bool = False


def scale_for(images: list[TrainingImage], params: ScaleParams) -> Scale:
    """In steps of a quarter octave, so that a few more labels seldom outdate the cache."""
    sizes = np.concatenate([_sizes_of(image)[image.objects.present] for image in images])
    size = 2 ** (round(4 * np.log2(np.quantile(sizes, params.size_quantile))) / 4)
    native = min(max(max(image.size) for image in images), params.max_long_side)
    long_side = np.clip(params.object_pixels / size, *params.long_sides)
    long_side = max(long_side, min(params.min_object_pixels / size, native))
    long_side = STRIDE * round(long_side / STRIDE)
    n_patches = np.clip(params.object_patches / size, *params.patch_counts)
    return Scale(long_side, int(n_patches * PATCHES_PER / long_side), size)


def growth_for(n_images: int, params: ViewParams) -> float:
    return float(np.clip((n_images / 5) ** 0.4, 1, params.max_growth))


def views_of(training: TrainingSet, scale: Scale, params: ViewParams, seed: int) -> Iterator[View]:
    """An image's windows depend on it alone. Only their number depends on the other images."""
    images = training.images
    counts = np.bincount(np.concatenate([i.objects.classes[i.objects.present] for i in images]))
    # Rare classes and sparse images get more than their share.
    rarities = [counts[image.objects.classes] ** -0.5 for image in images]
    shares = np.array([each.sum() / max(len(each), 1) ** 0.3 for each in rarities])
    shares = np.maximum(shares, 0.2 * shares.mean())
    is_checked = np.array([image.is_checked for image in images])
    if is_checked.any() and not is_checked.all():
        allowed = params.unchecked_worth * shares[is_checked].mean()
        shares[~is_checked] *= min(allowed / shares[~is_checked].sum(), 1)
    budgets = params.n_patches * growth_for(len(images), params) * shares / shares.sum()
    n_wholes = np.clip(params.max_whole_pixels // scale.long_side**2, 5, params.max_whole_images)
    is_complete = np.array([image.is_complete for image in images])
    wholes = _spread(is_complete, n_wholes) + _spread(~is_complete, n_wholes - is_complete.sum())
    per_pixel = max((scale.density / PATCHES_PER) ** 2, 1 / params.max_pixels_per_patch)
    for n, pixels in enumerate(decode_all(image.ref for image in images)):
        if not isinstance(pixels, Image.Image):
            raise InputError(f"{images[n].ref} can no longer be read: {pixels}")
        whole = resized(pixels, scale.long_side)
        if n in wholes:
            yield View(whole, images[n].objects, images[n].ignored, n, is_whole=True)
        if max(pixels.size) > (largest := round(scale.long_side * params.zooms[1])):
            pixels = resized(pixels, largest)
        random = np.random.default_rng([seed, int(value_hash(whole.tobytes())[:8], 16)])
        while budgets[n] > 0:
            view = _window(images[n], pixels, n, scale, params, random)
            budgets[n] -= np.prod(view.pixels.size) * per_pixel
            yield _augmented(view, params, random)


def _spread(is_eligible: Bools, n_wanted: int) -> list[int]:
    places = np.flatnonzero(is_eligible)
    n_chosen = np.clip(n_wanted, 0, len(places))
    return [int(places[round(each)]) for each in np.linspace(0, len(places) - 1, n_chosen)]


def _sizes_of(image: TrainingImage) -> Floats:
    return np.asarray(np.sqrt(boxes.areas(image.objects.xyxy) * min(image.size) / max(image.size)))


def _window(
    image: TrainingImage,
    pixels: Image.Image,
    number: int,
    scale: Scale,
    params: ViewParams,
    random: np.random.Generator,
) -> View:
    zoom, objects = float(np.exp(random.uniform(*np.log(params.zooms)))), image.objects
    focus = np.tile(random.random(2), 2)
    if len(objects):
        chances = np.bincount(objects.classes)[objects.classes] ** -0.5
        focus = objects.xyxy[random.choice(len(objects), p=chances / chances.sum())]
    patch = PATCHES_PER / scale.density
    side = params.window_objects * scale.object_size * scale.long_side
    side = np.clip(side, *np.multiply(params.window_patches, patch))
    # The window is a whole number of strides, and so is stretched a little.
    zoomed = np.multiply(pixels.size, zoom * scale.long_side / max(pixels.size))
    own = focus[2:] - focus[:2]
    sides = np.maximum(side / zoomed, _MIN_WINDOW * own).clip(max=1)
    start = (focus[:2] - (sides - own) * random.uniform(0.15, 0.85, 2)).clip(0, 1 - sides)
    width, height = (max(round(each / STRIDE), 2) * STRIDE for each in sides * zoomed)
    left, top, right, bottom = np.hstack([start, start + sides]).clip(0, 1) * np.tile(
        pixels.size, 2
    )
    cut = pixels.resize((width, height), Image.Resampling.BICUBIC, (left, top, right, bottom))

    xyxy = (np.vstack([objects.xyxy, image.ignored]) - np.tile(start, 2)) / np.tile(sides, 2)
    visible = boxes.areas(xyxy.clip(0, 1)) / boxes.areas(xyxy)
    is_shown = (visible > params.min_visible) & (np.arange(len(xyxy)) < len(objects))
    shown = objects[is_shown[: len(objects)]].replace(xyxy=xyxy[is_shown].clip(0, 1))
    return View(cut, shown, xyxy[~is_shown & (visible > 0)].clip(0, 1), number, zoom)


def _augmented(view: View, params: ViewParams, random: np.random.Generator) -> View:
    """Only by flips and quarter turns, which keep boxes tight."""
    pixels, xyxy = view.pixels, np.vstack([view.objects.xyxy, view.ignored])
    is_mirrored = random.random() < 0.5
    n_turns = random.integers(1, 4) * (random.random() < params.turned_share)
    if is_mirrored:
        pixels = pixels.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        xyxy = xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
    for _ in range(n_turns):
        pixels = pixels.transpose(Image.Transpose.ROTATE_90)
        xyxy = xyxy[:, [1, 2, 3, 0]] * [1, -1, 1, -1] + [0, 1, 0, 1]
    for tint in _TINTS:
        pixels = tint(pixels).enhance(np.exp(random.uniform(-params.tint, params.tint)))
    own, ignored = np.split(xyxy, [len(view.objects)])
    return view._replace(
        pixels=pixels,
        objects=view.objects.replace(xyxy=own),
        ignored=ignored,
        is_upright=not (is_mirrored or n_turns),
    )
