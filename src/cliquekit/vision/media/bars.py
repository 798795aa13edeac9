"""Find the picture between black bars, or inside a border.

An object on a plain backdrop has flat margins too. Bars differ in that their edges are straight,
and that they lie evenly around the picture.
"""

import numpy as np
from PIL import Image

from cliquekit.vision.arrays import Bools, Floats

Rectangle = tuple[int, int, int, int]

_LONG_SIDE = 400
# In grey levels: bars darker than the first are black, and a pixel within the second of their
# colour has that colour.
_BLACK, _NOISE = 32, 10
_BLUR = 2  # pixels over which an edge rises
_MAX_TEXT = 0.15  # the share of a bar that subtitles may cover
# The share of each edge of the picture that must differ from the bars' colour. It is lower for
# black bars, since a dark scene may merge with them.
_MIN_SHOWN, _MIN_SHOWN_ON_BLACK = 0.85, 0.5
_MIN_DEPTH, _MAX_UNEVENNESS, _THIN = 0.012, 0.02, 0.13  # as shares of the image's side
_MIN_AREA = 0.25


def find_picture(image: Image.Image) -> Rectangle:
    """Return the corners, in pixels, of the picture inside any bars; else of the whole image."""
    whole = (0, 0, *image.size)
    small = np.asarray(image.reduce(-(-max(image.size) // _LONG_SIDE)), np.int16)
    height, width = small.shape[:2]
    if min(height, width) < 16 * _BLUR:
        return whole
    colour = min(small[[0, 0, -1, -1], [0, -1, 0, -1]], key=sum)
    is_black, is_shown = colour.max() < _BLACK, np.abs(small - colour).max(axis=2) > _NOISE
    top, bottom = _find_span(is_shown.mean(axis=1))
    left, right = _find_span(is_shown[top:bottom].mean(axis=0))
    picture = is_shown[top:bottom, left:right]
    depths = np.array([[left, width - right], [top, height - bottom]])
    if not depths.any() or picture.size < _MIN_AREA * is_shown.size:
        return whole
    if not _are_placed_like_bars(depths, np.array([width, height]), is_black=is_black):
        return whole
    if not _has_straight_edges(picture, depths > 0, is_black=is_black):
        return whole
    shares = np.array([left, top, right, bottom]) / [width, height, width, height]
    x1, y1, x2, y2 = (shares * (image.size * 2)).round().astype(int).tolist()
    return x1, y1, x2, y2


def _find_span(shown_shares: Floats) -> tuple[int, int]:
    """Return where the picture starts and ends along one axis.

    `shown_shares` holds, for each line of pixels, the share that differs from the bars' colour.
    """
    return _measure_bar(shown_shares), len(shown_shares) - _measure_bar(shown_shares[::-1])


def _measure_bar(shown_shares: Floats) -> int:
    """Return how many lines thick the bar at the start is, or 0 if there is none.

    `shown_shares` holds, for each line of pixels, the share that differs from the bar's colour. The
    bar ends where that rises most steeply.
    """
    lines = np.arange(1, len(shown_shares) // 2 - _BLUR)
    steps = shown_shares[lines + _BLUR - 1] - shown_shares[(lines - _BLUR).clip(0)]
    steps *= shown_shares.cumsum()[lines - 1] <= _MAX_TEXT * shown_shares.max() * lines
    if steps.max(initial=0) <= _MIN_SHOWN_ON_BLACK * shown_shares.max():
        return 0
    # A line that mixes bar and picture counts as bar.
    depth = int(lines[steps > 0.9 * steps.max()][: _BLUR + 1][-1])
    return depth if depth > _MIN_DEPTH * len(shown_shares) else 0


def _are_placed_like_bars(depths: Floats, sides: Floats, *, is_black: bool) -> bool:
    """Return whether the margins are even or thin enough to be bars or a border.

    `depths` holds their thickness, as [[left, right], [top, bottom]], and `sides` the image's size.
    """
    is_even = np.ptp(depths, axis=1) <= _MAX_UNEVENNESS * sides
    if is_black:  # a thin strip, such as a camera's date stamp, may be on one side only
        return bool((is_even | (depths.max(axis=1) <= _THIN * sides)).all())
    # A border all round is thin and of one width, unlike the margins of a book on white.
    is_border = (
        np.ptp(depths) <= _MAX_UNEVENNESS * sides.min() and depths.max() <= _THIN * sides.min()
    )
    return bool(is_even.all() and (is_border or not depths.any(axis=1).all()))


def _has_straight_edges(picture: Bools, has_bar: Bools, *, is_black: bool) -> bool:
    """Return whether the picture fills its rectangle up to the edges, unlike a lone object.

    `picture` marks the pixels that differ from the bars' colour, and `has_bar` the sides with a
    bar.
    """
    edges = np.array(
        [[lines[_BLUR].mean(), lines[-1 - _BLUR].mean()] for lines in (picture.T, picture)]
    )
    if not is_black:
        return bool(edges.min() >= _MIN_SHOWN)
    is_clear = edges >= _MIN_SHOWN_ON_BLACK
    return bool(is_clear[has_bar].all() and is_clear.sum() >= 3)
