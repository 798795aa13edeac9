"""Tightening boxes: each edge is moved on its own, by what thin strips along it show."""

import torch
from torch import Tensor

from cliquekit.vision.models.few_shot import regions

# The strips' borders, in sides of the box from the edge inwards, and their cuts along the edge.
_ACROSS, _ALONG = (-0.35, -0.16, -0.06, 0.0, 0.06, 0.16, 0.35), (0.0, 0.3, 0.7, 1.0)
_INWARD = (1.0, 1.0, -1.0, -1.0)  # for the left, top, right and bottom edge
_CONTRAST = 0.8  # the share of the strips' mean that is taken off, so that differences count most
_FINE_WEIGHT = 1.7  # of the ResNet's maps, which see an edge more sharply than the transformer
_MAX_MOVE = 0.35


def describe_edges(integrals: list[Tensor], xyxy: Tensor) -> Tensor:
    """Return (4 edges, boxes, features): the mean of each map in each edge's strips."""
    across, along = (xyxy.new_tensor(each) for each in (_ACROSS, _ALONG))
    sides, grids = regions.sides_of(xyxy), []
    for edge, inward in enumerate(_INWARD):
        axis = edge % 2
        own = xyxy[:, edge, None] + inward * sides[:, axis, None] * across
        other = xyxy[:, 1 - axis, None] + sides[:, 1 - axis, None] * along
        grid = regions.grid_of(other, own)
        grids.append(grid if axis else grid.flip(3))
    corners = torch.cat(grids)
    areas = (xyxy.new_tensor(_INWARD)[:, None] * sides[:, 0] * sides[:, 1]).flatten()
    sums = [regions.sample_integral(each, corners) for each in integrals]
    means = torch.cat([sums[0], *(_FINE_WEIGHT * each for each in sums[1:])]).transpose(0, 1)
    means = means / (areas[:, None, None, None] * across.diff()[:, None] * along.diff())
    contrasts = (means - _CONTRAST * means.mean(dim=2, keepdim=True)).flatten(1)
    return contrasts.reshape(len(_INWARD), xyxy.shape[0], contrasts.shape[1])


def measure_moves(goals: Tensor, xyxy: Tensor) -> Tensor:
    """Return how far each edge is from its goal, in sides of its box."""
    return (goals - xyxy) / regions.sides_of(xyxy).repeat(1, 2)


def move_edges(xyxy: Tensor, moves: Tensor) -> Tensor:
    moved = xyxy + moves.clamp(-_MAX_MOVE, _MAX_MOVE) * regions.sides_of(xyxy).repeat(1, 2)
    return regions.boxes_at(regions.centres_of(moved), regions.sides_of(moved))
