"""Decide what a run's objects are, in whole images or in tiles, and list the runners-up."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.vision import boxes
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.objects.finder import ObjectFinder, Objects
from cliquekit.vision.discovery.objects.guidance import Guidance
from cliquekit.vision.discovery.objects.prototype import Exemplar, Prototype
from cliquekit.vision.discovery.passes import ImagePasses
from cliquekit.vision.labels.records import LabelledImage, RunnerUp, to_boxes
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)

_UNKNOWN_OBJECT_WARNING = (
    "new images get no box of {!r}, since the kept result has none to learn from: each is "
    "rejected, or its photo has gone. Add an example box, or give those photos too"
)
_N_SHOWN = 4  # how many boxes of each runner-up the result lists


class Decision(NamedTuple):
    """The objects that a run will box, and what they were decided from."""

    objects: Objects
    collection: Collection  # with the recipe that found the objects, which may be the tiled one
    sample: list[ImageRef]
    runners_up: dict[int, list[Exemplar]]  # by rank, which the option `runner_up` selects
    warnings: list[str]


def decide_objects(
    guidance: list[Guidance],
    sample: list[ImageRef],
    collection: Collection,
    passes: ImagePasses,
    runner_up: int,
    seed: int,
) -> Decision:
    """Decide what each object is, from the sample and the user's guidance.

    If nothing is common to the whole images, try tiles, and switch to them if they reveal a small
    object. `runner_up` picks a lower-ranked hypothesis for the first object; 0 is the best.
    """
    if not sample:
        return Decision({}, collection, sample, {}, [])
    recipe = collection.recipe
    finder = ObjectFinder([*map(collection.hold, sample)], recipe, seed)
    has_no_exemplars = not any(g.exemplars or g.is_unknown for g in guidance)
    hypotheses = finder.find_hypotheses(guidance[0]) if has_no_exemplars else [[]]

    min_images = recipe.params.choice.min_images
    may_tile = has_no_exemplars and not guidance[0].hint and len(sample) >= min_images
    if recipe.tiled and may_tile and not _is_common(hypotheses[0], collection):
        tiled_recipe = replace(recipe.tiled, solver=recipe.solver)
        tiles = Collection(tiled_recipe, collection.extractor.with_stages(tiled_recipe.stages))
        tiled_sample = passes.extract_tiled_sample(sample, tiles)
        if not passes.run.is_interrupted and len(tiled_sample) >= min_images:
            tiled_finder = ObjectFinder([*map(tiles.hold, tiled_sample)], tiled_recipe, seed)
            tiled_hypotheses = tiled_finder.find_hypotheses(guidance[0])
            if _is_common(tiled_hypotheses[0], tiles) and _is_small(tiled_hypotheses[0], tiles):
                logger.info("The object is small, so all images are tiled, which takes longer.")
                collection, sample = tiles, tiled_sample
                finder, hypotheses = tiled_finder, tiled_hypotheses

    if runner_up >= len(hypotheses):
        raise InputError(
            f"there is no runner-up {runner_up}: these images have {len(hypotheses) - 1}"
        )
    objects, messages = _learn_objects(guidance, finder, hypotheses[runner_up])
    runners_up = {
        n: exemplars
        for n, exemplars in enumerate(hypotheses)
        if n != runner_up and len(guidance) == 1
    }
    return Decision(objects, collection, sample, runners_up, messages)


def list_runners_up(images: Sequence[LabelledImage], decision: Decision) -> tuple[RunnerUp, ...]:
    """Return a record of each runner-up for the result, with its most typical boxes in `images`."""
    index_by_identity = {(image.content, image.frame): index for index, image in enumerate(images)}
    index_by_image = {
        decision.collection.get(ref): index_by_identity.get(ref.identity) for ref in decision.sample
    }
    runners_up = []
    for number, exemplars in decision.runners_up.items():
        typical_first = sorted(exemplars, key=Prototype(exemplars).compare_box, reverse=True)
        typical_boxes = [
            (index, to_boxes(image.to_image(box), images[index])[0].xyxy)
            for image, box in typical_first
            if (index := index_by_image[image]) is not None
        ]
        runners_up.append(RunnerUp(number, typical_boxes[:_N_SHOWN]))
    return tuple(runners_up)


def _is_common(exemplars: list[Exemplar], collection: Collection) -> bool:
    """Return whether the exemplars are alike enough to be one object that the images share."""
    similarity = np.mean([*map(Prototype(exemplars).compare_box, exemplars)])
    return bool(similarity >= collection.recipe.params.presence.min_common_similarity)


def _is_small(exemplars: list[Exemplar], collection: Collection) -> bool:
    """Return whether the exemplars' median box is small enough to justify tiling."""
    area = np.median([boxes.measure_areas(box.xyxy) for _, box in exemplars])
    return bool(area < collection.recipe.params.hypotheses.small_side**2)


def _learn_objects(
    guidance: list[Guidance], finder: ObjectFinder, first_exemplars: list[Exemplar]
) -> tuple[Objects, list[str]]:
    """Learn a localiser for each object in turn, and return the objects and any warnings.

    `first_exemplars` is the hypothesis that was chosen for the first object, or empty.
    """
    objects, messages = {}, []
    for number, object_guidance in enumerate(guidance):
        message: str | None = _UNKNOWN_OBJECT_WARNING.format(object_guidance.name)
        if not object_guidance.is_unknown:
            others = [other for other in guidance if other is not object_guidance]
            localiser = finder.learn_next_object(
                object_guidance, others, [] if number else first_exemplars
            )
            objects[number] = localiser, object_guidance
            message = finder.make_warning(localiser, object_guidance)
        if message:
            warnings.warn(message, stacklevel=4)
            messages.append(message)
    return objects, messages
