"""Define object classes, and keep their ids from a data set to a model, a result and an export."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

# A limit is needed because YOLO and MOT exports list a name for every id up to the largest.
MAX_CLASS_ID = 9999


@dataclass(frozen=True)
class Category:
    """A class of objects. Its index in a list may change, but its `id` does not."""

    id: int  # its number in YOLO files, from 0
    name: str
    coco_id: int | None = None  # None stands for id + 1
    attributes: dict[str, Any] = field(default_factory=dict)  # what other tools wrote about it

    @property
    def exported_name(self) -> str:
        """The name for exports, without a suffix such as " (2)" from `number_duplicate_names`."""
        original = str(self.attributes.get("name", self.name))
        return original if self.name.startswith(f"{original} (") else self.name


def normalise_name(name: str) -> str:
    """Normalise a name's Unicode form and whitespace, so that names that look equal are equal."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def match_names(names: Sequence[str], old_classes: Sequence[Category]) -> list[Category]:
    """Return a class for each of `names`, reusing the old classes and their ids where possible.

    Another program may have renamed, added or removed names. A name gets the old class of that
    name. Failing that, it gets the old class at its index if that one's name has gone, and
    otherwise a new id.
    """
    if [*names] == [category.name for category in old_classes]:
        return [*old_classes]
    unmatched_by_name = {category.name: category for category in old_classes}
    spare_ids = count(max((category.id for category in old_classes), default=-1) + 1)
    classes = []
    for index, name in enumerate(names):
        if name in unmatched_by_name:
            classes.append(unmatched_by_name.pop(name))
        elif index < len(old_classes) and old_classes[index].name not in names:
            classes.append(replace(old_classes[index], name=name))
        else:
            classes.append(Category(next(spare_ids), name))
    return classes


def join_classes(
    old_classes: Sequence[Category], new_classes: Sequence[Category]
) -> tuple[list[Category], list[int]]:
    """Append to `old_classes` those of `new_classes` whose names it lacks.

    Return the joined list, and the index in it of each of `new_classes`. An appended class keeps
    its id, unless another class has that id already.
    """
    classes, ids = [*old_classes], {category.id for category in old_classes}
    index_of_name = {
        normalise_name(category.name): index for index, category in enumerate(old_classes)
    }
    spare_ids = count(
        max((category.id for category in (*old_classes, *new_classes)), default=-1) + 1
    )
    for category in new_classes:
        if index_of_name.setdefault(normalise_name(category.name), len(classes)) == len(classes):
            is_taken = category.id in ids
            classes.append(
                replace(category, id=next(spare_ids), coco_id=None) if is_taken else category
            )
            ids.add(category.id)
    return classes, [index_of_name[normalise_name(category.name)] for category in new_classes]


def number_duplicate_names(classes: Sequence[Category]) -> list[Category]:
    """Make class names unique by adding " (2)", " (3)" and so on to the repeated ones.

    The rest of the code identifies classes by name. The original name is kept in `attributes`.
    """
    counts, unique_classes = Counter[str](), []
    for category in classes:
        counts[name := normalise_name(category.name)] += 1
        attributes = category.attributes | {"name": category.name}
        numbered_class = replace(
            category, name=f"{category.name} ({counts[name]})", attributes=attributes
        )
        unique_classes.append(numbered_class if counts[name] > 1 else category)
    return unique_classes


def list_names_by_id(classes: Sequence[Category]) -> list[str]:
    """List the class names so that index equals id. An unused id gets its number as its name."""
    names = {category.id: category.exported_name for category in classes}
    return [names.get(number, str(number)) for number in range(max(names, default=-1) + 1)]


def read_class(entry: dict[str, Any]) -> Category:
    """Read a class from its JSON in a result or a model. Raise ValueError for a bad id."""
    if entry["id"] not in range(MAX_CLASS_ID + 1):
        raise ValueError(f"a class's id must be from 0 to {MAX_CLASS_ID}, not {entry['id']!r}")
    coco_id = None if entry.get("coco_id") is None else int(entry["coco_id"])
    return Category(int(entry["id"]), str(entry["name"]), coco_id, {**entry.get("attributes", {})})
