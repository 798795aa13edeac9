import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cliquekit import InputError
from cliquekit.vision.datasets.evaluation import evaluate, figures_of
from cliquekit.vision.datasets.metrics import ap50, corloc
from cliquekit.vision.datasets.pairing import Faults, fit_to_photo
from cliquekit.vision.datasets.reading import read_dataset
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.result import Discovery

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


def write(folder, files, given="."):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return read_dataset(folder / given)


def true(xyxy, difficult=False):
    return Box(0, xyxy, attributes={"difficult": difficult})


def first_boxes(dataset):
    """Those of the first image, by name, in a photo of 100 x 100 pixels."""
    boxes = fit_to_photo(dataset.images[0], None, (100, 100), Faults()).boxes
    assert not any(box.is_ignored for box in boxes)
    return [(dataset.names[box.object], box.xyxy) for box in boxes]


def test_corloc():
    easy, hard = true(LEFT), true(RIGHT, difficult=True)
    hit_though_absent = ([box(LEFT, present=False)], [easy])
    only_the_second_hits = ([box(RIGHT), box(LEFT)], [easy, hard])
    exactly_half = ([box((0, 0, 100, 100))], [easy])
    not_counted = ([box(LEFT)], [hard])
    judged = [hit_though_absent, only_the_second_hits, exactly_half, not_counted]
    assert corloc(judged) == pytest.approx(100 / 3)


def test_ap50():
    truth = [true(LEFT), true(RIGHT)]
    first = ([box(LEFT, 0.9), box(LEFT, 0.8), box(RIGHT, 0.6)], truth)
    second = ([box(LEFT, 0.7), box(NOWHERE, 0.1)], [true(LEFT, True), true(RIGHT)])
    # Hit, repeat, (difficult), hit, miss; three true boxes.
    assert ap50([first, second]) == pytest.approx(100 * (1 + 2 / 3) / 3)


def test_classes_and_images_without_truth(tmp_path):
    objects = VOC_OBJECT.format("cat", 0, 1, 50) + VOC_OBJECT.format("dog", 0, 51, 100)
    truth = write(
        tmp_path, dict.fromkeys(["a.xml", "b.xml"], f"<annotation>{objects}</annotation>")
    )
    assert first_boxes(truth) == [("cat", LEFT), ("dog", RIGHT)]
    found = result(a=LEFT, b=RIGHT, c=LEFT)
    assert evaluate(found, truth, None)[0].corloc == 100
    [cat] = evaluate(found, truth, "cat")
    assert (cat.corloc, cat.ap50, cat.n_images, cat.counts) == (50, 50, 2, (1, 2, 2))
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
    dataset = write(
        tmp_path,
        {
            "labels/test.txt": labels,
            "train.txt": "0001\n0002",
            "README.txt": "Hello",
            "notes.json": "{}",
            **names,
        },
    )
    assert first_boxes(dataset) == [("no", LEFT)]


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
    assert first_boxes(write(tmp_path, {"a.json": coco})) == [("cat", RIGHT)]
    with pytest.raises(InputError, match="four finite numbers"):
        write(tmp_path, {"a.json": coco.replace("100", "NaN")})


def test_corners_come_in_either_order(tmp_path):
    swapped = VOC_OBJECT.format("cat", 0, 100, 51).replace("ymin", "y").replace("ymax", "ymin")
    xml = f"<annotation>{swapped.replace('y>', 'ymax>')}</annotation>"
    assert first_boxes(write(tmp_path / "voc", {"a.xml": xml})) == [("cat", RIGHT)]
    coco = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": "cat"}]}
    coco["annotations"] = [{"image_id": 1, "category_id": 1, "bbox": [100, 100, -50, -100]}]
    assert first_boxes(write(tmp_path / "coco", {"a.json": json.dumps(coco)})) == [("cat", RIGHT)]


@pytest.mark.parametrize(
    ("declared", "encoding", "name"),
    [
        ("GB2312", "gb2312", "猫"),
        ("GBK", "gbk", "貓"),
        ("Shift_JIS", "shift_jis", "ねこ"),
        ("Big5", "big5", "貓"),
        ("windows-1251", "cp1251", "кот"),
        ("UTF-16", "utf-16", "猫"),
        ("utf-8", "utf-8-sig", "猫"),
    ],
)
def test_voc_in_its_declared_encoding(tmp_path, declared, encoding, name):
    xml = f"<annotation>{VOC_OBJECT.format(name, 0, 1, 50)}</annotation>"
    (tmp_path / "a.xml").write_text(f"<?xml version='1.0' encoding='{declared}'?>{xml}", encoding)
    assert first_boxes(read_dataset(tmp_path)) == [(name, LEFT)]


def test_voc_in_an_undeclared_encoding(tmp_path):
    (tmp_path / "a.xml").write_text("<annotation>桌面</annotation>", "gbk")
    with pytest.raises(InputError, match="encoding that its first line declares"):
        read_dataset(tmp_path)


BOX = "0 .25 .5 .5 1"
POSE = f"{BOX} .2 .4 .3 .4"


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        (POSE, "kpt_shape: [2, 2]"),
        (f"{POSE} 0.9", "kpt_shape: [2, 2]"),
        (f"{BOX} .2 .4 1 -1 -1 0", "kpt_shape:\n- 2\n- 3"),
        (f"{BOX} .2 .4 2 0 0 0", ""),
    ],
)
@pytest.mark.parametrize("given", ["data.yaml", "labels"])
def test_key_points_are_not_part_of_the_box(tmp_path, line, shape, given):
    dataset = write(tmp_path, {"labels/a.txt": line, "data.yaml": f"names: [cat]\n{shape}"}, given)
    assert first_boxes(dataset) == [("cat", LEFT)]


def test_labels_that_could_be_key_points_or_polygons(tmp_path):
    with pytest.raises(InputError, match=r"a\.txt: line 1: .*kpt_shape: \[2, 2\]"):
        write(tmp_path, {"a.txt": POSE})
    with pytest.warns(UserWarning, match="read as polygons"):
        assert write(tmp_path, {"data.yaml": "nc: 1"}).images[0].boxes[0].xyxy == (0.2, 0.4, 0.5, 1)
    with pytest.raises(InputError, match="6 numbers for the key points"):
        write(tmp_path, {"data.yaml": "nc: 1\nkpt_shape: [3, 2]"})
    with pytest.raises(InputError, match="'kpt_shape' must be"):
        write(tmp_path, {"data.yaml": "nc: 1\nkpt_shape: 17"})


@pytest.mark.parametrize(
    ("place", "settings"),
    [
        ("cfg", "path: ../sets/ds\ntrain: images/train\nval: images/val\ntest:"),
        ("cfg", "path: ROOT/sets/ds\ntrain: [images/train, images/val]\nval: images/val"),
        ("cfg", "train: ROOT/sets/ds/images/train\ntest: ..\\sets\\ds\\images\\val"),
        ("cfg", "path: sets/ds  # from the working folder\ntrain: train.txt\nval: val.txt"),
        ("cfg", "path: ds  # from Ultralytics's folder\ntrain: images/train\nval: images/val"),
        ("sets/ds", "train: ../images/train\nval: ../images/val"),
        ("sets/ds", "path: /where/it/was\ntrain: images/train\nval: images/val"),
    ],
)
def test_data_yaml_says_where_the_labels_are(tmp_path, monkeypatch, place, settings):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    files = {f"sets/ds/labels/{name}.txt": BOX for name in ("train/a", "val/b", "unused/c")}
    files |= {
        "sets/ds/train.txt": "./images/train/a.jpg\n./images/train/background.jpg",
        "sets/ds/val.txt": str(tmp_path / "sets/ds/images/val/b.png"),
        "Ultralytics/settings.json": json.dumps({"datasets_dir": str(tmp_path / "sets")}),
        f"{place}/my.yaml": f"names: [cat]\n{settings.replace('ROOT', str(tmp_path))}",
    }
    truth = write(tmp_path, files, f"{place}/my.yaml")
    assert [Path(image.path).stem for image in truth.images] == ["a", "b"]
    assert truth.names == ["cat"]
    assert truth.images[0].split == "train"


def test_data_yaml_with_paths_that_lead_nowhere(tmp_path):
    settings = {"cfg/data.yaml": "nc: 1\npath: ../ds\ntrain: images/train\nval: images/val"}
    with pytest.raises(InputError, match=r"no labels for images/train, images/val in .*ds.*'path'"):
        write(tmp_path, settings, "cfg/data.yaml")
    with pytest.warns(UserWarning, match="no labels for 'images/val'"):
        assert len(write(tmp_path, {"ds/labels/train/a.txt": BOX}, "cfg/data.yaml").images) == 1


def test_class_names_match_however_they_were_typed(tmp_path):
    objects = VOC_OBJECT.format("cafe\u0301\xa0noir", 0, 1, 50) + VOC_OBJECT.format("x", 0, 51, 99)
    truth = write(tmp_path, {"a.xml": f"<annotation>{objects}</annotation>"})
    found = result(a=RIGHT)
    found.names = ["café noir"]
    [score] = evaluate(found, truth, None)
    assert (score.true_class, score.corloc) == ("café noir", 0)


def test_a_class_that_the_truth_lacks_only_costs_precision(tmp_path):
    truth = write(tmp_path, {"a.txt": "0 .25 .5 .5 1\n1 .75 .5 .5 1"})
    found = result(a=LEFT)
    found.names = ["0", "shark"]
    found.images[0].boxes.append(Box(1, RIGHT, 1, True))
    scores = evaluate(found, truth, None)
    assert (scores[1].ap50, scores[1].counts) == (None, (0, 1, 0))
    assert [figures_of(scores)[key] for key in ("ap50", "precision", "recall")] == [100, 50, 100]
    assert figures_of(evaluate(found, truth, "0"))["f1"] == 100
    found.labelled_by = "discover"
    assert evaluate(found, truth, None)[1].corloc == 100


@pytest.mark.parametrize("seed", range(4))
def test_the_figures_are_those_of_pycocotools(tmp_path, seed):
    rng, names = np.random.default_rng(seed), ["a", "b", "c"]
    found, annotations, guesses = Discovery(tmp_path, names, {}, []), [], []
    for image in range(8):
        found.images.append(LabelledImage(f"{image}.jpg", None, 200, 200, []))
        for _ in range(rng.integers(12)):
            number, bbox = int(rng.integers(3)), rng.uniform(20, 80, 4)
            entry = {"image_id": image, "category_id": number, "bbox": bbox.tolist(), "area": 1}
            annotations.append(entry | {"id": len(annotations) + 1, "iscrowd": int(bbox[0] > 72)})
            for x, y, w, h in (bbox * rng.uniform(0.85, 1.15, (rng.integers(3), 4))).tolist():
                score = rng.random()
                found.images[-1].boxes.append(Box(number, (x, y, x + w, y + h), score, score > 0.4))
                guesses.append(entry | {"bbox": [x, y, w, h], "score": score})
    stored = {
        "info": {},
        "images": [{"id": n, "file_name": f"{n}.jpg"} for n in range(8)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "annotations": annotations,
    }
    truth = write(tmp_path, {"truth.json": json.dumps(stored)})
    figures, coco = figures_of(evaluate(found, truth, None)), COCO(tmp_path / "truth.json")

    def judged(guesses):
        peer = COCOeval(coco, coco.loadRes(guesses), "bbox")
        peer.evaluate(), peer.accumulate(), peer.summarize()
        return peer

    assert figures["ap50_95"] == pytest.approx(100 * judged(guesses).stats[0])
    peer = judged([guess for guess in guesses if guess["score"] > 0.4])
    images = [each for each in peer.evalImgs if each and each["aRng"] == peer.params.areaRng[0]]
    hits = np.concatenate([each["dtMatches"][0][~each["dtIgnore"][0]] > 0 for each in images])
    assert figures["precision"] == pytest.approx(100 * hits.mean())
    n_true = sum(not entry["iscrowd"] for entry in annotations)
    assert figures["recall"] == pytest.approx(100 * hits.sum() / n_true)
