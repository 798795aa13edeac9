"""From the user's options to the objects to box: kept ones, those of examples, then others."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit.vision.discovery import examples
from cliquekit.vision.discovery.examples import Example
from cliquekit.vision.media.images import ImageRef

_DEFAULT_NAME = "object"


class Query(NamedTuple):
    """One object that the user asks for, checked as far as it can be without the networks."""

    name: str
    is_kept: bool  # an earlier result has boxes of it
    examples: list[tuple[ImageRef, Example]]
    hint: str | None

    @property
    def is_guided(self) -> bool:
        return bool(self.is_kept or self.examples or self.hint)


def queries_for(
    n_objects: int,
    name: str | None,
    given: Sequence[Example | str],
    hint: str | None,
    kept_names: list[str],
    root: Path | None,
) -> list[Query]:
    if isinstance(given, str | Example):
        given = [given]
    parsed = [examples.parse(each, root) if isinstance(each, str) else each for each in given]
    # An example without a name shows the object called `name`, or else the first kept one.
    unnamed = name or (kept_names[0] if kept_names else _DEFAULT_NAME)
    examples_of: dict[str, list[tuple[ImageRef, Example]]] = {}
    for example in parsed:
        ref = examples.ref_of(example, root)
        examples_of.setdefault(example.name or unnamed, []).append((ref, example))
    names = kept_names + [each for each in examples_of if each not in kept_names]
    spare = (each for each in _numbered(name or _DEFAULT_NAME) if each not in names)
    while len(names) < n_objects:
        names.append(next(spare))
    if name and kept_names and name not in names:
        raise InputError(
            f"the kept objects keep their names ({', '.join(kept_names)}). To add {name!r}, "
            "give an example box of it or raise the number of objects"
        )
    return [
        Query(each, number < len(kept_names), examples_of.pop(each, []), None if number else hint)
        for number, each in enumerate(names)
    ]


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(2))
