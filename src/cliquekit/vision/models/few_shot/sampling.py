"""The boxes that the head is fitted to, and what each should predict."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torchvision.ops import box_iou

from cliquekit._io.archive import Arrays
from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.models import hardware
from cliquekit.vision.models.few_shot import edges, head, regions
from cliquekit.vision.models.few_shot.backbone import unpack_maps
from cliquekit.vision.models.few_shot.head import IntegralMaps, Weights
from cliquekit.vision.models.few_shot.params import HeadParams

_SHIFT_SHARE = 0.6  # a box is shifted by less than it is stretched
_COPIES_OF_REJECTED = 6


class LabelledView(NamedTuple):
    """A part of a labelled image, scaled, turned and tinted, after the backbone."""

    read_maps: Callable[[], Arrays]  # packed. Those of all views need not fit in memory.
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
    folds: Tensor
    log_zooms: Tensor
    is_upright: Tensor

    def rows(self, index: Tensor) -> "Samples":
        return Samples(*(column[index] for column in self))


class EdgeSamples(NamedTuple):
    strips: Tensor  # (boxes, 4 edges, features)
    moves: Tensor  # (boxes, 4 edges)
    folds: Tensor


_Samples = TypeVar("_Samples", Samples, EdgeSamples)


def concatenated(parts: Sequence[_Samples]) -> _Samples:
    return type(parts[0])(*map(torch.cat, zip(*parts, strict=True)))


def as_tensor(values: ArrayLike) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def true_boxes(view: LabelledView) -> Tensor:
    return as_tensor(view.objects.xyxy[view.objects.present])


def read_integrals(weights: Weights, view: LabelledView) -> IntegralMaps:
    """Read a view's maps, and make them ready for pooling."""
    packed = unpack_maps(view.read_maps())
    scaled = {
        f"basis{n}": step[:, None] * weights[f"basis{n}"] for n, (_, step) in enumerate(packed)
    }
    maps = [values.float() for values, _ in packed]
    return head.integral_maps({**weights, **scaled}, maps, as_tensor(view.extent))


def jitter_boxes(xyxy: Tensor, strengths: Floats, random: np.random.Generator) -> Tensor:
    noise = random.normal(size=(len(xyxy), 4)) * [_SHIFT_SHARE, _SHIFT_SHARE, 1, 1]
    return regions.moved(xyxy, as_tensor(noise * strengths[:, None]))


class Sampler:
    """Draws about `n_boxes` boxes from some views."""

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
        roots = np.sqrt([view.objects.present.sum() for view in views])
        self._object_shares = roots / max(roots.sum(), 1)

    def draw_boxes(self, anchors: Tensor) -> Samples:
        """Draw boxes on and around the objects, on what was rejected, and at random."""
        params, random = self._params, self._random
        n_jittered = self._counts(params.jittered_share, self._object_shares)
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
            parts.append(torch.cat(xyxy))
        return concatenated(hardware.map_in_threads(self._described, range(len(parts)), parts))

    def mine_proposals(self, weights: Weights) -> Samples:
        """Draw from a filter's best proposals. Those that miss the objects are hard negatives."""
        # Of the windows only some, in the commoner shapes, for the time that sliding takes.
        params, anchors = self._params, weights["anchors"].tolist()
        is_mined = [v.is_whole or n % params.mining_step == 0 for n, v in enumerate(self._views)]
        shares = self._background_shares * is_mined
        counts = self._counts(params.mined_share, shares / shares.sum())

        def mine(n: int, random: np.random.Generator) -> Samples:
            view = self._views[n]
            shapes = anchors if view.is_whole else anchors[: params.n_anchors // 2]
            xyxy, _ = head.propose(
                weights, self._integrals_of_view[n], shapes, view.extent.tolist()
            )
            best = xyxy[: 2 * counts[n]]
            return self._described(n, best[random.permutation(len(best))[::2]])

        places = np.flatnonzero(is_mined).tolist()
        return concatenated(hardware.map_in_threads(mine, places, self._random.spawn(len(places))))

    def draw_edges(self) -> EdgeSamples:
        """Draw boxes whose edges are each a little off the object's."""
        params = self._params

        def draw(n: int, count: int, random: np.random.Generator) -> EdgeSamples:
            objects = true_boxes(self._views[n])
            goals = objects[np.resize(random.permutation(len(objects)), count)]
            strengths = params.edge_jitter * random.uniform(0.2, 1, (count, 1))
            xyxy = edges.move_edges(goals, as_tensor(random.normal(size=(count, 4)) * strengths))
            strips = edges.describe_edges(self._integrals_of_view[n].fine, xyxy).transpose(0, 1)
            moves = edges.measure_moves(goals, xyxy).clamp(-0.5, 0.5)
            return EdgeSamples(strips, moves, torch.full((count,), self._views[n].fold))

        counts = self._counts(params.edge_share, self._object_shares)
        randoms = self._random.spawn(len(counts))
        return concatenated(hardware.map_in_threads(draw, range(len(counts)), counts, randoms))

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
            torch.full_like(nearest, view.fold),
            torch.full_like(ious, np.log(view.zoom)),
            torch.full_like(is_near, view.is_upright),
        ).rows(is_clear)


def _nearest(xyxy: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """For each box, its greatest IoU with the others, and the place of that one."""
    if not len(others):
        return torch.zeros(len(xyxy)), torch.zeros(len(xyxy), dtype=torch.int64)
    ious, places = box_iou(xyxy, others).max(dim=1)
    return ious, places
