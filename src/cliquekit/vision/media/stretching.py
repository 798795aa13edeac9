"""Scale deep pixels down to 8 bits by the range in use, since 16 bits may hold 10, 12 or 14."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cliquekit.vision.arrays import Floats

# A hot (faulty) pixel is this many times as bright as any three adjacent pixels. At most this share
# of the pixels is hot.
_HOT_RATIO, _HOT_SHARE = 1.25, 0.02
# An empty background holds only a camera's offset and noise. Its values stay under the first
# number, and their range is at most the second times the mean difference between neighbours.
_DARK_COUNTS, _NOISE_SPAN = 1000, 12


def stretch_to_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale grey, RGB or RGBA pixels of any type to uint8, by the range of values in use.

    All colours get the same factor, so they stay in proportion.
    """
    values = np.nan_to_num(np.atleast_3d(pixels).astype(np.float32), False, posinf=0, neginf=0)
    colour, alpha = values[..., :3], values[..., 3:]
    if alpha.size:
        colour *= alpha > 0  # transparent pixels must not affect the range
        alpha *= 255 / (2 ** max(int(alpha.max()), 1).bit_length() - 1)
    offset, gain = measure_range(colour, is_whole_numbers=pixels.dtype.kind != "f")
    colour += offset
    colour *= gain
    return np.rint(values.clip(0, 255, values), values).astype(np.uint8).reshape(pixels.shape)


def measure_range(colour: Floats, *, is_whole_numbers: bool) -> tuple[float, float]:
    """Return the offset to add, and the gain to multiply by, that bring the values to 0 to 255."""
    min_step = int(is_whole_numbers)
    offset = max(_find_peak(-colour.min(axis=2), min_step), 0) if colour.min() < 0 else 0
    return offset, 255 / (_find_peak(colour.max(axis=2) + offset, min_step) or 1)


def _find_peak(brightness: Floats, min_step: float) -> float:
    """Return the greatest value in an image, ignoring isolated hot pixels.

    On an otherwise empty background such pixels are the subject, as stars are, and do count.
    `min_step` is the least noise to assume between neighbours.
    """
    normal_values = brightness[brightness <= _HOT_RATIO * max(_find_brightest_patch(brightness), 0)]
    if normal_values.size in (0, brightness.size):
        return float(brightness.max())
    peak = float(normal_values.max())
    step = max(float(np.abs(np.diff(np.minimum(brightness, peak).ravel())).mean()), min_step)
    is_empty = peak < _DARK_COUNTS and peak - np.quantile(normal_values, 0.01) <= _NOISE_SPAN * step
    return float(brightness.max()) if is_empty else peak


def _find_brightest_patch(brightness: Floats) -> float:
    """Return the highest level that a pixel and two of its neighbours all reach."""
    # Only the brightest are looked at, since a rank filter takes seconds on a large photo.
    n_bright = int(_HOT_SHARE * brightness.size) + 1
    brightest = np.argpartition(brightness, -n_bright, axis=None)[-n_bright:]
    positions = np.unravel_index(brightest, brightness.shape)
    padded = np.pad(brightness, 1, constant_values=-np.inf)
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[positions].reshape(
        -1, 9
    )
    centres = brightness[positions]
    return float(max(np.minimum(np.sort(neighbourhoods)[:, -3], centres).max(), centres.min()))
