import numpy as np
import pytest
from PIL import Image

from scenes import SLOTS, photo, slots, write_photos, write_video


def test_folders_files_and_images_in_memory_are_one_collection(discover, photos, tmp_path):
    more = write_photos(tmp_path / "more" / "nested", [0, 1])
    found = discover([photos / "3.png", more.parent, photo(red=4), np.asarray(photo(red=5)), more])
    paths = ["photos/3.png", "more/nested/0.png", "more/nested/1.png", None, None]
    assert [image.path for image in found.images] == paths
    assert [slots(image) for image in found.images] == [[3], [0], [1], [4], [5]]


def test_linked_folders_are_followed_once(discover, photos, tmp_path):
    (photos / "more").symlink_to(write_photos(tmp_path / "elsewhere", [6]))
    (photos / "loop").symlink_to(photos)
    assert [image.path for image in discover(photos).images][5:] == ["5.png", "more/6.png"]


@pytest.mark.parametrize(
    ("fps", "frames"), [(1, [0, 5, 10]), (2, [0, 3, 5, 8, 10]), (np.inf, range(11))]
)
def test_video_frames_count_from_zero(discover, tmp_path, fps, frames):
    clip = write_video(tmp_path / "clip.MP4", [photo(red=i) for i in range(11)])
    found = discover(clip, fps=fps)
    assert [(i.path, i.frame, slots(i)) for i in found.images] == [
        ("clip.MP4", f, [f % 6]) for f in frames
    ]


def test_damaged_files_are_skipped_and_litter_is_ignored(discover, photos):
    (photos / "cut.png").write_bytes((photos / "0.png").read_bytes()[:200])
    for name in ("text.jpg", "text.mp4", "._0.png", ".DS_Store", "0.xml"):
        (photos / name).write_text("no image")
    with pytest.warns(UserWarning, match="skipped"):
        found = discover(photos)
    assert len(found.images) == 6
    reasons = {entry.path: entry.reason for entry in found.skipped}
    assert set(reasons) == {"cut.png", "text.jpg", "text.mp4"}
    assert reasons["cut.png"] == "the file is cut short"


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_are_in_the_upright_image(discover, photos, orientation):
    turn = Image.Transpose
    undone = {
        2: turn.FLIP_LEFT_RIGHT,
        3: turn.ROTATE_180,
        4: turn.FLIP_TOP_BOTTOM,
        5: turn.TRANSPOSE,
    }
    undone |= {6: turn.ROTATE_90, 7: turn.TRANSVERSE, 8: turn.ROTATE_270}
    stored = photo(red=0).transpose(undone[orientation]) if orientation > 1 else photo(red=0)
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(photos / "0.png", exif=exif)
    image = discover(photos).images[0]
    assert (image.width, image.height, image.boxes[0].xyxy) == (160, 120, SLOTS[0])
