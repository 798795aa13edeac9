"""Run a detector on each image and its labels, using a fit that left the image out."""

import logging
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError, require_extra
from cliquekit._io.hashing import hash_values
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.auditing.params import AuditParams
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.stages import Network, Stage
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image, to_detections
from cliquekit.vision.learning.fitting import problem
from cliquekit.vision.learning.preparing.sources import list_result_sources
from cliquekit.vision.learning.preparing.training_set import (
    TrainingSet,
    draw_sources,
    open_training_set,
)
from cliquekit.vision.learning.preparing.views import Scale
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)


class ProbedImage(NamedTuple):
    """One image's labels with the detector's output for it. Corners run from 0 to 1."""

    image: LabelledImage
    fold: int
    labels: list[Box]
    ignored: Floats  # the corners of difficult boxes and crowds
    # The boxes that the detector is asked about, scored by objectness: the labels, then a loose
    # copy of each, then a copy of each at a random position.
    probes: Detections
    refined: Detections  # where the detector would move each probe
    detections: Detections  # the detector's own boxes


def probe_images(
    labels: Labels,
    images: Sequence[LabelledImage],
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    params: AuditParams,
    callback: Callback | None,
) -> list[ProbedImage]:
    """Fit a detector fold by fold, and run it on each image with the fit that left it out.

    Of images with the same content, only the first is probed. The list is empty if fewer than two
    images can be learnt from, since none can then be left out.
    """
    first_by_content = {(image.content, image.frame): image for image in reversed(images)}
    images = [image for image in images if first_by_content[image.content, image.frame] is image]
    refs = [locate_image(labels, image) for image in images]
    if not (training := _choose_training_set(labels, {*refs}, extractor.cache, params)):
        return []
    weights, backbone, scale = fit_folds(training, extractor, n_jobs, seed, callback)
    fold_of = {
        image.ref: problem.choose_fold(index, len(training.images))
        for index, image in enumerate(training.images)
    }
    inputs, fold = [], 0
    for image, ref in zip(images, refs, strict=True):
        # An image outside the training set could use any fit. It takes the fold of the image
        # before it, which may be its near duplicate.
        fold = fold_of.get(ref, fold)
        xyxy = _make_probes(to_detections(_list_labels(image), image).xyxy, ref, seed, params)
        inputs.append({"xyxy": xyxy, "fold": np.array(fold)})

    # A stage gets only pixels and the outputs of earlier stages. So the probes are put in the
    # cache as the output of a stage that never runs.
    parts = (
        arrays[key].tobytes() for arrays in (*weights.values(), *inputs) for key in sorted(arrays)
    )
    digest = hash_values(*parts)
    input_stage = Stage(f"probes 1 {digest}", _refuse_to_load)
    stage = Stage(
        f"probing 2 {digest}", partial(_load_prober, backbone, scale, weights, input_stage)
    )
    for ref, arrays in zip(refs, inputs, strict=True):
        extractor.cache.put(input_stage.make_cache_key(ref), arrays)
    logger.info("Predicting each image from the fit that left it out.")
    (extractor := extractor.with_stages([input_stage, stage])).extract(refs, callback)
    return [
        _gather_outputs(image, arrays, extractor.load_outputs(ref)[stage])
        for image, ref, arrays in zip(images, refs, inputs, strict=True)
        if ref in extractor.done
    ]


def _choose_training_set(
    labels: Labels, refs: set[ImageRef], cache: Cache, params: AuditParams
) -> TrainingSet | None:
    """Choose the labelled images that the detector is fitted to. Return None if under two."""
    # Warnings about an untidy data set were already given when it was opened.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        sources = [s for s in list_result_sources(labels) if s.ref in refs and s.image.boxes]
        try:
            chosen_sources = draw_sources(sources, params.max_fitted_images)
            training = open_training_set(chosen_sources, labels.classes, cache, in_pieces=False)
        except InputError:
            return None
    return training if len(training.images) > 1 else None


def fit_folds(
    training: TrainingSet,
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    callback: Callback | None,
) -> tuple[dict[int, Arrays], Any, Scale]:
    """Fit one detector head for each fold, on the images outside that fold.

    Return the heads' weights by fold, the backbone's networks, and the scale of its input.
    """
    views = problem.extract_views(training, (), extractor, seed, callback)
    logger.info("Fitting without each part of the images.")
    with require_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.few_shot import fitting
    with hardware.limit_threads(n_jobs):
        weights = fitting.fit_folds(problem.build_head_problem(training, views), seed)
    return weights, views.networks, views.scale


def _list_labels(image: LabelledImage) -> list[Box]:
    """List the boxes to audit: those that are present, and neither difficult nor a crowd."""
    return [box for box in image.boxes if box.present and not box.is_ignored]


def _make_probes(xyxy: Floats, ref: ImageRef, seed: int, params: AuditParams) -> Floats:
    """Stack the labels' corners, a loose copy of each, and a copy of each at a random position."""
    random = np.random.default_rng([seed, int(hash_values(*ref.identity)[:8], 16)])
    sides, centres = boxes.measure_sides(xyxy), (xyxy[:, :2] + xyxy[:, 2:]) / 2
    signs = np.where(random.random((len(xyxy), 1)) < params.grown_share, 1, -1)
    loose_sides = sides * np.exp(signs * random.uniform(*params.stretch, sides.shape))
    loose_centres = centres + sides * random.uniform(-params.shift, params.shift, sides.shape)
    random_centres = sides / 2 + (1 - sides) * random.random(sides.shape)
    parts = ((centres, sides), (loose_centres, loose_sides), (random_centres, sides))
    return boxes.from_centres(np.vstack([np.hstack(part) for part in parts]))


def _gather_outputs(image: LabelledImage, inputs: Arrays, output: Arrays) -> ProbedImage:
    """Build a `ProbedImage` from the probes and fold of an image, and the prober's output."""
    ignored_xyxy = to_detections([b for b in image.boxes if b.present and b.is_ignored], image).xyxy
    return ProbedImage(
        image,
        int(inputs["fold"]),
        _list_labels(image),
        ignored_xyxy,
        Detections(inputs["xyxy"], output["probe_scores"], features=output["probe_features"]),
        Detections(output["refined_xyxy"], output["refined_scores"]),
        Detections(output["xyxy"], output["scores"], features=output["features"]),
    )


def _load_prober(
    backbone: Any, scale: Scale, weights: dict[int, Arrays], input_stage: Stage, device: str
) -> Network:
    """Load the detector, and return a function that probes a batch of images.

    It takes each image's probes and fold from the output of `input_stage`.
    """
    from cliquekit.vision.models.few_shot.backbone import Backbone
    from cliquekit.vision.models.few_shot.prober import Prober

    prober = Prober(Backbone(backbone, scale.density, device), weights, scale.long_side)
    return lambda images, earlier: [
        prober.probe(image, outputs[input_stage]["xyxy"], int(outputs[input_stage]["fold"]))
        for image, outputs in zip(images, earlier, strict=True)
    ]


def _refuse_to_load(device: str) -> Network:
    """Raise InputError. This is the loader of the stage whose output is put in the cache.

    It is called only if that output has been deleted meanwhile.
    """
    raise InputError("the cache was changed during the audit. Run it again")
