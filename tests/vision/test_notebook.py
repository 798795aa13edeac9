import pytest
from PIL import Image

from cliquekit import InputError, vision

from scenes import SLOTS


@pytest.fixture
def found(discover, photos):
    found = discover(photos, name="<b>$\\tile$")
    found[1].boxes[0].present = False
    return found


def test_it_is_a_sequence_of_images(found):
    assert (len(found), [*found], found[-1], found[:2]) == (
        6,
        found.images,
        found.images[5],
        found.images[:2],
    )


def test_it_shows_itself_even_if_a_photo_has_gone(found, photos):
    (photos / "0.png").unlink()
    found[2].path = "<i>$\\x$.png"
    shown = found._repr_html_()
    assert (shown.count("<img"), shown.count("<b>"), "<i>" in shown) == (6, 1, False)
    figure = found.plot(max_images=6)
    figure.canvas.draw()
    assert figure.axes[2].get_title() == found[2].path


def test_the_table_has_every_box_and_supervision_the_present_ones(found):
    table = found.to_pandas()
    assert [*table[["x1", "y1", "x2", "y2"]].itertuples(index=False, name=None)] == SLOTS
    assert table.present.tolist() == [True, False, True, True, True, True]
    assert [*vision.Discovery(None, [], {}).to_pandas()] == [*table]
    detections = found.to_supervision()
    assert [*map(len, detections)] == [1, 0, 1, 1, 1, 1]
    assert detections[0]["class_name"].tolist() == found.names


def test_a_lowest_score_spares_checked_boxes(found, tmp_path):
    found[2].boxes[0].score = found[3].boxes[0].score = 0.1
    found[3].boxes[0].checked = True
    assert found.export(tmp_path, "yolo", min_score=0.2, val=0) == 4
    assert sorted(path.stem for path in tmp_path.glob("yolo/labels/*/*")) == [*"0345"]
    with pytest.raises(InputError, match="min_score must be"):
        found.export(tmp_path, "yolo", min_score=20)


def test_only_done_images_are_backgrounds(found, tmp_path):
    found[2].boxes, found[2].done = [], True
    assert found.export(tmp_path, "yolo", val=0, backgrounds=False) == 4
    assert found.export(tmp_path, "yolo,coco,voc,csv", val=0) == 5
    assert (tmp_path / "yolo/labels/train/2.txt").read_text("utf-8") == ""


def test_a_preview_shows_every_image_with_its_present_boxes(found, tmp_path):
    assert found.export(tmp_path, "preview") == 6
    boxed, bare = (Image.open(tmp_path / f"preview/{n}.jpg") for n in (0, 1))
    scale = boxed.width / 160
    assert boxed.getpixel((8 * scale + 1, 32 * scale))[1] > 200
    assert bare.getpixel((64 * scale + 1, 32 * scale))[1] < 130
