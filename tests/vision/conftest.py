import os
import shutil
from functools import partial

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from cliquekit import vision

from pages import DOWNLOADS, FIREFOX
from scenes import SquareRecipe, write_photos


@pytest.fixture
def squares():
    return SquareRecipe()


@pytest.fixture
def discover(squares, tmp_path):
    return partial(
        vision.discover, recipe=squares.recipe, cache_dir=tmp_path / "cache", device="cpu"
    )


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        if FIREFOX:
            DOWNLOADS.mkdir(exist_ok=True)
            prefs = {"browser.download.folderList": 2, "browser.download.dir": str(DOWNLOADS)}
            yield playwright.firefox.launch(
                executable_path=FIREFOX, channel="moz-firefox", firefox_user_prefs=prefs
            )
            return
        try:
            yield playwright.chromium.launch(
                executable_path=chromium, channel=None if chromium else "chrome"
            )
        except Error:
            if chromium or "CI" in os.environ:
                raise
            pytest.skip("neither Chromium nor Chrome is installed")


@pytest.fixture
def visit(browser):
    """Opens a tab. A script's error, or an alert from a name, fails the test."""
    context, trouble = browser.new_context(), []

    def open_tab(address):
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda d: d.accept() if d.type == "beforeunload" else trouble.append(d))
        page.goto(address)
        expect(page.locator("#done-count")).to_contain_text("done")
        return page

    yield open_tab
    context.close()
    assert trouble == []
