"""The boxes that the head is fitted to, and what each should predict."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torchvision.ops import box_iou

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.models.few_shot import head, regions
from cliquekit.vision.models.few_shot.head import IntegralMaps, Weights
from cliquekit.vision.models.few_shot.params import HeadParams

_SHIFT_SHARE = 0.6  # a box is shifted by less than it is stretched
_COPIES_OF_REJECTED = 6


class LabelledView(NamedTuple):
    """A part of a labelled image, scaled, turned and tinted, after the backbone."""

    packed_maps: Arrays
    extent: Floats
    objects: Detections  # those that are not `present` were rejected by a person
    ignored: Floats  # boxes of objects that are cut off, or marked difficult
    is_complete: bool  # what has no box is background, apart from things of the `open_classes`
    open_classes: tuple[int, ...]  # that nobody has looked for here
    fold: int
    zoom: float
    is_upright: bool
    is_whole: bool  # the image as `detect` sees it


class Samples(NamedTuple):
    bins: Tensor
    means: Tensor
    log_sides: Tensor
    ious: Tensor  # with the nearest object
    deltas: Tensor  # to it
    classes: Tensor
    is_known: Tensor  # if not, it may be an object that has no label
    is_rejected: Tensor  # by a person, as one of its class
    possible_classes: Tensor  # (boxes, classes): those that the labels leave open for a known box
    views: Tensor

    def rows(self, index: Tensor) -> "Samples":
        return Samples(*(column[index] for column in self))


def concatenated(parts: Sequence[Samples]) -> Samples:
    return Samples(*map(torch.cat, zip(*parts, strict=True)))


def as_tensor(values: ArrayLike) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def true_boxes(view: LabelledView) -> Tensor:
    return as_tensor(view.objects.xyxy[view.objects.present])


def jitter_boxes(xyxy: Tensor, strengths: Floats, random: np.random.Generator) -> Tensor:
    noise = random.normal(size=(len(xyxy), 4)) * [_SHIFT_SHARE, _SHIFT_SHARE, 1, 1]
    return regions.moved(xyxy, as_tensor(noise * strengths[:, None]))


class Sampler:
    def __init__(
        self,
        views: Sequence[LabelledView],
        integrals_of_view: Sequence[IntegralMaps],
        n_classes: int,
        n_boxes: int,
        params: HeadParams,
        random: np.random.Generator,
    ) -> None:
        self._views, self._integrals_of_view, self._params, self._random = (
            views,
            integrals_of_view,
            params,
            random,
        )
        self._n_classes, self._n_boxes = n_classes, n_boxes
        # Half by area, or whole images would leave the small views no background.
        areas = np.array([view.extent.prod() for view in views])
        self._background_shares = (areas / areas.sum() + 1 / len(views)) / 2

    def first(self, anchors: Tensor) -> Samples:
        """Boxes on and around the objects, on what was rejected, and at random."""
        params, random = self._params, self._random
        shares = np.sqrt([view.objects.present.sum() for view in self._views])
        n_jittered = self._counts(params.jittered_share, shares / shares.sum())
        rest = 1 - params.jittered_share - params.mined_share
        parts = []
        for n, n_random in enumerate(self._counts(rest, self._background_shares)):
            view, objects = self._views[n], true_boxes(self._views[n])
            chosen = objects[np.resize(random.permutation(len(objects)), n_jittered[n])]
            strengths = random.uniform(-0.2, 1, len(chosen)).clip(0) * params.max_jitter
            rejected = as_tensor(view.objects.xyxy[~view.objects.present])
            rejected = rejected.repeat(_COPIES_OF_REJECTED if view.is_whole else 1, 1)
            sides = anchors[random.integers(len(anchors), size=n_random)] / as_tensor(view.extent)
            xyxy = [
                jitter_boxes(chosen, strengths, random),
                jitter_boxes(rejected, np.full(len(rejected), 0.1), random),
                regions.boxes_at(as_tensor(random.random((n_random, 2))), sides),
            ]
            parts.append(self._described(n, torch.cat(xyxy)))
        return concatenated(parts)

    def mined(self, weights: Weights) -> Samples:
        """Hard negatives: the proposals of a first filter that miss the objects."""
        parts = []
        # Of the windows only every other, in the commoner shapes, for the time that sliding takes.
        is_mined = np.array([view.is_whole or n % 2 == 0 for n, view in enumerate(self._views)])
        shares = self._background_shares * is_mined
        counts = self._counts(self._params.mined_share, shares / shares.sum())
        for n in np.flatnonzero(is_mined).tolist():
            view, anchors = self._views[n], weights["anchors"].tolist()
            anchors = anchors if view.is_whole else anchors[: self._params.n_anchors // 2]
            xyxy, _ = head.propose(
                weights, self._integrals_of_view[n], anchors, view.extent.tolist()
            )
            hardest = xyxy[_nearest(xyxy, true_boxes(view))[0] < 0.45][: 2 * counts[n]]
            parts.append(self._described(n, hardest[self._random.permutation(len(hardest))[::2]]))
        return concatenated(parts)

    def _counts(self, share: float, shares_of_views: Floats) -> list[int]:
        return [int(n) for n in np.ceil(self._n_boxes * share * shares_of_views)]

    def _described(self, number: int, xyxy: Tensor) -> Samples:
        view = self._views[number]
        objects, is_true = true_boxes(view), view.objects.present
        ious, nearest = _nearest(xyxy, objects)
        is_clear = torch.tensor(~boxes.is_on(xyxy.numpy(), view.ignored)) | (ious > 0.5)
        rejected = view.objects[~is_true]
        overlaps, nearest_rejected = _nearest(xyxy, as_tensor(rejected.xyxy))
        on_rejected, is_near = overlaps > 0.5, ious > boxes.NEAR_IOU
        possible_classes = torch.zeros(len(xyxy), self._n_classes, dtype=torch.bool)
        possible_classes[:, [*view.open_classes]] = True
        possible_classes[is_near | ~(on_rejected | view.is_complete)] = False
        rows = on_rejected.nonzero()[:, 0]
        possible_classes[rows, torch.tensor(rejected.classes)[nearest_rejected[rows]]] = False
        has_objects = len(objects) > 0
        return Samples(
            *head.features_of(self._integrals_of_view[number], xyxy),
            ious,
            regions.deltas_to(objects[nearest] if has_objects else xyxy, xyxy),
            torch.tensor(view.objects.classes[is_true])[nearest] if has_objects else nearest,
            is_near | on_rejected | view.is_complete,
            on_rejected,
            possible_classes,
            torch.full_like(nearest, number),
        ).rows(is_clear)


def _nearest(xyxy: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """For each box, its greatest IoU with the others, and the place of that one."""
    if not len(others):
        return torch.zeros(len(xyxy)), torch.zeros(len(xyxy), dtype=torch.int64)
    ious, places = box_iou(xyxy, others).max(dim=1)
    return ious, places
