"""From the user's options to the objects to box: kept ones, shown ones, then unknown ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit.vision import examples, keeping
from cliquekit.vision.boxes import Floats
from cliquekit.vision.collection import Scenes, pixel_scale
from cliquekit.vision.examples import Example
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.media import Picture
from cliquekit.vision.search.hint import Hint

_DEFAULT_NAME = "object"


@dataclass
class Subject:
    """One object to box, and what the user said about it. Boxes run from 0 to 1."""

    name: str
    drawn: list[tuple[Picture, Floats]] = field(default_factory=list)
    kept: list[tuple[Picture, Floats]] = field(default_factory=list)
    hint: Hint | None = None


class Request(NamedTuple):
    """What the user asked for, checked as far as it can be without the networks."""

    names: list[str]  # of all objects, the kept ones first
    n_kept: int
    examples: list[tuple[str, Example, Picture]]  # each after the name of its object
    hint: str | None

    @property
    def is_guided(self) -> bool:
        return bool(self.examples or self.hint or self.n_kept)


def request_for(
    n_objects: int,
    name: str | None,
    shown: Sequence[Example | str],
    hint: str | None,
    kept_names: list[str],
    root: Path | None,
) -> Request:
    if isinstance(shown, str | Example):
        shown = [shown]
    parsed = [examples.parse(each, root) if isinstance(each, str) else each for each in shown]
    # An example without a name shows the object called `name`, or else the first kept one.
    unnamed = name or (kept_names[0] if kept_names else _DEFAULT_NAME)
    named = [(each.name or unnamed, each, examples.picture_of(each, root)) for each in parsed]
    shown_names = dict.fromkeys(shown_name for shown_name, _, _ in named)
    names = kept_names + [each for each in shown_names if each not in kept_names]
    spare = (each for each in _numbered(name or _DEFAULT_NAME) if each not in names)
    while len(names) < n_objects:
        names.append(next(spare))
    if name and kept_names and name not in names:
        raise InputError(
            f"the kept objects keep their names ({', '.join(kept_names)}). To add {name!r}, "
            "give an example box of it or raise the number of objects"
        )
    return Request(names, len(kept_names), named, hint)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(2))


def subjects_for(
    request: Request, entries: Sequence[keeping.Entry], scenes: Scenes, extractor: Extractor
) -> list[Subject]:
    """This puts the pictures that show the objects through the networks."""
    kept = [keeping.exemplars(entries, number, extractor) for number in range(request.n_kept)]
    shown = [picture for *_, picture in request.examples] + [p for each in kept for p, _ in each]
    extractor.extract(list(dict.fromkeys(shown)))
    subjects = [Subject(name) for name in request.names]
    for name, example, picture in request.examples:
        if picture in extractor.failures:
            raise InputError(f"the example {picture} cannot be read: {extractor.failures[picture]}")
        width, height = pixel_scale(scenes.hold(picture))[:2].tolist()
        box = examples.relative_box(example, picture, width, height)
        subjects[request.names.index(name)].drawn.append((picture, box))
    for subject, boxes in zip(subjects, kept, strict=False):
        subject.kept = [(picture, box) for picture, box in boxes if picture in extractor.done]
        if not (subject.kept or subject.drawn):
            raise InputError(
                f"the kept result has no box of {subject.name!r} to learn from: each is "
                "absent, or its photo has gone. Give those photos too, or add an example box"
            )
    if request.hint:
        subjects[0].hint = Hint(request.hint, extractor.cache, extractor.device)
    return subjects
