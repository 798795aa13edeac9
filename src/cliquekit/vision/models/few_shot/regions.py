"""Boxes as tensors, with corners from 0 to 1, and the means of feature maps over them."""

import torch
from torch import Tensor
from torch.nn import functional

# A box is cut into 3 x 3 bins, and one more on each side shows its surround.
N_INNER_BINS, N_BINS = 3, 5
_MIN_SIDE = 0.001


def centres_of(xyxy: Tensor) -> Tensor:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def sides_of(xyxy: Tensor) -> Tensor:
    return xyxy[:, 2:] - xyxy[:, :2]


def boxes_at(centres: Tensor, sides: Tensor) -> Tensor:
    """Clipped to the image, and never empty."""
    top_left = (centres - sides / 2).clamp(0.0, 1 - _MIN_SIDE)
    bottom_right = torch.maximum((centres + sides / 2).clamp(max=1.0), top_left + _MIN_SIDE)
    return torch.cat([top_left, bottom_right], dim=1)


def deltas_to(goals: Tensor, xyxy: Tensor) -> Tensor:
    """R-CNN's: the shift in units of the box's sides, and the logarithm of the growth."""
    shift = (centres_of(goals) - centres_of(xyxy)) / sides_of(xyxy)
    return torch.cat([shift, (sides_of(goals) / sides_of(xyxy)).log()], dim=1)


def moved(xyxy: Tensor, deltas: Tensor) -> Tensor:
    sides = sides_of(xyxy)
    growth = deltas[:, 2:].clamp(-1.0, 1.0).exp()
    return boxes_at(centres_of(xyxy) + deltas[:, :2] * sides, sides * growth)


def integral_of(values: Tensor) -> Tensor:
    """The summed-area table of a (rows, columns, channels) map, as (1, channels, ...)."""
    sums = values.cumsum(0).cumsum(1) / (values.shape[0] * values.shape[1])
    return functional.pad(sums.permute(2, 0, 1), (1, 0, 1, 0))[None].contiguous()


def grid_of(xs: Tensor, ys: Tensor) -> Tensor:
    """(grids, rows, columns, 2): the points at which each grid's lines cross."""
    shape = (-1, ys.shape[1], xs.shape[1])
    return torch.stack([xs[:, None, :].expand(shape), ys[:, :, None].expand(shape)], dim=3)


def sample_integral(integral: Tensor, corners: Tensor) -> Tensor:
    """Return (channels, grids, rows, columns): the sum in each cell of grids with these corners."""
    # Clamped, since MPS has long lacked the padding mode that does the same.
    points = (2 * corners - 1).clamp(-1, 1).flatten(1, 2)[None]
    sums = functional.grid_sample(integral, points, align_corners=True)
    return sums.reshape(integral.shape[1], *corners.shape[:3]).diff(dim=2).diff(dim=3)


def cell_means(integral: Tensor, xs: Tensor, ys: Tensor) -> Tensor:
    """(channels, grids, rows, columns), given each grid's lines. Outside the image, all is 0."""
    sums = sample_integral(integral, grid_of(xs, ys))
    return sums / (xs.diff()[:, None, :] * ys.diff()[:, :, None])


def pooled(integrals: list[Tensor], xyxy: Tensor, lines: list[float]) -> Tensor:
    """(boxes, channels x bins). Bins lie between `lines`, on which a box runs from 0 to 1."""
    shares = torch.tensor(lines, device=xyxy.device)
    xs, ys = (xyxy[:, :2, None] + sides_of(xyxy)[:, :, None] * shares).unbind(1)
    return torch.cat([cell_means(each, xs, ys) for each in integrals]).transpose(0, 1).flatten(1)
