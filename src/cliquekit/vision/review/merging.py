"""Taking a job's boxes into the result as it is by then, and taking them back."""

from collections.abc import Callable
from dataclasses import replace

from cliquekit._io.errors import InputError
from cliquekit.vision.boxes import find_overlaps
from cliquekit.vision.labels.classes import join_classes
from cliquekit.vision.labels.merge import merge_boxes
from cliquekit.vision.labels.ownership import list_refinements
from cliquekit.vision.labels.records import (
    LabelledImage,
    Labels,
    Settings,
    locate_image,
    renumber_classes,
    to_detections,
)
from cliquekit.vision.review.store import Store
from cliquekit.vision.review.tasks import Learnt, NewBoxes

_N_ROUNDS = 10
_SAME_THING_IOU = 0.7  # two classes may also overlap, as a rider and a bicycle do


def receive(store: Store, message: NewBoxes | Learnt) -> None:
    with store.latest() as labels:
        if isinstance(message, Learnt):
            # The earlier rounds show whether more labels still help.
            n_done, rounds = message.round["n_done"], labels.settings.get("rounds", [])
            rounds = [each for each in rounds if each["n_done"] < n_done] + [message.round]
            store.commit(
                {}, settings=labels.settings | {"rounds": rounds[-_N_ROUNDS:]}, warnings=[]
            )
        elif message.is_discovery:
            _move_tracks(message.labels, labels)
            _take_boxes(store, message, _merge_discovery, labels.settings)
        else:
            _take_boxes(store, message, _merge_image, labels.settings)


def receive_refit(
    store: Store, message: NewBoxes | Learnt, before: Labels, open_place: int
) -> None:
    """Take in what a refit of `before` sends. It changes no setting, and not the open image."""
    if isinstance(message, Learnt):
        receive(store, message)
        return
    with store.latest() as labels:
        if (labels.names, labels.settings.get("cuts")) != (
            before.names,
            before.settings.get("cuts"),
        ):
            return  # its boxes are for classes or cuts that the person has changed since
        new = {locate_image(message.labels, image): image for image in message.labels.images}
        pairs = (
            (n, kept, new.get(locate_image(labels, kept))) for n, kept in enumerate(labels.images)
        )
        store.commit(
            {n: _merge_image(kept, own) for n, kept, own in pairs if own and n != open_place}
        )


def _move_tracks(discovered: Labels, kept: Labels) -> None:
    """Number the discovered tracks after those that stay, of which discovery knew nothing."""
    boxes = (box for image in kept.images for box in image.boxes)
    staying = (b for b in boxes if b.checked or kept.names[b.object] not in discovered.names)
    last = max((box.track or 0 for box in staying), default=0)
    for box in (box for image in discovered.images for box in image.boxes):
        box.track = box.track and box.track + last


def restore_boxes(store: Store, earlier: Labels) -> None:
    """Bring back the models' boxes of an earlier state. What a person has done since stays."""

    def restore(kept: LabelledImage, old: LabelledImage) -> LabelledImage:
        if _list_work(kept) == _list_work(old):
            return replace(old, split=kept.split, left_out=kept.left_out, findings=kept.findings)
        boxes = [box for box in old.boxes if not box.checked]
        merged = merge_boxes(kept, replace(old, boxes=boxes, searched_for=kept.searched_for))
        return replace(merged, learnt_from=old.learnt_from)

    suggested = [locate_image(earlier, earlier.images[place]) for place in earlier.suggested]
    with store.latest():
        _take_boxes(store, NewBoxes(earlier, suggested), restore, Settings())


def _list_work(image: LabelledImage) -> tuple[object, ...]:
    """List all that a person has decided in an image."""
    checked = (box for box in image.boxes if box.checked)
    boxes = {(box.object, box.xyxy, box.present, *list_refinements(box)) for box in checked}
    return boxes, image.done_for, image.done_regions


def _merge_discovery(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """Merge, and drop a model's boxes of other classes on the very things that were found."""
    found = to_detections([box for box in new.boxes if box.present], new)
    rows, _, ious = find_overlaps(to_detections(kept.boxes, kept).xyxy, found.xyxy)
    stale = {*rows[ious > _SAME_THING_IOU].tolist()}
    boxes = [box for row, box in enumerate(kept.boxes) if box.checked or row not in stale]
    return _merge_image(replace(kept, boxes=boxes), new)


def _merge_image(kept: LabelledImage, new: LabelledImage) -> LabelledImage:
    """Merge the job's copy of an image, which has a person's boxes as they were at its start."""
    # Tracks are numbered anew in each run, so a checked box takes the number of its copy.
    copies = {(box.object, box.xyxy): box for box in new.boxes if box.checked}
    boxes = [
        replace(box, track=(box if box.track_checked else copy).track, mask=box.mask or copy.mask)
        if box.checked and (copy := copies.get((box.object, box.xyxy)))
        else box
        for box in kept.boxes
    ]
    new = replace(new, boxes=[box for box in new.boxes if not box.checked])
    return merge_boxes(replace(kept, boxes=boxes, learnt_from=new.learnt_from), new)


def _take_boxes(
    store: Store,
    message: NewBoxes,
    combine: Callable[[LabelledImage, LabelledImage], LabelledImage],
    lasting: Settings,
) -> None:
    """Commit a job's images and settings. Of the `lasting` settings, those that it lacks stay."""
    labels, theirs = store.labels, message.labels
    classes, numbers = join_classes(labels.classes, theirs.classes)
    if len(classes) > len(labels.classes) and not message.is_discovery:
        gone = classes[len(labels.classes)].name
        raise InputError(f"the class {gone!r} was renamed or removed meanwhile")
    # Images go by their files, since their places may have changed meanwhile.
    places = {locate_image(labels, image): place for place, image in enumerate(labels.images)}
    their_places = [places.get(locate_image(theirs, image)) for image in theirs.images]
    images = {
        place: combine(labels.images[place], renumber_classes(new, numbers, len(classes)))
        for place, new in zip(their_places, theirs.images, strict=True)
        if place is not None and labels.images[place].size == new.size
    }
    settings = lasting | theirs.settings
    if "rounds" in labels.settings:
        settings["rounds"] = labels.settings["rounds"]
    if cuts := dict(zip(numbers, theirs.settings.get("cuts", []), strict=False)):
        settings["cuts"] = [*map(cuts.get, range(len(classes)))]
    if message.is_discovery:
        settings["discovered_id"] = classes[numbers[0]].id
        # The class's cut was for the scores that it had.
        old_cuts = enumerate(settings.get("cuts", []))
        settings["cuts"] = [None if number == numbers[0] else cut for number, cut in old_cuts]
    if not any(cut is not None for cut in settings.get("cuts", [])):
        settings.pop("cuts", None)
    store.commit(
        images,
        names=[each.name for each in classes],
        classes=classes,
        settings=settings,
        labelled_by=theirs.labelled_by,
        warnings=theirs.warnings,
        suggested=tuple(places[key] for key in message.suggested if key in places),
        runners_up=tuple(
            replace(
                each, boxes=[(at, b) for n, b in each.boxes if (at := their_places[n]) is not None]
            )
            for each in theirs.runners_up
        ),
    )
