"""The long jobs: discovering, learning and relabelling, and exporting. They write no result."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit.vision import discovery, learning
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.scheduling import Resources
from cliquekit.vision.labels import LabelledCollection, LabelledImage, RunnerUp, ref_of
from cliquekit.vision.learning.detection import boxes_of
from cliquekit.vision.learning.model import fingerprint_of, read_model
from cliquekit.vision.learning.report import overall
from cliquekit.vision.learning.stages import detection_stage
from cliquekit.vision.learning.suggestions import Shortlist
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.result import Discovery
from cliquekit.vision.review.jobs import Progress, Send
from cliquekit.vision.worklist import labelled_refs

Key = tuple[Path | None, int | None]
"""An image's file and frame. Its place may change while a job runs."""

_OPTIONS_OF_RUN = ("recipe", "proposer", "ranking", "embedder", "solver", "seed", "masks", "track")
_LEAST_SHARE = 0.5  # of the cut. Boxes that the detector all but rules out would only be clutter.
_IMAGES_PER_SECOND_OF_WAIT = 300  # each delivery rewrites the whole result


class Options(NamedTuple):
    device: str = "auto"
    cache_dir: Path | None = None


@dataclass
class Learnt:
    round: dict[str, Any]  # the `Round` of the page's types.d.ts


@dataclass
class NewBoxes:
    names: list[str]  # that the boxes' numbers refer to
    images: dict[Key, LabelledImage]
    settings: dict[str, Any]
    is_discovery: bool = False  # so its names are new
    runners_up: tuple[RunnerUp, ...] = ()


@dataclass
class Suggestions:
    images: list[Key]


def key_of(found: LabelledCollection, image: LabelledImage) -> Key:
    return ref_of(found, image).path, image.frame


def discover(found: LabelledCollection, asked: dict[str, Any], options: Options, send: Send) -> str:
    paths = dict.fromkeys(path for i in found.images if (path := ref_of(found, i).path))
    # A runner-up's number holds for the options that it was found with.
    earlier = {key: found.settings[key] for key in _OPTIONS_OF_RUN if key in found.settings}
    result = discovery.discover(
        [path for path in paths if path.exists()],
        name=str(asked["name"]).strip() or None,
        hint=str(asked["hint"]).strip() or None,
        runner_up=(runner_up := int(asked.get("runner_up", 0))),
        all_instances=bool(asked["all_instances"]),
        fps=found.settings.get("fps", 1) or math.inf,
        callback=lambda done, total: send(Progress("Looking at the images", done, total)),
        **earlier,
        **options._asdict(),
    )
    images = {key_of(result, image): image for image in result.images}
    place_of = {key_of(found, image): place for place, image in enumerate(found.images)}
    places = [place_of.get(key_of(result, image)) for image in result.images]
    runners_up = tuple(
        replace(each, boxes=[(at, xyxy) for n, xyxy in each.boxes if (at := places[n]) is not None])
        for each in result.runners_up
    )
    settings = result.settings | {"runner_up": runner_up}
    send(NewBoxes(result.names, images, settings, is_discovery=True, runners_up=runners_up))
    n_boxed = sum(any(box.present for box in image.boxes) for image in result.images)
    return f"Found {result.names[0]!r} in {n_boxed:,} of {len(images):,} images."


def learn(found: LabelledCollection, model_path: Path, options: Options, send: Send) -> str:
    learning.learn(
        Discovery(**vars(found)),
        callback=lambda done, total: send(Progress("Studying the labelled images", done, total)),
        **options._asdict(),
    ).save(model_path)
    n_relabelled = _relabel(found, model_path, options, send)
    return f"Learnt, and relabelled {n_relabelled:,} images."


def _relabel(found: LabelledCollection, model_path: Path, options: Options, send: Send) -> int:
    """Deliver boxes and suggestions all along, since a large collection takes hours."""
    model, n_done = read_model(model_path), sum(image.done for image in found.images)
    header, stage = model.header, detection_stage(model, None)
    send(Learnt({"n_done": n_done, "report": header.report} | overall(header.report)))
    send(Progress("Relabelling"))
    due = {ref: image for ref, image in labelled_refs(found, []) if not image.done}
    # Files in a shuffled order, so that the first suggestions come from all over the collection.
    refs = sorted(due, key=lambda ref: value_hash(ref.path))
    extractor = Extractor([stage], Cache(options.cache_dir), Resources(options.device))
    shortlist, waiting = Shortlist(), dict(enumerate(refs))
    seconds_between, next_time = 2 + len(found.images) / _IMAGES_PER_SECOND_OF_WAIT, 0.0

    def labels_of(place: int, ref: ImageRef) -> LabelledImage:
        output = extractor.outputs(ref)[stage]
        if fingerprint_of(ref) not in header.learnt_from:
            shortlist.offer(place, ref.identity, output)
        boxes = boxes_of(output, due[ref], header.cuts, range(len(header.names)))
        boxes = [box for box in boxes if box.score >= _LEAST_SHARE * header.cuts[box.object]]
        return replace(due[ref], boxes=boxes, alternatives=[], cuts=header.cuts)

    def deliver() -> None:
        ready = [place for place, ref in waiting.items() if ref in extractor.done]
        images = {(refs[n].path, refs[n].frame): labels_of(n, waiting.pop(n)) for n in ready}
        send(NewBoxes(header.names, images, {"all_instances": True, "cuts": header.cuts}))
        send(Suggestions([(refs[n].path, refs[n].frame) for n in shortlist.choose(seed=0)]))

    def show(done: int, total: int) -> None:
        nonlocal next_time
        send(Progress("Relabelling", done, total))
        if time.monotonic() >= next_time:
            deliver()
            next_time = time.monotonic() + seconds_between

    extractor.extract(refs, show)
    deliver()
    return len(refs) - len(waiting)


def export(found: LabelledCollection, folder: Path, asked: dict[str, Any], send: Send) -> str:
    send(Progress("Copying the images"))
    images = [image for image in found.images if image.done or not asked["only_done"]]
    if not images:
        raise InputError("no image is done yet")
    n_exported, chosen = len(images), {*map(id, images)}
    if formats := [name for name in asked["formats"] if name != "mot"]:
        n_exported = Discovery(**vars(replace(found, images=images))).export(
            folder, formats, val=asked["val"], backgrounds=bool(asked["backgrounds"])
        )
    if "mot" in asked["formats"]:  # it numbers photos by their places, so none may be left out
        every = [each if id(each) in chosen else replace(each, boxes=[]) for each in found.images]
        Discovery(**vars(replace(found, images=every))).export(folder, "mot")
    places = ", ".join(str(folder / each) for each in asked["formats"])
    return f"Exported {n_exported:,} of {len(found.images):,} images to {places}."
