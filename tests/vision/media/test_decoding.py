import contextlib
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from cliquekit.vision.media import file_search, photos, video

from scenes import photo, write_video

RAMP = np.tile(np.arange(256, dtype=np.uint8), (4, 1))


@pytest.mark.parametrize(
    ("image", "name"),
    [
        (Image.fromarray(RAMP), "grey.png"),
        (Image.fromarray(RAMP).convert("P"), "palette.gif"),
        (Image.fromarray(RAMP).convert("RGB").convert("CMYK"), "print.tif"),
        (Image.fromarray(RAMP.astype(np.uint16) * 257), "16-bit.png"),
        (Image.fromarray(RAMP.astype(np.uint16) * 16), "12-bit.tif"),
        (Image.fromarray(RAMP.astype(np.float32) / 255), "float.tif"),
        (Image.fromarray(np.dstack([0 * RAMP, 255 - RAMP])), "black-on-nothing.png"),
    ],
)
def test_every_mode_decodes_to_the_same_picture(tmp_path, image, name):
    image.save(tmp_path / name)
    assert np.array_equal(photos.decode_photo(tmp_path / name), np.dstack([RAMP] * 3))


def test_a_malformed_tag_does_not_stop_the_rotation(tmp_path):
    # Orientation 6, and an XResolution stored as text.
    tags = struct.pack("<H HHII HHI4s I", 2, 0x0112, 3, 1, 6, 0x011A, 2, 3, b"72", 0)
    Image.fromarray(RAMP).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    assert photos.decode_photo(photos.decode_photo(tmp_path / "a.jpg")).size == (4, 256)


def test_a_tiff_is_turned_once(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "a.tif", tiffinfo={0x0112: 3})
    assert np.array_equal(
        np.asarray(photos.decode_photo(tmp_path / "a.tif"))[..., 0], RAMP[:, ::-1]
    )


def assert_looks_like(image, expected):
    assert np.abs(np.asarray(image, int) - np.asarray(expected)).mean() < 4


@pytest.mark.parametrize("name", ["a.JPG", "a.tiff", "a.webp", "a.avif", "a.HEIC", "a.png"])
@pytest.mark.parametrize("orientation", [0, 1, 6, 9])
def test_every_format_is_found_and_turned_upright(tmp_path, name, orientation):
    pillow_heif.register_heif_opener()
    exif, upright = Image.Exif(), photo(red=0)
    exif[0x0112] = orientation
    stored = upright.transpose(Image.Transpose.ROTATE_90) if orientation == 6 else upright
    stored.save(tmp_path / name, exif=exif.tobytes())
    [path] = file_search.collect_sources(tmp_path)
    assert_looks_like(photos.decode_photo(path), upright)


def test_heic_without_its_plug_in_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(photos, "_list_known_formats", lambda: ("JPEG",))
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(photos.UnreadableError, match=r"\[heic\]"):
        photos.decode_photo(tmp_path / "a.heic")


def test_a_name_cannot_bring_in_an_interpreter_or_a_playlist(tmp_path):
    photo(red=0).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(photos.UnreadableError, match="not in a known image format"):
        photos.decode_photo(tmp_path / "a.jpg")
    write_video(tmp_path / "b.mp4", [photo(red=0)])
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile b.mp4\n")
    with contextlib.chdir(tmp_path), pytest.raises(photos.UnreadableError):
        next(video.choose_frames(tmp_path / "a.mp4", 1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif", "heic", "gif", "bmp"])
def test_damage_gives_a_picture_or_a_reason(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    photo(red=0).resize((32, 24)).save(path := tmp_path / f"a.{suffix}")
    whole, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(30):
        damaged = whole.copy()
        damaged[rng.integers(min(len(whole), 400), size=2)] ^= np.uint8(1 << rng.integers(8))
        path.write_bytes(damaged[: rng.integers(2 * len(whole))].tobytes())
        with contextlib.suppress(photos.UnreadableError):
            assert photos.decode_photo(path).mode == "RGB"


def test_a_video_whose_tags_are_not_utf8(discover, tmp_path):
    path = write_video(tmp_path / "clip.mp4", [photo(red=i // 5) for i in range(15)])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert [image.frame for image in discover(path).images] == [0, 5, 10]
