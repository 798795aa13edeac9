"""Working the page in a browser, by mouse and keyboard."""

import os
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><!--<script>"
PATIENCE = 300_000
FIREFOX = os.environ.get("CLIQUEKIT_FIREFOX")  # the path of an ordinary one, to use it instead
DOWNLOADS = Path(os.environ["CLIQUEKIT_CACHE_DIR"], f"downloads-{os.getpid()}")


def skip_in_firefox(lacking):
    return pytest.mark.skipif(bool(FIREFOX), reason=f"Playwright has no {lacking} in Firefox")


def download(page, button):
    """Press a button, and return the file that it downloads."""
    if not FIREFOX:
        with page.expect_download() as downloading:
            page.get_by_role("button", name=button).click()
        return downloading.value.path()
    # Playwright hears nothing of an ordinary Firefox's downloads.
    before, deadline = {*DOWNLOADS.iterdir()}, time.monotonic() + 30
    page.get_by_role("button", name=button).click()
    while time.monotonic() < deadline:
        new = [*{*DOWNLOADS.iterdir()} - before]
        if len(new) == 1 and new[0].suffix != ".part" and new[0].stat().st_size:
            return new[0]
        page.wait_for_timeout(100)
    raise TimeoutError(f"{button} has downloaded nothing")


def on_screen(page, x, y):
    script = "([x, y]) => new DOMPoint(x, y).matrixTransform(boxes.getScreenCTM()).toJSON()"
    point = page.evaluate(script, [x, y])
    return point["x"], point["y"]


def click(page, x, y):
    page.mouse.click(*on_screen(page, x, y))


def drag(page, x1, y1, x2, y2, button="left", release=True):
    """In the image's pixels."""
    start, end = on_screen(page, x1, y1), on_screen(page, x2, y2)
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end, steps=2)
    if release:
        page.mouse.up(button=button)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def edit(page, file_name):
    page.get_by_role("link", name="Images").click()
    page.locator(".card", has_text=file_name).click()
    expect(page.locator("#image-name")).to_contain_text(file_name)


def add_class(page, name):
    page.get_by_label("Name of a new class").fill(name)
    press(page, "Enter", "Escape")


def wait_for(page, notice):
    expect(page.get_by_role("log")).to_contain_text(notice, timeout=PATIENCE)


def present(found, place):
    boxes = (box for box in found.images[place].boxes if box.present)
    return sorted((found.names[box.object], *map(round, box.xyxy)) for box in boxes)
