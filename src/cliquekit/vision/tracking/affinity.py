"""Estimate the log odds that two tracklets are the same instance, by motion, size and colour."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, normalise_rows
from cliquekit.vision.tracking.params import TrackingParams
from cliquekit.vision.tracking.tracklets import SequenceBoxes, compute_centres, fit_motion

_PATCH_SIDE, _N_LEVELS, _CORE_SHARE = 16, 4, 0.7
_MIN_SPEED = 0.02
_DEGREES_OF_FREEDOM = 3  # of the Student distribution of the error in a predicted position


def measure_colours(pixels: Image.Image, xyxy: Sequence[float]) -> Floats:
    """Return the colour histograms of the upper and lower half of a box's middle, as one vector.

    It holds the square roots of the bins' shares, so it has unit length.
    """
    centre, half = np.add(xyxy[:2], xyxy[2:]) / 2, np.subtract(xyxy[2:], xyxy[:2]) * _CORE_SHARE / 2
    core = pixels.resize(
        (_PATCH_SIDE, _PATCH_SIDE), Image.Resampling.BOX, (*centre - half, *centre + half)
    )
    # Each pixel is shared between neighbouring bins, or noise would throw a flat colour from one
    # bin to the next.
    levels = np.asarray(core).reshape(2, -1, 3, 1) / 255 * (_N_LEVELS - 1)
    shares = (1 - np.abs(levels - np.arange(_N_LEVELS))).clip(0)
    counts = np.einsum("hpr,hpg,hpb->hrgb", *shares.transpose(2, 0, 1, 3))
    return np.asarray(np.sqrt(counts / counts.sum()).ravel(), np.float32)


class TrackletEnds(NamedTuple):
    """The time, position, velocity and size at one end of each tracklet."""

    times: Floats
    centres: Floats
    velocities: Floats
    spreads: Floats  # the sum of squared deviations of the times that the velocity was fitted to
    log_sides: Floats


class Affinity:
    """Scores pairs of tracklets.

    It learns from the sequence how far boxes usually move from one frame to the next, and how much
    their colours vary.
    """

    def __init__(self, sequence: SequenceBoxes, params: TrackingParams) -> None:
        self._sequence, self._params = sequence, params
        centres, features = compute_centres(sequence.boxes.xyxy), sequence.boxes.features
        sides = np.sqrt(boxes.measure_areas(sequence.boxes.xyxy))
        frames = np.split(np.arange(len(sides)), np.flatnonzero(np.diff(sequence.times)) + 1)
        speeds, changes = [_MIN_SPEED], [params.least_colour_noise]
        for before, after in pairwise(frames):
            steps = np.linalg.norm(centres[before, None] - centres[after], axis=2) / sides[after]
            colours = _measure_colour_distances(features[before], features[after])
            nearest = (
                (steps * (colours + params.least_colour_noise)).argmin(axis=0),
                range(len(after)),
            )
            speeds += [*steps[nearest] / (sequence.times[after[0]] - sequence.times[before[0]])]
            changes += [*colours[nearest]]
        self._speed = max(float(np.median(speeds)), _MIN_SPEED)
        self._colour_noise = max(float(np.median(changes)), params.least_colour_noise)
        # Boxes of one frame are different instances. The more rarely those look alike, the more it
        # means when two tracklets do.
        pairs = (
            _measure_colour_distances(features[rows], features[rows])[np.triu_indices(len(rows), 1)]
            for rows in frames
        )
        is_alike = np.concatenate([*pairs]) < params.alike_within * self._colour_noise
        share = (is_alike.sum() + 1) / (len(is_alike) + 1 / params.least_alike_share)
        self._colour_bonus = -np.log(max(share, params.least_alike_share))
        self._n_at_once = len(sides) / len(frames)

    def _measure_ends(self, tracklets: Sequence[Sequence[int]]) -> TrackletEnds:
        """Estimate each tracklet's state at its end. Pass them reversed to get their starts."""
        last_rows = [rows[-self._params.n_for_velocity :] for rows in tracklets]
        motions = [fit_motion(self._sequence, rows) for rows in last_rows]
        centres, velocities, spreads = map(np.array, zip(*motions, strict=True))
        log_sides = np.log(boxes.measure_sides(self._sequence.boxes.xyxy))
        sizes = np.array([np.median(log_sides[[*rows]], axis=0) for rows in last_rows])
        return TrackletEnds(
            self._sequence.times[[rows[-1] for rows in last_rows]].astype(float),
            centres,
            velocities,
            spreads,
            sizes,
        )

    def score_pairs(self, tracklets: Sequence[Sequence[int]], max_gap: int) -> Floats:
        """Return the symmetric matrix of log odds that two tracklets are the same instance.

        It is NaN for two that overlap in time. A pair over `max_gap` frames apart can only score 0
        or less.
        """
        params, features = self._params, self._sequence.boxes.features
        ends = self._measure_ends(tracklets)
        starts = self._measure_ends([rows[::-1] for rows in tracklets])
        gaps = starts.times - ends.times[:, None]
        spans = gaps.clip(1)
        growth = np.square(starts.log_sides - ends.log_sides[:, None]).sum(axis=2)
        colours = normalise_rows(np.array([features[[*rows]].mean(axis=0) for rows in tracklets]))
        distances = _measure_colour_distances(colours, colours) / self._colour_noise
        odds = (
            self._score_motion(ends, starts, spans)
            - np.log1p(growth / (params.size_noise**2 * np.sqrt(spans)))
            + self._colour_bonus
            - params.colour_tail * np.log1p(distances**2 / params.alike_within**2)
        )
        odds = np.where(gaps > max_gap, odds.clip(max=0) * max_gap / spans, odds)
        odds = np.where(gaps > 0, odds, np.nan)
        return np.asarray(np.fmax(odds, odds.T))

    def _score_motion(self, ends: TrackletEnds, starts: TrackletEnds, gaps: Floats) -> Floats:
        """Return, for each end and start, the log odds by motion alone that they belong together.

        That compares the density of the start's position, as predicted from the end, with that of
        an unrelated box.
        """
        params = self._params
        sides = np.exp((ends.log_sides.mean(axis=1)[:, None] + starts.log_sides.mean(axis=1)) / 2)
        # The two velocities are pooled, each by its precision, with a prior of standing still.
        before, after = ends.spreads[:, None], starts.spreads[None, :]
        total_weight = before + after + (params.position_noise / self._speed) ** 2
        velocities = (
            before[..., None] * ends.velocities[:, None] + after[..., None] * starts.velocities
        )
        shifts = (
            starts.centres - ends.centres[:, None] - velocities * (gaps / total_weight)[..., None]
        )
        velocity_variance = (
            params.position_noise**2 / total_weight + (params.speed_change * self._speed) ** 2
        )
        variances = (params.position_noise**2 + velocity_variance * gaps**2) * sides**2
        squared_errors = np.square(shifts).sum(axis=2) / variances
        peak_odds = self._sequence.frame_area / self._n_at_once / (2 * np.pi * variances)
        odds = np.log(peak_odds.clip(1)) - (1 + _DEGREES_OF_FREEDOM / 2) * np.log1p(
            squared_errors / _DEGREES_OF_FREEDOM
        )
        return np.asarray(odds)


def _measure_colour_distances(these: Floats, those: Floats) -> Floats:
    """Return the Hellinger distance between every pair of colour vectors."""
    return np.asarray(np.sqrt((1 - these @ those.T).clip(0)))
