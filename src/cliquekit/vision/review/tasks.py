"""Do the work of the editor's long jobs: discovery, Learn, training and export.

Each task runs in the worker process, and returns a summary for the user. None writes result.json:
they `send` their results to the server, which merges them.
"""

import math
import time
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from cliquekit._io import defaults
from cliquekit._io.errors import InputError
from cliquekit.vision import discovery, learning
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.labels.ownership import is_complete
from cliquekit.vision.labels.records import LabelledImage, Labels, locate_image
from cliquekit.vision.learning.detecting.detection import DetectionRun
from cliquekit.vision.learning.detecting.scanning import Scanner
from cliquekit.vision.learning.measuring.report import average_report
from cliquekit.vision.learning.model import Model, read_model
from cliquekit.vision.learning.params import LEAST_LISTED_SHARE
from cliquekit.vision.media.images import ImageRef, is_large
from cliquekit.vision.result import Discovery
from cliquekit.vision.review.jobs import Progress, Send, WorkKept
from cliquekit.vision.runs import Run

_OPTIONS_OF_RUN = ("recipe", "proposer", "ranking", "embedder", "solver", "seed", "masks", "track")
_IMAGES_PER_SECOND_OF_WAIT = 300  # larger results wait longer, as each delivery rewrites all


class Options(NamedTuple):
    """Where the networks run, and where their outputs are cached."""

    device: str = defaults.DEVICE
    cache_dir: Path | None = None


@dataclass
class RoundScores:
    """A job's message with the scores of the detector that it has just learnt."""

    round: dict[str, Any]  # the `Round` of the page's types.d.ts


@dataclass
class NewBoxes:
    """A job's message with the images that it has labelled, and those to label next."""

    labels: Labels  # with some or all of the images
    suggested: list[ImageRef] = field(default_factory=list)
    is_discovery: bool = False  # its one class may be new


def discover(labels: Labels, params: dict[str, Any], options: Options, send: Send) -> str:
    """Discover the images' common object, and send its boxes.

    `params` has the fields of the page's Discover form, and may choose a runner-up.
    """
    paths = dict.fromkeys(path for i in labels.images if (path := locate_image(labels, i).path))
    # Reuse the last run's options, since a runner-up's number is valid only with those.
    run_options: dict[str, Any] = {k: v for k, v in labels.settings.items() if k in _OPTIONS_OF_RUN}
    result = discovery.discover(
        [path for path in paths if path.exists()],
        name=str(params["name"]).strip() or None,
        hint=str(params["hint"]).strip() or None,
        runner_up=(runner_up := int(params.get("runner_up", 0))),
        all_instances=bool(params["all_instances"]),
        fps=labels.settings.get("fps", defaults.FPS) or math.inf,
        callback=lambda done, total: send(Progress("Looking at the images", done, total)),
        **run_options,
        **options._asdict(),
    )
    result.settings["runner_up"] = runner_up
    send(NewBoxes(replace(result, _cache=None), is_discovery=True))
    send(WorkKept("The boxes that it found are kept. Undo takes them back."))
    n_boxed = sum(any(box.present for box in image.boxes) for image in result.images)
    return f"Found {result.names[0]!r} in {n_boxed:,} of {len(result.images):,} images."


def _fit_detector(labels: Labels, model_path: Path, options: Options, send: Send) -> Model:
    """Learn a detector, save it to `model_path`, send its scores, and return it."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            learning.learn(
                Discovery(**vars(labels)),
                callback=lambda *counts: send(Progress("Studying the labelled images", *counts)),
                **options._asdict(),
            ).save(model_path)
    finally:  # pass the warnings on even after a failure, which they may explain
        for warning in caught:
            warnings.warn(warning.message, stacklevel=1)
    model, advice = read_model(model_path), [str(warning.message) for warning in caught]
    report = [row for row in model.header.report if row["n_boxes"]]
    n_done = sum(image.done or len(image.done_regions) for image in labels.images)
    send(
        RoundScores(
            {"n_done": n_done, "report": report, "warnings": advice} | average_report(report)
        )
    )
    send(WorkKept("The new detector is kept, but it has relabelled no image."))
    send(Progress("Relabelling"))
    return model


def _prepare_detection(
    labels: Labels, model: Model, options: Options, *, is_own: bool = False
) -> tuple[Run, DetectionRun]:
    """Set up a run of the detector on the images of `labels`, without starting it.

    `is_own` says that it was learnt from this result, even if from none of these images.
    """
    scanner = Scanner(model, Cache(options.cache_dir), Resources(options.device))
    run = Run([], labels, 1, scanner.extractor)
    settings = run.inherit_settings(masks=False, track=False)
    settings["seed"] = labels.settings.get("seed", 0)
    return run, DetectionRun(run, model.header, scanner, settings, is_own=is_own)


def refit(labels: Labels, places: list[int], model_path: Path, options: Options, send: Send) -> str:
    """Learn a detector, and send new boxes for the images at the indexes `places`.

    Unlike `learn`, it uses the cuts that the result has, where it has any.
    """
    model = _fit_detector(labels, model_path, options, send)
    result_cuts = dict(enumerate(labels.settings.get("cuts", [])))
    cuts = [
        cut if (result_cut := result_cuts.get(n)) is None else result_cut
        for n, cut in enumerate(model.header.cuts)
    ]
    model = replace(model, header=replace(model.header, cuts=cuts))
    # A large image takes minutes, and tracks need all of a video's frames. Learn does those.
    images = [labels.images[place] for place in places]
    images = [image for image in images if not is_large(locate_image(labels, image))]
    if images and not any(b.track is not None for image in labels.images for b in image.boxes):
        _, detection = _prepare_detection(
            replace(labels, images=images), model, options, is_own=True
        )
        result = detection.run(lambda *counts: send(Progress("Relabelling the next", *counts)))
        images = [_drop_unlikely_boxes(image, dict(enumerate(cuts))) for image in result.images]
        send(NewBoxes(replace(detection.header, root=result.root, images=images)))
    return "Learnt."


def learn(labels: Labels, model_path: Path, options: Options, send: Send) -> str:
    """Learn a detector, relabel the images that are not done, and send the boxes in batches."""
    model = _fit_detector(labels, model_path, options, send)
    run, detection = _prepare_detection(labels, model, options)
    due = [entry for entry in run.entries if entry.is_due]
    seconds_between, next_time = 2 + len(labels.images) / _IMAGES_PER_SECOND_OF_WAIT, 0.0

    cuts = {number: model.header.cuts[number] for number in model.header.learnt}

    def deliver(batch: Labels, suggested: list[ImageRef]) -> None:
        """Send a batch of relabelled images, and the images that are suggested to label next."""
        images = [_drop_unlikely_boxes(image, cuts) for image in batch.images]
        send(NewBoxes(replace(detection.header, root=batch.root, images=images), suggested))
        if n_relabelled := sum(not entry.is_due for entry in due):
            counts = f"{n_relabelled:,} of {len(due):,} images"
            send(WorkKept(f"The new detector is kept, and its boxes in {counts}."))

    def deliver_ready() -> None:
        """Send the images that are relabelled by now, unless the last batch was too recent."""
        nonlocal next_time
        if time.monotonic() >= next_time:
            images = [entry.image for entry in detection.box_finished_images() if entry.image]
            deliver(
                replace(labels, images=images), [entry.ref for entry in detection.suggest_images()]
            )
            next_time = time.monotonic() + seconds_between

    # A large collection takes hours, so boxes are delivered as they come. But tracks and masks
    # are made at the end, and until then the old boxes are better than new ones without them.
    has_extras = any(map(detection.header.settings.get, ("masks", "track")))
    result = detection.run(
        lambda done, total: send(Progress("Relabelling", done, total)),
        None if has_extras else deliver_ready,
    )
    deliver(result, [locate_image(result, result.images[place]) for place in result.suggested])
    return f"Learnt, and relabelled {sum(not entry.is_due for entry in due):,} images."


def train_compact(labels: Labels, path: Path, seconds: float, options: Options, send: Send) -> str:
    """Train a compact detector for this many seconds, and save it. The result stays as it is."""
    send(WorkKept("Your labels are as they were. With the same labels and time, it resumes."))
    detector = learning.learn(
        Discovery(**vars(labels)),
        compact=True,
        time_limit=seconds,
        callback=lambda *counts: send(Progress("Training the compact model, in seconds", *counts)),
        **options._asdict(),
    )
    detector.save(path)
    trial = detector.trials[0]
    summary = f"Saved {path}. It takes {trial['milliseconds']:.0f} ms a frame"
    if trial["ap50"] is None:
        return f"{summary}."
    images = f"{trial['n_held_out']} held-out image{'s' * (trial['n_held_out'] != 1)}"
    return (
        f"{summary}, and has an AP50 of {trial['ap50']:.0f} on {images}, against {trial['truth']}."
    )


def _drop_unlikely_boxes(image: LabelledImage, cuts: dict[int, float]) -> LabelledImage:
    """Return the image without the unchecked, absent boxes that score far below their cut."""
    boxes = [
        box
        for box in image.boxes
        if box.present or box.checked or box.score >= LEAST_LISTED_SHARE * cuts.get(box.object, 0)
    ]
    return replace(image, boxes=boxes)


def export(labels: Labels, folder: Path, params: dict[str, Any], send: Send) -> str:
    """Export the labels to a subfolder of `folder` for each format.

    `params` has the fields of the page's Export form.
    """
    send(Progress("Copying the images"))
    send(WorkKept("Your labels are as they were. Export again before you use the data set."))
    is_chosen = [
        is_complete(i, len(labels.names)) or not params["only_done"] for i in labels.images
    ]
    if not any(is_chosen):
        raise InputError("no image is done yet for every class")
    # The other images stay in the list, marked as left out, since MOT numbers photos by index.
    images = [
        image if chosen else replace(image, left_out=True, needs_check=False)
        for image, chosen in zip(labels.images, is_chosen, strict=True)
    ]
    n_exported = Discovery(**vars(replace(labels, images=images))).export(
        folder, params["formats"], val=params["val"], backgrounds=bool(params["backgrounds"])
    )
    folders = ", ".join(str(folder / name) for name in params["formats"])
    return f"Exported {min(n_exported, sum(is_chosen)):,} of {len(images):,} images to {folders}."
