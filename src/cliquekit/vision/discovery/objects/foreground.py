"""Compute foreground maps: how much each patch of an image looks like the object, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, ramp
from cliquekit.vision.detections import Detections
from cliquekit.vision.discovery.params import ForegroundParams


@dataclass(frozen=True)
class PatchClassifier:
    """A linear classifier that tells an object's patches from the rest."""

    direction: Floats
    offset: float

    def map_foreground(self, patches: Floats) -> Floats:
        """Return how much each patch looks like the object, from 0 to 1."""
        return np.clip(patches @ self.direction - self.offset, 0, 1)


class FisherDiscriminant:
    """Learns patch classifiers that discount the directions in which all patches vary anyway."""

    def __init__(self, patch_maps: Sequence[Floats], params: ForegroundParams) -> None:
        """Estimate the mean and the regularised covariance of the sample's patches."""
        rows = np.concatenate(
            [patches.reshape(-1, patches.shape[-1])[::3] for patches in patch_maps]
        )
        self._mean, self._noise_floor = rows.mean(axis=0), params.noise_floor
        covariance = np.cov(rows, rowvar=False, bias=True)
        ridge = params.shrinkage * covariance.diagonal().mean() + 1e-9
        covariance += ridge * np.eye(len(covariance))
        self._precision = np.linalg.inv(covariance).astype(np.float32)

    def fit(self, patch_maps: Sequence[Floats], exemplars: Detections) -> PatchClassifier:
        """Fit a classifier of the patches inside the exemplars against those outside.

        `exemplars` has one box for each of `patch_maps`.
        """
        pairs = zip(patch_maps, exemplars.xyxy, strict=True)
        insides = np.concatenate(
            [boxes.average_in_boxes(patches, box[None]) for patches, box in pairs]
        )
        wholes = np.array([patches.mean(axis=(0, 1)) for patches in patch_maps])
        area, inside = boxes.measure_areas(exemplars.xyxy), insides.mean(axis=0)
        outside = (wholes.sum(axis=0) - area @ insides) / max((1 - area).sum(), 1e-3)
        direction = self._precision @ (inside - self._mean)
        direction /= max((inside - outside) @ direction, 1e-6) * (1 - self._noise_floor)
        offset = outside @ direction + self._noise_floor / (1 - self._noise_floor)
        return PatchClassifier(direction.astype(np.float32), float(offset))

    def score_uniqueness(self, patches: Floats, proposals: Detections) -> Floats:
        """Score each proposal by how little of the rest of its image looks like it, from 0 to 1.

        The score is the box's soft IoU with a foreground map that is learnt from that box alone.
        """
        n_rows, n_columns, n_channels = patches.shape
        shares = boxes.measure_cell_shares(proposals.xyxy, n_rows, n_columns)
        rows = patches.reshape(-1, n_channels)
        responses = (shares @ rows - self._mean) @ self._precision @ rows.T
        area = boxes.measure_areas(proposals.xyxy)[:, None]
        inside = (shares * responses).sum(axis=1, keepdims=True)
        overall = responses.mean(axis=1, keepdims=True)
        outside = (overall - area * inside) / np.maximum(1 - area, 1e-3)
        levels = (responses - outside) / np.maximum(inside - outside, 1e-6)
        foreground = ramp(levels, self._noise_floor, 1)
        intersection = (shares * foreground).sum(axis=1) * area[:, 0]
        return np.asarray(intersection / (area[:, 0] + foreground.mean(axis=1) - intersection))


def measure_foreground(foreground: Floats, xyxy: Floats) -> Floats:
    """Return the amount of foreground in each box, as a share of the image's area."""
    return boxes.average_in_boxes(foreground, xyxy) * boxes.measure_areas(xyxy)


def compute_soft_iou(foreground: Floats, xyxy: Floats, within: Floats | None = None) -> Floats:
    """Return the IoU of each box with a foreground map.

    With `within`, a larger box for each, only the foreground in there counts. A part of the object
    scores low since it leaves foreground outside, and a group since it has gaps inside.
    """
    inside = measure_foreground(foreground, xyxy)
    total = foreground.mean() if within is None else measure_foreground(foreground, within)
    return np.asarray(inside / (boxes.measure_areas(xyxy) + total - inside))
