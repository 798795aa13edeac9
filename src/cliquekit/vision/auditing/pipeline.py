"""Run `audit`: open the labels, predict each image from a fit that left it out, list findings."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cliquekit._io import defaults
from cliquekit.vision import boxes, runs
from cliquekit.vision.auditing import params
from cliquekit.vision.auditing.duplicates import find_duplicate_boxes, find_duplicate_images
from cliquekit.vision.auditing.judging import Judge
from cliquekit.vision.auditing.probing import probe_images
from cliquekit.vision.datasets.opening import check_no_foreign_result, find_result, relink_to_photos
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels.findings import Finding
from cliquekit.vision.labels.records import INTERRUPTED, LabelledImage, Labels, locate_image
from cliquekit.vision.media import file_search as media
from cliquekit.vision.result import Discovery, load

logger = logging.getLogger(__name__)


def audit(
    dataset: Discovery | str | os.PathLike[str],
    images: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    device: str = defaults.DEVICE,
    cache_dir: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    seed: int | None = defaults.SEED,
    callback: Callable[[int, int], object] | None = None,
) -> list[dict[str, Any]]:
    """Find the labels of a data set that are probably wrong. It needs no model of yours.

    Parameters
    ----------
    dataset : Discovery, str or path-like
        A result, or anything that `load` opens. It is not changed.
    images : str, path-like or list, optional
        Where the photos are, as for `load`.
    out : str or path-like, optional
        A folder in which to save the labels with their findings, for `cliquekit review`.
    device, cache_dir, n_jobs, seed, callback
        As for `learn`.

    Returns
    -------
    list of dict
        The findings, the likeliest first. Each has its `kind`, the path of its `image`, a `score`
        from 0 to 1 and, if it is about a box, `xyxy`. Those that a person has judged are left out.

    Raises
    ------
    InputError
        If the data set cannot be opened.
    ModelError
        If a network cannot be downloaded.

    Examples
    --------
    >>> from cliquekit import vision
    >>> result = vision.discover("photos/")
    >>> result.images[0].boxes *= 2
    >>> [(finding["kind"], finding["image"]) for finding in vision.audit(result)][0]
    ('duplicate_box', '0.png')
    """
    seed, resources = runs.check_seed(seed), runs.check_resources(device, n_jobs, None)
    if out is not None:
        check_no_foreign_result(Path(out).expanduser())
    result, labels = _open_with_photos(dataset, images)
    extractor, constants = Extractor([], Cache(cache_dir), resources), params.DEFAULT
    audited_images = [image for image in labels.images if _is_audited(image)]

    # 1. Compare each image's labels with the predictions of a fit that left it out.
    probed_images = probe_images(
        labels, audited_images, extractor, resources.n_jobs, seed, constants, callback
    )
    logger.info("Ranking the findings.")
    has_labels = any(probed_image.labels for probed_image in probed_images)
    pairs = [*Judge(probed_images, constants).list_findings(labels.classes)] if has_labels else []

    # 2. Look for boxes and images that are there twice.
    pairs += [
        (image, finding)
        for image in audited_images
        for finding in find_duplicate_boxes(image, labels, constants)
    ]
    extractor.extract([locate_image(labels, image) for image in audited_images])
    audited_images = [
        image for image in audited_images if locate_image(labels, image) in extractor.done
    ]
    sketches = [
        extractor.load_preview(locate_image(labels, image))["sketch"] for image in audited_images
    ]
    pairs += find_duplicate_images(audited_images, sketches, constants) if audited_images else []

    # 3. Replace the earlier findings, except those that a person has judged or a reader reported.
    for image in labels.images:
        image.findings = [
            finding for finding in image.findings if "state" in finding or "reason" in finding
        ]
        if reason := extractor.failures.get(locate_image(labels, image)):
            pairs.append((image, Finding(kind="broken", score=1, reason=reason)))
    for image, new in pairs:
        if not any(
            _is_same_finding(new, old) for old in image.findings if "state" in old or old == new
        ):
            image.findings.append(new)
    if out is not None:
        replace(result, root=labels.root, images=labels.images, _cache=extractor.cache).save(out)
    return sorted(_describe_findings(labels), key=lambda finding: -finding["score"])


def _open_with_photos(
    dataset: Discovery | str | os.PathLike[str], images: Any
) -> tuple[Discovery, Labels]:
    """Return the data set, and labels of it that point at the current photos and may be changed."""
    if isinstance(dataset, Discovery):
        return dataset, relink_to_photos(dataset, media.collect_sources(images) if images else [])
    result = load(dataset, images)
    # `load` has looked at the photos already, unless it read a result and was given none.
    if images is None and find_result(Path(dataset).expanduser()):
        return result, relink_to_photos(result, [])
    return result, result


def _is_audited(image: LabelledImage) -> bool:
    """Return whether to audit an image: it is labelled, not left out, and needs no check."""
    is_labelled = image.done or image.from_dataset or any(box.present for box in image.boxes)
    return is_labelled and not (image.left_out or image.needs_check)


def _is_same_finding(new: Finding, old: Finding) -> bool:
    """Return whether two findings report the same fault about the same box or image."""
    if (new["kind"], new.get("other")) != (old["kind"], old.get("other")):
        return False
    corners = [np.array([finding["xyxy"]]) for finding in (new, old) if "xyxy" in finding]
    return len(corners) < 2 or bool(boxes.iou(*corners)[0, 0] > boxes.SAME_IOU)


def _describe_findings(labels: Labels) -> Iterator[dict[str, Any]]:
    """Yield each undecided finding as `audit` returns it, with its image's path and class names.

    Skipped files follow, as findings of the kind "broken".
    """
    names = {category.id: category.name for category in labels.classes}
    for image in labels.images:
        for finding in (finding for finding in image.findings if "state" not in finding):
            description: dict[str, Any] = {"kind": finding["kind"], "image": image.path, **finding}
            for key in {"class_id", "new_class_id"} & description.keys():
                description[key.removesuffix("_id")] = names[description.pop(key)]
            yield description | ({} if image.frame is None else {"frame": image.frame})
    for entry in labels.skipped:
        if entry.reason != INTERRUPTED:
            yield {"kind": "broken", "image": entry.path, "score": 1, "reason": entry.reason}
