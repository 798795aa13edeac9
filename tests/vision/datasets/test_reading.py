import json
from pathlib import Path
from unittest.mock import Mock

import pytest
from small_datasets import (
    LEFT,
    RIGHT,
    VOC_OBJECT,
    as_coco,
    first_boxes,
    result,
    write,
    write_photo,
)

from cliquekit import InputError, vision
from cliquekit.vision.datasets import documents
from cliquekit.vision.datasets.reading import read_dataset, select_splits
from cliquekit.vision.datasets.scoring.evaluation import score_result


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
        ({"a.json": '{"images": []}'}, "needs 'images' and 'categories'"),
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


def test_a_coco_file_is_parsed_once(tmp_path, monkeypatch):
    write(tmp_path, {"c.json": as_coco(BBOX), "a.jpg": None})
    load_json = Mock(wraps=documents.load_json)
    monkeypatch.setattr(documents, "load_json", load_json)
    assert len(vision.load(tmp_path / "c.json")) == 1
    assert load_json.call_count == 1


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
    with pytest.raises(InputError, match=r"no labels for 'images/train', 'images/val'.*'path'"):
        write(tmp_path, settings, "cfg/data.yaml")
    with pytest.raises(InputError, match="no labels for 'images/val'"):
        write(tmp_path, {"ds/labels/train/a.txt": BOX}, "cfg/data.yaml")


@pytest.mark.parametrize("given", [".", "data.yaml"])
def test_val_can_be_chosen_where_it_is_the_folder_of_train(tmp_path, given):
    settings = "names: [cat]\ntrain: images/train\nval: images/train"
    dataset = write(tmp_path, {"data.yaml": settings, "labels/train/a.txt": BOX}, given)
    with pytest.warns(UserWarning, match="val has the same images as train"):
        assert select_splits(dataset, ["val"]).images == dataset.images
    with pytest.raises(InputError, match="no split 'test'"):
        select_splits(dataset, ["test"])


def test_a_folder_with_a_stale_data_yaml_opens_with_a_warning(tmp_path):
    settings = "names: [cat]\ntrain: /gone/train.txt\nval: /gone/val.txt"
    with pytest.warns(UserWarning, match="no split is known"):
        dataset = write(tmp_path, {"data.yaml": settings, "labels/a.txt": BOX})
    assert [image.split for image in dataset.images] == [None]


CAT = [("cat", LEFT)]
BBOX = {"bbox": [0, 0, 50, 100]}
VOC_CAT = f"<annotation>{VOC_OBJECT.format('cat', 0, 1, 50)}</annotation>"
ROTATED = {"bbox": [-25, 25, 100, 50], "attributes": {"rotation": 90}}
CVAT_IMAGE = '<annotations><image name="a.jpg" width="100" height="100">{}</image></annotations>'
LABELME = {"imagePath": "..\\old\\a.jpg", "imageWidth": 100, "imageHeight": 100}


def as_labelme(kind, *points):
    shapes = [{"label": "cat", "shape_type": kind, "points": points}]
    shapes.append({"label": "nose", "shape_type": "point", "points": [[5, 5]]})
    return json.dumps(LABELME | {"shapes": shapes})


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": as_coco(BBOX | {"category_id": "1", "image_id": 1.0})},
        {"c.json": as_coco({"segmentation": [[0, 0, 50, 0, 25, 100]]})},
        {"c.json": as_coco({"segmentation": {"size": [100, 100], "counts": [0, 5000, 5000]}})},
        {"c.json": as_coco(ROTATED)},
        {
            "instances_val.json": as_coco(BBOX),
            "person_keypoints_val.json": as_coco({"bbox": [1, 1, 5, 5]}),
            "captions_val.json": '{"images": [], "annotations": [{"caption": "A cat."}]}',
        },
        {"labels/a.txt": BOX, "README.roboflow.txt": "3D prints 1 2 3 4", "obj.names": "cat"},
        {"labels/a.txt": BOX, "notes.txt": "3D prints - v1", "labels/_darknet.labels": "cat"},
        {"a.txt": BOX, "labels.txt": "cat\ndog"},
        {"images/train/labels/a.txt": BOX, "pets.yaml": "names: [cat]"},
        {"a.txt": f"{BOX} 0.91 1", "classes.txt": "cat"},
        {"a.txt": "0 .25 0 .5 .5 .25 1 0 .5 4", "classes.txt": "cat"},
        {"a.txt": "0 .25 0 .5 .5 .25 1 0 .5 0.8", "classes.txt": "cat"},
        {"a.xml": VOC_CAT, "camera.xml": "<clip/>", "other/broken.json": "{"},
        {"a.xml": CVAT_IMAGE.format('<box label="cat" xtl="0" ytl="0" xbr="50" ybr="100"/><tag/>')},
        {"a.xml": CVAT_IMAGE.format('<polygon label="cat" points="0,0;50,0;25,100"/>')},
        {"a.xml": CVAT_IMAGE.format('<ellipse label="cat" cx="25" cy="50" rx="25" ry="50"/>')},
        {
            "a.xml": '<annotations><track id="3" label="cat"><box frame="0" outside="0" xtl="-25"'
            ' ytl="25" xbr="75" ybr="75" rotation="90"/><box frame="1" outside="1"/></track>'
            "</annotations>"
        },
        {"a.json": as_labelme("rectangle", [50, 100], [0, 0])},
        {"a.json": as_labelme("polygon", [0, 0], [50, 0], [25, 100])},
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_annotations_as_other_tools_write_them(tmp_path, files):
    dataset = write(tmp_path, files)
    assert (len(dataset.images), first_boxes(dataset)) == (1, CAT)
    assert not dataset.images[0].findings


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("c.json", as_coco(BBOX, {"bbox": [0, 0, 0, 0]}), "annotation 2: the box has no area"),
        ("c.json", as_coco(BBOX, {"bbox": [], "segmentation": []}), "has no area"),
        ("c.json", as_coco(BBOX, {"bbox": [200, 0, 9, 9]}), "lies outside the image"),
        ("c.json", as_coco(BBOX, BBOX, BBOX | {"category_id": 9}), "category 9 is not listed"),
        ("a.txt", f"{BOX}\n0 .5 .5 0 .2", "a.txt: line 2: the box has no area"),
        ("a.txt", f"{BOX}\n{BOX}\n0 .5 .5 nan .2", "a.txt: line 3: expected"),
        (
            "a.xml",
            VOC_CAT.replace("<object>", VOC_OBJECT.format("cat", 0, 1, 50) + "<object/><object>"),
            "object 2",
        ),
    ],
)
def test_one_bad_box_is_named_and_refuses_nothing(tmp_path, name, content, reason):
    write(tmp_path, {name: content, "a.jpg": None})
    with pytest.warns(UserWarning, match=reason):
        [image] = vision.load(tmp_path)
    assert {box.xyxy for box in image.boxes} == {LEFT}
    assert [finding["kind"] for finding in image.findings] == ["broken"]


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
TWO_SEVENS = [{"id": 7, "file_name": name} for name in ("left.jpg", "right.jpg")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "2 .5 .5 .2 .2", "data.yaml": "names: [a, b]"}, "class 2 has no name in"),
        ({"a.txt": "2 .5 .5 .2 .2", "data.yaml": "nc: 2"}, "class 2 has no name in"),
        ({"a.txt": "9" * 400 + " .5 .5 .2 .2"}, "id must be from 0 to 9999"),
        ({"a.txt": BOX, "data.yaml": f"{ALIASES}names: *a9"}, "aliases written out"),
        ({"a.txt": BOX, "data.yaml": f"{ALIASES}names: [a]\ntrain: *a9"}, "aliases written out"),
        ({"a.txt": BOX, "data.yaml": "names: &a [*a]"}, "recursive"),
        ({"a.txt": BOX, "data.yaml": "names: " + "[" * 2000 + "]" * 2000}, "nested too deeply"),
        ({"a.txt": BOX, "data.yaml": "nc: " + "9" * 400}, "id must be from 0 to 9999"),
        ({"c.json": '{"images": ' + "[" * 2000 + "]" * 2000 + "}"}, "nested too deeply"),
        ({"c.json": as_coco(BBOX, info=json.loads("[" * 200 + "]" * 200))}, "nested too deeply"),
        ({"c.json": as_coco(BBOX, BBOX, {"bbox": [0, 0, 10**400, 1]})}, "a number is too large"),
        ({"c.json": as_coco(BBOX | {"image_id": 10**400})}, "a number is too large"),
        ({"c.json": as_coco(images=TWO_SEVENS)}, "'left.jpg' and 'right.jpg' both have the id 7"),
        ({"c.json": as_coco(BBOX | {"image_id": 5})}, "annotation 1 is for the image 5"),
        (
            {"x/a.txt": BOX, "x/classes.txt": "cat", "y/b.txt": BOX, "y/classes.txt": "dog"},
            "list other classes",
        ),
    ],
)
def test_what_is_unsafe_or_ambiguous_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path, files)


@pytest.mark.parametrize(
    "paths",
    [
        "train: pets/train/images\nval: pets/valid/images\ntest: ../test/images",
        "train: /Users/a/x/train/images\nval: C:\\x\\valid\\images\ntest: test/images",
        "path: /content/x\ntrain: train\nval: valid/images\ntest: test/images",
    ],
)
@pytest.mark.parametrize("given", ["pets", "pets/data.yaml"])
def test_a_data_set_that_has_moved_keeps_its_splits(tmp_path, paths, given):
    files = {"pets/data.yaml": f"names: [cat]\n{paths}"}
    for split in ("train", "valid", "test"):
        files |= {f"pets/{split}/labels/1.txt": BOX, f"pets/{split}/images/1.jpg": None}
    write(tmp_path, files, given)
    assert [(image.path, image.name, image.split) for image in vision.load(tmp_path / given)] == [
        ("test/images/1.jpg", "1.jpg", "test"),
        ("train/images/1.jpg", "1.jpg", "train"),
        ("valid/images/1.jpg", "1.jpg", "val"),
    ]


def test_only_a_test_split_may_be_absent(tmp_path):
    files = {"images/train/labels/a.txt": BOX, "images/train/images/a.jpg": None}
    files["data.yaml"] = "names: [cat]\ntrain: C:/x/images/train\ntest: ../test/images"
    with pytest.warns(UserWarning, match="test split"):
        assert [image.split for image in write(tmp_path, files, "data.yaml").images] == ["train"]
    with pytest.raises(InputError, match=r"no labels for '\.\./test/images'"):
        write(tmp_path, {"testing/labels/b.txt": BOX}, "data.yaml")


def test_a_few_missing_photos_are_named_and_many_refuse_the_data_set(tmp_path):
    write(tmp_path, {f"labels/{n}.txt": BOX for n in range(9)})
    for n in range(6):
        write_photo(tmp_path / f"images/{n}.jpg")
    with pytest.raises(InputError, match=r"3 of the 9 annotations \('6.txt'.*--images"):
        vision.load(tmp_path)
    write_photo(tmp_path / "images/6.jpg")
    with pytest.warns(UserWarning, match="no photo: '7.txt', '8.txt'"):
        assert [each.path for each in vision.load(tmp_path).skipped] == ["7.txt", "8.txt"]


@pytest.mark.parametrize(
    ("files", "boxed"),
    [
        ({"labels/caf%C3%A9%201.txt": BOX, "images/café 1.jpg": None}, {"café 1.jpg": 0}),
        (
            {"labels/cats/1.txt": BOX, "images/cats/1.jpg": None, "images/empty/1.jpg": None},
            {"cats/1.jpg": 0},
        ),
        (
            {"train/c.json": as_coco(BBOX), "valid/c.json": as_coco({"bbox": [9, 9, 9, 9]})}
            | {"train/a.jpg": None, "valid/a.jpg": None},
            {"train/a.jpg": 0, "valid/a.jpg": 9},
        ),
        (
            {"annotations/instances_train2017.json": as_coco(BBOX), "train2017/a.jpg": None}
            | {"annotations/instances_val2017.json": as_coco({"bbox": [9, 9, 9, 9]})}
            | {"val2017/a.jpg": None},
            {"train2017/a.jpg": 0, "val2017/a.jpg": 9},
        ),
        (
            {
                "Annotations/a.xml": VOC_CAT,
                "JPEGImages/a.jpg": None,
                "SegmentationClass/a.png": None,
            },
            {"a.jpg": 0},
        ),
    ],
)
def test_each_annotation_finds_its_own_photo(tmp_path, files, boxed):
    truth, dataset = write(tmp_path, files), vision.load(tmp_path)
    assert {image.path: image.boxes[0].xyxy[0] for image in dataset if image.boxes} == boxed
    assert score_result(dataset, truth, None)[0].counts == (len(boxed),) * 3


def test_a_photo_without_labels_does_not_get_those_of_its_namesake(tmp_path):
    files = {f"labels/cats/{n}.txt": BOX for n in (1, 2)} | {"classes.txt": "cat"}
    truth = write(tmp_path, files | {f"images/{n}.jpg": None for n in ("cats/1", "cats/2", "x/1")})
    assert score_result(result(**{"cats/2": LEFT, "x/1": RIGHT}), truth, None)[0].counts == (
        1,
        2,
        1,
    )
    with pytest.raises(InputError, match="no annotation has the same name"):
        score_result(result(**{"x/1": RIGHT}), truth, None)


def describe(dataset):
    return {i.path: (i.split, [dataset.names[box.object] for box in i.boxes]) for i in dataset}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        (
            {"license_plate.txt": "1 .5 .5 .2 .2", "license_plate.jpg": None}
            | {"classes.txt": "_background_\ncat\ndog"},
            ".",
            {"license_plate.jpg": (None, ["cat"])},
        ),
        (
            {"c.json": as_coco(BBOX), "a.jpg": None, "images/a.png": None}
            | {"runs/detect/labels/a.txt": BOX},
            "c.json",
            {"a.jpg": (None, ["cat"])},
        ),
        (
            {"c.json": as_coco(BBOX), "a.jpg": None, "runs/detect/labels/a.txt": BOX},
            ".",
            {"a.jpg": (None, ["cat"])},
        ),
        (
            {"v2/data.yaml": "names: [cat]\ntrain: ../train/images"}
            | {"v2/train/labels/new.txt": BOX, "v2/train/images/new.jpg": None}
            | {"train/labels/old.txt": BOX, "train/images/old.jpg": None},
            "v2/data.yaml",
            {"new.jpg": ("train", ["cat"])},
        ),
        (
            {"train.txt": "data/one/f.jpg", "valid.txt": "data/two/f.jpg"}
            | {"one/f.jpg": None, "one/f.txt": BOX, "two/f.jpg": None, "two/f.txt": BOX},
            ".",
            {"one/f.jpg": ("train", ["0"]), "two/f.jpg": ("val", ["0"])},
        ),
        (
            {"train/flight_test_01/a.xml": VOC_CAT, "train/flight_test_01/a.jpg": None},
            ".",
            {"a.jpg": ("train", ["cat"])},
        ),
        (
            {"flight_test/a.xml": VOC_CAT, "flight_test/a.jpg": None},
            ".",
            {"a.jpg": (None, ["cat"])},
        ),
        (
            {"xml/a.xml": VOC_CAT.replace("<object>", "<filename>a.jpg</filename><object>")}
            | {"rgb/a.jpg": None, "depth/a.png": None, "ImageSets/Main/cat_train.txt": "05  1"},
            ".",
            {"depth/a.png": (None, []), "rgb/a.jpg": (None, ["cat"])},
        ),
        (
            {f"annotations/instances_{s}.json": as_coco(BBOX) for s in ("train", "val")}
            | {"train/a.jpg": None, "val/a.jpg": None},
            ".",
            {"train/a.jpg": ("train", ["cat"]), "val/a.jpg": ("val", ["cat"])},
        ),
    ],
)
def test_names_that_could_mislead(tmp_path, files, given, expected):
    write(tmp_path, files, given)
    assert describe(vision.load(tmp_path / given)) == expected


def test_the_format_that_covers_most_is_read_and_leftovers_are_named(tmp_path):
    images = [{"id": n, "file_name": f"{n}.jpg"} for n in (1, 2)]
    with pytest.warns(UserWarning, match="read as coco. Its voc files"):
        dataset = write(tmp_path, {"c.json": as_coco(BBOX, images=images), "old/a.xml": VOC_CAT})
    assert len(dataset.images) == 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"annotations/instances_val.json": as_coco(BBOX), "images/train/a.jpg": None},
            "no photo has the name of 1",
        ),
        (
            {"data.yaml": "nc: 1\ntrain: images/train\nval: images/val", "labels/train/a.txt": BOX},
            "no labels for 'images/val'",
        ),
        (
            {"data.yaml": "nc: 1\ntrain: train.txt", "labels/0.txt": BOX}
            | {"train.txt": "".join(f"./images/{n}.jpg\n" for n in range(9))},
            "8 of its 9 images are not found",
        ),
    ],
)
def test_a_folder_that_is_only_partly_there_is_refused(tmp_path, files, message):
    def open_folder():
        write(tmp_path, files)
        vision.load(tmp_path)

    with pytest.raises(InputError, match=message):
        open_folder()
