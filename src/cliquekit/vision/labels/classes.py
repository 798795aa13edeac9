"""Classes, and the ids that they keep from a data set to a model, a result and an export."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

MAX_CLASS_ID = 9999  # YOLO and MOT list a name for every smaller id


@dataclass(frozen=True)
class Category:
    """A class of objects. Its place in a list may change, but its `id` does not."""

    id: int  # its number in YOLO files, from 0
    name: str
    coco_id: int | None = None  # None stands for id + 1
    attributes: dict[str, Any] = field(default_factory=dict)  # what other tools wrote about it

    @property
    def exported_name(self) -> str:
        """Its name, without the number that `tell_namesakes_apart` has added."""
        stated = str(self.attributes.get("name", self.name))
        return stated if self.name.startswith(f"{stated} (") else self.name


def normalise_name(name: str) -> str:
    """Return one spelling for all names that look the same, whichever system typed them."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def match_names(names: Sequence[str], known: Sequence[Category]) -> list[Category]:
    """Return a class for each name, after a program may have renamed, added or removed some."""
    if [*names] == [each.name for each in known]:
        return [*known]
    unclaimed = {each.name: each for each in known}
    spare_ids = count(max((each.id for each in known), default=-1) + 1)
    classes = []
    for place, name in enumerate(names):
        if name in unclaimed:
            classes.append(unclaimed.pop(name))
        elif place < len(known) and known[place].name not in names:
            classes.append(replace(known[place], name=name))
        else:
            classes.append(Category(next(spare_ids), name))
    return classes


def join_classes(
    known: Sequence[Category], others: Sequence[Category]
) -> tuple[list[Category], list[int]]:
    """Append the classes with new names. Also return the place of each of `others` in the list.

    A new class keeps its id, unless another class has that already.
    """
    classes, ids = [*known], {each.id for each in known}
    places = {normalise_name(each.name): place for place, each in enumerate(known)}
    spare_ids = count(max((each.id for each in (*known, *others)), default=-1) + 1)
    for each in others:
        if places.setdefault(normalise_name(each.name), len(classes)) == len(classes):
            is_taken = each.id in ids
            classes.append(replace(each, id=next(spare_ids), coco_id=None) if is_taken else each)
            ids.add(each.id)
    return classes, [places[normalise_name(each.name)] for each in others]


def tell_namesakes_apart(classes: Sequence[Category]) -> list[Category]:
    """Number each class whose name an earlier one has, since everything else goes by names."""
    counts, distinct = Counter[str](), []
    for each in classes:
        counts[name := normalise_name(each.name)] += 1
        attributes = each.attributes | {"name": each.name}
        renamed = replace(each, name=f"{each.name} ({counts[name]})", attributes=attributes)
        distinct.append(renamed if counts[name] > 1 else each)
    return distinct


def list_names_by_id(classes: Sequence[Category]) -> list[str]:
    """List the names so that each stands at its id. An id without a class is its own name."""
    names = {each.id: each.exported_name for each in classes}
    return [names.get(number, str(number)) for number in range(max(names, default=-1) + 1)]


def read_class(stored: dict[str, Any]) -> Category:
    """Read a class from the JSON of a result or a model. Raises ValueError."""
    if stored["id"] not in range(MAX_CLASS_ID + 1):
        raise ValueError(f"a class's id must be from 0 to {MAX_CLASS_ID}, not {stored['id']!r}")
    coco_id = None if stored.get("coco_id") is None else int(stored["coco_id"])
    return Category(
        int(stored["id"]), str(stored["name"]), coco_id, {**stored.get("attributes", {})}
    )
