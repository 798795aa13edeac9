"""From the user's options to the objects to box: kept ones, shown ones, then unknown ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from cliquekit._io.errors import InputError
from cliquekit.vision import examples, keeping
from cliquekit.vision.boxes import Floats
from cliquekit.vision.collection import Scenes, pixel_scale
from cliquekit.vision.examples import Example
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.media import Picture
from cliquekit.vision.search.hint import Hint


@dataclass
class Subject:
    """One object to box, and what the user said about it. Boxes run from 0 to 1."""

    name: str
    drawn: list[tuple[Picture, Floats]] = field(default_factory=list)
    kept: list[tuple[Picture, Floats]] = field(default_factory=list)
    is_kept: bool = False
    hint: Hint | None = None


class Request:
    def __init__(
        self,
        n_objects: int,
        name: str | None,
        shown: Sequence[Example | str],
        hint: str | None,
        kept_names: list[str],
        root: Path | None,
    ) -> None:
        if isinstance(shown, str | Example):
            shown = [shown]
        parsed = [examples.parse(each, root) if isinstance(each, str) else each for each in shown]
        self._examples = [(example, examples.picture_of(example, root)) for example in parsed]
        self._hint = hint
        self._kept: list[list[tuple[Picture, Floats]]] = [[] for _ in kept_names]
        # An example without a name shows the object called `name`, or else the first kept one.
        self._unnamed = name or (kept_names[0] if kept_names else "object")
        shown_names = [example.name or self._unnamed for example in parsed]
        self._names = kept_names + [n for n in dict.fromkeys(shown_names) if n not in kept_names]
        spare = (f"{name or 'object'}{f'_{number}' * (number > 1)}" for number in count(1))
        while len(self._names) < n_objects:
            self._names.append(next(each for each in spare if each not in self._names))
        if name and kept_names and name not in self._names:
            raise InputError(
                f"the kept objects keep their names ({', '.join(kept_names)}). To add {name!r}, "
                "give an example box of it or raise the number of objects"
            )
        self.is_guided = bool(parsed or hint or kept_names)

    def references(self, entries: Sequence[keeping.Entry], extractor: Extractor) -> list[Picture]:
        """Choose the kept boxes to learn from, and return every picture that shows an object."""
        self._kept = [keeping.exemplars(entries, n, extractor) for n in range(len(self._kept))]
        pictures = [picture for each in self._kept for picture, _ in each]
        return list(dict.fromkeys([picture for _, picture in self._examples] + pictures))

    def subjects(self, scenes: Scenes, extractor: Extractor) -> list[Subject]:
        """Call this once the references have been through the networks."""
        subjects = [Subject(name) for name in self._names]
        for example, picture in self._examples:
            if picture in extractor.failures:
                raise InputError(
                    f"the example {picture} cannot be read: {extractor.failures[picture]}"
                )
            width, height = pixel_scale(scenes.hold(picture))[:2].tolist()
            box = examples.relative_box(example, picture, width, height)
            subjects[self._names.index(example.name or self._unnamed)].drawn.append((picture, box))
        for subject, kept in zip(subjects, self._kept, strict=False):
            subject.is_kept = True
            subject.kept = [(picture, box) for picture, box in kept if picture in extractor.done]
            if not (subject.kept or subject.drawn):
                raise InputError(
                    f"the kept result has no box of {subject.name!r} to learn from: each is "
                    "absent, or its photo has gone. Give those photos too, or add an example box"
                )
        if self._hint:
            subjects[0].hint = Hint(self._hint, extractor.cache, extractor.device)
        return subjects
