"""Assigning cells to objects, and the loss on their classes and boxes.

The assignment follows Feng, Zhong, Gao, Scott and Huang, "TOOD: Task-aligned One-stage Object
Detection". The class loss is from Li and others, "Generalized Focal Loss".
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from cliquekit.vision.models.compact.batch import Batch, BatchBoxes
from cliquekit.vision.models.compact.network import STRIDES, Cells
from cliquekit.vision.models.compact.params import LossParams

_TINY = 1e-12


class Assignment(NamedTuple):
    """The cells that are to find an object."""

    crops: Tensor
    cells: Tensor
    classes: Tensor
    xyxy: Tensor  # of the object
    targets: Tensor  # for the score: the IoU of the cell's box with the object


def measure_loss(cells: Cells, logits: Tensor, batch: Batch, params: LossParams) -> Tensor:
    """Return the loss of a batch. `logits` are (crops, cells, classes)."""
    with torch.no_grad():
        assigned = assign_cells(cells, logits, batch.objects, params)
        targets, is_known = torch.zeros_like(logits), _find_known(cells, batch)
        targets[assigned.crops, assigned.cells, assigned.classes] = assigned.targets
        is_known[assigned.crops, assigned.cells] = True
    surprise = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    class_loss = (surprise * (logits.sigmoid() - targets).square() * is_known).sum()
    misfits = generalized_box_iou_loss(cells.xyxy[assigned.crops, assigned.cells], assigned.xyxy)
    box_loss: Tensor = (misfits * assigned.targets).sum()
    return (class_loss + box_loss) / assigned.targets.sum().clamp(min=1)


def assign_cells(
    cells: Cells, logits: Tensor, objects: BatchBoxes, params: LossParams
) -> Assignment:
    """Give each object the cells inside it that already predict it best."""
    crops, xyxy, classes = (torch.as_tensor(each, device=logits.device) for each in objects)
    n_objects, n_cells = len(crops), logits.shape[1]
    # Only the pairs of an object and a cell inside it are looked at, which are few.
    owners, places = _find_inside(cells, xyxy).nonzero().unbind(dim=1)
    ious = _measure_ious(cells.xyxy[crops[owners], places], xyxy[owners])
    scores = logits[crops[owners], places, classes[owners]].sigmoid()
    fitness = scores**params.score_power * ious + _TINY
    table = fitness.new_zeros(n_objects, n_cells).index_put_((owners, places), fitness)
    is_chosen = fitness >= table.topk(min(params.n_cells, n_cells)).values[owners, -1]
    # A cell that two objects have chosen goes to the one that its box overlaps more.
    slots = crops[owners] * n_cells + places
    is_chosen &= ious == _spread_maxima(ious * is_chosen, slots, len(logits) * n_cells)
    owners, places, ious = (each[is_chosen] for each in (owners, places, ious))
    return Assignment(crops[owners], places, classes[owners], xyxy[owners], ious)


def _find_known(cells: Cells, batch: Batch) -> Tensor:
    """Return for each crop, cell and class whether the labels say what is there."""
    device = cells.centres.device
    is_complete = torch.as_tensor(batch.is_complete, device=device)
    is_known = is_complete[:, None].repeat(1, len(cells.centres), 1)

    def list_cells(boxes: BatchBoxes) -> tuple[Tensor, Tensor, Tensor]:
        crops, xyxy, classes = (torch.as_tensor(each, device=device) for each in boxes)
        owners, places = _find_inside(cells, xyxy).nonzero().unbind(dim=1)
        return crops[owners], places, classes[owners]

    is_known[list_cells(batch.ignored)[:2]] = False
    is_known[list_cells(batch.objects)] = True
    is_known[list_cells(batch.rejected)] = True
    return is_known


def _find_inside(cells: Cells, xyxy: Tensor) -> Tensor:
    """Return (boxes, cells): whether the cell is in the box. Even a tiny box gets a few."""
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    reach = ((xyxy[:, 2:] - xyxy[:, :2]) / 2).clamp(min=0.75 * STRIDES[0])
    across, down = (
        (cells.centres[:, n] - centres[:, n, None]).abs() < reach[:, n, None] for n in (0, 1)
    )
    return across & down


def _measure_ious(these: Tensor, those: Tensor) -> Tensor:
    """Return the IoU of each box with the other in its row."""
    sides = torch.minimum(these[:, 2:], those[:, 2:]) - torch.maximum(these[:, :2], those[:, :2])
    shared = sides.clamp(min=0).prod(dim=1)
    areas = sum((each[:, 2:] - each[:, :2]).prod(dim=1) for each in (these, those))
    return shared / (areas - shared + _TINY)


def _spread_maxima(values: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    """Replace each value, of which none is negative, by the largest of its group."""
    return values.new_zeros(n_groups).scatter_reduce_(0, groups, values, "amax")[groups]
