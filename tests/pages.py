"""Helpers that operate the page in a browser, by mouse and keyboard."""

import os
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><!--<script>"
TIMEOUT_MS = 300_000
FIREFOX = os.environ.get("CLIQUEKIT_FIREFOX")  # the path of an ordinary one, to use it instead
DOWNLOADS = Path(os.environ["CLIQUEKIT_CACHE_DIR"], f"downloads-{os.getpid()}")


def skip_in_firefox(lacking):
    """Return a mark that skips a test in Firefox, where Playwright lacks this feature."""
    return pytest.mark.skipif(bool(FIREFOX), reason=f"Playwright has no {lacking} in Firefox")


def download(page, button):
    """Press a button, and return the file that it downloads."""
    if not FIREFOX:
        with page.expect_download() as downloading:
            page.get_by_role("button", name=button).click()
        return downloading.value.path()
    # Playwright gets no download events from an ordinary Firefox, so watch its folder.
    before, deadline = {*DOWNLOADS.iterdir()}, time.monotonic() + 30
    page.get_by_role("button", name=button).click()
    while time.monotonic() < deadline:
        new = [*{*DOWNLOADS.iterdir()} - before]
        if len(new) == 1 and new[0].suffix != ".part" and new[0].stat().st_size:
            return new[0]
        page.wait_for_timeout(100)
    raise TimeoutError(f"{button} has downloaded nothing")


def to_screen(page, x, y):
    """Convert a point from the open image's pixels to the browser window's."""
    script = "([x, y]) => new DOMPoint(x, y).matrixTransform(boxes.getScreenCTM()).toJSON()"
    point = page.evaluate(script, [x, y])
    return point["x"], point["y"]


def click(page, x, y):
    """Click at a point of the open image, given in its pixels."""
    page.mouse.click(*to_screen(page, x, y))


def drag(page, x1, y1, x2, y2, button="left", release=True):
    """Drag from one point of the open image to another, given in its pixels."""
    start, end = to_screen(page, x1, y1), to_screen(page, x2, y2)
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end, steps=2)
    if release:
        page.mouse.up(button=button)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def open_image(page, file_name):
    """Open an image in the editor, by clicking its card in the grid."""
    page.get_by_role("link", name="Images").click()
    page.locator(".card", has_text=file_name).click()
    expect(page.locator("#image-name")).to_contain_text(file_name)


def add_class(page, name):
    page.get_by_label("Name of a new class").fill(name)
    press(page, "Enter", "Escape")


def wait_for_notice(page, notice):
    expect(page.get_by_role("log")).to_contain_text(notice, timeout=TIMEOUT_MS)


def list_present(result, place):
    """List the present boxes of the image at this index, as sorted (class name, *corners)."""
    boxes = (box for box in result.images[place].boxes if box.present)
    return sorted((result.names[box.object], *map(round, box.xyxy)) for box in boxes)
