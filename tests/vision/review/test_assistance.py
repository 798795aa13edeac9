"""What the networks and interpolation do for a person: boxes, masks, similar objects and tracks."""

import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from cliquekit import vision
from cliquekit.vision import boxes, masks
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.learning.stages import load_similar_finder
from cliquekit.vision.review import loading, segmenter
from cliquekit.vision.review.server import open_server
from cliquekit.vision.review.tasks import Options

from pages import (
    TIMEOUT_MS,
    add_class,
    click,
    drag,
    list_present,
    open_image,
    press,
    wait_for_notice,
)
from scenes import SLOTS, photo, write_video

pytestmark = pytest.mark.slow


@pytest.fixture
def open_photo(serve, visit, tmp_path):
    def start(image):
        (tmp_path / "one").mkdir()
        image.save(tmp_path / "one/0.png")
        open_image(page := visit(serve(tmp_path / "one", tmp_path / "out")), "0.png")
        return page

    return start


def wait_for_answers(page):
    expect(page.locator("#stage.busy")).to_have_count(0, timeout=TIMEOUT_MS)


def test_clicks_give_each_object_one_box(page, saved):
    open_image(page, "0.png")
    press(page, "s")
    expect(page.locator("#stage-status")).to_contain_text("Esc stops waiting")
    for point in ((24, 32), (136, 32), (20, 36), (140, 28), (30, 26)):
        click(page, *point)
    wait_for_answers(page)
    kept = [row[1:] for row in list_present(saved(page), 0)]
    np.testing.assert_allclose(kept, [SLOTS[0], SLOTS[2]], atol=2)
    press(page, "Control+z")
    assert [row[1:] for row in list_present(saved(page), 0)] == kept[:1]


def test_clicks_correct_a_mask_which_stays_the_persons(open_photo, saved, tmp_path):
    image = photo(red=0)
    ImageDraw.Draw(image).rectangle((40, 24, 55, 39), "blue")
    page = open_photo(image)
    drag(page, *SLOTS[0])
    press(page, "w", "m")

    def read_mask():
        wait_for_answers(page)
        [box] = saved(page)[0].boxes
        assert box.mask_checked
        return masks.count_mask_pixels(box.mask), box.xyxy[2]

    expect(page.locator(".mask")).to_have_count(1, timeout=TIMEOUT_MS)
    assert saved(page)[0].boxes[0].mask is None
    press(page, "a")
    assert read_mask() == pytest.approx((32 * 32, 40), rel=0.08)
    click(page, 48, 32)
    assert read_mask() == pytest.approx((32 * 32 + 16 * 16, 56), rel=0.08)
    click(page, 48, 32)
    assert read_mask()[0] == pytest.approx(32 * 32, rel=0.08)
    press(page, "Control+z")
    assert read_mask() == pytest.approx((32 * 32 + 16 * 16, 56), rel=0.08)


def test_a_click_changes_one_piece_of_a_mask_or_else_a_dab():
    mask, part = np.zeros((2, 100, 100), bool)
    mask[:50], part[40:60, :20], part[40:60, 80:] = True, True, True
    choose = partial(segmenter.choose_flipped_pixels, mask, area=mask.sum())
    assert segmenter.find_bounding_box(choose((45, 5), iter([mask, part]))) == [0, 0.4, 0.2, 0.5]
    assert segmenter.find_bounding_box(choose((55, 5), iter([part]))) == [0, 0.5, 0.2, 0.6]
    assert choose((20, 50), iter([mask, part])).sum() == 9


def test_a_mask_starts_from_a_polygon_unless_that_is_only_the_box(monkeypatch):
    sam = SimpleNamespace(
        embed=lambda _: "embedding", segment_box=lambda *_: (np.eye(20, dtype=bool), (0, 0))
    )
    monkeypatch.setattr(segmenter, "Loader", lambda *_: SimpleNamespace(get=lambda **_: sam))
    tool = segmenter.Segmenter(SimpleNamespace(decode_part=lambda *_: None), "cpu")

    def measure_mask(polygon):
        box = Box(0, (0, 0, 9, 9), shape={"xyxy": [0, 0, 9, 9], "polygons": [polygon]})
        image = LabelledImage(None, None, 20, 20, [box])
        return masks.count_mask_pixels(tool.make_mask(Labels(None, ["tile"]), image, box))

    assert measure_mask([0, 0, 9, 0, 0, 9]) == 55
    assert measure_mask([0, 0, 9, 0, 9, 9, 0, 9]) == 20


def test_one_box_offers_the_rest_and_one_key_accepts_them(open_photo, saved):
    page = open_photo(photo(red=[0, 1, 3, 5], blue=2))
    offers = page.locator("#boxes rect.dashed:not(.halo)")
    drag(page, *SLOTS[0])
    expect(offers).to_have_count(3)
    click(page, 24, 88)
    expect(offers).to_have_count(2)
    assert len(list_present(saved(page), 0)) == 1
    press(page, "a")
    assert list_present(saved(page), 0) == [("object", *SLOTS[n]) for n in (0, 1, 5)]
    press(page, "Control+z", "Control+z")
    expect(offers).to_have_count(0)
    assert saved(page)[0].boxes == []


@pytest.mark.parametrize("n_examples", [1, 6])
def test_the_real_networks_find_similar_objects(n_examples):
    image, random = Image.new("RGB", (640, 480), "wheat"), np.random.default_rng(0)
    starts = np.array([(x, y) for x in range(20, 600, 100) for y in range(20, 420, 110)])
    xyxy = np.tile(starts + random.integers(30, size=starts.shape), 2) + np.array([0, 0, 50, 50])
    for n, corners in enumerate(xyxy.tolist()):
        draw = ImageDraw.Draw(image)
        draw.ellipse(corners, "darkred") if n % 2 else draw.rectangle(
            corners, outline="blue", width=4
        )
    discs, finder = xyxy[1::2] / (image.size * 2), load_similar_finder("cpu")
    result = finder.find(finder.extract_features(image), (discs[:n_examples], np.zeros((0, 4))))
    hits = boxes.match_greedily(boxes.iou(result.xyxy[result.present], discs))
    assert sorted(hits) == [*range(n_examples, len(discs))]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Stand in for the model hub, with a server that refuses, or that hangs until the test ends."""
    ending, behaviour = threading.Event(), {"hangs": False}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            ending.wait() if behaviour["hangs"] else self.send_error(403)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(loading, "MAX_SILENT_SECONDS", 4)
        yield behaviour
        ending.set()
        server.shutdown()


def test_a_refused_or_hanging_download_is_told_and_can_be_tried_again(hub, page, saved):
    open_image(page, "0.png")
    press(page, "s")
    wait_for_notice(page, "could not download")
    hub["hangs"] = True
    click(page, 136, 32)
    expect(page.locator("#stage-status")).to_contain_text("Downloading facebook/sam")
    expect(page.get_by_role("log")).not_to_contain_text("could not download")
    press(page, "d")
    wait_for_notice(page, "A click is still being answered")
    wait_for_notice(page, "has brought nothing for 4 s")
    assert not saved(page).is_edited


def test_boxes_in_two_frames_fill_those_between(serve, visit, saved, tmp_path):
    video = write_video(tmp_path / "clip.mp4", [photo()] * 10, rate=10)
    page = visit(serve(video, tmp_path / "out"))
    expect(page.locator("#videos")).to_contain_text("5 of 10 frames")
    add_class(page, "car")
    open_image(page, "frame 0")
    drag(page, 10, 10, 40, 40)
    press(page, *"...")
    drag(page, 70, 10, 100, 40)
    wait_for_notice(page, "filled 2 frames")
    result = saved(page)
    rows = [[(round(box.xyxy[0]), box.track) for box in image.boxes] for image in result]
    assert rows == [[(10, 1)], [(30, 1)], [(50, 1)], [(70, 1)], []]
    result.export(tmp_path, "mot")
    lines = (tmp_path / "mot/clip.txt").read_text("utf-8").splitlines()
    assert [line.split(",")[:2] for line in lines] == [[frame, "1"] for frame in "1357"]
    press(page, "Control+z")
    assert [len(image.boxes) for image in saved(page)] == [1, 0, 0, 1, 0]
    press(page, "a")
    assert saved(page).images == result.images


def test_frames_stay_in_order_when_fps_changes(tmp_path):
    video = write_video(tmp_path / "clip.mp4", [photo()] * 10, rate=10)
    for fps in (2, 5):
        with open_server(video, tmp_path / "out", 0, fps, Options()):
            result = vision.load(tmp_path / "out")
    assert [image.frame for image in result] == [0, 2, 4, 5, 6, 8]
    assert [*result.frame_counts.values()] == [10]
