"""Which images and boxes `learn` takes from its labels. No network runs here."""

import shutil

import numpy as np
import pytest

from cliquekit import InputError, vision
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels.records import Box
from cliquekit.vision.learning.preparing.sources import list_sources
from cliquekit.vision.learning.preparing.training_set import draw_sources, open_training_set

from scenes import SIZE, SLOTS, photo

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def training_set(labels, images=None):
    return open_training_set(*list_sources(labels, images)[:2], Cache(None))


def in_pixels(image, present=True):
    return np.rint(image.objects.xyxy[image.objects.present == present] * (SIZE * 2)).tolist()


@pytest.mark.parametrize(
    "given",
    [
        *("coco", "coco/annotations.json", "coco/annotations", "voc", "voc/Annotations"),
        *("yolo", "yolo/data.yaml", "yolo/labels"),
    ],
)
def test_each_format_finds_its_photos(discover, photos, tmp_path, given):
    discover(photos, name="tile").export(tmp_path / "data", "coco,voc,yolo", val=0)
    classes, _, images = training_set(tmp_path / "data" / given)
    assert [each.name for each in classes] == ["tile"]
    assert sorted(tuple(*in_pixels(image)) for image in images) == sorted(SLOTS)
    assert all(image.is_complete for image in images)


def test_an_empty_yolo_file_is_background_and_a_missing_one_unlabelled(photos, tmp_path):
    (labels := tmp_path / "txt").mkdir()
    (labels / "0.txt").write_text("0 0.15 0.25 0.2 0.25")
    (labels / "1.txt").touch()
    with pytest.raises(InputError, match="--images"):
        training_set(labels)
    *_, images = training_set(labels, photos)
    assert [(len(image.objects), image.is_complete) for image in images] == [(1, True), (0, True)]


def test_untidy_labels_are_named_and_the_rest_is_used(write_coco, tmp_path):
    def spoil(stored):
        for bbox in ([5, 5, 1, 1], [500, 5, 20, 20], [140, 60, 60, 20]):
            stored["annotations"].append({"image_id": 0, "category_id": "red", "bbox": bbox})
        stored["images"].append({"id": 9, "file_name": "gone.png"})
        stored["images"][1] |= {"width": 320, "height": 240}

    labels = write_coco(tmp_path, spoil)
    (tmp_path / "images/4.png").write_bytes(b"damaged")
    with pytest.warns(UserWarning, match="png") as caught:
        *_, images = training_set(labels)
    said = [str(each.message) for each in caught]
    for cause, place in [
        ("no photo", "gone.png"),
        ("under 2 pixels", "0.png:5,5,6,6"),
        ("outside their image", "0.png:500,5,520,25"),
        ("clipped", "0.png:140,60,200,80"),
        ("scaled to fit", "1.png"),
        ("skipped", "4.png"),
    ]:
        assert any(cause in message and place in message for message in said), cause
    assert [len(image.objects) for image in images] == [4, 3, 3, 3]
    assert in_pixels(images[1])[0] == [32, 8, 48, 24]


def test_no_usable_box_is_an_error(write_coco, tmp_path):
    with pytest.raises(InputError, match="no usable box"):
        training_set(write_coco(tmp_path, lambda stored: stored["annotations"].clear()))
    with pytest.raises(InputError, match="a path or a Discovery, not dict"):
        training_set({})


def test_of_too_many_images_those_with_a_rare_class_stay(tmp_path):
    for number in range(40):
        photo().save(tmp_path / f"{number}.png")
        (tmp_path / f"{number}.txt").write_text(f"{int(number == 33)} .5 .5 .2 .2")
    chosen = draw_sources(list_sources(tmp_path, None).sources, 20)
    assert (len(chosen), {each.image.boxes[0].object for each in chosen}) == (20, {0, 1})


def test_every_labelled_image_is_used(tmp_path):
    for number in range(230):
        photo().save(tmp_path / f"{number}.png")
        (tmp_path / f"{number}.txt").write_text("0 .5 .5 .2 .2")
    assert len(training_set(tmp_path).images) == 230


def test_photos_without_labels_are_listed_but_not_those_of_other_splits(discover, photos, tmp_path):
    discover(photos).export(tmp_path / "data", "yolo", val=0.5)
    photo(red=1).save(tmp_path / "data/yolo/images/val/background.png")
    photo(red=1).save(extra := tmp_path / "extra.png")
    listing = list_sources(tmp_path / "data/yolo", [tmp_path / "data/yolo/images", extra])
    assert [ref.path for ref in listing.unlabelled] == [extra]


def test_an_uncorrected_result_gives_its_surest_boxes(discover, photos):
    found = discover(photos)
    found.images[5].boxes[0].score = 0.1
    *_, images = training_set(found)
    assert [tuple(*in_pixels(image)) for image in images] == SLOTS[:5]
    assert not any(image.is_complete for image in images)


def test_a_corrected_result_gives_a_persons_work_and_the_surest_other_boxes(
    discover, photos, tmp_path
):
    found = discover(photos)
    found.images[0].done = found.images[1].reviewed = found.images[2].reviewed = True
    found.images[2].boxes[0].present = False
    found.images[2].boxes.append(Box(0, SLOTS[5], 0.1, False))  # as discovery left it
    found.save(tmp_path / "out")
    shutil.move(photos, tmp_path / "moved")
    *_, images = training_set(tmp_path / "out", tmp_path / "moved")
    assert [image.is_complete for image in images] == [True] + [False] * 5
    assert [len(in_pixels(image)) for image in images] == [1, 1, 0, 1, 1, 1]
    assert in_pixels(images[2], present=False) == [list(SLOTS[2])]


@pytest.mark.parametrize("mark", ["nudged", "done"])
def test_a_correction_never_shrinks_what_is_learnt_from(discover, photos, mark):
    found = discover(photos)
    for image in found.images[:2]:
        left, *rest = image.boxes[0].xyxy
        image.boxes[0] = Box(0, (left + 1, *rest), checked=True, author="person")
        image.done = mark == "done"
    images = training_set(found).images
    assert [in_pixels(image)[0][0] for image in images] == [9, 65, 120, 8, 64, 120]
    assert [image.is_checked for image in images] == [True] * 2 + [False] * 4


def test_a_checked_box_vouches_for_no_other(discover, photos):
    found = discover(photos)
    found.images[0].boxes[0].score = 0.1
    found.images[0].boxes.append(Box(0, SLOTS[5], 1, True, checked=True))
    found.images[0].reviewed = True
    image = training_set(found).images[0]
    assert (in_pixels(image), len(image.ignored)) == ([list(SLOTS[5])], 1)


def test_with_only_rejections_the_other_boxes_stand_in(discover, photos):
    found = discover(photos)
    found.images[0].boxes[0].present, found.images[0].reviewed = False, True
    assert [len(in_pixels(image)) for image in training_set(found).images] == [0, 1, 1, 1, 1, 1]


def test_a_coco_file_named_like_a_result_and_masks_named_like_photos(write_coco, tmp_path):
    write_coco(tmp_path).rename(tmp_path / "result.json")
    shutil.copytree(tmp_path / "images", tmp_path / "SegmentationClass")
    classes, _, images = training_set(tmp_path)
    assert [each.name for each in classes] == ["red", "blue"]
    assert {image.ref.path.parent.name for image in images} == {"images"}


def test_yolo_classes_keep_their_ids(tmp_path):
    photo().save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("10 .5 .5 .2 .2\n2 .2 .2 .2 .2\n2 1.6 .5 .1 .1")
    with pytest.warns(UserWarning, match="outside their image|keep their ids"):
        classes, learnt, _ = training_set(tmp_path)
    assert ([each.id for each in classes], learnt) == ([*range(11)], [2, 10])


@pytest.mark.parametrize("given", ["coco", "voc", "voc/Annotations", "yolo", "yolo/data.yaml"])
def test_only_train_is_learnt_from_unless_a_split_is_named(discover, photos, tmp_path, given):
    discover(photos).export(tmp_path, "coco,voc,yolo")

    def list_names(*splits):
        sources, *_ = list_sources(tmp_path / given, None, splits)
        return {source.ref.path.name for source in sources}

    train, val = ({p.name for p in tmp_path.glob(f"yolo/images/{s}/*")} for s in ("train", "val"))
    assert (list_names(), list_names("val"), len(list_names("train", "valid"))) == (train, val, 6)
    with pytest.raises(InputError, match="no split 'test'; it has: "):
        list_names("test")


def test_an_image_is_not_background_for_a_class_that_came_after_it_was_done(
    discover, photos, tmp_path
):
    found = discover(photos, name="red")
    found.images[0].done = True
    found.save(tmp_path)
    found = vision.load(tmp_path)
    found.names.append("blue")
    found.images[1].boxes.append(Box(1, SLOTS[3], checked=True))
    found.images[1].done, found.images[1].done_for = True, None
    early, late, *_ = training_set(found).images
    assert (early.is_complete, early.open_classes, late.open_classes) == (True, (1,), ())
