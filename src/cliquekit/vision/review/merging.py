"""Merge a job's boxes into the result, which may have been edited meanwhile, and undo that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from cliquekit._io.errors import InputError
from cliquekit.vision.boxes import find_overlaps
from cliquekit.vision.labels.classes import join_classes
from cliquekit.vision.labels.merge import merge_boxes
from cliquekit.vision.labels.ownership import list_checked_mask_and_track
from cliquekit.vision.labels.records import (
    LabelledImage,
    Labels,
    Settings,
    locate_image,
    renumber_classes,
    to_detections,
)
from cliquekit.vision.review.store import Store
from cliquekit.vision.review.tasks import NewBoxes, RoundScores

_MAX_ROUNDS = 10  # the most rounds of Learn whose scores are kept
# Boxes of two classes are on the same thing above this IoU. It is high, since different things
# may overlap too, as a rider and a bicycle do.
_SAME_THING_IOU = 0.7


class JobReceiver:
    """Commits one job's messages, and keeps the cuts that a person moves while it runs."""

    def __init__(self, store: Store, before: Labels) -> None:
        """`before` is the result that the job has started from."""
        self._store, self._known_cuts = store, _name_cuts(before)
        self._moved_names: set[str] = set()

    def receive(self, message: NewBoxes | RoundScores) -> None:
        """Commit a message. A cut that has changed since the last one was moved by a person."""
        with self._store.lock_latest() as labels:
            cuts = _name_cuts(labels)
            self._moved_names |= {name for name in cuts if cuts[name] != self._known_cuts.get(name)}
            moved_cuts = {name: cuts[name] for name in self._moved_names & cuts.keys()}
            commit_job_message(self._store, message, moved_cuts)
            self._known_cuts = _name_cuts(self._store.labels)


def _name_cuts(labels: Labels) -> dict[str, float]:
    """Return the cut of each class that has one, by its name."""
    pairs = zip(labels.names, labels.settings.get("cuts", []), strict=False)
    return {name: cut for name, cut in pairs if cut is not None}


def commit_job_message(
    store: Store, message: NewBoxes | RoundScores, moved_cuts: Mapping[str, float] | None = None
) -> None:
    """Commit what a job has sent to the store: the scores of a round of Learn, or new boxes.

    `moved_cuts` replace the job's cuts for the classes with those names.
    """
    with store.lock_latest() as labels:
        if isinstance(message, RoundScores):
            # Rounds with fewer done images are kept, to show whether more labels still help.
            n_done, rounds = message.round["n_done"], labels.settings.get("rounds", [])
            rounds = [earlier for earlier in rounds if earlier["n_done"] < n_done] + [message.round]
            store.commit(
                {}, settings=labels.settings | {"rounds": rounds[-_MAX_ROUNDS:]}, warnings=[]
            )
        elif message.is_discovery:
            _renumber_tracks(message.labels, labels)
            _commit_boxes(store, message, _merge_discovery, labels.settings, moved_cuts or {})
        else:
            _commit_boxes(store, message, _merge_image, labels.settings, moved_cuts or {})


def commit_refit_message(
    store: Store, message: NewBoxes | RoundScores, before: Labels, open_place: int
) -> None:
    """Commit what a background refit has sent: its scores, or its boxes.

    `before` is the result that it learnt from. Its boxes are dropped if the classes or cuts have
    changed since. The image at index `open_place`, which is open in the editor, is left alone.
    """
    if isinstance(message, RoundScores):
        commit_job_message(store, message)
        return
    with store.lock_latest() as labels:
        if (labels.names, labels.settings.get("cuts")) != (
            before.names,
            before.settings.get("cuts"),
        ):
            return  # its boxes are for classes or cuts that the person has changed since
        new_images = {locate_image(message.labels, image): image for image in message.labels.images}
        pairs = (
            (n, kept, new_images.get(locate_image(labels, kept)))
            for n, kept in enumerate(labels.images)
        )
        store.commit(
            {
                n: _merge_image(kept, new_image)
                for n, kept, new_image in pairs
                if new_image and n != open_place
            }
        )


def _renumber_tracks(discovered: Labels, kept: Labels) -> None:
    """Renumber the discovered tracks, in place, to come after the tracks that stay in `kept`.

    Discovery does not see the kept result, so its track numbers would clash with those.
    """
    boxes = (box for image in kept.images for box in image.boxes)
    staying = (b for b in boxes if b.checked or kept.names[b.object] not in discovered.names)
    last = max((box.track or 0 for box in staying), default=0)
    for box in (box for image in discovered.images for box in image.boxes):
        box.track = box.track and box.track + last


def restore_boxes(store: Store, earlier: Labels) -> None:
    """Undo a job: restore the model's boxes and the settings that the result had in `earlier`.

    What a person has done to the images since then stays.
    """

    def restore(kept: LabelledImage, old: LabelledImage) -> LabelledImage:
        """Return the image with its old unchecked boxes, and with a person's current work."""
        if _summarise_work(kept) == _summarise_work(old):
            return replace(old, split=kept.split, left_out=kept.left_out, findings=kept.findings)
        merged = merge_boxes(kept, replace(old, searched_for=kept.searched_for))
        return replace(merged, learnt_from=old.learnt_from)

    suggested = [locate_image(earlier, earlier.images[place]) for place in earlier.suggested]
    with store.lock_latest():
        _commit_boxes(store, NewBoxes(earlier, suggested), restore, Settings(), {})


def _summarise_work(image: LabelledImage) -> tuple[object, ...]:
    """Return a person's work in an image, to compare: checked boxes, done classes and regions."""
    checked = (box for box in image.boxes if box.checked)
    boxes = {
        (box.object, box.xyxy, box.present, *list_checked_mask_and_track(box)) for box in checked
    }
    return boxes, image.done_for, image.done_regions


def _merge_discovery(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """Merge discovery's boxes into an image, and drop unchecked boxes on the same things.

    The dropped boxes may be of any class, so that discovery under a new name leaves no doubles.
    """
    discovered = to_detections([box for box in new.boxes if box.present], new)
    rows, _, ious = find_overlaps(to_detections(kept.boxes, kept).xyxy, discovered.xyxy)
    stale = {*rows[ious > _SAME_THING_IOU].tolist()}
    boxes = [box for row, box in enumerate(kept.boxes) if box.checked or row not in stale]
    return _merge_image(replace(kept, boxes=boxes), new)


def _merge_image(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """Merge a job's unchecked boxes, from its copy `new` of an image, into the current `kept`.

    The checked boxes of `new` are as they were when the job started, so they only supply track
    numbers and missing masks, and show which objects its other boxes are not on.
    """
    # Tracks are numbered anew in each run, so a checked box takes the number of its copy.
    copies = {(box.object, box.xyxy): box for box in new.boxes if box.checked}
    boxes = [
        replace(box, track=(box if box.track_checked else copy).track, mask=box.mask or copy.mask)
        if box.checked and (copy := copies.get((box.object, box.xyxy)))
        else box
        for box in kept.boxes
    ]
    return merge_boxes(replace(kept, boxes=boxes, learnt_from=new.learnt_from), new)


def _apply_cuts(image: LabelledImage, cuts: Mapping[int, float], n_classes: int) -> LabelledImage:
    """Return a job's image with the unchecked boxes of some classes kept by other cuts."""
    if not cuts:
        return image
    boxes = [
        replace(box, present=box.score >= cuts[box.object])
        if box.object in cuts and not box.checked
        else box
        for box in image.boxes
    ]
    return replace(image, boxes=boxes, cuts=(*_replace_cuts(image.cuts, cuts, n_classes),))


def _replace_cuts(
    cuts: Sequence[float | None], new_cuts: Mapping[int, float], n_classes: int
) -> list[float | None]:
    """Return each class's cut: from `new_cuts` if it is there, and otherwise from `cuts`."""
    return [*map({**dict(enumerate(cuts)), **new_cuts}.get, range(n_classes))]


def _commit_boxes(
    store: Store,
    message: NewBoxes,
    combine: Callable[[LabelledImage, LabelledImage], LabelledImage],
    base_settings: Settings,
    moved_cuts: Mapping[str, float],
) -> None:
    """Commit a job's images, classes and settings to the store, whose lock the caller holds.

    `combine` merges each current image with the job's copy. `base_settings` are kept where the job
    has none, and `moved_cuts` in any case. An image whose size has changed is skipped. Raise
    InputError if a detector's class was renamed or removed meanwhile.
    """
    labels, job_labels = store.labels, message.labels
    classes, numbers = join_classes(labels.classes, job_labels.classes)
    if len(classes) > len(labels.classes) and not message.is_discovery:
        missing_name = classes[len(labels.classes)].name
        raise InputError(f"the class {missing_name!r} was renamed or removed meanwhile")
    # Images are matched by file, since their indexes may have changed while the job ran.
    places = {locate_image(labels, image): place for place, image in enumerate(labels.images)}
    job_places = [places.get(locate_image(job_labels, image)) for image in job_labels.images]
    own_cuts = {n: moved_cuts[name] for n, name in enumerate(labels.names) if name in moved_cuts}
    images = {
        place: combine(
            labels.images[place],
            _apply_cuts(renumber_classes(new, numbers, len(classes)), own_cuts, len(classes)),
        )
        for place, new in zip(job_places, job_labels.images, strict=True)
        if place is not None and labels.images[place].size == new.size
    }
    settings = base_settings | job_labels.settings
    if "rounds" in labels.settings:
        settings["rounds"] = labels.settings["rounds"]
    if cuts := dict(zip(numbers, job_labels.settings.get("cuts", []), strict=False)):
        settings["cuts"] = [*map(cuts.get, range(len(classes)))]
    if message.is_discovery:
        settings["discovered_id"] = classes[numbers[0]].id
        # Discovery has given the class new scores, to which its old cut does not apply.
        old_cuts = enumerate(settings.get("cuts", []))
        settings["cuts"] = [None if number == numbers[0] else cut for number, cut in old_cuts]
    if own_cuts:
        settings["cuts"] = _replace_cuts(settings.get("cuts", []), own_cuts, len(classes))
    if not any(cut is not None for cut in settings.get("cuts", [])):
        settings.pop("cuts", None)
    store.commit(
        images,
        names=[category.name for category in classes],
        classes=classes,
        settings=settings,
        labelled_by=job_labels.labelled_by,
        warnings=job_labels.warnings,
        suggested=tuple(places[key] for key in message.suggested if key in places),
        runners_up=tuple(
            replace(
                runner_up,
                boxes=[(at, b) for n, b in runner_up.boxes if (at := job_places[n]) is not None],
            )
            for runner_up in job_labels.runners_up
        ),
    )
