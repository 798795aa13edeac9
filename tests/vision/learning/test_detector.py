"""`learn` and `detect` with the real networks, on squares."""

import json
import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw

from cliquekit import InputError, vision
from cliquekit.vision.labels.ownership import list_rejected
from cliquekit.vision.labels.records import Box
from cliquekit.vision.models.few_shot.backbone import Backbone

from helpers import PROJECT, assert_clear_error, cliquekit, python
from scenes import SLOTS, photo, slots, write_photos, write_video

pytestmark = pytest.mark.slow

NEW = [photo(red=[0, 4], blue=2, green=3), photo(green=[1, 5]), photo(blue=[0, 1, 2, 3, 4, 5])]


def layout(found):
    numbers = [found.names.index(name) for name in ("red", "blue")]
    return [[sorted(slots(image, number)) for number in numbers] for image in found.images]


EXPECTED = [[[0, 4], [2]], [[], []], [[], [0, 1, 2, 3, 4, 5]]]


def test_classes_compete_and_what_has_no_box_is_background(detector):
    found = detector.detect(NEW)
    assert layout(found) == EXPECTED
    assert not found.is_edited
    for box in (box for image in found.images for box in image.boxes):
        assert box.present == (box.score >= detector.cuts[box.object])
    assert [(row["name"], row["n_boxes"], row["recall"]) for row in detector.report] == [
        ("red", 5, 100),
        ("blue", 10, 100),
    ]
    assert layout(detector.detect(NEW, min_score=1)) == [[[], []]] * 3


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (2000, 5)])
def test_any_shape_of_image(detector, size):
    [image] = detector.detect(Image.new("RGB", size, "grey")).images
    assert (image.width, image.height, any(box.present for box in image.boxes)) == (*size, False)


def test_a_rerun_runs_no_network_and_gives_the_same(detector, write_coco, tmp_path, monkeypatch):
    first = detector.detect(NEW)
    monkeypatch.setattr(Backbone, "forward", None)
    assert vision.learn(write_coco(tmp_path)).detect(NEW) == first


def test_on_an_executor(detector, write_coco, tmp_path):
    with ThreadPoolExecutor(2) as executor:
        options = {"executor": executor, "cache_dir": tmp_path / "cache"}
        vision.learn(write_coco(tmp_path), **options).save(tmp_path / "model.npz")
        assert (
            layout(vision.load_detector(tmp_path / "model.npz").detect(NEW, **options)) == EXPECTED
        )


def test_ctrl_c_keeps_the_images_that_were_done(detector, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        detector.detect(NEW, cache_dir=tmp_path, callback=interrupt)
    assert layout(caught.value.result) == EXPECTED[:1]
    assert len(caught.value.result.skipped) == 2


def test_keep_never_alters_what_a_person_set(detector, discover, tmp_path):
    earlier = discover(write_photos(tmp_path / "photos"), name="red")
    earlier.names.append("blue")
    earlier.images[0].boxes, earlier.images[0].done = [], True
    earlier.images[1].boxes, earlier.images[1].reviewed = [Box(0, SLOTS[5], 1, True)], True
    earlier.images[2].boxes[0].xyxy = SLOTS[0]
    earlier.save(tmp_path / "out")
    found = detector.detect(NEW[0], keep=tmp_path / "out")
    assert found.names == ["red", "blue"]
    assert found.images[0] == earlier.images[0]
    assert 0 not in found.suggested
    assert (found.images[1].boxes, len(found.images[1].alternatives)) == (
        earlier.images[1].boxes,
        1,
    )
    assert (slots(found.images[2]), layout(found)[-1]) == ([0], EXPECTED[0])
    assert found.is_edited


def test_keep_fills_in_around_checked_boxes(detector):
    image = photo(red=[0, 1, 2])
    earlier = detector.detect(image)
    checked = [Box(1, SLOTS[0], 1, True, checked=True), Box(0, SLOTS[1], 0.9, False, checked=True)]
    earlier.images[0].boxes = [*checked, Box(0, SLOTS[5], 0.9, True)]
    [kept] = detector.detect(image, keep=earlier).images
    assert (slots(kept, 0), slots(kept, 1)) == ([2], [0])
    assert all(box in kept.boxes for box in checked)


def test_a_rejection_outlasts_a_change_of_the_cut(detector, tmp_path):
    earlier = detector.detect(write_photos(tmp_path / "photos", range(2)), min_score=0.3)
    image = earlier.images[0]
    image.boxes, image.reviewed = [Box(0, SLOTS[5], 0.4, False), Box(0, SLOTS[0], 0.1, False)], True
    for cut in (0.05, 0.5):
        detector.detect([], keep=earlier, min_score=cut).save(tmp_path / str(cut))
        kept = vision.load(tmp_path / str(cut)).images[0]
        assert [box.xyxy for box in list_rejected(kept)] == [SLOTS[5]]
        assert kept.alternatives[0].xyxy == pytest.approx(SLOTS[0], abs=4)


def test_images_that_were_learnt_from_are_not_suggested(detector, write_coco, tmp_path):
    NEW[0].save(write_coco(tmp_path).parent / "images/new.png")
    assert detector.detect(tmp_path).suggested == (5,)


def test_one_box_is_enough_to_go_on(tmp_path):
    photo(red=0, green=2).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("0 0.15 0.2667 0.2 0.2667")
    with pytest.warns(UserWarning, match="too rarely: '0'"):
        detector = vision.learn(tmp_path)
    assert detector.report[0]["recall"] is None
    assert slots(detector.detect(photo(red=4)).images[0]) == [4]


def test_a_discovery_is_distilled(discover, photos):
    detector = vision.learn(discover(photos))
    assert sorted(slots(detector.detect(photo(red=[1, 3])).images[0])) == [1, 3]


@pytest.mark.parametrize("mark", ["done before the class", "rejected for its name"])
def test_a_new_class_is_not_learnt_as_background(discover, tmp_path, mark):
    scenes = [photo(red=n, blue=[n + 1, n + 2, n + 3], green=n + 4) for n in range(6)]
    result = discover(scenes, examples=[vision.Example(photo(red=0), SLOTS[0], name="red")])
    result.names.append("blue")
    for n, image in enumerate(result):
        blues = [SLOTS[(n + step) % 6] for step in (1, 2, 3)]
        if n == 0:
            image.boxes += [Box(1, xyxy, checked=True) for xyxy in blues]
            image.done = True
        elif mark == "done before the class":
            image.done, image.done_for = True, (0,)
        else:
            image.boxes += [Box(0, xyxy, present=False, checked=True) for xyxy in blues]
    with pytest.warns(UserWarning, match="too rarely: 'blue'"):
        assert layout(vision.learn(result).detect(NEW[0])) == EXPECTED[:1]


def test_classes_that_mirror_each_other(tmp_path):
    def arrows(*directions):
        image = photo()
        for (left, top, right, bottom), is_left in zip(SLOTS, directions, strict=True):
            tip, base = (left, right) if is_left else (right, left)
            ImageDraw.Draw(image).polygon([(tip, top + 16), (base, top), (base, bottom)], "red")
        return image

    for number, directions in enumerate(np.random.default_rng(0).integers(2, size=(5, 6))):
        arrows(*directions).save(tmp_path / f"{number}.png")
        pairs = zip(directions, SLOTS, strict=True)
        lines = (f"{n} {(x + 16) / 160} {(y + 16) / 120} .2 .2667\n" for n, (x, y, *_) in pairs)
        (tmp_path / f"{number}.txt").write_text("".join(lines))
    [image] = vision.learn(tmp_path).detect(arrows(0, 1, 1, 0, 0, 1)).images
    assert [sorted(slots(image, number)) for number in (0, 1)] == [[0, 3, 4], [1, 2, 5]]


def test_the_file_stands_alone_and_replaces_only_its_kind(detector, tmp_path):
    detector.save(path := tmp_path / "model.npz")
    detector.save(path)
    stored = np.load(path, allow_pickle=False)
    backbone = json.loads(stored["header.json"].tobytes())["backbone"]
    assert all(re.fullmatch("[0-9a-f]{40}", revision) for _, revision in backbone)
    again = vision.load_detector(path)
    assert (again.names, again.cuts, again.report) == (
        detector.names,
        detector.cuts,
        detector.report,
    )

    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "part.npz", "w") as part:
        for name in set(whole.namelist()) - {"anchors.npy"}:
            part.writestr(name, whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        vision.load_detector(tmp_path / "part.npz")
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is no detector model"):
        detector.save(notes)
    assert notes.read_text("utf-8") == "mine"


def test_the_commands(detector, tmp_path):
    detector.save(model := tmp_path / "model.npz")
    clip = write_video(tmp_path / "clip.mp4", NEW, rate=1)
    options = ["-o", tmp_path / "out", "--export", "yolo", "--cache-dir", tmp_path / "cache"]
    finished = cliquekit("detect", model, clip, *options)
    assert "'red': 2 boxes, in 1 of 3 images" in finished.stdout, finished.stderr
    assert "Worth labelling next:\n  'clip.mp4', frame" in finished.stdout
    assert layout(vision.load(tmp_path / "out")) == EXPECTED
    assert (tmp_path / "out/yolo/data.yaml").exists()
    assert_clear_error(cliquekit("learn", tmp_path / "out", "-o", clip), "is no detector model")
    assert_clear_error(cliquekit("export", model, "-o", tmp_path, "--format", "coco"), "onnx")


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="no onnxruntime")
def test_the_manuals_onnx_example_gives_the_same_boxes_without_cliquekit(detector, tmp_path):
    detector.save(tmp_path / "model.npz")
    finished = cliquekit(
        "export", "model.npz", "-o", "model.onnx", "--format", "onnx", cwd=tmp_path
    )
    assert (finished.returncode, finished.stderr.count("\n")) == (0, 1), finished.stderr
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
    exported = vision.load_detector(tmp_path / "model.onnx")
    assert layout(exported.detect(NEW)) == EXPECTED
    page = (PROJECT / "docs/detectors.md").read_text("utf-8")
    [example] = re.findall(r"```python3\n(.*?)```", page, re.DOTALL)
    barred = "import sys; sys.modules.update(cliquekit=None, torch=None)\n"
    for image in (NEW[0], NEW[1], NEW[2].rotate(90, expand=True).resize((300, 330))):
        image.save(tmp_path / "photo.jpg")
        finished = python("-c", barred + example, cwd=tmp_path)
        assert finished.returncode == 0, finished.stderr
        rows = [line.split() for line in finished.stdout.splitlines()]
        [own] = detector.detect(tmp_path / "photo.jpg").images
        boxes = sorted((box for box in own.boxes if box.present), key=lambda box: -box.score)
        assert len(rows) == len(boxes)
        for box in boxes:
            name, numbers = detector.names[box.object], [100 * box.score, *box.xyxy]
            others = [[100 * float(r[1]), *map(float, r[2:])] for r in rows if r[0] == name]
            assert pytest.approx(numbers, abs=1) in others
