"""Keep one box for each object, in operations that ONNX has too."""

import torch
from torch import Tensor
from torchvision.ops import nms

_N_FURTHER_LAYERS = 2  # so three objects may lie on each other, as a horse, a saddle and a rider


def suppress_boxes(
    xyxy: Tensor, scores: Tensor, class_scores: Tensor, max_iou: float, overlaps: Tensor | None
) -> Tensor:
    """Run non-maximum suppression (NMS), and return the rows that stay, best first.

    It works across classes, so that these compete for each object. But the boxes of two classes
    both stay up to the IoU that the (classes, classes) table `overlaps` gives them.
    """
    rows: Tensor = nms(xyxy, scores, max_iou)
    if overlaps is None:
        return rows
    classes = class_scores.argmax(dim=1)
    # ONNX's NMS has one threshold. So it runs again on the boxes that no kept box rules out.
    for _ in range(_N_FURTHER_LAYERS):
        limits = overlaps.clamp(min=max_iou)[classes[rows]].index_select(1, classes)
        n_clashes = (measure_ious(xyxy[rows], xyxy) > limits).float().sum(dim=0)
        free_rows = (n_clashes == 0).nonzero()[:, 0]
        rows = torch.cat([rows, free_rows[nms(xyxy[free_rows], scores[free_rows], max_iou)]])
    return rows[nms(xyxy[rows], scores[rows], 1.0)]  # which only sorts


def measure_ious(these: Tensor, those: Tensor) -> Tensor:
    """Return the IoU of each of these boxes with each of those.

    torchvision's function is slower in ONNX Runtime.
    """
    rows, columns = these.T[:, :, None], those.T[:, None, :]
    width, height = (
        (torch.minimum(rows[n + 2], columns[n + 2]) - torch.maximum(rows[n], columns[n])).relu()
        for n in (0, 1)
    )
    areas = [(xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]) for xyxy in (rows, columns)]
    return (intersections := width * height) / (areas[0] + areas[1] - intersections)
