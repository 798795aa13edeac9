"""List the objects to box from the user's options: kept ones, those of examples, then others."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit.vision.discovery.listing import examples
from cliquekit.vision.discovery.listing.examples import Example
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
        """Whether an earlier result, an example or a hint says what the object is."""
        return bool(self.is_kept or self.examples or self.hint)


def list_queries(
    n_objects: int,
    name: str | None,
    user_examples: Sequence[Example | str],
    hint: str | None,
    kept_names: list[str],
    root: Path | None,
) -> list[Query]:
    """Return a query for each object: the kept ones, those that examples name, and then new ones.

    New ones are added until there are `n_objects`. The hint applies to the first object. `root` is
    the folder that examples' paths may be relative to.
    """
    if isinstance(user_examples, str | Example):
        user_examples = [user_examples]
    parsed_examples = [
        examples.parse_example(item, root) if isinstance(item, str) else item
        for item in user_examples
    ]
    # An example without a name shows the object called `name`, or else the first kept one.
    default_name = name or (kept_names[0] if kept_names else _DEFAULT_NAME)
    examples_by_name: dict[str, list[tuple[ImageRef, Example]]] = {}
    for example in parsed_examples:
        ref = examples.identify_image(example, root)
        examples_by_name.setdefault(example.name or default_name, []).append((ref, example))
    names = kept_names + [label for label in examples_by_name if label not in kept_names]
    spare_names = (label for label in _generate_names(name or _DEFAULT_NAME) if label not in names)
    while len(names) < n_objects:
        names.append(next(spare_names))
    if name and kept_names and name not in names:
        raise InputError(
            f"the kept objects keep their names ({', '.join(kept_names)}). To add {name!r}, "
            "give an example box of it or raise the number of objects"
        )
    return [
        Query(
            label,
            number < len(kept_names),
            examples_by_name.pop(label, []),
            None if number else hint,
        )
        for number, label in enumerate(names)
    ]


def _generate_names(name: str) -> Iterator[str]:
    """Yield "name", "name_2", "name_3" and so on."""
    yield name
    yield from (f"{name}_{number}" for number in count(2))
