import io
import json
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import ExifTags, Image

from cliquekit import InputError, vision
from cliquekit.vision.review.segmenter import find_bounding_box
from cliquekit.vision.review.store import Store

from helpers import assert_clear_error, cliquekit
from scenes import PALETTE, photo, slots, write_photos, write_video

pytestmark = pytest.mark.slow


def ask(address, route, body=None, headers=(), token=None):
    parts = urlsplit(address)
    query = parts.query if token is None else f"token={token}"
    with closing(HTTPConnection(parts.netloc)) as connection:
        url = f"/{route}{'&' if '?' in route else '?'}{query}"
        connection.request("GET" if body is None else "POST", url, body, dict(headers))
        response = connection.getresponse()
        return response.status, response.read()


def picture(address, route):
    status, jpeg = ask(address, route)
    assert status == 200, jpeg
    return Image.open(io.BytesIO(jpeg))


def test_only_the_printed_address_lets_anyone_in(serve, out):
    address = serve(out)
    assert urlsplit(address).hostname == "127.0.0.1"
    for route, body in (("", None), ("picture?place=0", None), ("cancel", "{}")):
        assert ask(address, route, body)[0] == 200
        assert ask(address, route, body, {"Origin": address.partition("/?")[0]})[0] == 200
        for token in ("", "wrong", "%C3%A9"):
            assert ask(address, route, body, token=token)[0] == 403
        for name, value in (
            ("Host", "localhost.example"),
            ("Origin", "null"),
            ("Origin", "http://127.0.0.1"),
        ):
            assert ask(address, route, body, {name: value})[0] == 403


def test_no_file_outside_the_collection_is_served(serve, out, tmp_path):
    photo().save(tmp_path / "private.png")
    stored = json.loads((out / "result.json").read_text("utf-8"))
    for image, path in zip(
        stored["images"], ("../private.png", str(tmp_path / "private.png")), strict=False
    ):
        image |= {"path": path, "content": ""}
    (out / "result.json").write_text(json.dumps(stored))
    address = serve(out)
    for route in ("picture?place=0", "thumbnail?place=1", "crop?side=256&place=0&region=0,0,9,9"):
        assert ask(address, route) == (422, b"it lies outside the collection's folder")
    routes = (
        "picture?place=-1",
        "picture?place=6",
        "crop?side=256&place=2&region=0,0,1e9,9",
        "result.json",
    )
    assert [ask(address, route)[0] for route in routes] == [400, 400, 400, 404]


def test_a_faulty_or_huge_request_changes_nothing(serve, out):
    address, before = serve(out), (out / "result.json").read_bytes()
    changes = json.loads(ask(address, "changes?since=")[1])["changes"]
    image = changes["images"][0]
    good = {"revision": changes["revision"], "tab": "", "number": 1, "cuts": []}
    good |= {"classes": changes["header"]["classes"]}
    good |= {"edits": [], "places": [0], "images": [image]}
    boxless = image | {"boxes": [image["boxes"][0] | {"xyxy": [5, 5, 5, 5]}]}
    faults = [
        {"images": [boxless]},
        {"places": [-1]},
        {"classes": [], "places": [], "images": []},
        {"revision": "x"},
    ]
    bodies = ["[", "[]", *(json.dumps(good | fault) for fault in faults), " " * 8_100_000]
    assert [ask(address, "save", body)[0] for body in bodies] == [400, 400, 400, 400, 422, 409, 413]
    assert (out / "result.json").read_bytes() == before
    assert (
        ask(address, "save", json.dumps(good | {"images": [image | {"path": "other"}]}))[0] == 200
    )
    assert vision.load(out).images[0].path == "0.png"


def test_pictures_are_upright_and_frames_come_in_any_order(serve, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    photo(red=0).resize((1600, 1200)).rotate(90, expand=True).save(folder / "a.jpg", exif=exif)
    write_video(folder / "b.mp4", [photo(**{colour: 0}) for colour in ("red", "blue", "green")])
    (folder / "c.jpg").write_text("no photo")
    with pytest.warns(UserWarning, match="skipped .*c.jpg"):
        address = serve(folder, tmp_path / "out")
    result = vision.load(tmp_path / "out")
    assert [(i.frame, i.width) for i in result.images] == [
        (None, 1600),
        (0, 160),
        (1, 160),
        (2, 160),
    ]
    assert picture(address, "picture?place=0").size == (1600, 1200)
    assert picture(address, "thumbnail?place=0").getpixel((70, 100)) == pytest.approx(
        PALETTE["red"], abs=20
    )
    assert picture(address, "crop?side=256&place=0&region=100,200,300,400").getpixel(
        (9, 9)
    ) == pytest.approx(PALETTE["red"], abs=20)
    for place, colour in ((2, "blue"), (1, "red"), (3, "green")):
        assert picture(address, f"picture?place={place}").getpixel((24, 32)) == pytest.approx(
            PALETTE[colour], abs=20
        )
    photo().save(folder / "a.jpg")
    with pytest.warns(UserWarning, match="the picture has changed"):
        assert picture(address, "picture?place=0").size == (160, 120)
    assert vision.load(tmp_path / "out")[0].size == (160, 120)


def test_new_photos_join_the_earlier_work_and_keep_labels_them(serve, discover, out, photos):
    write_photos(photos, [6])
    photo(red=3).save(photos / "1.png")
    with pytest.warns(UserWarning, match="has changed"):
        serve(photos, out)
    result = vision.load(out)
    assert {
        image.path: slots(image)
        for image in result.images
        if image.path in ("0.png", "1.png", "6.png")
    } == {"0.png": [0], "1.png": [], "6.png": []}
    kept = discover(photos, keep=out)
    assert (slots(kept[1]), slots(kept[6])) == ([3], [0])


def test_an_unmarked_edit_is_taken_for_a_persons(serve, out):
    result = vision.load(out)
    result.images[0].boxes[0].xyxy = (1, 2, 30, 40)
    result.save(out)
    images = json.loads(ask(serve(out), "changes?since=")[1])["changes"]["images"]
    assert [image["boxes"][0].get("checked") for image in images] == [True, *[None] * 5]


def test_edits_that_no_checksum_traces_are_kept_aside_before_learn_can_replace_them(out):
    stored = json.loads((out / "result.json").read_bytes())
    stored["images"][0]["boxes"][0]["xyxy"] = [1, 2, 30, 40]
    for image in stored["images"]:
        del image["checksum"]
    (out / "result.json").write_text(text := json.dumps(stored | {"format": 1}))
    with pytest.warns(UserWarning, match="kept as result-edited-1.json"):
        Store(out / "result.json").commit({})
    assert (out / "result-edited-1.json").read_text("utf-8") == text


def test_with_another_folder_a_result_is_copied(serve, out, tmp_path):
    serve(out / "result.json", tmp_path / "deep/copy")
    assert vision.load(tmp_path / "deep/copy") == vision.load(out)
    assert ask(serve(out, out), "")[0] == 200
    with pytest.raises(InputError, match="no such file"):
        serve(tmp_path / "gone")


def test_the_command_names_what_is_wrong(out, photos):
    assert_clear_error(cliquekit("review", photos), "with -o")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_clear_error(cliquekit("review", out, "--port", taken.getsockname()[1]), "in use")


def test_a_masks_specks_do_not_stretch_its_box():
    mask = np.zeros((100, 200), bool)
    mask[10:30, 20:40] = mask[10:30, 50:60] = mask[90, 190] = True
    assert find_bounding_box(mask) == [0.1, 0.1, 0.3, 0.3]
