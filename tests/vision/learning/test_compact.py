"""`learn --compact`, and running its model with torch and without."""

import logging
import os
import pickle
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

import numpy as np
import pytest
from packaging.requirements import Requirement
from PIL import Image

from cliquekit import InputError, cli, vision
from cliquekit.vision.boxes import iou
from cliquekit.vision.labels.records import Box, DoneRegion, LabelledImage
from cliquekit.vision.learning.compact import teacher
from cliquekit.vision.models.compact.trainer import Trainer

from helpers import PROJECT
from scenes import SLOTS, SteppingClock, photo, slots, write_video

pytestmark = pytest.mark.slow

NEW = photo(red=[0, 4], blue=[1, 5], green=2)
SURE = 0.9  # after so few steps, wrong boxes still reach the usual cuts


def assert_finds_the_squares(result):
    found = [sorted(slots(result[0], result.names.index(name))) for name in ("red", "blue")]
    assert found == [[0, 4], [1, 5]]


@pytest.fixture(scope="module")
def folder(quickly, write_coco, tmp_path_factory):
    """It has model.npz and model.onnx, taught on five labelled photos and eight others."""
    labels = write_coco(folder := tmp_path_factory.mktemp("compact"))
    others = [photo(red=[n, n + 3], blue=n + 1 + n // 6, green=n + 5) for n in range(8)]
    for number, image in enumerate(others):
        image.save(folder / f"images/other-{number}.png")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(SteppingClock, "N_STEPS", 160)
        detector = vision.learn(labels, folder / "images", compact=True)
    detector.cuts = [SURE, SURE]
    for name in ("model.npz", "model.onnx"):
        detector.save(folder / name)
    return folder


def test_the_teacher_labels_the_other_photos_and_is_measured_beside_it(folder):
    detector = vision.load_detector(folder / "model.npz")
    assert_finds_the_squares(detector.detect([NEW]))
    compact, frozen = detector.trials
    assert (compact["n_learnt"], compact["n_held_out"]) == (12, 1)
    assert (compact["truth"], frozen["truth"]) == ("the teacher's boxes", "labels, cross-validated")
    assert min(compact["ap50"], frozen["ap50"]) > 90
    assert [row["n_boxes"] for row in detector.report] == [5, 10]


def test_the_onnx_file_is_small_and_gives_the_same_boxes(folder):
    assert (folder / "model.onnx").stat().st_size < 15e6
    stored, exported = (vision.load_detector(folder / f"model.{kind}") for kind in ("npz", "onnx"))
    assert (exported.names, exported.cuts) == (stored.names, stored.cuts)
    for size in ((160, 120), (90, 200), (5, 400)):
        frame = np.asarray(NEW.resize(size))
        pairs = zip(stored.predict(frame), exported.predict(frame), strict=True)
        assert all(own == pytest.approx(other, abs=0.01) for own, other in pairs)
    with pytest.raises(InputError, match="read from an ONNX file"):
        exported.save(folder / "again.npz")


@pytest.mark.parametrize("kind", ["npz", "onnx"])
def test_predict_gives_pixels_and_writes_nothing(folder, kind, tmp_path, monkeypatch):
    monkeypatch.setenv("CLIQUEKIT_CACHE_DIR", str(tmp_path))
    detector = vision.load_detector(folder / f"model.{kind}")
    xyxy, scores, classes = detector.predict(np.asarray(NEW.resize((320, 240))))
    red = xyxy[classes == detector.names.index("red")]
    assert red[np.argsort(red[:, 0])] == pytest.approx(2 * np.array(SLOTS)[[0, 4]], abs=8)
    assert scores.tolist() == sorted(scores, reverse=True)
    assert detector.predict(np.zeros((120, 160), np.uint8)).xyxy.shape == (0, 4)
    assert len(detector.predict(NEW, min_score=1).scores) == 0
    assert len(pickle.loads(pickle.dumps(detector)).predict(NEW).scores) == 4
    assert not [*tmp_path.iterdir()]
    with pytest.raises(InputError, match="For files, use detect"):
        detector.predict("photo.jpg")


def test_more_ground_is_detected_in_windows(folder):
    detector = vision.load_detector(folder / "model.onnx")
    mosaic, sharper = np.tile(np.asarray(NEW), (4, 4, 1)), NEW.resize((640, 480))
    found = detector.detect([mosaic, sharper])
    counts = [sum(box.present for box in image.boxes) for image in found.images]
    assert counts == [pytest.approx(64, abs=4), 4]
    assert [len(detector.predict(frame).scores) for frame in (mosaic, sharper)] == counts


def link_runtime(site):
    """Fill a folder with the installed packages that the extra `runtime` brings, and no others."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["runtime"]
    names = {"cliquekit": PROJECT / "src/cliquekit"}
    while wanted:
        requirement = Requirement(wanted.pop())
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            package = metadata.distribution(requirement.name)
            own = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
            wanted += [] if own <= {*names} else package.requires or []
            names |= {name: package.locate_file(name) for name in own}
    site.mkdir()
    for name, target in names.items():
        (site / name).symlink_to(target)


def test_an_onnx_file_runs_in_an_environment_without_torch(folder, tmp_path):
    link_runtime(site := tmp_path / "site")
    write_video(tmp_path / "clip.mp4", [NEW] * 3)
    NEW.save(tmp_path / "new.png")
    (tmp_path / "model.onnx").symlink_to(folder / "model.onnx")
    program = (
        "import importlib.util, PIL.Image\n"
        "from cliquekit import cli, vision\n"
        "assert not importlib.util.find_spec('torch')\n"
        "print(len(vision.load_detector('model.onnx').predict(PIL.Image.open('new.png')).scores))\n"
        "cli.main()"
    )
    command = "detect model.onnx new.png clip.mp4 -o out --fps 5 --track --export yolo,counts"
    finished = subprocess.run(
        [sys.executable, "-S", "-c", program, *command.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, finished.stdout[:2]) == (0, "4\n"), finished.stderr
    result = vision.load(tmp_path / "out")
    assert_finds_the_squares(result)
    assert len({box.track for box in result[-1].boxes if box.present}) == 4


def test_a_foreign_or_damaged_onnx_file_is_named_and_not_replaced(folder, tmp_path):
    graph, path = (folder / "model.onnx").read_bytes(), tmp_path / "other.onnx"
    foreign = graph.replace(b"cliquekit", b"somethinG")
    for content, message in ((graph[:9999], "damaged"), (b"", "damaged"), (foreign, "0.3 or")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"other.onnx: .*{message}"):
            vision.load_detector(path)
    with pytest.raises(InputError, match="exists and is no detector"):
        vision.load_detector(folder / "model.npz").save(path)


def test_ctrl_c_gives_the_model_so_far_and_a_rerun_resumes(
    folder, write_coco, tmp_path, monkeypatch, capsys
):
    take_step, shares = Trainer.take_step, []

    def interrupt_once(trainer, batch, progress):
        shares.append(progress)
        if len(shares) == 5:
            raise KeyboardInterrupt
        return take_step(trainer, batch, progress)

    monkeypatch.setattr(Trainer, "take_step", interrupt_once)
    model = tmp_path / "model.npz"
    words = ["learn", str(write_coco(tmp_path)), "-o", str(model), "--compact", "--time-limit=60"]
    shutil.copy(folder / "model.npz", model)
    with pytest.warns(UserWarning, match="kept as model-earlier-1"):
        assert cli.app(words, standalone_mode=False) == 130
    assert (tmp_path / "model-earlier-1.npz").read_bytes() == (folder / "model.npz").read_bytes()
    assert vision.load_detector(model).trials[0]["n_held_out"] == 1
    assert "ms a frame" in capsys.readouterr().out
    assert not cli.app(words, standalone_mode=False)
    assert shares[5] == shares[4] > 0.25
    n_steps = len(shares)
    assert not cli.app(words, standalone_mode=False)
    assert len(shares) == n_steps


def label_photos(folder, splits, **marks):
    images = []
    for number, split in enumerate(splits):
        photo(red=number, green=number + 1 + number // 6).save(folder / f"{number}.png")
        boxes = [Box(0, SLOTS[number % 6], checked=marks.get("done", False))]
        images.append(LabelledImage(f"{number}.png", None, 160, 120, boxes, split=split, **marks))
    return vision.Discovery(folder, ["red"], images=images)


def test_val_is_measured_on_and_neither_it_nor_test_is_learnt_from(tmp_path, caplog):
    labels = label_photos(tmp_path, ["train"] * 5 + ["val"] * 2 + ["test"], done=True)
    with caplog.at_level(logging.INFO):
        detector = vision.learn(labels, compact=True)
    figures = [(t["detector"], t["n_learnt"], t["n_held_out"], t["truth"]) for t in detector.trials]
    assert figures == [("compact", 5, 2, "labels"), ("frozen", 5, 2, "labels")]
    assert [i.learnt_from for i in detector.detect(tmp_path).images] == [True] * 5 + [False] * 3
    assert "validation AP50" in caplog.text
    assert "join the training" not in caplog.text


def test_a_finished_run_is_not_reused_once_a_photo_or_a_val_box_has_changed(tmp_path, caplog):
    labels = label_photos(tmp_path, ["train"] * 3 + ["val"], done=True)
    labels.images.append(LabelledImage("other.png", None, 160, 120, []))
    NEW.save(tmp_path / "other.png")

    def resumes():
        caplog.clear()
        with caplog.at_level(logging.INFO):
            vision.learn(labels, compact=True, time_limit=30)
        return "Resuming" in caplog.text

    assert [resumes(), resumes()] == [False, True]
    photo(red=1).save(tmp_path / "other.png")
    assert not resumes()
    labels.images[3].boxes.append(Box(0, SLOTS[0], checked=True))
    assert not resumes()


def test_a_models_boxes_alone_will_do_and_a_short_limit_needs_no_teacher(tmp_path, monkeypatch):
    monkeypatch.delattr(teacher, "fit_model")
    monkeypatch.setattr(SteppingClock, "N_STEPS", 160)
    detector = vision.learn(label_photos(tmp_path, [None] * 6), compact=True, time_limit=30)
    [found] = detector.detect([photo(red=[0, 4], green=2)], min_score=SURE)
    assert {*slots(found)} == {0, 4}


def test_the_teacher_labels_a_large_image_outside_its_done_region(tmp_path, caplog):
    Image.fromarray(np.tile(np.asarray(photo(red=[0, 4])), (12, 9, 1))).save(tmp_path / "map.png")
    corners = [(x, y) * 2 for x in (0, 160, 320) for y in (0, 120, 240)]
    boxes = [
        Box(0, tuple(np.add(SLOTS[n], at).tolist()), checked=True) for at in corners for n in (0, 4)
    ]
    regions = [DoneRegion((0, 0, 480, 360), (0,))]
    image = LabelledImage("map.png", None, 1440, 1440, boxes, done_regions=regions)
    with caplog.at_level(logging.INFO):
        detector = vision.learn(vision.Discovery(tmp_path, ["red"], images=[image]), compact=True)
    assert "The teacher has labelled 8 of 8 images" in caplog.text
    assert detector.trials[0]["truth"] == "the teacher's boxes"


def test_classes_that_are_mirror_images_stay_apart(tmp_path, monkeypatch):
    def draw(pointing):
        pixels = np.full((120, 160, 3), 128, np.uint8)
        for (left, top, right, bottom), number in zip(SLOTS, pointing, strict=True):
            pixels[top:bottom, left:right] = 255
            pixels[top:bottom, left + 16 * number : left + 16 * number + 16, 1:] = 0
        return Image.fromarray(pixels)

    monkeypatch.setattr(SteppingClock, "N_STEPS", 240)
    images = []
    for n, pointing in enumerate(np.random.default_rng(0).integers(2, size=(8, 6)).tolist()):
        draw(pointing).save(tmp_path / f"{n}.png")
        boxes = [Box(*pair, checked=True) for pair in zip(pointing, SLOTS, strict=True)]
        images.append(LabelledImage(f"{n}.png", None, 160, 120, boxes, done=True))
    labels = vision.Discovery(tmp_path, ["left", "right"], images=images)
    detector, n_right = vision.learn(labels, compact=True, time_limit=60), 0
    for pointing in np.random.default_rng(1).integers(2, size=(8, 6)).tolist():
        xyxy, _, classes = detector.predict(draw(pointing), min_score=0)
        best = (iou(np.array(SLOTS), xyxy) > 0.5).argmax(axis=1)
        n_right += (classes[best] == pointing).sum()
    assert n_right >= 36  # of 48, where chance gives 24


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": 60}, "Add --compact"),
        ({"compact": True, "time_limit": 0}, "above 0"),
        ({"compact": True, "time_limit": float("nan")}, "above 0"),
    ],
)
def test_a_wrong_time_limit_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        vision.learn("labels.json", **options)
