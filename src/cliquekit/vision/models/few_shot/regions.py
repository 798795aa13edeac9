"""Compute with boxes as tensors, and average feature maps over them. Corners run from 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional

# A box is cut into 3 x 3 bins, and one more on each side shows its surround.
N_INNER_BINS, N_BINS = 3, 5
_MIN_SIDE = 0.001


def compute_centres(xyxy: Tensor) -> Tensor:
    """Return the x and y of each box's centre."""
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def compute_sides(xyxy: Tensor) -> Tensor:
    """Return each box's width and height."""
    return xyxy[:, 2:] - xyxy[:, :2]


def make_boxes(centres: Tensor, sides: Tensor) -> Tensor:
    """Return the corners of boxes with these centres and sides, clipped to the image.

    No box is left empty.
    """
    top_left = (centres - sides / 2).clamp(0.0, 1 - _MIN_SIDE)
    bottom_right = torch.maximum((centres + sides / 2).clamp(max=1.0), top_left + _MIN_SIDE)
    return torch.cat([top_left, bottom_right], dim=1)


def compute_deltas(targets: Tensor, xyxy: Tensor) -> Tensor:
    """Return R-CNN's deltas from each box to its target.

    They are the centre's shift in units of the box's sides, and the logarithm of each side's
    growth.
    """
    shift = (compute_centres(targets) - compute_centres(xyxy)) / compute_sides(xyxy)
    return torch.cat([shift, (compute_sides(targets) / compute_sides(xyxy)).log()], dim=1)


def apply_deltas(xyxy: Tensor, deltas: Tensor) -> Tensor:
    """Shift and resize boxes by R-CNN's deltas, and clip them to the image."""
    sides = compute_sides(xyxy)
    growth = deltas[:, 2:].clamp(-1.0, 1.0).exp()
    return make_boxes(compute_centres(xyxy) + deltas[:, :2] * sides, sides * growth)


def compute_integral(values: Tensor) -> Tensor:
    """Return the summed-area table of a (rows, columns, channels) map, divided by its area.

    The result is (1, channels, rows + 1, columns + 1).
    """
    sums = values.cumsum(0).cumsum(1) / (values.shape[0] * values.shape[1])
    return functional.pad(sums.permute(2, 0, 1), (1, 0, 1, 0))[None].contiguous()


def make_grids(xs: Tensor, ys: Tensor) -> Tensor:
    """Return the points at which each grid's lines cross, as (grids, rows, columns, 2)."""
    shape = (-1, ys.shape[1], xs.shape[1])
    return torch.stack([xs[:, None, :].expand(shape), ys[:, :, None].expand(shape)], dim=3)


def sample_integral(integral: Tensor, corners: Tensor) -> Tensor:
    """Return a map's sum in each cell of some grids, from its summed-area table.

    `corners` are the grids' points, and the result is (channels, grids, rows, columns).
    """
    # Clamped, since MPS has long lacked the padding mode that does the same.
    points = (2 * corners - 1).clamp(-1, 1).flatten(1, 2)[None]
    sums = functional.grid_sample(integral, points, align_corners=True)
    return sums.reshape(integral.shape[1], *corners.shape[:3]).diff(dim=2).diff(dim=3)


def average_cells(integral: Tensor, xs: Tensor, ys: Tensor) -> Tensor:
    """Return a map's mean in each cell of some grids, as (channels, grids, rows, columns).

    `xs` and `ys` are each grid's lines. Outside the image, the map counts as 0.
    """
    sums = sample_integral(integral, make_grids(xs, ys))
    return sums / (xs.diff()[:, None, :] * ys.diff()[:, :, None])


def pool_bins(integrals: list[Tensor], xyxy: Tensor, lines: list[float]) -> Tensor:
    """Return the maps' means in a grid of bins over each box, as (boxes, channels x bins).

    `lines` are the bins' borders on both axes, where the box runs from 0 to 1.
    """
    shares = torch.tensor(lines, device=xyxy.device)
    xs, ys = (xyxy[:, :2, None] + compute_sides(xyxy)[:, :, None] * shares).unbind(1)
    means = torch.cat([average_cells(integral, xs, ys) for integral in integrals])
    return means.transpose(0, 1).flatten(1)
