"""Tighten boxes by moving each edge on its own, from the features of thin strips along it."""

import torch
from torch import Tensor

from cliquekit.vision.models.few_shot import regions

# The borders of the strips, as shares of the box's side: across the edge, counted inwards from it,
# and along the edge.
_ACROSS, _ALONG = (-0.35, -0.16, -0.06, 0.0, 0.06, 0.16, 0.35), (0.0, 0.3, 0.7, 1.0)
_INWARD = (1.0, 1.0, -1.0, -1.0)  # for the left, top, right and bottom edge
_CONTRAST = 0.8  # this share of the strips' mean is subtracted, so that differences count most
_FINE_WEIGHT = 1.7  # the weight of the ResNet's maps, which see edges more sharply than DINOv2
_MAX_MOVE = 0.35


def pool_edge_features(integrals: list[Tensor], xyxy: Tensor) -> Tensor:
    """Return features for each edge of each box, as (4 edges, boxes, features).

    They are the means of each feature map in thin strips on both sides of the edge.
    """
    across, along = (xyxy.new_tensor(borders) for borders in (_ACROSS, _ALONG))
    sides, grids = regions.compute_sides(xyxy), []
    for edge, inward in enumerate(_INWARD):
        axis = edge % 2
        lines_across = xyxy[:, edge, None] + inward * sides[:, axis, None] * across
        lines_along = xyxy[:, 1 - axis, None] + sides[:, 1 - axis, None] * along
        grid = regions.make_grids(lines_along, lines_across)
        grids.append(grid if axis else grid.flip(3))
    corners = torch.cat(grids)
    areas = (xyxy.new_tensor(_INWARD)[:, None] * sides[:, 0] * sides[:, 1]).flatten()
    sums = [regions.sample_integral(integral, corners) for integral in integrals]
    fine_sums = (_FINE_WEIGHT * values for values in sums[1:])
    means = torch.cat([sums[0], *fine_sums]).transpose(0, 1)
    means = means / (areas[:, None, None, None] * across.diff()[:, None] * along.diff())
    contrasts = (means - _CONTRAST * means.mean(dim=2, keepdim=True)).flatten(1)
    return contrasts.reshape(len(_INWARD), xyxy.shape[0], contrasts.shape[1])


def measure_moves(targets: Tensor, xyxy: Tensor) -> Tensor:
    """Return the move from each box's edges to its target's, as shares of the box's sides."""
    return (targets - xyxy) / regions.compute_sides(xyxy).repeat(1, 2)


def move_edges(xyxy: Tensor, moves: Tensor) -> Tensor:
    """Move each edge by a limited share of its box's side, and clip the boxes to the image."""
    new_xyxy = xyxy + moves.clamp(-_MAX_MOVE, _MAX_MOVE) * regions.compute_sides(xyxy).repeat(1, 2)
    return regions.make_boxes(regions.compute_centres(new_xyxy), regions.compute_sides(new_xyxy))
