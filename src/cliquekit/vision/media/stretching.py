"""Bringing deep pixels down to 8 bits by the range in use: 16 bits may hold 10, 12 or 14."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision.arrays import Floats

# A hot pixel is this many times as bright as any patch of three, and at most this share are hot.
_HOT_RATIO, _HOT_SHARE = 1.25, 0.02
# An empty background is a camera's offset and noise: it stays under this many counts, and spans
# no more than this many of the steps from one pixel to the next.
_DARK_COUNTS, _NOISE_SPAN = 1000, 12


def stretched_to_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Take grey, RGB or RGBA. All colours get one factor, so they stay in proportion."""
    values = np.nan_to_num(np.atleast_3d(pixels).astype(np.float32), False, posinf=0, neginf=0)
    colour, alpha = values[..., :3], values[..., 3:]
    if alpha.size:
        colour *= alpha > 0  # what is not seen has no say in the range
        alpha *= 255 / (2 ** max(int(alpha.max()), 1).bit_length() - 1)
    offset, gain = measure_range(colour, is_whole_numbers=pixels.dtype.kind != "f")
    colour += offset
    colour *= gain
    return np.rint(values.clip(0, 255, values), values).astype(np.uint8).reshape(pixels.shape)


def measure_range(colour: Floats, *, is_whole_numbers: bool) -> tuple[float, float]:
    """Return the offset to add, and the gain to multiply by, that bring the values to 0 to 255."""
    least_step = int(is_whole_numbers)
    offset = max(_peak(-colour.min(axis=2), least_step), 0) if colour.min() < 0 else 0
    return offset, 255 / (_peak(colour.max(axis=2) + offset, least_step) or 1)


def _peak(light: Floats, least_step: float) -> float:
    """The greatest value, hot pixels apart. Single points on an empty background are stars."""
    rest = light[light <= _HOT_RATIO * max(_brightest_patch(light), 0)]
    if rest.size in (0, light.size):
        return float(light.max())
    peak = float(rest.max())
    step = max(float(np.abs(np.diff(np.minimum(light, peak).ravel())).mean()), least_step)
    is_empty = peak < _DARK_COUNTS and peak - np.quantile(rest, 0.01) <= _NOISE_SPAN * step
    return float(light.max()) if is_empty else peak


def _brightest_patch(light: Floats) -> float:
    """The highest level that a pixel and two of its neighbours reach."""
    # Only the brightest are looked at, since a rank filter takes seconds on a large photo.
    n_bright = int(_HOT_SHARE * light.size) + 1
    brightest = np.argpartition(light, -n_bright, axis=None)[-n_bright:]
    places = np.unravel_index(brightest, light.shape)
    padded = np.pad(light, 1, constant_values=-np.inf)
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[places].reshape(-1, 9)
    own = light[places]
    return float(max(np.minimum(np.sort(around)[:, -3], own).max(), own.min()))
