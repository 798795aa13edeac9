import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from cliquekit.vision.media.bars import find_picture

PICTURE = Image.fromarray(np.random.default_rng(0).integers(40, 220, (12, 16, 3), np.uint8)).resize(
    (480, 360)
)


def as_saved(image):
    image.save(file := io.BytesIO(), "JPEG", quality=75)
    return Image.open(file)


@pytest.mark.parametrize(
    ("margins", "colour"),
    [
        ((0, 60, 0, 60), "black"),
        ((300, 0, 300, 0), (16, 16, 16)),
        ((80, 45, 80, 45), "black"),
        ((0, 0, 0, 30), "black"),
        ((20, 20, 20, 20), "white"),
        ((0, 60, 0, 60), "white"),
    ],
)
def test_bars_and_borders_are_found(margins, colour):
    left, top, *_ = margins
    found = find_picture(as_saved(ImageOps.expand(PICTURE, margins, colour)))
    assert found == pytest.approx((left, top, left + 480, top + 360), abs=6)


def test_a_subtitle_is_part_of_its_bar():
    image = ImageOps.expand(PICTURE, (0, 70))
    ImageDraw.Draw(image).text((240, 465), "What did you say?", anchor="mm", font_size=28)
    assert find_picture(as_saved(image)) == pytest.approx((0, 70, 480, 430), abs=6)


def test_things_on_a_plain_backdrop_are_left_whole():
    moon = Image.new("RGB", (400, 400))
    ImageDraw.Draw(moon).ellipse((40, 40, 360, 360), "white")
    book = ImageOps.expand(PICTURE, (150, 20), "white")
    card = ImageOps.expand(PICTURE, (20, 30, 200, 150))
    horizon = ImageOps.expand(PICTURE, (0, 150, 0, 0), "white")
    plain, thin = Image.new("RGB", (300, 200)), Image.new("RGB", (900, 3))
    for image in (moon, book, card, horizon, plain, thin, PICTURE):
        assert find_picture(image) == (0, 0, *image.size)
