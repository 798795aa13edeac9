"""A photo is known by what it shows."""

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from cliquekit import vision
from cliquekit.vision.labels.records import Box

from scenes import SLOTS, photo

DRAWN = Box(0, (10, 18, 38, 46), checked=True, author="person")


def save_with_tags(path, image, **tags):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    for name, value in tags.items():
        exif[ExifTags.Base[name]] = value
        text.add_text(name, str(value))
    image.save(path, exif=exif, pnginfo=text, quality=95)


@pytest.fixture
def label(discover, photos):
    def label(name):
        (photos / "0.png").unlink()
        save_with_tags(photos / name, photo(red=0))
        result = discover(photos)
        result[0].boxes, result[0].done = [DRAWN], True
        return result

    return label


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("new_stem", ["0", "renamed"])
def test_a_change_of_metadata_alone_loses_nothing(label, discover, photos, suffix, new_stem):
    result = label(f"0.{suffix}")
    (photos / f"0.{suffix}").unlink()
    save_with_tags(photos / f"{new_stem}.{suffix}", photo(red=0), ImageDescription="A caption")
    kept = discover(photos, keep=result)
    assert (len(kept), kept[0].boxes, kept[0].done) == (6, [DRAWN], True)
    assert (result if new_stem == "0" else kept).export(photos / "out", "csv") == 6


def test_boxes_turn_with_a_photo_that_a_viewer_rotates(label, discover, photos):
    result = label("0.jpg")
    save_with_tags(photos / "0.jpg", photo(red=0), Orientation=6)
    image = discover(photos, keep=result)[0]
    assert (image.size, image.done, image.boxes[0].xyxy) == ((120, 160), True, (74, 10, 102, 38))


def test_other_pixels_keep_a_persons_boxes_until_they_are_checked(label, discover, photos):
    result = label("0.png")
    photo(red=0, white=4).save(photos / "0.png")
    photo(red=5, white=4).save(photos / "1.png")
    with pytest.warns(UserWarning, match="the picture has changed"):
        discover(photos, keep=result).save(photos / "out")
    kept = vision.load(photos / "out")
    assert (kept[0].boxes, kept[0].done, kept[0].needs_check) == ([DRAWN], False, True)
    assert (kept[1].boxes[0].xyxy, kept[1].needs_check) == (SLOTS[5], False)
    with pytest.warns(UserWarning, match=r"left out '0\.png'"):
        assert kept.export(photos / "out", "csv") == 5
    kept[0].done = True
    assert kept.export(photos / "out", "csv") == 6
