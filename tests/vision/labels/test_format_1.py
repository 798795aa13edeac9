"""Results and caches of the first release, for files that decode otherwise now."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from pycocotools.coco import COCO

from cliquekit import InputError, vision
from cliquekit._io.hashing import hash_file, hash_values
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.features.stages import PREVIEW
from cliquekit.vision.media.images import make_image_ref

from clips import ORIENTATIONS, write_clip, write_displayed
from scenes import SLOTS, photo, slots

TURN = Image.Transpose
# That version turned a frame by the matrix's angle, and did not mirror it.
TURNED_THEN = {
    TURN.FLIP_LEFT_RIGHT: TURN.ROTATE_180,
    TURN.FLIP_TOP_BOTTOM: None,
    TURN.TRANSPOSE: TURN.ROTATE_270,
    TURN.TRANSVERSE: TURN.ROTATE_90,
}


def red_box(image):
    pixels = np.asarray(image, int)
    rows, columns = np.nonzero((pixels[..., 0] > 190) & (pixels[..., 1:].max(axis=2) < 70))
    return tuple(map(float, (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))


def old_result(path, frame, seen):
    """Store a result as the first release did, beside the file, and return the folder."""
    box = {"object": 0, "xyxy": red_box(seen), "score": 1.0, "present": True}
    image = {"path": path.name, "frame": frame, "width": seen.width, "height": seen.height}
    image |= {"boxes": [box], "content": hash_file(path)}
    checksum = hash_values(["tile"], [(path.name, frame, 0, *box["xyxy"], True)])
    stored = {"format": 1, "root": ".", "names": ["tile"], "images": [image], "checksum": checksum}
    (path.parent / "result.json").write_text(json.dumps(stored))
    return path.parent


def assert_exports_on_the_square(found, folder):
    assert found.export(folder, "coco", val=0) == len(found.images)
    coco = COCO(folder / "coco/annotations.json")
    for entry in coco.anns.values():
        x, y, width, height = entry["bbox"]
        image = Image.open(folder / "coco/images" / coco.imgs[entry["image_id"]]["file_name"])
        assert (x, y, x + width, y + height) == pytest.approx(red_box(image), abs=2)


@pytest.mark.parametrize("turn", ORIENTATIONS, ids=lambda turn: getattr(turn, "name", "none"))
def test_boxes_follow_a_videos_pixels(tmp_path, turn):
    path = write_displayed(tmp_path / "a.mp4", [photo(red=0)], turn, stretch=1.5)
    then = TURNED_THEN.get(turn, turn)
    old_result(path, 0, photo(red=0) if then is None else photo(red=0).transpose(then))
    with pytest.warns(UserWarning, match="mirrored or stretched to fit"):
        found = vision.load(tmp_path)
    assert_exports_on_the_square(found, tmp_path)
    found.save(tmp_path)
    assert not vision.load(tmp_path).is_edited
    assert_exports_on_the_square(vision.load(tmp_path), tmp_path)  # and not moved twice


def test_boxes_in_a_thumbnail_are_not_exported(tmp_path):
    thumbnail = photo(red=0).reduce(2)
    tifffile.imwrite(tmp_path / "a.tif", np.asarray(thumbnail), subfiletype=1)
    tifffile.imwrite(tmp_path / "a.tif", np.asarray(photo(red=0)), append=True)
    found = vision.load(old_result(tmp_path / "a.tif", None, thumbnail))
    with pytest.warns(UserWarning, match="has changed"), pytest.raises(InputError, match="nothing"):
        found.export(tmp_path, "coco")


def test_ordinary_files_keep_their_cache_entries(tmp_path):
    for name in ("a.jpg", "a.png", "a.tif"):
        photo(red=0).save(tmp_path / name)
    write_displayed(tmp_path / "a.mp4", [photo(red=0)], TURN.ROTATE_90, stretch=1)
    assert all(make_image_ref(path).content == hash_file(path) for path in tmp_path.iterdir())


def test_stale_cache_entries_are_not_used(discover, tmp_path):
    tifffile.imwrite(deep := tmp_path / "a.tif", np.asarray(photo(red=1), np.uint16) * 16)
    mirrored = write_displayed(tmp_path / "b.mp4", [photo(red=0)], TURN.FLIP_LEFT_RIGHT, 1)
    plain = write_clip(tmp_path / "c.mp4", [photo(red=3)] * 6)
    cache = Cache(tmp_path / "cache")
    [dark] = PREVIEW.load("cpu")([Image.new("RGB", (8, 8))], [{}])
    cache.put((hash_file(deep), None, PREVIEW.key), dark)
    cache.put((hash_file(mirrored), 0, PREVIEW.key), dark)
    cache.put((hash_file(plain), "frames", 1.0), {"numbers": np.array([0])})
    found = discover([deep, mirrored, plain])
    assert [(i.width, slots(i)) for i in found.images] == [(160, [n]) for n in (1, 2, 3, 3)]


@pytest.mark.parametrize("file_is", ["given again", "not given", "moved"])
def test_keep_follows_a_videos_pixels(discover, tmp_path, file_is):
    path = write_displayed(tmp_path / "a.mp4", [photo(red=0)], TURN.FLIP_LEFT_RIGHT, 1)
    earlier = old_result(path, 0, photo(red=0).transpose(TURN.ROTATE_180))
    path = path.rename(tmp_path / "b.mp4") if file_is == "moved" else path
    with pytest.warns(UserWarning, match="mirrored or stretched to fit"):
        found = discover([photo(red=4), *([] if file_is == "not given" else [path])], keep=earlier)
    assert sorted(image.boxes[0].xyxy for image in found.images) == [SLOTS[4], SLOTS[2]]


@pytest.mark.parametrize("file_is", ["given again", "moved"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_stack_that_was_one_image(discover, tmp_path, file_is, dtype):
    tifffile.imwrite(path := tmp_path / "a.tif", np.array([photo(red=0), photo(red=1)], dtype))
    earlier = vision.load(old_result(path, None, photo(red=0)))
    assert_exports_on_the_square(earlier, tmp_path)
    assert (tmp_path / "coco/images/a.jpg").exists()
    earlier.images[0].boxes[0].xyxy = (9, 17, 39, 47)
    path = path.rename(tmp_path / "b.tif") if file_is == "moved" else path
    found = discover(path, keep=earlier)
    assert [(i.frame, i.boxes[0].xyxy) for i in found.images] == [
        (0, (9, 17, 39, 47)),
        (1, SLOTS[1]),
    ]
