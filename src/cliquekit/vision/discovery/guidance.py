"""What the user has said about each object, as the networks see it."""

from collections.abc import Sequence
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery import examples
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.hint import Hint
from cliquekit.vision.discovery.prototype import Exemplar
from cliquekit.vision.discovery.queries import Query
from cliquekit.vision.discovery.rivals import is_like_rejected
from cliquekit.vision.labels.ownership import has_human_work, list_rejected, mark_checked
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.runs import Run

_MAX_KEPT_EXEMPLARS = 50


class KeptBox(NamedTuple):
    ref: ImageRef
    box: Detections  # not `present` if it was rejected
    is_checked: bool  # by a person


class Guidance(NamedTuple):
    name: str
    examples: list[Exemplar]
    kept: list[Exemplar]  # from an earlier result
    rejected: list[Exemplar]  # there, by a person
    hint: Hint | None
    refs: set[ImageRef]  # the images of all those boxes
    is_unknown: bool  # it is a kept object, but nothing says what it looks like

    @property
    def exemplars(self) -> list[Exemplar]:
        return self.examples + self.kept


def guidance_for(queries: Sequence[Query], run: Run, collection: Collection) -> list[Guidance]:
    """This puts the images that show the objects through the networks."""
    kept = [_kept_boxes(number, run) if q.is_kept else [] for number, q in enumerate(queries)]
    refs = [ref for query in queries for ref, _ in query.examples]
    refs += [ref for each in kept for ref, *_ in each]
    collection.extractor.extract(list(dict.fromkeys(refs)))
    guidance = [_guidance(*each, collection) for each in zip(queries, kept, strict=True)]
    # Last, since a new hint loads a network.
    params = collection.recipe.params
    hints = (query.hint and Hint(query.hint, collection.extractor, params) for query in queries)
    return [each._replace(hint=hint or None) for each, hint in zip(guidance, hints, strict=True)]


def _kept_boxes(number: int, run: Run) -> list[KeptBox]:
    """Pick boxes of an object, checked ones first, in images that are still to hand."""
    picked: dict[bool, list[KeptBox]] = {True: [], False: []}
    labelled = [
        (e.ref, mark_checked(e.image)) for e in run.entries if e.image and not e.image.needs_check
    ]
    for ref, image in sorted(labelled, key=lambda pair: not has_human_work(pair[1])):
        present = [box for box in image.boxes_of(number) if box.present]
        rejected = [box for box in list_rejected(image) if box.object == number]
        for box in present[:1] + rejected:
            if len(picked[box.present]) < _MAX_KEPT_EXEMPLARS and run.is_available(ref):
                xyxy = boxes.from_pixels([box.xyxy], *image.size)
                found = Detections(xyxy, present=box.present)
                picked[box.present].append(KeptBox(ref, found, box.checked))
    return picked[True] + picked[False]


def _guidance(query: Query, kept: list[KeptBox], collection: Collection) -> Guidance:
    extractor = collection.extractor

    def exemplar(ref: ImageRef, box: Detections) -> Exemplar:
        image = collection.hold(ref)
        return Exemplar(image, image.embed(image.to_picture(box)))

    given = []
    for ref, example in query.examples:
        if ref in extractor.failures:
            raise InputError(f"the example {ref} cannot be read: {extractor.failures[ref]}")
        given.append(exemplar(ref, examples.box_of(example, ref, *collection.hold(ref).size)))
    kept = [each for each in kept if each.ref in extractor.done]
    present = [each for each in kept if each.box.present[0]]
    rejected = [exemplar(ref, box) for ref, box, _ in kept if not box.present[0]]
    exemplars = [exemplar(ref, box) for ref, box, _ in present]
    is_suspect = is_like_rejected(exemplars, rejected, collection.recipe.params.examples)
    trusted = [e for n, e in enumerate(exemplars) if present[n].is_checked or not is_suspect[n]]
    refs = {ref for ref, _ in query.examples} | {each.ref for each in kept}
    is_unknown = query.is_kept and not (present or given or query.hint)
    return Guidance(query.name, given, trusted, rejected, None, refs, is_unknown)
