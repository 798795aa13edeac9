"""Draw an image's present boxes on it, with their names, tracks and masks."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from PIL import Image, ImageColor, ImageDraw, ImageFont

from cliquekit.vision import masks
from cliquekit.vision.labels.records import LabelledImage

# These give the same colours as the page's drawing.js.
_FIRST_HUES, _GOLDEN_ANGLE = (135, 52, 190, 315, 25, 220, 85, 0, 275), 137.5
_MASK_OPACITY = 100
_MAX_LABELS = 40
_SYSTEM_FONTS = ("Arial Unicode.ttf", "arial.ttf", "DejaVuSans.ttf")  # macOS, Windows, Linux


def draw_boxes(
    pixels: Image.Image, image: LabelledImage, names: Sequence[str], long_side: int
) -> Image.Image:
    """Return a resized copy of `pixels` with the image's present boxes, labels and masks drawn in.

    The copy is at most `long_side` pixels long. A small image is enlarged to half of that, so that
    its labels can be read.
    """
    side = max(image.width, image.height)
    scale = min(max(side, long_side / 2), long_side) / side
    picture = pixels.resize(
        (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
    )
    stroke, pen = max(round(max(picture.size) / 500), 1), ImageDraw.Draw(picture)
    font = _load_font(6 + 6 * stroke, is_ascii="".join(names).isascii())
    present_boxes = [box for box in image.boxes if box.present]
    for box in present_boxes:
        colour = _choose_colour(box.object if box.track is None else box.track - 1)
        if box.mask:
            corners = masks.find_corners(box.mask)
            opacity = masks.decode_part(box.mask, corners).astype("uint8") * _MASK_OPACITY
            x1, y1, x2, y2 = (round(value * scale) for value in corners)
            size = max(x2 - x1, 1), max(y2 - y1, 1)
            picture.paste(colour, (x1, y1), Image.fromarray(opacity).resize(size))
        left, top, right, bottom = (value * scale for value in box.xyxy)
        pen.rectangle((left, top, right, bottom), outline=colour, width=1 + stroke)
        if len(present_boxes) <= _MAX_LABELS:
            note = f"{box.score:.2f}" if box.track is None else f"#{box.track}"
            text = " ".join(f"{names[box.object]} {note}".split())
            position = left, max(top - 8 - 7 * stroke, 0)
            pen.text(position, text, colour, font, stroke_width=stroke, stroke_fill="black")
    return picture


@cache
def _load_font(size: int, *, is_ascii: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Load Pillow's default font, or a system font if the text is not all ASCII.

    Pillow's font has no accents and no other alphabet.
    """
    for name in () if is_ascii else _SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _choose_colour(number: int) -> tuple[int, ...]:
    """Return the RGB colour for a class or track number."""
    if number in range(len(_FIRST_HUES)):
        return ImageColor.getrgb(f"hsl({_FIRST_HUES[number]}, 100%, 62%)")
    return ImageColor.getrgb(f"hsl({number * _GOLDEN_ANGLE % 360}, 100%, 78%)")
