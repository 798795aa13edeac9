"""Opening a data set in the editor, and stepping through its findings."""

import pytest
from playwright.sync_api import expect
from small_datasets import as_coco, write

from cliquekit import InputError, vision
from cliquekit._io.hashing import hash_file
from cliquekit.vision.review.server import open_server
from cliquekit.vision.review.tasks import Options

from pages import MARKUP, drag, list_present, open_image, press, skip_in_firefox

pytestmark = pytest.mark.slow

LEFT, RIGHT, MIDDLE = [0, 0, 50, 100], [50, 0, 100, 100], [40, 40, 60, 60]
CAT, DOG = "0 .25 .5 .5 1\n", "1 .75 .5 .5 1\n"
FINDINGS = {
    "a": {"kind": "missing_box", "xyxy": MIDDLE, "new_class_id": 1},
    "b": {"kind": "wrong_class", "xyxy": LEFT, "class_id": 0, "new_class_id": 1},
    "c": {"kind": "loose_box", "xyxy": LEFT, "class_id": 0, "new_xyxy": [5, 5, 45, 95]},
    "d": {"kind": "spurious_box", "xyxy": RIGHT, "class_id": 1},
    "e": {"kind": "duplicate_box", "xyxy": LEFT, "class_id": 0},
    "f": {"kind": "duplicate_image", "other": "train/a.jpg"},
    "g": {"kind": "leak", "other": "train/a.jpg", "new_split": "train"},
    "h": {"kind": "broken", "reason": MARKUP},
}


@pytest.fixture
def source(tmp_path):
    files = {"classes.txt": "cat\ndog"}
    for stem in FINDINGS:
        name = f"{'train' if stem < 'g' else 'val'}/{stem}"
        files |= {f"{name}.jpg": None, f"{name}.txt": CAT * (1 + (stem == "e")) + DOG}
    write(tmp_path / "source", files)
    return tmp_path / "source"


@pytest.fixture
def page(source, serve, visit, tmp_path):
    dataset = vision.load(source)
    for place, (image, finding) in enumerate(zip(dataset, FINDINGS.values(), strict=True)):
        image.findings = [finding | {"score": 1 - place / 10}]
    dataset.save(tmp_path / "out")
    return visit(serve(tmp_path / "out"))


def test_a_folder_with_labels_opens_with_them_and_is_not_written_to(
    source, serve, visit, saved, tmp_path
):
    before = {path: hash_file(path) for path in source.rglob("*.*")}
    open_image(page := visit(serve(source, tmp_path / "out")), "train/a.jpg")
    expect(page.locator("#boxes rect.present")).to_have_count(2)
    expect(page.locator("#to-findings")).to_be_hidden()
    press(page, "n")
    assert len(saved(page)[0].boxes) == 3
    assert before == {path: hash_file(path) for path in source.rglob("*.*")}


def test_a_data_set_needs_another_folder_for_its_labels(serve, tmp_path):
    write(tmp_path, {"result.json": as_coco({"bbox": LEFT}), "a.jpg": None})
    with pytest.raises(InputError, match="with -o"):
        serve(tmp_path)
    with pytest.raises(InputError, match="is not from cliquekit"):
        serve(tmp_path, tmp_path)


def test_a_second_sitting_goes_on_from_a_folder_of_annotations(tmp_path):
    write(tmp_path, {"labels/a.txt": CAT, "images/a.jpg": None})
    for _ in range(2):
        with open_server(tmp_path / "labels", tmp_path / "out", 0, None, Options()) as server:
            assert len(vision.load(server.path)[0].boxes) == 1


def test_one_key_accepts_each_fix_and_the_export_has_them(page, saved, tmp_path):
    before = saved(page)
    for turn, stem in enumerate(FINDINGS):
        expect(page.locator("#image-name")).to_contain_text(f"{stem}.jpg")
        expect(page.locator("#to-findings")).to_have_text(f"Findings: {8 - turn}")
        press(page, "a")
    expect(page.get_by_role("log")).to_contain_text("No finding is left")
    saved(page).export(tmp_path, "yolo")
    back = vision.load(tmp_path / "yolo")
    cat, dog = ("cat", *LEFT), ("dog", *RIGHT)
    assert {
        image.name[0]: (image.split, list_present(back, n)) for n, image in enumerate(back)
    } == {
        "a": ("train", [cat, ("dog", *MIDDLE), dog]),
        "b": ("train", [("dog", *LEFT), dog]),
        "c": ("train", [("cat", 5, 5, 45, 95), dog]),
        "d": ("train", [cat]),
        "e": ("train", [cat, dog]),
        "g": ("train", [cat, dog]),
        "h": ("val", [cat, dog]),
    }
    press(page, *["Control+z"] * 8)
    expect(page.locator("#to-findings")).to_have_text("Findings: 8")
    assert saved(page).images == before.images


@skip_in_firefox("double click")
def test_a_dismissal_changes_no_label_and_outlasts_a_reload(page, saved):
    before = saved(page)
    press(page, "]", "x")
    expect(page.locator("#finding-title")).to_have_text("Loose box")
    page.get_by_role("button", name="Dismiss").dblclick()
    after = saved(page)
    assert [image.boxes for image in after] == [image.boxes for image in before]
    assert [image.findings[0].get("state") for image in after[:4]] == [
        *(None, "dismissed", "dismissed", None)
    ]
    page.reload()
    page.locator("#to-findings").click()
    expect(page.locator("#finding-place")).to_have_text("1 of 6 findings, score 1.00")


def test_a_fix_by_hand_settles_a_finding(page):
    expect(page.locator("#finding-fix")).to_contain_text("Add the dashed box, as “dog”")
    page.keyboard.down("Shift")
    drag(page, 41, 41, 60, 60)
    page.keyboard.up("Shift")
    expect(page.locator("#to-findings")).to_have_text("Findings: 7")
    expect(page.locator("#finding")).to_be_hidden()
