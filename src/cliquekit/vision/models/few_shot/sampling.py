"""Draw the training boxes for the head, with their features and what each should predict."""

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
    """An augmented part of an image, or all of it, with its labels and its cached feature maps."""

    read_maps: Callable[[], Arrays]  # reads on demand, since all views' maps may not fit in memory
    extent: Floats  # its width and height, as shares of the model's long side
    objects: Detections  # those that are not `present` were rejected by a person
    ignored: Floats  # boxes of objects that are cut off, or marked difficult
    is_complete: bool  # what has no box is background, apart from things of the `open_classes`
    open_classes: tuple[int, ...]  # the classes that nobody has labelled here
    fold: int
    zoom: float
    is_upright: bool
    is_whole: bool  # the image as `detect` sees it


class Samples(NamedTuple):
    """Training boxes, one in each row, with their features and targets."""

    bins: Tensor
    means: Tensor
    log_sides: Tensor
    ious: Tensor  # with the nearest object
    deltas: Tensor  # R-CNN's deltas to that object
    classes: Tensor
    is_known: Tensor  # if False, the box may be on an object that has no label
    is_rejected: Tensor  # a person has said that it is not of the class that it had
    possible_classes: Tensor  # (boxes, classes): those that a known box could still be of
    folds: Tensor
    log_zooms: Tensor
    is_upright: Tensor

    def select(self, index: Tensor) -> "Samples":
        """Return the boxes that a mask or some row numbers select."""
        return Samples(*(column[index] for column in self))


class EdgeSamples(NamedTuple):
    """Training boxes for the edge regressions, with each edge's features and target move."""

    strips: Tensor  # (boxes, 4 edges, features)
    moves: Tensor  # (boxes, 4 edges)
    folds: Tensor


_Samples = TypeVar("_Samples", Samples, EdgeSamples)


def concatenate_samples(parts: Sequence[_Samples]) -> _Samples:
    """Join several sets of training boxes into one."""
    return type(parts[0])(*map(torch.cat, zip(*parts, strict=True)))


def as_tensor(values: ArrayLike) -> Tensor:
    """Convert numbers to a float32 tensor."""
    return torch.tensor(values, dtype=torch.float32)


def get_true_boxes(view: LabelledView) -> Tensor:
    """Return the corners of a view's objects, without the rejected boxes."""
    return as_tensor(view.objects.xyxy[view.objects.present])


def read_integrals(weights: Weights, view: LabelledView) -> IntegralMaps:
    """Read a view's cached feature maps, and return the integral maps of their components."""
    quantised_maps = unpack_maps(view.read_maps())
    scaled_bases = {
        f"basis{n}": step[:, None] * weights[f"basis{n}"]
        for n, (_, step) in enumerate(quantised_maps)
    }
    maps = [values.float() for values, _ in quantised_maps]
    return head.build_integral_maps({**weights, **scaled_bases}, maps, as_tensor(view.extent))


def jitter_boxes(xyxy: Tensor, strengths: Floats, random: np.random.Generator) -> Tensor:
    """Shift and resize each box at random, with noise in proportion to its strength."""
    noise = random.normal(size=(len(xyxy), 4)) * [_SHIFT_SHARE, _SHIFT_SHARE, 1, 1]
    return regions.apply_deltas(xyxy, as_tensor(noise * strengths[:, None]))


class Sampler:
    """Draws training boxes from some views. `n_boxes` is the budget that its methods share."""

    def __init__(
        self,
        views: Sequence[LabelledView],
        integrals: Sequence[IntegralMaps],
        n_classes: int,
        n_boxes: int,
        params: HeadParams,
        random: np.random.Generator,
    ) -> None:
        self._views, self._integrals = views, integrals
        self._params, self._random = params, random
        self._n_classes, self._n_boxes = n_classes, n_boxes
        # Share half of the background boxes by area and half equally. By area alone, the whole
        # images would leave the small views none.
        areas = np.array([view.extent.prod() for view in views])
        self._background_shares = (areas / areas.sum() + 1 / len(views)) / 2
        roots = np.sqrt([view.objects.present.sum() for view in views])
        self._object_shares = roots / max(roots.sum(), 1)

    def draw_boxes(self, anchors: Tensor) -> Samples:
        """Draw training boxes around the objects and the rejected boxes, and at random places."""
        params, random = self._params, self._random
        n_jittered = self._allocate_boxes(params.jittered_share, self._object_shares)
        random_share = 1 - params.jittered_share - params.mined_share
        parts = []
        for n, n_random in enumerate(self._allocate_boxes(random_share, self._background_shares)):
            view, objects = self._views[n], get_true_boxes(self._views[n])
            object_xyxy = objects[np.resize(random.permutation(len(objects)), n_jittered[n])]
            strengths = random.uniform(-0.2, 1, len(object_xyxy)).clip(0) * params.max_jitter
            rejected_xyxy = as_tensor(view.objects.xyxy[~view.objects.present])
            rejected_xyxy = rejected_xyxy.repeat(_COPIES_OF_REJECTED if view.is_whole else 1, 1)
            sides = anchors[random.integers(len(anchors), size=n_random)] / as_tensor(view.extent)
            xyxy = [
                jitter_boxes(object_xyxy, strengths, random),
                jitter_boxes(rejected_xyxy, np.full(len(rejected_xyxy), 0.1), random),
                regions.make_boxes(as_tensor(random.random((n_random, 2))), sides),
            ]
            parts.append(torch.cat(xyxy))
        return concatenate_samples(
            hardware.map_in_threads(self._make_samples, range(len(parts)), parts)
        )

    def mine_proposals(self, weights: Weights) -> Samples:
        """Draw training boxes from the proposal filter's best boxes.

        Those that miss the objects are hard negatives.
        """
        # Sliding the filter is slow, so only some windows are mined, in the commoner shapes.
        params, anchors = self._params, weights["anchors"].tolist()
        is_mined = [v.is_whole or n % params.mining_step == 0 for n, v in enumerate(self._views)]
        shares = self._background_shares * is_mined
        counts = self._allocate_boxes(params.mined_share, shares / shares.sum())

        def mine(n: int, random: np.random.Generator) -> Samples:
            """Draw half of the filter's best proposals in view `n`, at random."""
            view = self._views[n]
            shapes = anchors if view.is_whole else anchors[: params.n_anchors // 2]
            xyxy, _ = head.propose_boxes(weights, self._integrals[n], shapes, view.extent.tolist())
            best_xyxy = xyxy[: 2 * counts[n]]
            return self._make_samples(n, best_xyxy[random.permutation(len(best_xyxy))[::2]])

        view_numbers = np.flatnonzero(is_mined).tolist()
        return concatenate_samples(
            hardware.map_in_threads(mine, view_numbers, self._random.spawn(len(view_numbers)))
        )

    def draw_edges(self) -> EdgeSamples:
        """Draw training boxes for the edge regressions, with edges a little off an object's."""
        params = self._params

        def draw(n: int, count: int, random: np.random.Generator) -> EdgeSamples:
            """Draw `count` jittered copies of the objects in view `n`, with the moves back."""
            objects = get_true_boxes(self._views[n])
            targets = objects[np.resize(random.permutation(len(objects)), count)]
            strengths = params.edge_jitter * random.uniform(0.2, 1, (count, 1))
            xyxy = edges.move_edges(targets, as_tensor(random.normal(size=(count, 4)) * strengths))
            strips = edges.pool_edge_features(self._integrals[n].fine, xyxy).transpose(0, 1)
            moves = edges.measure_moves(targets, xyxy).clamp(-0.5, 0.5)
            return EdgeSamples(strips, moves, torch.full((count,), self._views[n].fold))

        counts = self._allocate_boxes(params.edge_share, self._object_shares)
        randoms = self._random.spawn(len(counts))
        return concatenate_samples(
            hardware.map_in_threads(draw, range(len(counts)), counts, randoms)
        )

    def _allocate_boxes(self, share: float, shares_of_views: Floats) -> list[int]:
        """Divide a share of the budget of boxes among the views, and return each view's count."""
        return [int(n) for n in np.ceil(self._n_boxes * share * shares_of_views)]

    def _make_samples(self, number: int, xyxy: Tensor) -> Samples:
        """Compute the features and targets of some boxes in view `number`.

        Boxes that lie on an ignored box are dropped, unless they also match an object.
        """
        view = self._views[number]
        objects, is_true = get_true_boxes(view), view.objects.present
        ious, nearest = _find_best_overlaps(xyxy, objects)
        is_clear = torch.tensor(~boxes.is_on_ignored(xyxy.numpy(), view.ignored)) | (ious > 0.5)
        rejected_boxes = view.objects[~is_true]
        overlaps, nearest_rejected = _find_best_overlaps(xyxy, as_tensor(rejected_boxes.xyxy))
        is_on_rejected, is_near = overlaps > 0.5, ious > boxes.NEAR_IOU
        possible_classes = torch.zeros(len(xyxy), self._n_classes, dtype=torch.bool)
        possible_classes[:, [*view.open_classes]] = True
        possible_classes[is_near | ~(is_on_rejected | view.is_complete)] = False
        rows = is_on_rejected.nonzero()[:, 0]
        possible_classes[rows, torch.tensor(rejected_boxes.classes)[nearest_rejected[rows]]] = False
        has_objects = len(objects) > 0
        return Samples(
            *head.pool_features(self._integrals[number], xyxy),
            ious,
            regions.compute_deltas(objects[nearest] if has_objects else xyxy, xyxy),
            torch.tensor(view.objects.classes[is_true])[nearest] if has_objects else nearest,
            is_near | is_on_rejected | view.is_complete,
            is_on_rejected,
            possible_classes,
            torch.full_like(nearest, view.fold),
            torch.full_like(ious, np.log(view.zoom)),
            torch.full_like(is_near, view.is_upright),
        ).select(is_clear)


def _find_best_overlaps(xyxy: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """Return each box's greatest IoU with the others, and the row of that other box."""
    if not len(others):
        return torch.zeros(len(xyxy)), torch.zeros(len(xyxy), dtype=torch.int64)
    ious, rows = box_iou(xyxy, others).max(dim=1)
    return ious, rows
