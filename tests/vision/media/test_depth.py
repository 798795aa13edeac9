"""Photos of more than 8 bits a channel."""

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

from cliquekit.vision.media import photos

RAMP = np.tile(np.arange(256), (8, 1))
ORANGE = np.dstack([RAMP, RAMP / 2, RAMP / 4])


def deep(picture, n_bits):
    return np.rint(picture * ((2**n_bits - 1) / 255)).astype(np.uint16)


def write_png(path, pixels, layout):
    frame = av.VideoFrame(pixels.shape[1], pixels.shape[0], layout)
    frame.planes[0].update(pixels.astype(">u2").tobytes())
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, layout
    path.write_bytes(b"".join(map(bytes, encoder.encode(frame) + encoder.encode())))


def assert_close(image, expected):
    assert np.abs(np.asarray(image, float) - expected).max() <= 1


def grey_of(pixels):
    return np.asarray(photos.from_array(pixels))


@pytest.mark.parametrize("n_bits", [10, 12, 14, 16])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_colour_keeps_its_brightness_and_proportions(tmp_path, n_bits, has_alpha):
    pixels = deep(ORANGE, n_bits)
    if has_alpha:
        pixels = np.dstack([pixels, np.full(RAMP.shape, 65535, np.uint16)])
    write_png(tmp_path / "a.png", pixels, "rgba64be" if has_alpha else "rgb48be")
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb")
    for path in tmp_path.iterdir():
        assert_close(photos.decode_photo(path), ORANGE)
        with Image.open(path) as opened:
            assert_close(photos.decode_photo(opened), ORANGE)
    assert_close(photos.decode_photo(photos.from_array(pixels)), ORANGE)


@pytest.mark.parametrize(
    "layout",
    [
        {"byteorder": ">", "rowsperstrip": 3},
        {"byteorder": ">", "compression": "zlib"},
        {"compression": "zlib", "predictor": True, "tile": (16, 48)},
        {"bigtiff": True, "tile": (16, 48)},
        {"planarconfig": "separate"},
        {"planarconfig": "separate", "compression": "zlib"},
        {"planarconfig": "separate", "compression": "zlib", "byteorder": ">", "tile": (16, 48)},
    ],
    ids=str,
)
def test_colour_in_each_layout_of_tiff(tmp_path, layout):
    pixels = deep(ORANGE, 10)
    if "planarconfig" in layout:
        pixels = pixels.transpose(2, 0, 1)
    upside_down = [(0x0112, "H", 1, 3)]
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extratags=upside_down, **layout)
    assert_close(photos.decode_photo(tmp_path / "a.tif"), ORANGE[:, ::-1])


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("extra", ["unassalpha", "assocalpha", "unspecified"])
def test_a_fourth_plane_on_a_later_page(tmp_path, compression, extra):
    pixels = np.dstack([deep(ORANGE, 10), np.full(RAMP.shape, 65535, np.uint16)])
    pixels[:4, :, 3], expected = 0, ORANGE.copy()
    if extra != "unspecified":
        pixels[:4], expected[:4] = 0, 255
    pages = np.stack([pixels[:, ::-1], pixels]).transpose(0, 3, 1, 2)
    layout = {"planarconfig": "separate", "extrasamples": [extra], "compression": compression}
    tifffile.imwrite(tmp_path / "a.tif", pages, photometric="rgb", **layout)
    assert_close(photos.decode_photo(tmp_path / "a.tif", 1), expected)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("photometric", ["minisblack", "separated"])
def test_planes_that_are_plain_bands_or_inks(tmp_path, compression, photometric):
    if photometric == "minisblack":
        pytest.importorskip("PIL", "13", reason="an earlier Pillow may refuse such a file")
    inks = deep(np.dstack([255 - ORANGE, 0 * RAMP]), 16)
    planes = (inks if photometric == "separated" else deep(ORANGE, 12)).transpose(2, 0, 1)
    layout = {"planarconfig": "separate", "photometric": photometric, "compression": compression}
    tifffile.imwrite(path := tmp_path / "é #1.tif", planes, **layout)
    assert_close(photos.decode_photo(path), ORANGE)
    with Image.open(path) as opened:
        assert_close(photos.decode_photo(opened), ORANGE)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(photos.UnreadableError, match="cut short"):
        photos.decode_photo(path)


def test_colour_in_ppm(tmp_path):
    pixels = deep(ORANGE, 10).astype(">u2")
    (tmp_path / "a.ppm").write_bytes(b"P6 256 8 65535\n" + pixels.tobytes())
    assert_close(photos.decode_photo(tmp_path / "a.ppm"), ORANGE)


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_transparency_becomes_white_and_has_no_say_in_the_range(tmp_path, opaque):
    pixels = np.dstack([deep(RAMP, 12), np.full(RAMP.shape, opaque)])
    pixels[:4] = (65535, 0)
    write_png(tmp_path / "a.png", pixels, "ya16be")
    expected = np.vstack([np.full((4, 256), 255), RAMP[4:]])
    assert_close(photos.decode_photo(tmp_path / "a.png"), expected[..., None])


@pytest.mark.parametrize("n_bits", [8, 10, 12, 14])
@pytest.mark.parametrize("picture", [RAMP, ORANGE], ids=["grey", "colour"])
def test_hot_pixels_do_not_darken_a_photo(tmp_path, picture, n_bits):
    pixels, expected = deep(picture, n_bits), np.atleast_3d(picture).copy()
    for place in [(0, 0), (4, 100), (4, 101), (7, 200)]:
        pixels[place], expected[place] = 65535, 255
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    assert_close(photos.decode_photo(tmp_path / "a.tif"), expected)


def test_a_cold_pixel_does_not_bleach_a_photo():
    pixels = RAMP.astype(np.float32)
    pixels[3, 0] = -9999
    assert_close(grey_of(pixels), RAMP)


@pytest.mark.parametrize("side", [1, 2, 5])
@pytest.mark.parametrize("background", [0, 0.02, 5, 100])
def test_a_few_spots_on_black_keep_their_brightness(side, background):
    pixels = np.random.default_rng(0).poisson(background, (200, 200)).astype(np.uint16)
    for start, level in [(20, 4000), (90, 2000), (150, 1000)]:
        pixels[start : start + side, start : start + side] = level
    assert_close(grey_of(pixels), pixels * (255 / 4000))
    if side > 1:
        pixels[50, 7] = 65535
        assert grey_of(pixels)[[20, 90], [20, 90]].tolist() == [255, 128]
