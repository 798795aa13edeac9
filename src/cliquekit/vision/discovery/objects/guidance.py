"""Turn the user's examples, hints and kept boxes into features that guide the search."""

from collections.abc import Sequence
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.listing import examples
from cliquekit.vision.discovery.listing.queries import Query
from cliquekit.vision.discovery.objects.hint import Hint
from cliquekit.vision.discovery.objects.prototype import Exemplar
from cliquekit.vision.discovery.objects.rivals import is_like_rejected
from cliquekit.vision.labels.ownership import has_human_work, list_rejected, mark_checked
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.runs import Run

_MAX_KEPT_EXEMPLARS = 50


class KeptBox(NamedTuple):
    """A box from an earlier result, with its image."""

    ref: ImageRef
    box: Detections  # not `present` if it was rejected
    is_checked: bool  # by a person


class Guidance(NamedTuple):
    """All that the user has said about one object, with features for its boxes."""

    name: str
    examples: list[Exemplar]
    kept: list[Exemplar]  # from an earlier result
    rejected: list[Exemplar]  # boxes of that result that a person rejected
    hint: Hint | None
    refs: set[ImageRef]  # the images of all those boxes
    is_unknown: bool  # it is a kept object, but nothing says what it looks like

    @property
    def exemplars(self) -> list[Exemplar]:
        return self.examples + self.kept


def build_guidance(queries: Sequence[Query], run: Run, collection: Collection) -> list[Guidance]:
    """Build the guidance for each query, and run the networks on the images that this needs."""
    kept_boxes = [
        _pick_kept_boxes(number, run) if q.is_kept else [] for number, q in enumerate(queries)
    ]
    refs = [ref for query in queries for ref, _ in query.examples]
    refs += [box.ref for object_boxes in kept_boxes for box in object_boxes]
    collection.extractor.extract(list(dict.fromkeys(refs)))
    guidance = [_embed_query(*pair, collection) for pair in zip(queries, kept_boxes, strict=True)]
    # Hints come last, since a new one loads a network.
    params = collection.recipe.params
    hints = (query.hint and Hint(query.hint, collection.extractor, params) for query in queries)
    return [g._replace(hint=hint or None) for g, hint in zip(guidance, hints, strict=True)]


def _pick_kept_boxes(number: int, run: Run) -> list[KeptBox]:
    """Pick up to 50 present and 50 rejected boxes of object `number` from the kept result.

    Images that a person has worked on come first. Each image gives at most one present box, and
    must still be readable or cached.
    """
    boxes_by_presence: dict[bool, list[KeptBox]] = {True: [], False: []}
    labelled_images = [
        (e.ref, mark_checked(e.image)) for e in run.entries if e.image and not e.image.needs_check
    ]
    for ref, image in sorted(labelled_images, key=lambda pair: not has_human_work(pair[1])):
        present_boxes = [box for box in image.boxes_of(number) if box.present]
        rejected_boxes = [box for box in list_rejected(image) if box.object == number]
        for box in present_boxes[:1] + rejected_boxes:
            if len(boxes_by_presence[box.present]) < _MAX_KEPT_EXEMPLARS and run.is_available(ref):
                xyxy = boxes.from_pixels([box.xyxy], *image.size)
                detection = Detections(xyxy, present=box.present)
                boxes_by_presence[box.present].append(KeptBox(ref, detection, box.checked))
    return boxes_by_presence[True] + boxes_by_presence[False]


def _embed_query(query: Query, kept_boxes: list[KeptBox], collection: Collection) -> Guidance:
    """Compute features for one object's examples and kept boxes, and return them as guidance.

    Unchecked boxes that resemble rejected ones are dropped. The caller adds the hint.
    """
    extractor = collection.extractor

    def make_exemplar(ref: ImageRef, box: Detections) -> Exemplar:
        image = collection.hold(ref)
        return Exemplar(image, image.embed(image.to_picture(box)))

    example_exemplars = []
    for ref, example in query.examples:
        if ref in extractor.failures:
            raise InputError(f"the example {ref} cannot be read: {extractor.failures[ref]}")
        example_exemplars.append(
            make_exemplar(ref, examples.check_box(example, ref, *collection.hold(ref).size))
        )
    kept_boxes = [kept_box for kept_box in kept_boxes if kept_box.ref in extractor.done]
    present_boxes = [kept_box for kept_box in kept_boxes if kept_box.box.present[0]]
    rejected = [make_exemplar(ref, box) for ref, box, _ in kept_boxes if not box.present[0]]
    exemplars = [make_exemplar(ref, box) for ref, box, _ in present_boxes]
    is_suspect = is_like_rejected(exemplars, rejected, collection.recipe.params.examples)
    trusted_exemplars = [
        e for n, e in enumerate(exemplars) if present_boxes[n].is_checked or not is_suspect[n]
    ]
    refs = {ref for ref, _ in query.examples} | {kept_box.ref for kept_box in kept_boxes}
    is_unknown = query.is_kept and not (present_boxes or example_exemplars or query.hint)
    return Guidance(
        query.name, example_exemplars, trusted_exemplars, rejected, None, refs, is_unknown
    )
