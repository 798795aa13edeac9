import struct

import numpy as np
import pytest
from PIL import Image

from cliquekit.vision.media import photos, video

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
    assert np.array_equal(photos.decode(tmp_path / name), np.dstack([RAMP] * 3))


def test_a_malformed_tag_does_not_stop_the_rotation(tmp_path):
    # Orientation 6, and an XResolution stored as text.
    tags = struct.pack("<H HHII HHI4s I", 2, 0x0112, 3, 1, 6, 0x011A, 2, 3, b"72", 0)
    Image.fromarray(RAMP).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + tags)
    assert photos.decode(photos.decode(tmp_path / "a.jpg")).size == (4, 256)


def test_a_tiff_is_turned_once(tmp_path):
    Image.fromarray(RAMP).save(tmp_path / "a.tif", tiffinfo={0x0112: 3})
    assert np.array_equal(np.asarray(photos.decode(tmp_path / "a.tif"))[..., 0], RAMP[:, ::-1])


def test_a_phone_video_is_turned_as_a_player_turns_it(tmp_path):
    path = write_video(tmp_path / "phone.mp4", [photo(red=0)])
    one, content = 1 << 16, path.read_bytes()
    identity = struct.pack(">9i", one, 0, 0, 0, one, 0, 0, 0, 1 << 30)
    clockwise = struct.pack(">9i", 0, one, 0, -one, 0, 0, 0, 0, 1 << 30)
    header = content.index(b"tkhd")
    path.write_bytes(content[:header] + content[header:].replace(identity, clockwise, 1))
    [frame] = video.decode_frames(path, [0])
    expected = photo(red=0).transpose(Image.Transpose.ROTATE_270)
    assert np.abs(np.asarray(frame, int) - np.asarray(expected)).mean() < 5
