"""A data set's classes and images, through `learn`, `detect`, `export` and `evaluate`."""

import json

import pytest
import yaml
from PIL import ExifTags, Image

from cliquekit import vision
from cliquekit.vision.datasets.reading import read_dataset
from cliquekit.vision.datasets.scoring.evaluation import score_result, summarise_scores

from scenes import SLOTS, photo, slots

pytestmark = [
    pytest.mark.usefixtures("stand_ins"),
    pytest.mark.filterwarnings("ignore:classes that have no box|seen too rarely"),
]


def write_coco(folder, n_labelled=6, scale=1):
    """Photo n has a red dog in slot n, and a blue car in the next. Photo 6 is empty."""
    size = {"width": 160 * scale, "height": 120 * scale}
    stored = {"images": [{"id": n, "file_name": f"{n}.png", **size} for n in range(7)]}
    stored["categories"] = [
        {"id": n, "name": s} for n, s in {18: "dog", 3: "car", 7: "bus"}.items()
    ]
    stored["annotations"] = [
        {"image_id": n, "category_id": category, "bbox": [x * scale for x in (*corner, 32, 32)]}
        for n in range(n_labelled)
        for category, corner in ((18, SLOTS[n][:2]), (3, SLOTS[(n + 1) % 6][:2]))
    ]
    for n in range(7):
        (photo(red=n, blue=n + 1) if n < 6 else photo(green=0)).save(folder / f"{n}.png")
    (folder / "labels.json").write_text(json.dumps(stored))
    return folder / "labels.json"


def pass_through_files(detector, image, folder, formats):
    image.save(folder / "new.png")
    detector.save(folder / "model.npz")
    vision.load_detector(folder / "model.npz").detect(folder / "new.png").save(folder / "out")
    vision.load(folder / "out").export(folder / "out", formats, val=0)


def test_yolo_ids_and_unused_classes_last(tmp_path):
    colours, names = {0: "red", 1: "blue", 2: "green", 4: "cyan"}, [*"abcdef"]
    (data := tmp_path / "data").mkdir()
    (data / "data.yaml").write_text(yaml.safe_dump({"train": ".", "names": names}))
    for number, colour in colours.items():
        photo(**{colour: 0}).save(data / f"{number}.png")
        (data / f"{number}.txt").write_text(f"{number} 0.15 0.2667 0.2 0.2667")
    pass_through_files(vision.learn(data / "data.yaml"), photo(cyan=3), tmp_path, "yolo")
    assert (tmp_path / "out/yolo/labels/train/new.txt").read_text("utf-8").split()[0] == "4"
    assert yaml.safe_load((tmp_path / "out/yolo/data.yaml").read_bytes())["names"] == names


def test_coco_ids_and_unused_classes_last(tmp_path):
    pass_through_files(vision.learn(write_coco(tmp_path)), photo(red=1, blue=0), tmp_path, "coco")
    stored = json.loads((tmp_path / "out/coco/annotations.json").read_bytes())
    assert {c["id"]: c["name"] for c in stored["categories"]} == {18: "dog", 3: "car", 7: "bus"}
    assert {a["category_id"]: a["bbox"][0] for a in stored["annotations"]} == {18: 64, 3: 8}


def test_removing_a_class_moves_no_id(tmp_path):
    result = vision.learn(write_coco(tmp_path)).detect(photo(red=1))
    result.names.pop()
    result.names[0] = "hound"
    result.save(tmp_path / "out")
    classes = vision.load(tmp_path / "out").classes
    assert [(each.id, each.name) for each in classes] == [(17, "hound"), (2, "car")]


def test_images_that_nobody_has_labelled_are_not_background(tmp_path):
    with pytest.warns(UserWarning, match=r"left out 2 images .*4\.png.*5\.png'$"):
        detector = vision.learn(write_coco(tmp_path, n_labelled=4))
    assert [image.learnt_from for image in detector.detect(tmp_path)] == [
        *(True, True, True, True, False, False, True)
    ]


def test_evaluate_leaves_out_what_was_learnt_from_unless_nothing_is_left(tmp_path):
    truth = read_dataset(labels := write_coco(tmp_path))
    with pytest.warns(UserWarning, match="no photo"):
        detector = vision.learn(labels, [tmp_path / f"{n}.png" for n in range(4)])
    detector.detect(tmp_path).save(tmp_path / "out")
    with pytest.warns(UserWarning, match="left out 4 of 7 images"):
        assert score_result(vision.load(tmp_path / "out"), truth, None)[0].n_images == 2
    with pytest.warns(UserWarning, match="learnt from all of the annotated"):
        assert score_result(detector.detect(tmp_path / "0.png"), truth, None)[0].n_images == 1


@pytest.mark.filterwarnings("ignore:the detector was learnt from all")
@pytest.mark.parametrize(
    ("scale", "orientation", "cause"), [(2, 1, "scaled"), (1, 6, "turned"), (3, 8, "turned")]
)
def test_learn_and_evaluate_fit_boxes_to_their_photos_alike(tmp_path, scale, orientation, cause):
    labels, exif = write_coco(tmp_path, scale=scale), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    for path in tmp_path.glob("*.png"):
        Image.open(path).save(path, exif=exif)
    with pytest.warns(UserWarning, match=cause):
        detector = vision.learn(labels)
    assert slots(detector.detect(photo(red=2, green=0))[0]) == [2]
    with pytest.warns(UserWarning, match=cause):
        scores = score_result(detector.detect(tmp_path), read_dataset(labels), None)
    assert summarise_scores(scores)["ap50_95"] == pytest.approx(100)
