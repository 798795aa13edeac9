"""`learn`, step by step: labels, views, backbone, head, calibration."""

import logging
import os
import warnings
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from typing import Any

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
from cliquekit.vision.learning.problem import Extracted, extract_views, pose_problem
from cliquekit.vision.learning.report import advice_on, report_on
from cliquekit.vision.learning.scale import measure_scale
from cliquekit.vision.learning.sources import list_sources
from cliquekit.vision.learning.training_set import TrainingSet, open_training_set
from cliquekit.vision.learning.unlabelled import find_unlabelled
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.result import Discovery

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
        Some of those that have no labels are learnt from too.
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
    listing = list_sources(labels, images, [split] if isinstance(split, str) else split)
    training = open_training_set(listing.sources, listing.classes, extractor.cache)

    def fit_without(refs: Collection[ImageRef], unlabelled: Sequence[ImageRef]) -> Model:
        chosen = training._replace(images=[i for i in training.images if i.ref not in refs])
        return _fit_model(chosen, unlabelled, extractor, n_jobs, seed, callback)

    left_out: set[ImageRef] = set()
    if empty := [image.ref for image in training.images if image.may_be_unlabelled]:
        first = fit_without({*empty}, ())
        left_out = find_unlabelled(empty, first, extractor, tuned.unlabelled, callback)
    model = fit_without(
        left_out, [*listing.unlabelled, *(r for r in empty if r in left_out and not r.part)]
    )
    for advice in advice_on(model.header.report):
        warnings.warn(advice, stacklevel=2)
    return Detector(model)


def _fit_model(
    training: TrainingSet,
    unlabelled: Sequence[ImageRef],
    extractor: Extractor,
    n_jobs: int | None,
    seed: int,
    callback: Callback | None,
) -> Model:
    # 1. Choose how large the objects are to be seen, and run the backbone on views of the images.
    tuned = params.DEFAULT
    extracted = extract_views(training, unlabelled, extractor, seed, callback)

    # 2. Fit the head, and try it on each image that a fit has left out.
    logger.info("Fitting and cross-validating.")
    weights, held_out = _fit_head(training, extracted, n_jobs and count_jobs(n_jobs), seed)

    # 3. Turn its outputs into chances, choose the cut, and measure each class.
    calibration = calibrate(held_out, tuned.calibration)
    cut = round(cut_for(held_out, calibration, tuned.calibration), 3)
    if len({image.ref.whole for image in training.images}) == 1:
        # The pieces of one image are too alike: they promise a higher F1, and so a higher cut,
        # than other ground bears out.
        cut = min(cut, tuned.calibration.usual_cut)
    complete = [image for image in held_out if image.is_complete]  # only they show every false box
    prints = {
        i.ref.whole: list_fingerprints(i.ref, extractor.hash_pixels(i.ref)) for i in training.images
    }
    done = {i.ref.whole for i in training.images if not (i.open_classes or i.is_region)}
    header = Header(
        classes=training.classes,
        learnt=training.learnt,
        cuts=[cut] * len(training.classes),
        backbone=extracted.networks,
        long_side=extracted.scale.long_side,
        density=extracted.scale.density,
        scale=measure_scale(training.images, extracted.scale.long_side),
        report=report_on(training, complete or held_out, calibration, cut),
        learnt_from=[each for own in prints.values() for each in own],
        fully_labelled=[each for ref, own in prints.items() if ref in done for each in own],
    )
    return Model(header, weights | {"calibration": np.array(calibration, np.float32)})


def _fit_head(
    training: TrainingSet, extracted: Extracted, n_jobs: int | None, seed: int
) -> tuple[Arrays, list[HeldOutImage]]:
    with needing_extra("vision"):
        from cliquekit.vision.models import hardware
        from cliquekit.vision.models.few_shot.fitting import fit_head
    with hardware.using(n_jobs):
        weights, predictions = fit_head(pose_problem(training, extracted), seed)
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
