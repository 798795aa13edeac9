"""Finding the picture between black bars, or inside a border.

A thing on a plain backdrop has flat margins too. Bars differ by their straight edges, and by
lying evenly about the picture.
"""

import numpy as np
from PIL import Image

from cliquekit.vision.arrays import Bools, Floats

Rectangle = tuple[int, int, int, int]

_LONG_SIDE = 400
_BLACK, _NOISE = 32, 10  # grey levels
_BLUR = 2  # pixels over which an edge rises
_MAX_TEXT = 0.15  # of a bar, for subtitles
# Of an edge of the picture. A dark scene may merge with black bars.
_MIN_SHOWN, _MIN_SHOWN_ON_BLACK = 0.85, 0.5
_MIN_DEPTH, _MAX_UNEVENNESS, _THIN = 0.012, 0.02, 0.13  # of the side
_MIN_AREA = 0.25


def picture_in(image: Image.Image) -> Rectangle:
    """In pixels. It is the whole image if there are no bars."""
    whole = (0, 0, *image.size)
    small = np.asarray(image.reduce(-(-max(image.size) // _LONG_SIDE)), np.int16)
    height, width = small.shape[:2]
    if min(height, width) < 16 * _BLUR:
        return whole
    colour = min(small[[0, 0, -1, -1], [0, -1, 0, -1]], key=sum)
    is_black, is_shown = colour.max() < _BLACK, np.abs(small - colour).max(axis=2) > _NOISE
    top, bottom = _span(is_shown.mean(axis=1))
    left, right = _span(is_shown[top:bottom].mean(axis=0))
    picture = is_shown[top:bottom, left:right]
    depths = np.array([[left, width - right], [top, height - bottom]])
    if not depths.any() or picture.size < _MIN_AREA * is_shown.size:
        return whole
    if not _lie_like_bars(depths, np.array([width, height]), is_black=is_black):
        return whole
    if not _is_a_rectangle(picture, depths > 0, is_black=is_black):
        return whole
    shares = np.array([left, top, right, bottom]) / [width, height, width, height]
    x1, y1, x2, y2 = (shares * (image.size * 2)).round().astype(int).tolist()
    return x1, y1, x2, y2


def _span(shown: Floats) -> tuple[int, int]:
    """From the share of each line that has not the bars' colour."""
    return _depth(shown), len(shown) - _depth(shown[::-1])


def _depth(shown: Floats) -> int:
    """The first line of the picture: that is where the steepest step ends."""
    lines = np.arange(1, len(shown) // 2 - _BLUR)
    steps = shown[lines + _BLUR - 1] - shown[(lines - _BLUR).clip(0)]
    steps *= shown.cumsum()[lines - 1] <= _MAX_TEXT * shown.max() * lines
    if steps.max(initial=0) <= _MIN_SHOWN_ON_BLACK * shown.max():
        return 0
    # A line that mixes bar and picture counts as bar.
    depth = int(lines[steps > 0.9 * steps.max()][: _BLUR + 1][-1])
    return depth if depth > _MIN_DEPTH * len(shown) else 0


def _lie_like_bars(depths: Floats, sides: Floats, *, is_black: bool) -> bool:
    """`depths` holds the left and the right one, and the top and the bottom one."""
    is_even = np.ptp(depths, axis=1) <= _MAX_UNEVENNESS * sides
    if is_black:  # a thin strip, as a camera's for the date, need have no partner
        return bool((is_even | (depths.max(axis=1) <= _THIN * sides)).all())
    # A border all round is thin and of one width, unlike the margins of a book on white.
    is_border = (
        np.ptp(depths) <= _MAX_UNEVENNESS * sides.min() and depths.max() <= _THIN * sides.min()
    )
    return bool(is_even.all() and (is_border or not depths.any(axis=1).all()))


def _is_a_rectangle(picture: Bools, has_bar: Bools, *, is_black: bool) -> bool:
    edges = np.array(
        [[lines[_BLUR].mean(), lines[-1 - _BLUR].mean()] for lines in (picture.T, picture)]
    )
    if not is_black:
        return bool(edges.min() >= _MIN_SHOWN)
    is_clear = edges >= _MIN_SHOWN_ON_BLACK
    return bool(is_clear[has_bar].all() and is_clear.sum() >= 3)
