"""Showing each image, and its labels, to a detector that was fitted without it."""

import logging
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError, needing_extra
from cliquekit._io.hashing import value_hash
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.auditing.params import AuditParams
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.features.stages import Network, Stage
from cliquekit.vision.labels.records import Box, LabelledImage, Labels, locate_image, to_detections
from cliquekit.vision.learning import problem
from cliquekit.vision.learning.sources import list_result_sources
from cliquekit.vision.learning.training_set import TrainingSet, choose_sources, open_training_set
from cliquekit.vision.learning.views import Scale
from cliquekit.vision.media.images import ImageRef

logger = logging.getLogger(__name__)


class Probed(NamedTuple):
    """What the detector makes of one image. Corners run from 0 to 1."""

    image: LabelledImage
    fold: int
    labels: list[Box]
    ignored: Floats
    # The labels, then each made loose, then each put anywhere. They are scored by objectness.
    probes: Detections
    refined: Detections  # where the detector would move each probe
    found: Detections  # its own boxes


def probe_images(
    labels: Labels,
    images: Sequence[LabelledImage],
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    params: AuditParams,
    callback: Callback | None,
) -> list[Probed]:
    """Probe each distinct image. With under two labelled ones, nothing can be left out."""
    distinct = {(i.content, i.frame): i for i in reversed(images)}
    images = [image for image in images if distinct[image.content, image.frame] is image]
    refs = [locate_image(labels, image) for image in images]
    if not (training := _choose_training_set(labels, {*refs}, extractor.cache, params)):
        return []
    weights, backbone, scale = fit_folds(training, extractor, n_jobs, seed, callback)
    fold_of = {
        image.ref: problem.choose_fold(place, len(training.images))
        for place, image in enumerate(training.images)
    }
    inputs, fold = [], 0
    for image, ref in zip(images, refs, strict=True):
        # No fit has seen the others. They go with their neighbours, which may be near duplicates.
        fold = fold_of.get(ref, fold)
        xyxy = _make_probes(to_detections(_list_labels(image), image).xyxy, ref, seed, params)
        inputs.append({"xyxy": xyxy, "fold": np.array(fold)})

    # A stage gets only pixels and earlier stages' outputs, so the boxes pose as such an output.
    parts = (each[key].tobytes() for each in (*weights.values(), *inputs) for key in sorted(each))
    digest = value_hash(*parts)
    given = Stage(f"probes 1 {digest}", _refuse_to_load)
    stage = Stage(f"probing 2 {digest}", partial(_load_prober, backbone, scale, weights, given))
    for ref, arrays in zip(refs, inputs, strict=True):
        extractor.cache.put(given.key_for(ref), arrays)
    logger.info("Predicting each image from the fit that left it out.")
    (extractor := extractor.with_stages([given, stage])).extract(refs, callback)
    return [
        _gather_outputs(image, arrays, extractor.outputs(ref)[stage])
        for image, ref, arrays in zip(images, refs, inputs, strict=True)
        if ref in extractor.done
    ]


def _choose_training_set(
    labels: Labels, refs: set[ImageRef], cache: Cache, params: AuditParams
) -> TrainingSet | None:
    # What is untidy has been said on opening.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        sources = [s for s in list_result_sources(labels) if s.ref in refs and s.image.boxes]
        try:
            chosen = choose_sources(sources, params.max_fitted_images)
            training = open_training_set(chosen, labels.classes, cache, in_pieces=False)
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
    """Fit a head without each fold. Also return the backbone's networks, and its scale."""
    extracted = problem.extract_views(training, (), extractor, seed, callback)
    logger.info("Fitting without each part of the images.")
    with needing_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.few_shot import fitting
    with hardware.using(n_jobs):
        weights = fitting.fit_folds(problem.pose_problem(training, extracted), seed)
    return weights, extracted.networks, extracted.scale


def _list_labels(image: LabelledImage) -> list[Box]:
    return [box for box in image.boxes if box.present and not box.is_ignored]


def _make_probes(xyxy: Floats, ref: ImageRef, seed: int, params: AuditParams) -> Floats:
    random = np.random.default_rng([seed, int(value_hash(*ref.identity)[:8], 16)])
    sides, centres = boxes.sides(xyxy), (xyxy[:, :2] + xyxy[:, 2:]) / 2
    signs = np.where(random.random((len(xyxy), 1)) < params.grown_share, 1, -1)
    stretched = sides * np.exp(signs * random.uniform(*params.stretch, sides.shape))
    shifted = centres + sides * random.uniform(-params.shift, params.shift, sides.shape)
    anywhere = sides / 2 + (1 - sides) * random.random(sides.shape)
    parts = ((centres, sides), (shifted, stretched), (anywhere, sides))
    return boxes.from_centres(np.vstack([np.hstack(part) for part in parts]))


def _gather_outputs(image: LabelledImage, given: Arrays, output: Arrays) -> Probed:
    ignored = to_detections([b for b in image.boxes if b.present and b.is_ignored], image).xyxy
    return Probed(
        image,
        int(given["fold"]),
        _list_labels(image),
        ignored,
        Detections(given["xyxy"], output["probe_scores"], features=output["probe_features"]),
        Detections(output["refined_xyxy"], output["refined_scores"]),
        Detections(output["xyxy"], output["scores"], features=output["features"]),
    )


def _load_prober(
    backbone: Any, scale: Scale, weights: dict[int, Arrays], given: Stage, device: str
) -> Network:
    from cliquekit.vision.models.few_shot.backbone import Backbone
    from cliquekit.vision.models.few_shot.prober import Prober

    prober = Prober(Backbone(backbone, scale.density, device), weights, scale.long_side)
    return lambda images, earlier: [
        prober.probe(image, each[given]["xyxy"], int(each[given]["fold"]))
        for image, each in zip(images, earlier, strict=True)
    ]


def _refuse_to_load(device: str) -> Network:
    raise InputError("the cache was changed during the audit. Run it again")
