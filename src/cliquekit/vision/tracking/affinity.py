"""The log odds that two tracklets are one instance, by motion, size and colour."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, unit_rows
from cliquekit.vision.tracking.params import TrackingParams
from cliquekit.vision.tracking.tracklets import SequenceBoxes, centres_of, motion_at_end

_SIDE, _N_LEVELS, _CORE = 16, 4, 0.7
_LEAST_SPEED = 0.02
_TAIL = 3  # the degrees of freedom of a miss's Student distribution


def colours_in(pixels: Image.Image, xyxy: Sequence[float]) -> Floats:
    """Root histograms of the upper and the lower half of the box's middle."""
    centre, half = np.add(xyxy[:2], xyxy[2:]) / 2, np.subtract(xyxy[2:], xyxy[:2]) * _CORE / 2
    core = pixels.resize((_SIDE, _SIDE), Image.Resampling.BOX, (*centre - half, *centre + half))
    # Soft bins, or noise would throw a flat colour from one to the next.
    levels = np.asarray(core).reshape(2, -1, 3, 1) / 255 * (_N_LEVELS - 1)
    shares = (1 - np.abs(levels - np.arange(_N_LEVELS))).clip(0)
    counts = np.einsum("hpr,hpg,hpb->hrgb", *shares.transpose(2, 0, 1, 3))
    return np.asarray(np.sqrt(counts / counts.sum()).ravel(), np.float32)


class Ends(NamedTuple):
    """For each tracklet, its start or its end."""

    times: Floats
    centres: Floats
    velocities: Floats
    spreads: Floats  # of the times that the velocity was fitted to
    log_sides: Floats


class Affinity:
    """It takes from the sequence itself how far boxes move, and how much their colours vary."""

    def __init__(self, seen: SequenceBoxes, params: TrackingParams) -> None:
        self._seen, self._params = seen, params
        centres, features = centres_of(seen.boxes.xyxy), seen.boxes.features
        sides = np.sqrt(boxes.areas(seen.boxes.xyxy))
        frames = np.split(np.arange(len(sides)), np.flatnonzero(np.diff(seen.times)) + 1)
        speeds, changes = [_LEAST_SPEED], [params.least_colour_noise]
        for before, after in pairwise(frames):
            steps = np.linalg.norm(centres[before, None] - centres[after], axis=2) / sides[after]
            colours = _distances(features[before], features[after])
            nearest = (
                (steps * (colours + params.least_colour_noise)).argmin(axis=0),
                range(len(after)),
            )
            speeds += [*steps[nearest] / (seen.times[after[0]] - seen.times[before[0]])]
            changes += [*colours[nearest]]
        self._speed = max(float(np.median(speeds)), _LEAST_SPEED)
        self._colour_noise = max(float(np.median(changes)), params.least_colour_noise)
        # Looking alike says as much as it is rare among boxes of one frame, which are not the same.
        pairs = (
            _distances(features[rows], features[rows])[np.triu_indices(len(rows), 1)]
            for rows in frames
        )
        is_alike = np.concatenate([*pairs]) < params.alike_within * self._colour_noise
        share = (is_alike.sum() + 1) / (len(is_alike) + 1 / params.least_alike_share)
        self._colour_bonus = -np.log(max(share, params.least_alike_share))
        self._n_at_once = len(sides) / len(frames)

    def ends_of(self, tracklets: Sequence[Sequence[int]]) -> Ends:
        """Give the tracklets backwards for their starts."""
        lasts = [rows[-self._params.n_for_velocity :] for rows in tracklets]
        motions = [motion_at_end(self._seen, rows) for rows in lasts]
        centres, velocities, spreads = map(np.array, zip(*motions, strict=True))
        log_sides = np.log(boxes.sides(self._seen.boxes.xyxy))
        sizes = np.array([np.median(log_sides[[*rows]], axis=0) for rows in lasts])
        return Ends(
            self._seen.times[[rows[-1] for rows in lasts]].astype(float),
            centres,
            velocities,
            spreads,
            sizes,
        )

    def between(self, tracklets: Sequence[Sequence[int]], max_gap: int) -> Floats:
        """NaN for two that overlap in time. Beyond `max_gap`, a pair counts only against."""
        params, features = self._params, self._seen.boxes.features
        ends, starts = self.ends_of(tracklets), self.ends_of([rows[::-1] for rows in tracklets])
        gaps = starts.times - ends.times[:, None]
        spans = gaps.clip(1)
        growth = np.square(starts.log_sides - ends.log_sides[:, None]).sum(axis=2)
        colours = unit_rows(np.array([features[[*rows]].mean(axis=0) for rows in tracklets]))
        distances = _distances(colours, colours) / self._colour_noise
        odds = (
            self._motion(ends, starts, spans)
            - np.log1p(growth / (params.size_noise**2 * np.sqrt(spans)))
            + self._colour_bonus
            - params.colour_tail * np.log1p(distances**2 / params.alike_within**2)
        )
        odds = np.where(gaps > max_gap, odds.clip(max=0) * max_gap / spans, odds)
        odds = np.where(gaps > 0, odds, np.nan)
        return np.asarray(np.fmax(odds, odds.T))

    def _motion(self, ends: Ends, starts: Ends, gaps: Floats) -> Floats:
        """The density of where the later one starts, over that of a stranger's."""
        params = self._params
        sides = np.exp((ends.log_sides.mean(axis=1)[:, None] + starts.log_sides.mean(axis=1)) / 2)
        # The two velocities are pooled, each by its precision, with a prior of standing still.
        before, after = ends.spreads[:, None], starts.spreads[None, :]
        total = before + after + (params.position_noise / self._speed) ** 2
        velocities = (
            before[..., None] * ends.velocities[:, None] + after[..., None] * starts.velocities
        )
        shifts = starts.centres - ends.centres[:, None] - velocities * (gaps / total)[..., None]
        doubt = params.position_noise**2 / total + (params.speed_change * self._speed) ** 2
        variances = (params.position_noise**2 + doubt * gaps**2) * sides**2
        misses = np.square(shifts).sum(axis=2) / variances
        room = self._seen.frame_area / self._n_at_once / (2 * np.pi * variances)
        odds = np.log(room.clip(1)) - (1 + _TAIL / 2) * np.log1p(misses / _TAIL)
        return np.asarray(odds)


def _distances(these: Floats, those: Floats) -> Floats:
    """Hellinger's."""
    return np.asarray(np.sqrt((1 - these @ those.T).clip(0)))
