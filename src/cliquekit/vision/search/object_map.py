"""A linear classifier of patches, which shows where in an image the object is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.boxes import Floats

# The ridge on the patches' covariance, in units of their mean variance.
_SHRINKAGE = 5.0
# On the scale from a typical patch outside the boxes (0) to one inside (1), this much is noise.
_NOISE_FLOOR = 0.2


@dataclass(frozen=True)
class ObjectMap:
    direction: Floats
    offset: float

    def heat(self, patches: Floats) -> Floats:
        """For each patch, from 0 to 1, how much it looks like the object."""
        return np.clip(patches @ self.direction - self.offset, 0, 1)


class PatchStatistics:
    """The spread of a collection's patches: Fisher's discriminant ignores what varies anyway."""

    def __init__(self, patch_maps: Sequence[Floats]) -> None:
        rows = np.concatenate([each.reshape(-1, each.shape[-1])[::3] for each in patch_maps])
        self._mean = rows.mean(axis=0)
        covariance = np.cov(rows, rowvar=False, bias=True)
        ridge = _SHRINKAGE * covariance.diagonal().mean() + 1e-9
        covariance += ridge * np.eye(len(covariance))
        self._precision = np.linalg.inv(covariance).astype(np.float32)

    def fit(self, patch_maps: Sequence[Floats], xyxy: Floats) -> ObjectMap:
        """Learn the map from one box in each of `patch_maps`."""
        pairs = zip(patch_maps, xyxy, strict=True)
        insides = np.concatenate([boxes.box_means(patches, box[None]) for patches, box in pairs])
        wholes = np.array([patches.mean(axis=(0, 1)) for patches in patch_maps])
        area, inside = boxes.areas(xyxy), insides.mean(axis=0)
        outside = (wholes.sum(axis=0) - area @ insides) / max((1 - area).sum(), 1e-3)
        direction = self._precision @ (inside - self._mean)
        direction /= max((inside - outside) @ direction, 1e-6) * (1 - _NOISE_FLOOR)
        offset = outside @ direction + _NOISE_FLOOR / (1 - _NOISE_FLOOR)
        return ObjectMap(direction.astype(np.float32), float(offset))

    def uniqueness(self, patches: Floats, xyxy: Floats) -> Floats:
        """For each box, the soft IoU with a map learnt from that box alone."""
        n_rows, n_columns, n_channels = patches.shape
        shares = boxes.cell_shares(xyxy, n_rows, n_columns)
        rows = patches.reshape(-1, n_channels)
        responses = (shares @ rows - self._mean) @ self._precision @ rows.T
        area = boxes.areas(xyxy)[:, None]
        inside = (shares * responses).sum(axis=1, keepdims=True)
        overall = responses.mean(axis=1, keepdims=True)
        outside = (overall - area * inside) / np.maximum(1 - area, 1e-3)
        levels = (responses - outside) / np.maximum(inside - outside, 1e-6)
        heat = np.clip((levels - _NOISE_FLOOR) / (1 - _NOISE_FLOOR), 0, 1)
        held = (shares * heat).sum(axis=1) * area[:, 0]
        return np.asarray(held / (area[:, 0] + heat.mean(axis=1) - held))


def fit_of_boxes(heat: Floats, xyxy: Floats, *, nearby: bool) -> Floats:
    """The soft IoU of each box with the heat: all of it, or only what is `nearby`.

    A part leaves heat outside, and a group has cold gaps inside. Counting only nearby heat lets
    other instances of the object be.
    """
    area = boxes.areas(xyxy)
    inside = boxes.box_means(heat, xyxy) * area
    total = heat.mean()
    if nearby:
        outer = boxes.grown(xyxy, share=0.4, at_least=0.05)
        total = boxes.box_means(heat, outer) * boxes.areas(outer)
    return np.asarray(inside / (area + total - inside))
