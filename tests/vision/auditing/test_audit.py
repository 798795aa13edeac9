"""`audit` with the real networks, on squares."""

import json
import shutil
from unittest.mock import Mock

import pytest

from cliquekit import InputError, vision
from cliquekit.vision.datasets import opening
from cliquekit.vision.models.few_shot.backbone import Backbone

from helpers import cliquekit
from scenes import SLOTS, learn_quickly, photo

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:broken boxes|these annotations have no photo"),
]

N_IMAGES = 30


@pytest.fixture(scope="module", autouse=True)
def quickly():
    with pytest.MonkeyPatch.context() as monkeypatch:
        learn_quickly(monkeypatch)
        yield


def draw_scene(n):
    """Each has a red square, two blue ones and a green one that is no class, in its own places."""
    others = [(n + 1 + (step + n // 6) % 5) % 6 for step in range(3)]
    return {"red": [n % 6], "blue": others[:2], "green": others[2:]}


def format_line(number, xyxy):
    left, top, right, bottom = xyxy
    size = f"{(right - left) / 160} {(bottom - top) / 120}"
    return f"{number} {(left + right) / 320} {(top + bottom) / 240} {size}\n"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("squares")
    (folder / "classes.txt").write_text("red\nblue\n")
    for split in ("train", "val"):
        (folder / split).mkdir()
    for n in range(N_IMAGES):
        scene = draw_scene(n)
        boxes = [(0, SLOTS[scene["red"][0]]), *((1, SLOTS[slot]) for slot in scene["blue"])]
        faulty = {
            1: boxes[1:],
            7: [(1, boxes[0][1]), *boxes[1:]],
            13: [(0, (56, 8, 104, 56)), *boxes[1:]],
            19: [*boxes, (1, (40, 44, 64, 72))],
            25: [*boxes, boxes[0]],
            26: [*boxes, (0, (5, 5, 5, 9))],
        }
        photo(**scene).save(folder / f"train/{n:02}.png")
        lines = (format_line(*box) for box in faulty.get(n, boxes))
        (folder / f"train/{n:02}.txt").write_text("".join(lines))
    for suffix in ("png", "txt"):
        shutil.copy(folder / f"train/02.{suffix}", folder / f"val/leaked.{suffix}")
        shutil.copy(folder / f"train/03.{suffix}", folder / f"train/copy.{suffix}")
    shutil.copy(folder / "train/04.txt", folder / "train/gone.txt")
    return folder


@pytest.fixture(scope="module")
def findings(dataset):
    return vision.audit(dataset, out=dataset.parent / "audited")


def test_each_kind_of_fault_is_among_the_first_findings(findings):
    first = {(each["kind"], each["image"]): each for each in findings[:14]}
    assert first.keys() >= {
        ("missing_box", "train/01.png"),
        ("wrong_class", "train/07.png"),
        ("loose_box", "train/13.png"),
        ("spurious_box", "train/19.png"),
        ("duplicate_box", "train/25.png"),
        ("broken", "train/26.png"),
        ("broken", "gone.txt"),
        ("leak", "val/leaked.png"),
        ("duplicate_image", "train/copy.png"),
    }
    assert first["missing_box", "train/01.png"]["xyxy"] == pytest.approx(SLOTS[1], abs=4)
    assert first["loose_box", "train/13.png"]["new_xyxy"] == pytest.approx(SLOTS[1], abs=4)
    assert first["wrong_class", "train/07.png"]["new_class"] == "red"
    assert [each["score"] for each in findings] == sorted(e["score"] for e in findings)[::-1]


def test_a_rerun_needs_no_network_and_skips_what_was_dismissed(dataset, findings, monkeypatch):
    monkeypatch.setattr(Backbone, "forward", None)
    audited = vision.load(dataset.parent / "audited")
    assert [image.boxes for image in audited] == [image.boxes for image in vision.load(dataset)]
    for finding in audited[7].findings:
        finding["state"] = "dismissed"
    assert vision.audit(audited) == [each for each in findings if each["image"] != "train/07.png"]


def test_the_command_on_too_few_images_to_learn_from(tmp_path):
    photo(red=0).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text(format_line(0, SLOTS[0]) * 2)
    printed = cliquekit("audit", tmp_path, "-o", tmp_path / "out", "--json").stdout
    [finding] = json.loads(printed)["findings"]
    assert finding == {"kind": "duplicate_box", "image": "a.png", "score": 1, "class": "0"} | {
        "xyxy": [*SLOTS[0]]
    }
    assert (
        "1.00  duplicate_box   'a.png' at 8,16,40,48"
        in cliquekit("audit", tmp_path / "out", "-o", tmp_path / "out").stdout
    )


def test_the_photos_of_a_result_are_looked_for_once(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    photo(red=0).save(tmp_path / "in/a.png")
    (tmp_path / "in/a.txt").write_text(format_line(0, SLOTS[0]) * 2)
    relink = Mock(wraps=opening.relink_images)
    monkeypatch.setattr(opening, "relink_images", relink)
    findings = vision.audit(tmp_path / "in", out=tmp_path / "out")
    assert relink.call_count == 0
    assert vision.audit(tmp_path / "out") == findings
    assert relink.call_count == 1
    (tmp_path / "in").rename(tmp_path / "moved")
    assert vision.audit(tmp_path / "out", tmp_path / "moved") == findings
    assert relink.call_count == 2


def test_a_data_set_named_like_a_result_is_not_written_to(tmp_path):
    (tmp_path / "result.json").write_text('{"images": [], "categories": []}')
    with pytest.raises(InputError, match="is not from cliquekit"):
        vision.audit(tmp_path, out=tmp_path)
