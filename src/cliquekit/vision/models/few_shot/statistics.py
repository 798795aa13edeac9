"""Derive from the labels what the head needs before its fit: components, anchors, NMS threshold."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cliquekit.vision import boxes
from cliquekit.vision.models import hardware
from cliquekit.vision.models.few_shot.backbone import unpack_maps
from cliquekit.vision.models.few_shot.params import HeadParams
from cliquekit.vision.models.few_shot.regions import N_BINS
from cliquekit.vision.models.few_shot.sampling import LabelledView, as_tensor

_N_POINTS, _N_VIEWS = 4000, 120
MIN_ANCHOR_PIXELS = 7
_UNCOVERED_SHARE = 0.7  # the share of a shape's objects that an anchor of the next shape misses
_NMS_IOUS = (0.3, 0.6)


def fit_view_components(
    views: Sequence[LabelledView], params: HeadParams, random: np.random.Generator
) -> dict[str, Tensor]:
    """Fit the principal components of each feature map, to points drawn from the views.

    Two in three points lie on objects, however small those are.
    """
    views = views[:: len(views) // _N_VIEWS + 1]
    n_per_view = _N_POINTS // len(views) + 1

    def draw_points(view: LabelledView, random: np.random.Generator) -> list[Tensor]:
        """Return each map's features at random points of a view, most of them on objects."""
        xyxy = view.objects.xyxy if len(view.objects) else np.array([[0, 0, 1, 1]])
        xyxy = xyxy[random.integers(len(xyxy), size=n_per_view)]
        object_points = xyxy[:, :2] + boxes.measure_sides(xyxy) * random.uniform(
            -0.1, 1.1, (n_per_view, 2)
        )
        xs, ys = as_tensor(
            np.vstack([object_points, random.random((n_per_view // 2, 2))]).clip(0, 0.999)
        ).T
        maps = unpack_maps(view.read_maps())
        return [
            values[(ys * values.shape[0]).long(), (xs * values.shape[1]).long()] * step
            for values, step in maps
        ]

    points = hardware.map_in_threads(draw_points, views, random.spawn(len(views)))
    weights: dict[str, Tensor] = {}
    for n, parts in enumerate(zip(*points, strict=True)):
        weights |= fit_components(torch.cat(parts), n, params)
    return weights


def fit_components(rows: Tensor, number: int, params: HeadParams) -> dict[str, Tensor]:
    """Return the head's weights for map `number`: partly whitened principal components of `rows`.

    They include a proposal filter of zeros, which is fitted later.
    """
    n_fine = params.n_components[number]
    spread = (rows.var(0) + 0.1 * rows.var(0).mean() + 1e-8).sqrt()
    variances, axes = torch.linalg.eigh(torch.cov((rows / spread).T))
    variances, axes = variances.flip(0).clamp(min=1e-6), axes.flip(1)
    total = (variances[:n_fine] ** (1 - 2 * params.whitening)).sum()
    basis = axes * variances**-params.whitening / spread[:, None]
    basis = basis[:, : params.n_mean_components[number]] * params.map_weights[number] / total.sqrt()
    return {
        f"basis{number}": basis,
        f"centre{number}": rows.mean(0) @ basis,
        f"filter{number}": torch.zeros(n_fine, N_BINS**2),
    }


def choose_anchors(
    views: Sequence[LabelledView], long_side: int, params: HeadParams
) -> tuple[Tensor, Tensor]:
    """Choose box shapes that cover the objects' shapes, and return them with their log frequencies.

    The shapes lie on a grid of log widths and heights.
    """
    sides = [
        boxes.measure_sides(view.objects.xyxy[view.objects.present]) * view.extent for view in views
    ]
    log_sides = np.log(np.concatenate(sides).clip(MIN_ANCHOR_PIXELS / long_side))
    # One crowded image must not take all anchors from the larger objects of the others.
    weights = np.concatenate(
        [np.ones(len(view_sides)) / np.sqrt(len(view_sides)) for view_sides in sides]
    )
    cells = np.rint((log_sides - log_sides.mean(axis=0)) / params.anchor_step)
    # New images may be nearer or further, so each shape also counts one step larger and smaller.
    cells, cell_numbers = np.unique(
        np.vstack([cells, cells + 1, cells - 1]), axis=0, return_inverse=True
    )
    counts = np.bincount(cell_numbers.ravel(), np.concatenate([4 * weights, weights, weights]))
    uncovered, anchor_cells = counts.copy(), []
    for _ in range(min(params.n_anchors, len(cells))):
        anchor_cells.append(int(uncovered.argmax()))
        uncovered[np.abs(cells - cells[anchor_cells[-1]]).max(axis=1) <= 1] *= _UNCOVERED_SHARE
        uncovered[anchor_cells[-1]] = 0
    anchors = np.exp(cells[anchor_cells] * params.anchor_step + log_sides.mean(axis=0))
    anchors = anchors.clip(MIN_ANCHOR_PIXELS / long_side, 1)
    return as_tensor(anchors), as_tensor(np.log(counts[anchor_cells] / counts.max()))


def choose_nms_iou(views: Sequence[LabelledView]) -> Tensor:
    """Choose an NMS threshold at which 95% of the labelled objects survive their neighbours."""
    overlaps = [np.zeros(1)]
    for view in (view for view in views if view.is_whole):
        objects = view.objects[view.objects.present]
        overlaps.append(np.triu(objects.iou(objects), 1).max(axis=1, initial=0))
    return as_tensor(np.clip(np.quantile(np.concatenate(overlaps), 0.95), *_NMS_IOUS))
