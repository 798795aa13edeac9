"""`learn`, step by step: labels, views, backbone, head, calibration."""

import json
import logging
import os
import warnings
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.arguments import count_jobs
from cliquekit._io.errors import needing_extra
from cliquekit.vision import runs
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Callback, Extractor
from cliquekit.vision.learning import params
from cliquekit.vision.learning.calibration import HeldOutImage, calibrate, cut_for, held_out_image
from cliquekit.vision.learning.detector import Detector
from cliquekit.vision.learning.model import Header, Model, list_fingerprints
from cliquekit.vision.learning.report import advice_on, report_on
from cliquekit.vision.learning.sources import list_sources
from cliquekit.vision.learning.stages import view_stage
from cliquekit.vision.learning.training_set import TrainingSet, open_training_set
from cliquekit.vision.learning.unlabelled import find_unlabelled
from cliquekit.vision.learning.views import Scale, View, growth_for, scale_for, views_of
from cliquekit.vision.media.images import ImageRef, identify
from cliquekit.vision.result import Discovery

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.fitting import Problem

logger = logging.getLogger(__name__)


def learn(
    labels: Discovery | str | os.PathLike[str],
    images: Any = None,
    *,
    split: str | Sequence[str] = (),
    device: str = "auto",
    cache_dir: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    seed: int | None = 0,
    callback: Callable[[int, int], object] | None = None,
) -> Detector:
    """Learn a detector from a few labelled images.

    Parameters
    ----------
    labels : Discovery, str or path-like
        A result, or anything that `load` opens: COCO, VOC, YOLO, CVAT or labelme. An image
        that annotations list is fully labelled, unless it has no box and clearly shows objects.
        In a result, a `done` image is. Elsewhere checked boxes count, and the surest others.
    images : str, path-like or list, optional
        Where the photos are, unless they lie beside the annotations or where the result says.
    split : str or sequence of str, optional
        The splits to learn from, such as "val". By default "train", if the labels have it.
    device, cache_dir, n_jobs, executor
        As for `discover`. They concern the backbone: the head is fitted on this machine's CPU.
    seed : int or None, default 0
        For the views of the images, and the boxes in them, that are drawn to learn from.
    callback : callable, optional
        Gets the number of views done and their total, as the backbone goes along.

    Returns
    -------
    Detector
        Its `report` has each class's cross-validated precision and recall. Untidy labels, and
        classes that are confused or too rare, give warnings.

    Raises
    ------
    InputError
        If an argument cannot be used, or no box can.
    ModelError
        If a network cannot be downloaded.

    Examples
    --------
    >>> from cliquekit import vision
    >>> _ = vision.discover("photos/", name="tile").export("data/", "coco")
    >>> vision.learn("data/coco/annotations.json").names
    ['tile']
    """
    seed, tuned = runs.check_seed(seed), params.DEFAULT
    extractor = Extractor([], Cache(cache_dir), runs.check_resources(device, n_jobs, executor))
    sources, classes = list_sources(labels, images, [split] if isinstance(split, str) else split)
    training = open_training_set(sources, classes, tuned.views.max_images)

    def fit_without(refs: Collection[ImageRef]) -> Model:
        chosen = [image for image in training.images if image.ref not in refs]
        return _fit_model(training._replace(images=chosen), extractor, n_jobs, seed, callback)

    empty = [image.ref for image in training.images if image.may_be_unlabelled]
    model = fit_without(empty)
    if empty:
        unlabelled = find_unlabelled(empty, model, extractor, tuned.unlabelled, callback)
        model = model if len(unlabelled) == len(empty) else fit_without(unlabelled)
    for advice in advice_on(model.header.report):
        warnings.warn(advice, stacklevel=2)
    return Detector(model)


def _fit_model(
    training: TrainingSet,
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    callback: Callback | None,
) -> Model:
    # 1. Choose how large the objects are to be seen, and run the backbone on views of the images.
    tuned = params.DEFAULT
    scale, views, maps = extract_views(training, extractor, seed, callback)

    # 2. Fit the head, and try it on each image that a fit has left out.
    logger.info("Fitting and cross-validating.")
    weights, held_out = _fit_head(training, views, maps, scale, n_jobs and count_jobs(n_jobs), seed)

    # 3. Turn its outputs into chances, choose the cut, and measure each class.
    calibration = calibrate(held_out, tuned.calibration)
    cut = round(cut_for(held_out, calibration, tuned.calibration), 3)
    complete = [image for image in held_out if image.is_complete]  # only they show every false box
    prints = [(image, _fingerprint_image(image.ref, extractor)) for image in training.images]
    header = Header(
        classes=training.classes,
        learnt=training.learnt,
        cuts=[cut] * len(training.classes),
        backbone=json.loads(str(maps[0]["networks"])),
        long_side=scale.long_side,
        density=scale.density,
        report=report_on(training, complete or held_out, calibration, cut),
        learnt_from=[each for _, own in prints for each in own],
        fully_labelled=[each for image, own in prints if not image.open_classes for each in own],
    )
    return Model(header, weights | {"calibration": np.array(calibration, np.float32)})


def _fingerprint_image(ref: ImageRef, extractor: Extractor) -> list[str]:
    ref = identify(ref.path, ref.frame) if ref.path else ref
    return list_fingerprints(ref, extractor.hash_pixels(ref))


def extract_views(
    training: TrainingSet, extractor: Extractor, seed: int, callback: Callback | None
) -> tuple[Scale, list[View], list[Arrays]]:
    """Choose the scale, draw the views, and return them with the backbone's maps."""
    scale = scale_for(training.images, params.DEFAULT.scale)
    n_images, long_side = len(training.images), scale.long_side
    logger.info("Learning from %d images, at a long side of %d pixels.", n_images, long_side)
    views, stage = (
        [*views_of(training, scale, params.DEFAULT.views, seed)],
        view_stage(scale.density),
    )
    refs, extractor = [identify(view.pixels) for view in views], extractor.with_stages([stage])
    extractor.extract(refs, callback)
    return scale, views, [extractor.outputs(ref)[stage] for ref in refs]


def choose_fold(place: int, n_images: int) -> int:
    """Neighbours stay together, since frames of a video would vouch for each other."""
    return place * params.DEFAULT.head.n_folds // n_images


def pose_problem(
    training: TrainingSet, views: list[View], maps: list[Arrays], scale: Scale
) -> "Problem":
    """Join the views with their maps and their images' labels."""
    from cliquekit.vision.models.few_shot.fitting import Problem
    from cliquekit.vision.models.few_shot.sampling import LabelledView

    tuned, n_images = params.DEFAULT, len(training.images)
    labelled = [
        LabelledView(
            packed,
            np.divide(view.pixels.size, scale.long_side),
            view.objects,
            view.ignored,
            training.images[view.image].is_complete,
            training.images[view.image].open_classes,
            choose_fold(view.image, n_images),
            view.zoom,
            view.is_upright,
            view.is_whole,
        )
        for view, packed in zip(views, maps, strict=True)
    ]
    n_boxes = int(tuned.head.n_boxes * growth_for(n_images, tuned.views))
    return Problem(labelled, len(training.learnt), n_boxes, scale.long_side, tuned.head)


def _fit_head(
    training: TrainingSet,
    views: list[View],
    maps: list[Arrays],
    scale: Scale,
    n_jobs: int | None,
    seed: int,
) -> tuple[Arrays, list[HeldOutImage]]:
    with needing_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.few_shot.fitting import fit_head
    with hardware.using(n_jobs):
        weights, predictions = fit_head(pose_problem(training, views, maps, scale), seed)
    return weights, [
        held_out_image(
            Detections(xyxy, objectness, features=class_scores),
            view.objects,
            view.ignored,
            is_complete=view.is_complete,
            open_classes=view.open_classes,
        )
        for view, xyxy, objectness, class_scores in predictions
    ]
