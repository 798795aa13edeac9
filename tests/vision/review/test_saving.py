import errno
import json
import os
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from cliquekit import vision

from helpers import assert_clear_error, cliquekit
from pages import add_class, click, drag, list_present, open_image, press, skip_in_firefox

pytestmark = pytest.mark.slow

FIRST, DRAWN = ("tile", 8, 16, 40, 48), ("tile", 50, 52, 60, 62)


@pytest.fixture
def command(out):
    started = []

    def start(*options):
        words = [sys.executable, "-m", "cliquekit", "review", out, "--no-browser", *options]
        started.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_a_killed_server_loses_nothing(command, visit, saved, out):
    process, address = command()
    page = visit(address)
    open_image(page, "0.png")
    drag(page, *DRAWN[1:])
    saved(page)
    assert_clear_error(cliquekit("review", out), "open in another cliquekit review")
    process.kill()
    process.wait()
    assert list_present(vision.load(out), 0) == [FIRST, DRAWN]
    drag(page, 70, 52, 80, 62)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.get_by_role("alert")).to_contain_text("1 edit, kept in this browser")

    process, address = command()
    new = visit(address)
    expect(new.get_by_role("log")).to_contain_text("Restored 1 edit")
    assert len(list_present(saved(new), 0)) == 3
    drag(page, 90, 52, 100, 62)  # the old tab goes on too
    assert len(list_present(saved(page), 0)) == 4
    if os.name != "nt":  # where Ctrl-C would reach the tests too
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_a_restart_keeps_the_port_for_which_the_browser_holds_edits(command, visit, saved, out):
    process, address = command("--port", "0")
    open_image(page := visit(address), "0.png")
    process.kill()
    process.wait()
    drag(page, *DRAWN[1:])
    expect(page.get_by_role("alert")).to_contain_text("1 edit, kept in this browser")
    page.close()
    with socket.create_server(("127.0.0.1", urlsplit(address).port)):
        assert_clear_error(cliquekit("review", out, "--no-browser"), "restore unsaved edits")
    assert list_present(saved(visit(command()[1])), 0) == [FIRST, DRAWN]


def test_a_tab_that_closes_at_once_loses_nothing(page, out):
    open_image(page, "0.png")
    page.evaluate("""() => {
        for (const key of "nd") {
            stage.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
        }
        dispatchEvent(new Event("pagehide"));
        window.fetch = () => new Promise(() => {});  // as if the tab were gone
    }""")
    deadline = time.monotonic() + 30
    while not vision.load(out).images[0].done and time.monotonic() < deadline:
        page.wait_for_timeout(50)
    assert vision.load(out).images[0].done
    assert len(list_present(vision.load(out), 0)) == 2


def test_an_edit_during_a_slow_poll_is_not_called_saved(page, saved):
    open_image(page, "0.png")
    polls = []
    page.route("**/changes?*", lambda route: polls.append(route), times=1)
    while not polls:
        page.wait_for_timeout(100)
    drag(page, *DRAWN[1:])
    assert page.locator("#saved").inner_text() == "Saving…"
    polls[0].continue_()
    assert list_present(saved(page), 0) == [FIRST, DRAWN]


@skip_in_firefox("body of a request")
def test_an_edit_whose_answer_was_lost_is_not_made_again(page, visit, saved):
    other = visit(page.url)
    open_image(page, "0.png")
    page.route("**/changes?*", lambda route: route.abort())
    page.route("**/save?*", lambda route: (route.fetch(), route.abort()))
    expect(page.get_by_role("alert")).to_be_visible()
    drag(page, *DRAWN[1:])
    open_image(other, "0.png")
    expect(other.locator("#boxes rect.present")).to_have_count(2)
    click(other, 55, 57)
    drag(other, 55, 57, 95, 57)
    saved(other)
    page.unroute_all(behavior="wait")
    assert list_present(saved(page), 0) == [FIRST, ("tile", 90, 52, 100, 62)]


def test_a_full_disk_is_told_and_outlasted(page, saved, out, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    open_image(page, "0.png")
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fail)
        drag(page, *DRAWN[1:])
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("result.json: No space left")
        expect(page.get_by_role("button", name="Download")).to_be_visible()
        assert list_present(vision.load(out), 0) == [FIRST]
    assert list_present(saved(page), 0) == [FIRST, DRAWN]
    expect(page.get_by_role("alert")).to_be_hidden()


def test_two_tabs_on_one_image_keep_both_edits(page, visit, saved):
    other = visit(page.url)
    for tab in (page, other):
        open_image(tab, "0.png")
    other.route("**/changes?*", lambda route: route.abort())
    other.route("**/save?*", lambda route: route.abort())
    expect(other.get_by_role("alert")).to_be_visible()
    click(page, 24, 32)
    drag(page, 24, 32, 34, 32)
    add_class(page, "sky")
    saved(page)
    drag(other, *DRAWN[1:])
    other.unroute_all()
    expect(other.get_by_role("log")).to_contain_text("0.png was also edited in another tab")
    assert list_present(saved(other), 0) == [("tile", 18, 16, 50, 48), DRAWN]
    expect(page.get_by_role("log")).to_contain_text("0.png was edited in another tab")
    press(page, "Control+z", "Control+z")  # which takes back its own edits alone
    assert list_present(saved(page), 0) == [FIRST, DRAWN]


def test_what_another_program_writes_is_taken_in(page, saved, out):
    open_image(page, "0.png")
    stored = json.loads((out / "result.json").read_text("utf-8"))
    (out / "result.json").write_text("{")
    drag(page, *DRAWN[1:])
    expect(page.get_by_role("alert")).to_contain_text("not a usable result")
    stored["images"].reverse()
    stored["images"][0]["boxes"][0]["xyxy"] = [1, 2, 30, 40]
    (out / "result.json").write_text(json.dumps(stored))
    result = saved(page)
    assert result.images[0].boxes[0].checked
    assert (list_present(result, 5), list_present(result, 0)) == (
        [FIRST, DRAWN],
        [("tile", 1, 2, 30, 40)],
    )


@pytest.mark.parametrize("width", [1280, 500])
def test_a_fault_does_not_move_the_picture(page, width):
    page.set_viewport_size({"width": width, "height": 720})
    open_image(page, "0.png")
    before = page.locator("#stage").bounding_box()
    page.route("**/save?*", lambda route: route.abort())
    press(page, "n")
    expect(page.get_by_role("button", name="Download")).to_be_in_viewport()
    assert page.locator("#stage").bounding_box() == before
