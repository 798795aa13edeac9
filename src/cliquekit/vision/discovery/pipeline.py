"""Run `discover`, step by step: list the images, decide on the objects, and box them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, cast

from cliquekit._io import defaults
from cliquekit._io.arguments import check_count
from cliquekit._io.errors import InputError
from cliquekit.vision import runs
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.deciding import decide_objects, list_runners_up
from cliquekit.vision.discovery.listing.examples import Example
from cliquekit.vision.discovery.listing.queries import Query, list_queries
from cliquekit.vision.discovery.objects.guidance import build_guidance
from cliquekit.vision.discovery.passes import ImagePasses
from cliquekit.vision.discovery.recipes import Recipe, build_recipe
from cliquekit.vision.features import networks
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels.records import Labels, Settings
from cliquekit.vision.media.images import find_common_folder
from cliquekit.vision.result import Discovery, load


def discover(
    images: Any,
    *,
    n_objects: int = 1,
    all_instances: bool | None = None,
    examples: Sequence[Example | str] = (),
    hint: str | None = None,
    runner_up: int = 0,
    keep: Discovery | str | os.PathLike[str] | None = None,
    name: str | None = None,
    masks: bool = False,
    track: bool = False,
    fps: float = defaults.FPS,
    recipe: str | Recipe = defaults.RECIPE,
    proposer: str | None = None,
    ranking: str | None = None,
    embedder: str | None = None,
    solver: str | None = None,
    device: str = defaults.DEVICE,
    cache_dir: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    seed: int | None = defaults.SEED,
    callback: Callable[[int, int], object] | None = None,
) -> Discovery:
    """Find the object that the images have in common, and box it in each of them.

    Parameters
    ----------
    images : str, path-like or list
        A folder, or a list of folders, photos, videos, PIL images and RGB arrays. Together they
        form one collection. Folders are searched at any depth.
    n_objects : int, default 1
        How many different objects to find, at least.
    all_instances : bool, optional
        False boxes only the best instance in each image. The default is True, or as in `keep`.
    examples : sequence of Example or str
        Boxes around the objects meant. A string is "[NAME=]FILE[@FRAME]:X1,Y1,X2,Y2".
    hint : str, optional
        A few words that describe the first object.
    runner_up : int, default 0
        Box a runner-up instead: give its number in the `runners_up` of an earlier, equal call.
    keep : Discovery, str or path-like, optional
        An earlier result or its file. Its boxes stay, and new images get the same objects.
    name : str, optional
        The first object's label, "object" by default.
    masks : bool, default False
        Give each present box a `mask`, from SAM 2.1.
    track : bool, default False
        Link the boxes through each video, or folder of frames, and give each its `track`. Short
        gaps get boxes, and one that shows in a single frame is marked absent.
    fps : float, default 1
        How many frames of a video to use for each second.
    recipe : {"default", "paper", "detector-free"}
        The proposers, the features and the solver. `Recipe` objects are not public.
    proposer : str, optional
        Another detector: a Hugging Face name, "fasterrcnn" or its .pth file.
    ranking : {"objectness", "entropy"}, optional
        How the detector's proposals are ranked.
    embedder : str, optional
        Replaces the recipe's features with crop embeddings: a timm or Hugging Face name, or a file
        from `cliquekit train-embedding`.
    solver : str, optional
        Replaces the recipe's method for `solve`.
    device : str, default "auto"
        Where the networks run: "auto", or a torch device such as "cpu" or "cuda:1".
    cache_dir : str or path-like, optional
        Where features are cached; by default $CLIQUEKIT_CACHE_DIR or the user's cache.
    n_jobs : int, optional
        How many cores the networks use, all by default; with `executor`, its workers.
    executor : concurrent.futures.Executor, optional
        Runs the networks instead. Its workers must find the photos under the same paths.
    seed : int or None, default 0
        For the clique search. None draws one, which the result's `settings` hold.
    callback : callable, optional
        Gets the number of images done and their total, as the networks go along.

    Returns
    -------
    Discovery
        The boxes of each image. A file that cannot be decoded is listed there as skipped, after a
        warning.

    Raises
    ------
    InputError
        If an argument cannot be used, or too few images can be read.
    ModelError
        If a network cannot be downloaded.
    KeyboardInterrupt
        On Ctrl-C. If enough images were done, it has their `result`.

    References
    ----------
    Rao, Fan, Su and Latecki, "Common Object Discovery as Local Search for Maximum Weight Cliques
    in a Global Object Similarity Graph", DGCI 2019.

    Examples
    --------
    >>> from cliquekit import vision
    >>> result = vision.discover("photos/", name="tile")
    >>> result.images[0].path, result.images[0].boxes[0].xyxy
    ('0.png', (8.0, 16.0, 40.0, 48.0))
    """
    # 1. Check the options.
    check_count("the number of objects", n_objects, least=1)
    check_count("the runner-up", runner_up, least=0)
    seed = runs.check_seed(seed)
    resources = runs.check_resources(device, n_jobs, executor)
    parts = {"proposer": proposer, "ranking": ranking, "embedder": embedder, "solver": solver}
    parts = {part: os.path.expanduser(choice) for part, choice in parts.items() if choice}  # noqa: PTH111
    if isinstance(recipe, str):
        recipe = build_recipe(recipe, **parts)
    kept = keep if keep is None or isinstance(keep, Discovery) else load(keep)
    kept_settings = Settings() if kept is None else kept.settings
    if kept_settings.get("tiles") and recipe.tiled:
        recipe = replace(recipe.tiled, solver=recipe.solver)
    if hint:
        recipe = replace(recipe, text_stage=networks.make_owl_stage())
    all_instances = (
        kept_settings.get("all_instances", True) if all_instances is None else all_instances
    )
    settings = cast(Settings, {"recipe": recipe.name, **parts, "hint": hint})
    settings |= {"all_instances": bool(all_instances), "fps": runs.check_fps(fps), "seed": seed}
    if runner_up:
        settings["runner_up"] = int(runner_up)

    # 2. List the images, beside those of the kept result, and the objects that are asked for.
    run = runs.Run(images, kept, fps, Extractor(recipe.stages, Cache(cache_dir), resources))
    settings |= run.inherit_settings(masks=masks, track=track)
    # A detector's score thresholds do not apply to discovery's boxes. Kept images store their own.
    settings.pop("cuts", None)
    queries = list_queries(
        n_objects, name, examples, hint, run.kept.names, find_common_folder(run.input_refs)
    )
    if runner_up and (len(queries) > 1 or kept is not None or examples):
        raise InputError("there are runners-up only for one object, with no example or kept result")
    _require_enough_images(run, queries)

    # 3. Run the networks on a sample. Examples come first, so that a faulty one is refused at once.
    collection = Collection(recipe, run.extractor)
    guidance = build_guidance(queries, run, collection)
    passes = ImagePasses(run, guidance, callback, all_instances=bool(all_instances))
    sample = passes.extract_sample(collection)
    _require_enough_images(run, queries)  # again, since some may have failed to decode

    # 4. Decide what each object is, from the heaviest cliques in the sample.
    decision = decide_objects(guidance, sample, collection, passes, runner_up, seed)
    if decision.collection is not collection:
        settings["tiles"] = True
    # 5. Box the objects in every image, with the networks that they need.
    passes.label_images(decision.objects, decision.collection, decision.sample)

    # 6. Gather the result.
    header = Labels(None, [query.name for query in queries], settings, classes=run.kept.classes)
    labels = run.gather_labels(replace(header, warnings=decision.warnings, labelled_by="discover"))
    labels.runners_up = list_runners_up(labels.images, decision)
    return run.finish(labels, callback)


def _require_enough_images(run: runs.Run, queries: list[Query]) -> None:
    """Raise InputError unless there are two different usable images, or one with guidance."""
    usable_refs = (ref for ref in run.input_refs if ref not in run.extractor.failures)
    n_images = len({ref.identity for ref in usable_refs})  # copies of one photo say nothing
    if n_images < (1 if any(query.is_guided for query in queries) else 2):
        raise InputError(
            f"found {'only one' if n_images else 'no'} usable image, and it takes at least two "
            "to have an object in common. Give more photos of it (five or more work best), or "
            "for a video a higher --fps"
        )
