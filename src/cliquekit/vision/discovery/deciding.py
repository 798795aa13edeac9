"""Settling a run's objects: in whole images or in tiles, with runners-up and warnings."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cliquekit._io.errors import InputError
from cliquekit.vision import boxes
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.guidance import Guidance
from cliquekit.vision.discovery.objects import ObjectFinder, Objects
from cliquekit.vision.discovery.passes import Passes
from cliquekit.vision.discovery.prototype import Exemplar, Prototype
from cliquekit.vision.labels.records import LabelledImage, RunnerUp, to_boxes
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)

_UNKNOWN = (
    "new images get no box of {!r}, since the kept result has none to learn from: each is "
    "rejected, or its photo has gone. Add an example box, or give those photos too"
)
_N_SHOWN = 4  # boxes of a runner-up


class Decision(NamedTuple):
    objects: Objects
    collection: Collection  # whose recipe they were found with
    sample: list[ImageRef]
    runners_up: dict[int, list[Exemplar]]  # by their numbers
    warnings: list[str]


def decide(
    guidance: list[Guidance],
    sample: list[ImageRef],
    collection: Collection,
    passes: Passes,
    runner_up: int,
    seed: int,
) -> Decision:
    if not sample:
        return Decision({}, collection, sample, {}, [])
    recipe = collection.recipe
    finder = ObjectFinder([*map(collection.hold, sample)], recipe, seed)
    is_open = not any(each.exemplars or each.is_unknown for each in guidance)
    hypotheses = finder.hypotheses(guidance[0]) if is_open else [[]]

    min_images = recipe.params.choice.min_images
    may_look_closer = is_open and not guidance[0].hint and len(sample) >= min_images
    if recipe.tiled and may_look_closer and not _is_common(hypotheses[0], collection):
        tiled = replace(recipe.tiled, solver=recipe.solver)
        closer = Collection(tiled, collection.extractor.with_stages(tiled.stages))
        probe = passes.in_tiles(sample, closer)
        if not passes.run.is_interrupted and len(probe) >= min_images:
            other = ObjectFinder([*map(closer.hold, probe)], tiled, seed)
            found = other.hypotheses(guidance[0])
            if _is_common(found[0], closer) and _is_small(found[0], closer):
                logger.info("The object is small, so all images are tiled, which takes longer.")
                collection, sample, finder, hypotheses = closer, probe, other, found

    if runner_up >= len(hypotheses):
        raise InputError(
            f"there is no runner-up {runner_up}: these images have {len(hypotheses) - 1}"
        )
    objects, messages = _objects(guidance, finder, hypotheses[runner_up])
    others = {n: each for n, each in enumerate(hypotheses) if n != runner_up and len(guidance) == 1}
    return Decision(objects, collection, sample, others, messages)


def runners_up_in(images: Sequence[LabelledImage], decision: Decision) -> tuple[RunnerUp, ...]:
    """Each with its most typical boxes."""
    places = {(image.content, image.frame): place for place, image in enumerate(images)}
    place_of = {decision.collection.get(ref): places.get(ref.identity) for ref in decision.sample}
    listed = []
    for number, exemplars in decision.runners_up.items():
        ranked = sorted(exemplars, key=Prototype(exemplars).similarity, reverse=True)
        shown = [
            (place, to_boxes(image.to_image(box), images[place])[0].xyxy)
            for image, box in ranked
            if (place := place_of[image]) is not None
        ]
        listed.append(RunnerUp(number, shown[:_N_SHOWN]))
    return tuple(listed)


def _is_common(exemplars: list[Exemplar], collection: Collection) -> bool:
    similarity = np.mean([*map(Prototype(exemplars).similarity, exemplars)])
    return bool(similarity >= collection.recipe.params.presence.min_common_similarity)


def _is_small(exemplars: list[Exemplar], collection: Collection) -> bool:
    area = np.median([boxes.areas(box.xyxy) for _, box in exemplars])
    return bool(area < collection.recipe.params.hypotheses.small_side**2)


def _objects(
    guidance: list[Guidance], finder: ObjectFinder, first: list[Exemplar]
) -> tuple[Objects, list[str]]:
    objects, messages = {}, []
    for number, each in enumerate(guidance):
        message: str | None = _UNKNOWN.format(each.name)
        if not each.is_unknown:
            others = [other for other in guidance if other is not each]
            localiser = finder.next_object(each, others, [] if number else first)
            objects[number] = localiser, each
            message = finder.warning_about(localiser, each)
        if message:
            warnings.warn(message, stacklevel=4)
            messages.append(message)
    return objects, messages
