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
from cliquekit.vision.discovery.worklist import Worklist
from cliquekit.vision.media.images import ImageRef

_MAX_KEPT_EXEMPLARS = 50

KeptBoxes = list[tuple[ImageRef, Detections]]


class Guidance(NamedTuple):
    name: str
    examples: list[Exemplar]
    kept: list[Exemplar]  # from an earlier result
    hint: Hint | None
    refs: set[ImageRef]  # the images of both kinds of exemplar

    @property
    def exemplars(self) -> list[Exemplar]:
        return self.examples + self.kept


def guidance_for(
    queries: Sequence[Query], worklist: Worklist, collection: Collection
) -> list[Guidance]:
    """This puts the images that show the objects through the networks."""
    kept = [_kept_boxes(number, worklist) if q.is_kept else [] for number, q in enumerate(queries)]
    refs = [ref for query in queries for ref, _ in query.examples]
    refs += [ref for each in kept for ref, _ in each]
    collection.extractor.extract(list(dict.fromkeys(refs)))
    guidance = [_guidance(*each, collection) for each in zip(queries, kept, strict=True)]
    # Last, since a new hint loads a network.
    params = collection.recipe.params
    hints = (query.hint and Hint(query.hint, collection.extractor, params) for query in queries)
    return [each._replace(hint=hint or None) for each, hint in zip(guidance, hints, strict=True)]


def _kept_boxes(number: int, worklist: Worklist) -> KeptBoxes:
    """Pick boxes of an object, reviewed ones first, in images that are still to hand."""
    picked: KeptBoxes = []
    labelled = [(entry.ref, entry.labels) for entry in worklist.entries if entry.labels]
    for ref, labels in sorted(labelled, key=lambda pair: not pair[1].reviewed):
        box = next((box for box in labels.boxes_of(number) if box.present), None)
        if box and len(picked) < _MAX_KEPT_EXEMPLARS and worklist.is_to_hand(ref):
            xyxy = boxes.from_pixels([box.xyxy], labels.width, labels.height)
            picked.append((ref, Detections(xyxy)))
    return picked


def _guidance(query: Query, kept: KeptBoxes, collection: Collection) -> Guidance:
    extractor = collection.extractor

    def exemplar(ref: ImageRef, box: Detections) -> Exemplar:
        image = collection.hold(ref)
        return Exemplar(image, image.embed(box))

    given = []
    for ref, example in query.examples:
        if ref in extractor.failures:
            raise InputError(f"the example {ref} cannot be read: {extractor.failures[ref]}")
        given.append(exemplar(ref, examples.box_of(example, ref, *collection.hold(ref).size)))
    kept = [(ref, box) for ref, box in kept if ref in extractor.done]
    if query.is_kept and not (kept or given):
        raise InputError(
            f"the kept result has no box of {query.name!r} to learn from: each is "
            "absent, or its photo has gone. Give those photos too, or add an example box"
        )
    refs = {ref for ref, _ in [*query.examples, *kept]}
    return Guidance(query.name, given, [exemplar(*each) for each in kept], None, refs)
