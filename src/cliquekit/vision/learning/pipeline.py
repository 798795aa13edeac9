"""Provide `learn`, which opens the labels and fits a frozen or a compact detector to them."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from numbers import Real
from typing import Any

from cliquekit._io import defaults
from cliquekit._io.errors import InputError
from cliquekit.vision import runs
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.learning.compact.clock import TrainingClock
from cliquekit.vision.learning.compact.pipeline import learn_compact
from cliquekit.vision.learning.detector import Detector
from cliquekit.vision.learning.fitting.frozen import learn_frozen
from cliquekit.vision.learning.measuring.report import list_advice
from cliquekit.vision.learning.preparing.sources import list_sources
from cliquekit.vision.learning.preparing.training_set import open_training_set
from cliquekit.vision.result import Discovery


class LearningInterrupted(KeyboardInterrupt):
    """Raised on Ctrl-C during a compact detector's training. `result` is the detector so far."""

    result: Detector


def learn(
    labels: Discovery | str | os.PathLike[str],
    images: Any = None,
    *,
    compact: bool = False,
    time_limit: float | None = None,
    split: str | Sequence[str] = (),
    device: str = defaults.DEVICE,
    cache_dir: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    seed: int | None = defaults.SEED,
    callback: Callable[[int, int], object] | None = None,
) -> Detector:
    """Learn a detector from a few labelled images.

    Parameters
    ----------
    labels : Discovery, str or path-like
        A result, or anything that `load` opens: COCO, VOC, YOLO, CVAT or labelme. An image
        that annotations list is fully labelled, unless it has no box and clearly shows objects.
        So is a result's `done` image. In its other images, the boxes that a person has checked
        count, and so do the surest unchecked ones.
    images : str, path-like or list, optional
        Where the photos are, unless they lie beside the annotations or where the result says.
        Some of those that have no labels are learnt from too.
    compact : bool, default False
        Train a small, fast network to deploy. The usual, frozen detector labels the unlabelled
        images for it.
    time_limit : float, optional
        With `compact`, the seconds that the whole call may take; 600 by default. A rerun resumes.
    split : str or sequence of str, optional
        The splits to learn from, such as "val". By default "train", if the labels have it.
    device, cache_dir, n_jobs, executor
        As for `discover`. The frozen detector's head is fitted on this machine's CPU, and a
        compact network is trained on this machine's `device`.
    seed : int or None, default 0
        For the views of the images, and the boxes in them, that are drawn to learn from.
    callback : callable, optional
        Gets the number of views done and their total, as the backbone goes along. With `compact`,
        it gets the seconds that have passed, and the limit.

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
    KeyboardInterrupt
        On Ctrl-C. If a compact network's training had begun, its `result` is the detector so far.

    Examples
    --------
    >>> from cliquekit import vision
    >>> _ = vision.discover("photos/", name="tile").export("data/", "coco")
    >>> vision.learn("data/coco/annotations.json").names
    ['tile']
    """
    clock = TrainingClock(_check_time_limit(time_limit, compact), callback)
    seed, splits = runs.check_seed(seed), [split] if isinstance(split, str) else split
    extractor = Extractor([], Cache(cache_dir), runs.check_resources(device, n_jobs, executor))
    listing = list_sources(labels, images, splits, with_validation=compact)
    training = open_training_set(listing.sources, listing.classes, extractor.cache)
    if compact:
        n_cores = None if executor else n_jobs  # with an executor, n_jobs counts its workers
        model, is_interrupted = learn_compact(training, listing, extractor, n_cores, seed, clock)
        if is_interrupted:
            interruption = LearningInterrupted()
            interruption.result = Detector(model)
            raise interruption
    else:
        model = learn_frozen(training, listing.unlabelled, extractor, n_jobs, seed, callback)
    for advice in list_advice(model.header.report):
        warnings.warn(advice, stacklevel=2)
    return Detector(model)


def _check_time_limit(time_limit: float | None, compact: bool) -> float:
    """Return the time limit in seconds, or its default. Raise InputError if it cannot be used."""
    if time_limit is None:
        return defaults.COMPACT_TIME_LIMIT
    if not compact:
        raise InputError("a time limit is for a compact detector. Add --compact, or compact=True")
    if not (isinstance(time_limit, Real) and 0 < time_limit < math.inf):
        raise InputError(f"time_limit must be a number of seconds above 0, not {time_limit!r}")
    return float(time_limit)
