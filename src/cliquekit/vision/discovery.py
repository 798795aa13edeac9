"""`discover`: checks the options, and wires up a run."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from numbers import Real
from typing import Any

from cliquekit._io.arguments import check_count, check_executor, count_jobs
from cliquekit._io.errors import InputError
from cliquekit.vision import result_file
from cliquekit.vision.examples import Example
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.recipes import build_recipe
from cliquekit.vision.features.scene import Recipe
from cliquekit.vision.features.scheduling import Workplace
from cliquekit.vision.media import finding
from cliquekit.vision.result import Discovery
from cliquekit.vision.run import Run, common_folder, with_notices
from cliquekit.vision.subjects import request_for


def discover(
    images: Any,
    *,
    n_objects: int = 1,
    all_instances: bool = False,
    examples: Sequence[Example | str] = (),
    hint: str | None = None,
    keep: Discovery | str | os.PathLike[str] | None = None,
    name: str | None = None,
    fps: float = 1,
    recipe: str | Recipe = "default",
    proposer: str | None = None,
    ranking: str | None = None,
    embedder: str | None = None,
    solver: str | None = None,
    device: str = "auto",
    cache_dir: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    seed: int = 0,
    callback: Callable[[int, int], object] | None = None,
) -> Discovery:
    """Find the object that the images have in common, and box it in each of them.

    A file that cannot be decoded is skipped with a warning, and listed in the result.

    Args:
        images: A folder, or a list of folders, photos, videos, PIL images and RGB arrays. Together
            they form one collection. Folders are searched at any depth.
        n_objects: How many different objects to find, at least.
        all_instances: Box every instance in an image, not only the best.
        examples: Boxes around the objects meant: `Example`s, or "[NAME=]FILE[@FRAME]:X1,Y1,X2,Y2".
        hint: A few words that describe the first object.
        keep: An earlier result or its file. Its boxes stay, and new images get the same objects.
        name: The first object's label, "object" by default.
        fps: How many frames of a video to use for each second.
        recipe: "default", "paper" or "detector-free". `Recipe` objects are not public.
        proposer: Another detector: a Hugging Face name, "fasterrcnn" or its .pth file.
        ranking: How the detector's proposals are ranked: "objectness" or "entropy".
        embedder: Replaces the recipe's features with crop embeddings: a timm or Hugging Face name,
            or a file from `cliquekit train-embedding`.
        solver: Replaces the recipe's method for `solve`.
        device: Where the networks run: "auto", or a torch device such as "cpu" or "cuda:1".
        cache_dir: Where features are cached; by default $CLIQUEKIT_CACHE_DIR or the user's cache.
        n_jobs: How many cores the networks use, all by default; with `executor`, its workers.
        executor: Runs the networks instead. Its workers must find the photos under the same paths.
        seed: For the clique search.
        callback: Gets the number of images done and their total, as the networks go along.

    Raises:
        InputError: If an argument cannot be used, or too few images can be read.
        ModelError: If a network cannot be downloaded.
        KeyboardInterrupt: On Ctrl-C. If enough images were done, it has their `result`.
    """
    check_count("the number of objects", n_objects, least=1)
    if not (isinstance(fps, Real) and fps > 0):
        raise InputError(f"fps must be more than 0, not {fps!r}")
    check_executor(executor)
    workplace = Workplace(device, None if n_jobs is None else count_jobs(n_jobs), executor)
    parts = {"proposer": proposer, "ranking": ranking, "embedder": embedder, "solver": solver}
    parts = {part: os.fspath(choice) for part, choice in parts.items() if choice}
    if isinstance(recipe, str):
        recipe = build_recipe(recipe, **parts)
    if hint:
        recipe = replace(recipe, text_stage=networks.owl())
    kept = keep if keep is None or isinstance(keep, Discovery) else result_file.load(keep)
    # With one box each, new photos would teach a trainer that the other instances are background.
    all_instances = bool(all_instances or (kept and kept.settings.get("all_instances")))
    settings = {"recipe": recipe.name, **parts, "hint": hint, "all_instances": all_instances}
    settings |= {"fps": float(fps) if fps < float("inf") else None, "seed": int(seed)}

    extractor = Extractor(recipe.stages, Cache(cache_dir), workplace)
    sources = with_notices(finding.collect(images), "Read %d of %d files.")
    pictures = [picture for source in sources for picture in extractor.pictures_of(source, fps)]
    kept_names = kept.names if kept else []
    request = request_for(n_objects, name, examples, hint, kept_names, common_folder(pictures))
    return Run(pictures, kept, request, recipe, extractor).complete(settings, callback)
