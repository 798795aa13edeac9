from dataclasses import replace
from functools import partial

import pytest
from playwright.sync_api import expect

from cliquekit import InputError, vision
from cliquekit.vision.labels.records import Box
from cliquekit.vision.review import merging, tasks
from cliquekit.vision.review.store import Store

from pages import (
    TIMEOUT_MS,
    add_class,
    download,
    drag,
    list_present,
    open_image,
    press,
    wait_for_notice,
)
from scenes import SLOTS, learn_colours, on_squares, photo, slots

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    for task in ("discover", "learn", "refit", "train_compact"):
        monkeypatch.setattr(tasks, task, partial(on_squares, task))


def test_from_bare_photos_to_a_detector_and_a_data_set(serve, visit, saved, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for n in range(8):
        photo(red=n, blue=n + 1, green=n + 2 + n // 6).save(folder / f"{n}.png")
    page = visit(serve(folder, tmp_path / "out"))
    for name in ("red", "blue"):
        add_class(page, name)
    page.get_by_role("button", name="Draw the first boxes").click()
    expect(page.locator("#stage")).to_be_focused()
    for n in range(5):
        for key, slot in (("1", n), ("2", n + 1)):
            press(page, key)
            drag(page, *SLOTS[slot])
        press(page, "d")
    before = saved(page)

    page.get_by_role("button", name="Learn").click()
    page.get_by_role("button", name="Cancel").click()
    wait_for_notice(page, "Learning was cancelled. Nothing has changed.")
    assert saved(page).images == before.images

    page.get_by_role("button", name="Learn").click()
    expect(page.get_by_label("Progress of the job")).to_be_visible()
    open_image(page, "6.png")
    drag(page, 10, 18, 38, 46)  # while it learns: on the red square, but as blue
    wait_for_notice(page, "Learnt, and relabelled 3 images")
    result = saved(page)
    assert [image.boxes for image in result.images[:5]] == [i.boxes for i in before.images[:5]]
    assert [(slots(result.images[n], 0), slots(result.images[n], 1)) for n in (5, 6, 7)] == [
        ([5], [0]),
        ([], [0, 1]),
        ([1], [2]),
    ]
    assert ("blue", 10, 18, 38, 46) in list_present(result, 6)
    assert sorted(result.suggested) == [5, 6, 7]
    expect(page.locator("#scores")).to_contain_text("Cross-validated on 5 done images")
    expect(page.get_by_role("row", name="red")).to_have_text("red100%100%0%")
    press(page, "Control+z")
    wait_for_notice(page, "The boxes are as before Learn")
    assert [list_present(saved(page), n) for n in (5, 6, 7)] == [[], [("blue", 10, 18, 38, 46)], []]
    press(page, "Control+Shift+z")
    wait_for_notice(page, "Learn's boxes are back")
    assert saved(page).images == result.images
    press(page, "d")
    following, last = (n for n in result.suggested if n != 6)
    expect(page.locator("#image-name")).to_contain_text(f"suggested{following}.png")

    # It learns again by itself, and relabels the image after the open one.
    expect(page.locator("#scores")).to_contain_text("on 6 done images", timeout=TIMEOUT_MS)
    expect(page.get_by_label("Progress of the job")).to_be_hidden(timeout=TIMEOUT_MS)
    refitted = saved(page)
    assert refitted[following].boxes == result[following].boxes
    assert refitted[last].boxes != result[last].boxes
    assert (refitted.suggested, refitted.settings["cuts"]) == (
        result.suggested,
        result.settings["cuts"],
    )

    assert vision.load_detector(download(page, "Save model")).names == ["red", "blue"]
    page.get_by_role("button", name="Compact model").click()
    page.get_by_label("Minutes").fill("1")
    with page.expect_download(timeout=TIMEOUT_MS) as downloading:
        press(page, "Enter")
    wait_for_notice(page, "on 1 held-out image, against labels")
    compact = vision.load_detector(tmp_path / "out/result-compact.npz")
    assert compact.trials == vision.load_detector(downloading.value.path()).trials != []
    assert saved(page).images == refitted.images

    page.get_by_role("button", name="Export").click()
    page.get_by_label("Only images that are done").check()
    press(page, "Enter")
    wait_for_notice(page, "Exported 6 of 8 images")
    assert len([*(tmp_path / "out/yolo/labels").glob("*/*.txt")]) == 6


def test_the_page_keeps_a_cut_that_is_typed_while_it_learns(page, saved):
    page.get_by_role("button", name="Learn").click()
    expect(page.get_by_label("Progress of the job")).to_be_visible()
    page.get_by_label("Lowest score to keep").fill("0.77")
    press(page, "Enter")
    wait_for_notice(page, "Learnt, and relabelled")
    assert saved(page).settings["cuts"] == [0.77]


def test_bare_photos_are_offered_discovery(serve, visit, saved, photos, tmp_path):
    page = visit(serve(photos, tmp_path / "out"))
    page.locator("#begin").get_by_label("Name").fill("tile")
    page.get_by_role("button", name="Discover").click()
    wait_for_notice(page, "Found 'tile' in 6 of 6 images")
    expect(page.locator("#begin-form")).to_be_hidden()
    result = saved(page)
    assert (result.names, [*map(slots, result.images)]) == (["tile"], [[n] for n in range(6)])


def test_discovery_keeps_its_class_and_can_be_run_again_and_undone(serve, visit, saved, tmp_path):
    def discover(name, *, every_instance):
        page.locator("#begin").get_by_label("Name").fill(name)
        page.get_by_label("Every instance").set_checked(every_instance)
        page.get_by_role("button", name="Discover").click()
        wait_for_notice(page, f"Found {name!r}")

    def count_boxes():
        result = saved(page)
        names = [name for place in range(6) for name, *_ in list_present(result, place)]
        return {name: names.count(name) for name in names}

    (folder := tmp_path / "photos").mkdir()
    for n in range(6):
        photo(red=[n, n + 2], blue=[n + 1, n + 3]).save(folder / f"{n}.png")
    page = visit(serve(folder, tmp_path / "out"))
    add_class(page, "person")
    discover("raccoon", every_instance=False)
    page.get_by_role("button", name="Box runner-up 1").click()
    expect(page.get_by_role("button", name="Back to the first")).to_be_enabled(timeout=TIMEOUT_MS)
    assert count_boxes() == {"raccoon": 6}
    page.get_by_text("Discover again").click()
    expect(page.locator("#begin").get_by_label("Name")).to_have_value("raccoon")
    discover("raccoon", every_instance=True)
    assert count_boxes() == {"raccoon": 12}
    page.get_by_text("Discover again").click()
    discover("bandit", every_instance=True)
    assert count_boxes() == {"bandit": 12}
    press(page, "Control+z")
    wait_for_notice(page, "The boxes are as before Discover")
    assert count_boxes() == {"raccoon": 12}
    expect(page.locator("#begin-name")).to_have_value("raccoon")


def test_boxes_for_other_pixels_or_a_renamed_class_are_not_taken(out):
    store = Store(out / "result.json")
    before = store.labels
    turned = replace(
        before.images[0], width=120, height=160, boxes=[Box(0, (0, 130, 9, 150), 1, True)]
    )
    merging.commit_job_message(store, tasks.NewBoxes(replace(before, images=[turned])))
    with pytest.raises(InputError, match="'sky' was renamed"):
        merging.commit_job_message(
            store, tasks.NewBoxes(replace(before, names=["sky"], images=[turned]))
        )
    assert vision.load(out).images == before.images


def test_a_job_that_fails_says_why(serve, visit, photos, tmp_path):
    page = visit(serve(photos, tmp_path / "out"))
    add_class(page, "tile")
    page.get_by_role("button", name="Learn").click()
    wait_for_notice(page, "Learning failed: there is no usable box")
    page.get_by_role("button", name="Learn").click()
    expect(page.get_by_role("log")).not_to_contain_text("failed")


def test_a_copied_result_has_its_model_and_its_warnings(serve, visit, out, tmp_path, monkeypatch):
    monkeypatch.undo()
    learn_colours(monkeypatch)
    store, result = Store(out / "result.json"), vision.load(out)
    result.images = result.images[:1]

    def receive(message):
        if isinstance(message, tasks.RoundScores):
            merging.commit_job_message(store, message)

    tasks.learn(result, out / "result-model.npz", tasks.Options("cpu", tmp_path / "cache"), receive)
    page = visit(serve(out, tmp_path / "copy"))
    expect(page.locator("#job-warnings")).to_contain_text("seen too rarely")
    assert vision.load_detector(download(page, "Save model")).names == ["tile"]
    (tmp_path / "copy/result-model.npz").unlink()
    expect(page.get_by_role("button", name="Save model")).to_be_disabled()
    expect(page.locator("#advice")).to_contain_text("Learn makes it again")


def test_one_click_switches_to_a_runner_up_and_another_back(
    discover, serve, visit, saved, tmp_path
):
    (folder := tmp_path / "photos").mkdir()
    for n in range(6):
        photo(red=n, blue=n + 1).save(folder / f"{n}.png")
    (first := discover(folder, name="tile")).save(tmp_path / "out")
    report = visit((tmp_path / "out/report.html").as_uri())
    expect(report.get_by_role("group", name="Did you mean")).to_contain_text("--runner-up 1")

    page = visit(serve(tmp_path / "out"))
    page.get_by_role("button", name="Box runner-up 1").click()
    back = page.get_by_role("button", name="Back to the first choice")
    expect(back).to_be_enabled(timeout=TIMEOUT_MS)
    switched = saved(page)
    assert switched.names == ["tile"]
    for number, (old, new) in enumerate(zip(first, switched, strict=True)):
        assert {*slots(old), *slots(new)} == {number, (number + 1) % 6}
    back.click()
    expect(page.get_by_role("button", name="Box runner-up 1")).to_be_enabled(timeout=TIMEOUT_MS)
    assert [image.boxes for image in saved(page)] == [image.boxes for image in first]


def test_exporting_only_done_photos_keeps_their_frame_numbers(out):
    result = vision.load(out)
    result.images[2].done = result.images[4].done = True
    params = {"formats": ["mot", "csv"], "only_done": True, "val": 0, "backgrounds": False}
    assert "Exported 2 of 6" in tasks.export(result, out, params, lambda _: None)
    [lines] = (file.read_text("utf-8").splitlines() for file in out.glob("mot/*.txt"))
    assert [line.split(",")[0] for line in lines] == ["3", "5"]


@pytest.mark.parametrize("is_discovery", [False, True])
def test_undoing_a_job_restores_the_cut_that_a_person_had_set(out, is_discovery):
    store = Store(out / "result.json")
    store.commit({}, settings=store.labels.settings | {"cuts": [0.77]})
    before = store.labels
    settings = {} if is_discovery else {"cuts": [0.3]}
    merging.commit_job_message(
        store, tasks.NewBoxes(replace(before, settings=settings), [], is_discovery)
    )
    assert vision.load(out).settings.get("cuts") == settings.get("cuts")
    merging.restore_boxes(store, before)
    assert vision.load(out).settings["cuts"] == [0.77]


@pytest.mark.parametrize("is_discovery", [False, True])
@pytest.mark.parametrize("n_batches_before", [0, 1])
def test_a_cut_that_is_moved_during_a_job_stays(out, is_discovery, n_batches_before):
    store = Store(out / "result.json")
    before, receiver = store.labels, merging.JobReceiver(store, store.labels)
    boxes = [Box(0, SLOTS[0], 0.9, True), Box(0, SLOTS[1], 0.5, True)]
    images = [replace(image, boxes=boxes, cuts=(0.3,)) for image in before.images]
    job_labels = replace(before, images=images, settings={"cuts": [0.3]})
    for _ in range(n_batches_before):
        receiver.receive(tasks.NewBoxes(job_labels, [], is_discovery))
        assert slots(store.labels.images[0]) == [0, 1]
    store.commit({}, settings=store.labels.settings | {"cuts": [0.7]})
    for _ in range(2):
        receiver.receive(tasks.NewBoxes(job_labels, [], is_discovery))
        result = vision.load(out)
        assert result.settings["cuts"] == [0.7]
        assert [(slots(image), image.cuts) for image in result.images] == [([0], (0.7,))] * 6
