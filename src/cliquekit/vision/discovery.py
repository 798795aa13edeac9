"""`discover`: images -> proposals -> embeddings -> graph -> clique -> result."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cliquekit._io.errors import InputError
from cliquekit.vision import media
from cliquekit.vision.matching import common_boxes
from cliquekit.vision.parts import Candidates, Recipe
from cliquekit.vision.recipes import load_recipe
from cliquekit.vision.result import Discovery, LabelledImage, Skipped


class DiscoveryInterrupted(KeyboardInterrupt):
    """Ctrl-C came while images were being read. `result` covers those that were done."""

    result: Discovery


def discover(
    images: Any,
    *,
    recipe: str | Recipe = "default",
    name: str = "object",
    device: str = "auto",
    seed: int = 0,
    callback: Callable[[int, int], object] | None = None,
) -> Discovery:
    """Find the object that the images have in common, and box it in each of them.

    A file that cannot be decoded is skipped with a warning, and listed in the result.

    Args:
        images: A folder, or a list of folders, files, PIL images and RGB arrays. Together they
            form one collection. Folders are searched at any depth.
        recipe: Which networks propose and describe the boxes.
        name: The object's label in the result.
        device: Where the networks run: "auto", or a torch device such as "cpu" or "cuda:1".
        seed: For the clique search.
        callback: Gets the number of images done and their total, as the networks go along.

    Raises:
        InputError: If a path does not exist, or fewer than two images can be read.
        ModelError: If a network cannot be downloaded.
        KeyboardInterrupt: On Ctrl-C. Once two images are done, it has their `result`.
    """
    sources = media.collect(images)
    _require_two(len(sources))
    if isinstance(recipe, str):
        recipe = load_recipe(recipe, device)
    found = Discovery(media.common_folder(sources), [name], {"recipe": recipe.name, "seed": seed})
    examined: list[tuple[LabelledImage, Candidates]] = []
    try:
        for n_done, source in enumerate(sources):
            if callback:
                callback(n_done, len(sources))
            examined += _examine(source, recipe, found)
        if callback:
            callback(len(sources), len(sources))
    except KeyboardInterrupt:
        if len(examined) < 2:
            raise
        for source in sources[len(examined) + len(found.skipped) :]:
            found.skipped.append(Skipped(found.path_of(source), "the run was interrupted"))
        interruption = DiscoveryInterrupted()
        interruption.result = _label(found, examined, recipe, seed)
        raise interruption from None
    return _label(found, examined, recipe, seed)


def _examine(
    source: media.Source, recipe: Recipe, found: Discovery
) -> list[tuple[LabelledImage, Candidates]]:
    path = found.path_of(source)
    try:
        image = media.decode(source)
    except media.UnreadableImageError as error:
        warnings.warn(f"skipped {path or 'an image given in memory'}: {error}", stacklevel=3)
        found.skipped.append(Skipped(path, str(error)))
        return []
    in_memory = None if isinstance(source, Path) else image
    return [(LabelledImage(path, None, *image.size, [], in_memory), recipe.candidates(image))]


def _label(
    found: Discovery, examined: list[tuple[LabelledImage, Candidates]], recipe: Recipe, seed: int
) -> Discovery:
    _require_two(len(examined))
    boxes = common_boxes([candidates for _, candidates in examined], recipe.objectness_weight, seed)
    for (image, _), box in zip(examined, boxes, strict=True):
        image.boxes.append(box)
        found.images.append(image)
    return found


def _require_two(n_images: int) -> None:
    if n_images < 2:
        raise InputError(
            f"found {'only one' if n_images else 'no'} usable image, and it takes at least two to "
            "have an object in common. Give a folder with more photos of it; five or more work best"
        )
