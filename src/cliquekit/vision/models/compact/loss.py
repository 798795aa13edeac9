"""Assign the network's cells to objects, and compute the loss on their classes and boxes.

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

_EPSILON = 1e-12


class Assignment(NamedTuple):
    """The cells that should predict an object, one in each row, with the object's class and box."""

    crops: Tensor
    cells: Tensor
    classes: Tensor
    xyxy: Tensor  # of the object
    targets: Tensor  # the score to predict: the IoU of the cell's box with the object


def measure_loss(cells: Cells, logits: Tensor, batch: Batch, params: LossParams) -> Tensor:
    """Return a batch's class loss plus its box loss. `logits` are (crops, cells, classes)."""
    with torch.no_grad():
        assignment = assign_cells(cells, logits, batch.objects, params)
        targets, is_known = torch.zeros_like(logits), _mark_known_cells(cells, batch)
        targets[assignment.crops, assignment.cells, assignment.classes] = assignment.targets
        is_known[assignment.crops, assignment.cells] = True
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    class_loss = (cross_entropy * (logits.sigmoid() - targets).square() * is_known).sum()
    box_losses = generalized_box_iou_loss(
        cells.xyxy[assignment.crops, assignment.cells], assignment.xyxy
    )
    box_loss: Tensor = (box_losses * assignment.targets).sum()
    return (class_loss + box_loss) / assignment.targets.sum().clamp(min=1)


def assign_cells(
    cells: Cells, logits: Tensor, objects: BatchBoxes, params: LossParams
) -> Assignment:
    """Assign to each object the cells inside its box that already predict it best."""
    crops, xyxy, classes = (torch.as_tensor(column, device=logits.device) for column in objects)
    n_objects, n_cells = len(crops), logits.shape[1]
    # Only the pairs of an object and a cell inside it are looked at, which are few.
    object_rows, cell_rows = _mark_cells_inside(cells, xyxy).nonzero().unbind(dim=1)
    ious = _measure_paired_ious(cells.xyxy[crops[object_rows], cell_rows], xyxy[object_rows])
    scores = logits[crops[object_rows], cell_rows, classes[object_rows]].sigmoid()
    fitness = scores**params.score_power * ious + _EPSILON
    table = fitness.new_zeros(n_objects, n_cells).index_put_((object_rows, cell_rows), fitness)
    is_chosen = fitness >= table.topk(min(params.n_cells, n_cells)).values[object_rows, -1]
    # A cell that two objects have chosen goes to the one that its box overlaps more.
    slots = crops[object_rows] * n_cells + cell_rows
    is_chosen &= ious == _broadcast_group_maxima(ious * is_chosen, slots, len(logits) * n_cells)
    object_rows, cell_rows, ious = (column[is_chosen] for column in (object_rows, cell_rows, ious))
    return Assignment(crops[object_rows], cell_rows, classes[object_rows], xyxy[object_rows], ious)


def _mark_known_cells(cells: Cells, batch: Batch) -> Tensor:
    """Return for each crop, cell and class whether the labels say what is there.

    Only those entries count in the class loss.
    """
    device = cells.centres.device
    is_complete = torch.as_tensor(batch.is_complete, device=device)
    is_known = is_complete[:, None].repeat(1, len(cells.centres), 1)

    def list_cells(boxes: BatchBoxes) -> tuple[Tensor, Tensor, Tensor]:
        """Return the crop, the cell and the class for each cell that lies inside a box."""
        crops, xyxy, classes = (torch.as_tensor(column, device=device) for column in boxes)
        box_rows, cell_rows = _mark_cells_inside(cells, xyxy).nonzero().unbind(dim=1)
        return crops[box_rows], cell_rows, classes[box_rows]

    is_known[list_cells(batch.ignored)[:2]] = False
    is_known[list_cells(batch.objects)] = True
    is_known[list_cells(batch.rejected)] = True
    return is_known


def _mark_cells_inside(cells: Cells, xyxy: Tensor) -> Tensor:
    """Return a (boxes, cells) mask of the cells whose centre lies in each box.

    A tiny box is widened, so that it still gets a few cells.
    """
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    reach = ((xyxy[:, 2:] - xyxy[:, :2]) / 2).clamp(min=0.75 * STRIDES[0])
    across, down = (
        (cells.centres[:, n] - centres[:, n, None]).abs() < reach[:, n, None] for n in (0, 1)
    )
    return across & down


def _measure_paired_ious(these: Tensor, those: Tensor) -> Tensor:
    """Return the IoU of each box in `these` with the box in the same row of `those`."""
    sides = torch.minimum(these[:, 2:], those[:, 2:]) - torch.maximum(these[:, :2], those[:, :2])
    intersections = sides.clamp(min=0).prod(dim=1)
    areas = sum((xyxy[:, 2:] - xyxy[:, :2]).prod(dim=1) for xyxy in (these, those))
    return intersections / (areas - intersections + _EPSILON)


def _broadcast_group_maxima(values: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    """Replace each value by the largest one in its group. No value may be negative."""
    return values.new_zeros(n_groups).scatter_reduce_(0, groups, values, "amax")[groups]
