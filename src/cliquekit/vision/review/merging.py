"""Taking what a job finds into the result as it is by then. A person's boxes never change."""

from collections.abc import Sequence
from dataclasses import replace

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets.records import class_key
from cliquekit.vision.labels import Box, LabelledCollection, LabelledImage
from cliquekit.vision.learning.merging import relabelled
from cliquekit.vision.review.store import Store
from cliquekit.vision.review.tasks import Learnt, NewBoxes, Suggestions, key_of


def receive(store: Store, message: NewBoxes | Learnt | Suggestions) -> None:
    with store.latest() as found:
        match message:
            case NewBoxes():
                _take_labels(store, found, message)
            case Learnt():
                # The earlier rounds show whether more labels still help.
                n_done, rounds = message.round["n_done"], found.settings.get("rounds", [])
                rounds = [each for each in rounds if each["n_done"] < n_done] + [message.round]
                store.commit({}, settings=found.settings | {"rounds": rounds}, warnings=[])
            case Suggestions():
                places = {key_of(found, image): n for n, image in enumerate(found.images)}
                suggested = tuple(places[key] for key in message.images if key in places)
                if suggested != found.suggested:
                    store.commit({}, suggested=suggested)


def _take_labels(store: Store, found: LabelledCollection, labels: NewBoxes) -> None:
    names = found.names
    if labels.is_discovery:
        names = names + [n for n in labels.names if class_key(n) not in map(class_key, names)]
    places = {class_key(name): number for number, name in enumerate(names)}
    if gone := [name for name in labels.names if class_key(name) not in places]:
        raise InputError(f"the class {gone[0]!r} was renamed or removed meanwhile. Learn again")
    numbers = [places[class_key(name)] for name in labels.names]

    def renumbered(boxes: list[Box]) -> list[Box]:
        return [replace(box, object=numbers[box.object]) for box in boxes]

    def cuts_by_number(cuts: Sequence[float | None]) -> list[float | None]:
        by_number = dict(zip(numbers, cuts, strict=False))
        return [by_number.get(number) for number in range(len(names))] if cuts else []

    images = {}
    for place, image in enumerate(found.images):
        new = labels.images.get(key_of(found, image))
        if new and not image.done and _is_same_picture(image, new):
            boxes, alternatives = renumbered(new.boxes), renumbered(new.alternatives)
            new = replace(
                new, boxes=boxes, alternatives=alternatives, cuts=cuts_by_number(new.cuts)
            )
            images[place] = relabelled(image, new)
    settings = found.settings | labels.settings
    if "cuts" in labels.settings:
        settings["cuts"] = cuts_by_number(labels.settings["cuts"])
    store.commit(images, names=names, settings=settings, runners_up=labels.runners_up)


def _is_same_picture(kept: LabelledImage, new: LabelledImage) -> bool:
    is_same_size = (kept.width, kept.height) == (new.width, new.height)
    return is_same_size and new.content.startswith(kept.content)
