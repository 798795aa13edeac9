from pathlib import Path

import pytest

from cliquekit import InputError
from cliquekit.vision.datasets.evaluation import ap50, corloc, evaluate
from cliquekit.vision.datasets.ground_truth import read_ground_truth
from cliquekit.vision.datasets.records import Label
from cliquekit.vision.result import Box, Discovery, LabelledImage

LEFT, RIGHT, NOWHERE = (0, 0, 50, 100), (50, 0, 100, 100), (0, 0, 1, 1)
VOC_OBJECT = (
    "<object><name>{}</name><difficult>{}</difficult>"
    "<bndbox><xmin>{}</xmin><ymin>1</ymin><xmax>{}</xmax><ymax>100</ymax></bndbox></object>"
)


def box(xyxy, score=1.0, present=True):
    return Box(0, xyxy, score, present)


def result(**box_of_path):
    images = [
        LabelledImage(f"{path}.jpg", None, 100, 100, [box(b)]) for path, b in box_of_path.items()
    ]
    return Discovery(Path("/photos"), ["object"], {}, images)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return read_ground_truth(folder)


def test_corloc():
    easy, hard = Label("a", LEFT), Label("a", RIGHT, difficult=True)
    hit_though_absent = ([box(LEFT, present=False)], [easy])
    only_the_second_hits = ([box(RIGHT), box(LEFT)], [easy, hard])
    exactly_half = ([box((0, 0, 100, 100))], [easy])
    not_counted = ([box(LEFT)], [hard])
    judged = [hit_though_absent, only_the_second_hits, exactly_half, not_counted]
    assert corloc(judged) == pytest.approx(100 / 3)


def test_ap50():
    truth = [Label("a", LEFT), Label("a", RIGHT)]
    first = ([box(LEFT, 0.9), box(LEFT, 0.8), box(RIGHT, 0.6)], truth)
    second = ([box(LEFT, 0.7), box(NOWHERE, 0.1)], [Label("a", LEFT, True), Label("a", RIGHT)])
    # Hit, repeat, (difficult), hit, miss; three true boxes.
    assert ap50([first, second]) == pytest.approx(100 * (1 + 2 / 3) / 3)


def test_classes_and_images_without_truth(tmp_path):
    objects = VOC_OBJECT.format("cat", 0, 1, 50) + VOC_OBJECT.format("dog", 0, 51, 100)
    truth = write(
        tmp_path, dict.fromkeys(["a.xml", "b.xml"], f"<annotation>{objects}</annotation>")
    )
    assert truth[0].labels == [Label("cat", LEFT), Label("dog", RIGHT)]
    found = result(a=LEFT, b=RIGHT, c=LEFT)
    assert evaluate(found, truth, None)[0].corloc == 100
    assert evaluate(found, truth, "cat")[0][2:] == (50, 50, 2)
    with pytest.raises(InputError, match="they have: cat, dog"):
        evaluate(found, truth, "Cat")
    with pytest.raises(InputError, match="no annotation has the same name"):
        evaluate(result(z=LEFT), truth, None)


def test_equal_names_are_told_apart_by_folder(tmp_path):
    truth = write(tmp_path, {"x/1.txt": "0 .25 .5 .5 1", "y/1.txt": "0 .75 .5 .5 1"})
    assert evaluate(result(**{"x/1": LEFT, "y/1": RIGHT}), truth, None)[0].corloc == 100
    with pytest.raises(InputError, match="could belong with"):
        evaluate(result(**{"p/1": LEFT, "q/1": RIGHT}), truth, None)


@pytest.mark.parametrize(
    "labels",
    ["1 .25 .5 .5 1", "\ufeff1.0\t.25 .5 .5 1 0.9\r\n\r\n", "1 0 0 .5 0 .5 1 0 1 # a polygon"],
)
@pytest.mark.parametrize(
    "names",
    [
        {"classes.txt": "yes\nno\n"},
        {"data.yaml": "names: [yes, no]"},
        {"data.yaml": "names:\n 1: no"},
    ],
)
def test_yolo_as_tools_write_it(tmp_path, labels, names):
    [image] = write(
        tmp_path,
        {
            "labels/test.txt": labels,
            "train.txt": "0001\n0002",
            "README.txt": "Hello",
            "notes.json": "{}",
            **names,
        },
    )
    assert image.in_pixels(100, 100) == [Label("no", LEFT)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no annotations here"),
        ({"a.txt": "0 .5 .5 .2 .2\n0 10 20 30 40"}, "a.txt: line 2"),
        ({"a.txt": "0 0,5 0,5 0,2 0,2"}, "a.txt: line 1"),
        ({"a.xml": "<annotation>\n<object>"}, "a.xml: .*line 2"),
        ({"a.xml": "<annotation><object><name>a</name></object></annotation>"}, "no bndbox/xmin"),
        ({"a.json": '{"images": []}'}, "a.json: .*'categories' is missing"),
    ],
)
def test_bad_truth(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path, files)


def test_coco_numbers_may_be_text_but_must_be_finite(tmp_path):
    coco = """{"images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 7, "name": "cat"}], "annotations": [
        {"image_id": 1, "category_id": 7, "iscrowd": "0", "bbox": ["50", 0, 50, 100]}]}"""
    assert write(tmp_path, {"a.json": coco})[0].labels == [Label("cat", RIGHT, difficult=False)]
    with pytest.raises(InputError, match="four finite numbers"):
        write(tmp_path, {"a.json": coco.replace("100", "NaN")})
