"""Saving the edits of a large result."""

import json
import time
from dataclasses import replace

import pytest

from cliquekit import vision
from cliquekit.vision.labels.records import Box
from cliquekit.vision.review import saving
from cliquekit.vision.review.store import Store


@pytest.fixture
def store(out, monkeypatch):
    """Any result counts as large, and its file is rewritten only when the store closes."""
    monkeypatch.setattr(saving, "MAX_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(saving, "REWRITE_SECONDS", 3600)
    (store := Store(out / "result.json")).commit({})
    yield store
    store.close()


def draw(store, place, left=50):
    with store.lock_latest() as labels:
        image, box = labels.images[place], Box(0, (left, 52, left + 9, 62), checked=True)
        store.commit({place: replace(image, boxes=[*image.boxes, box])})


def count_boxes(out):
    return [len(image.boxes) for image in vision.load(out)]


def test_an_edit_is_read_at_once_and_reaches_the_file_on_closing(store, out):
    before = store.path.read_bytes()
    for place, left in ((0, 50), (2, 50), (0, 70)):
        draw(store, place, left)
    assert (store.path.read_bytes(), count_boxes(out)) == (before, [3, 1, 2, 1, 1, 1])
    store.close()
    assert not (out / "result-edits.jsonl").exists()
    assert count_boxes(out) == [3, 1, 2, 1, 1, 1]


def test_the_file_catches_up_by_itself_while_edits_go_on(store, out, monkeypatch):
    monkeypatch.setattr(saving, "REWRITE_SECONDS", 0.001)
    for n in range(60):
        draw(store, n % 6, left=n)
        assert sum(count_boxes(out)) == 7 + n
    deadline = time.monotonic() + 30
    while (out / "result-edits.jsonl").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    stored = json.loads(store.path.read_bytes())
    assert [len(image["boxes"]) for image in stored["images"]] == [11] * 6


def test_a_line_that_a_crash_cut_short_costs_no_other(store, out):
    draw(store, 0)
    with (out / "result-edits.jsonl").open("ab") as journal:
        journal.write(b'\n{"follows": "')
    draw(restarted := Store(store.path), 1)
    assert count_boxes(out) == [2, 2, 1, 1, 1, 1]
    restarted.close()


def test_a_program_that_writes_the_file_meanwhile_loses_no_edit(store, out):
    draw(store, 0)
    draw(store, 1, left=40)
    image = store.labels.images[1]
    store.commit({1: replace(image, boxes=image.boxes[:1])})
    draw(store, 1)
    stored = json.loads(store.path.read_bytes())
    stored["names"] = ["square"]
    stored["images"][1]["boxes"].append(
        {"object": 0, "xyxy": [1, 1, 5, 5], "score": 1, "present": True}
    )
    stored["images"].reverse()
    store.path.write_text(json.dumps(stored))
    with pytest.warns(UserWarning, match="1.png was changed in the editor and by another"):
        draw(store, 0)
    store.close()
    assert (vision.load(out).names, count_boxes(out)) == (["square"], [2, 1, 1, 1, 3, 2])


def test_a_new_result_sets_the_journals_edits_aside_with_the_old_one(store, discover, photos, out):
    draw(store, 0)
    with pytest.warns(UserWarning, match="kept as result-edited-1.json"):
        discover(photos).save(out)
    assert count_boxes(out) == [1] * 6
    assert count_boxes(out / "result-edited-1.json") == [2, 1, 1, 1, 1, 1]
