"""How quick the editor and the report are in Chromium, which must be on the PATH.

The peer is a bare page that does nothing but show the same photos, or move one rectangle.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from cliquekit.vision import Discovery
from cliquekit.vision.labels.ownership import hash_labels
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.review.store import Store

from common import print_header, print_row, timed

SIZE, N_PHOTOS, N_BOXES, N_CROWDED = (1920, 1080), 40, 10, 500
N_TRIES, N_MOVES, SECONDS_TO_LOOK = 20, 120, 0.3

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
SHOWN = f"Promise.all([...picture.children].map((image) => image.decode())).then(() => {PAINTED})"
WATCH_FRAMES = (
    "times = []; (function tick() { requestAnimationFrame((t) => tick(times.push(t))) })()"
)
BARE = """<div id=picture><img width=1000></div>
<svg style="position: fixed; inset: 0" width=1000 height=600><rect width=30 height=30 /></svg>
<script>let n = 0;
onkeydown = () => document.images[0].src = `photos/${++n}.jpg`;
onpointermove = (event) => document.querySelector("rect").setAttribute("x", event.x)</script>"""


def write_result(folder, n_images):
    """The images take turns with the photos. Each has an address of its own, so none is cached."""
    random = np.random.default_rng(0)
    (folder / "photos").mkdir()
    for number in range(N_PHOTOS):
        noise = Image.fromarray(random.integers(256, size=(135, 240, 3), dtype=np.uint8))
        noise.resize(SIZE).save(folder / f"photos/{number}.jpg", quality=90)

    def image(place):
        corners = random.integers(0, np.subtract(SIZE, 40), (N_BOXES if place else N_CROWDED, 2))
        boxes = [Box(x % 3, (x, y, x + 40, y + 40), 0.5, True) for x, y in corners.tolist()]
        boxes[0].xyxy = (940, 520, 980, 560)
        return LabelledImage(f"{place % N_PHOTOS}.jpg", None, *SIZE, boxes)

    found = Discovery(folder / "photos", [*"abc"], {}, [*map(image, range(n_images))])
    found.checksum = hash_labels(found)
    found.save(folder)


def next_image(page):
    def turn():
        page.keyboard.press(".")
        page.evaluate(SHOWN)

    return [(time.sleep(SECONDS_TO_LOOK), timed(turn)[1])[1] for _ in range(N_TRIES)]


def dragged_frames(page, x, y):
    page.mouse.click(x, y)  # a drag moves only a box that is selected
    page.mouse.down()
    page.evaluate(WATCH_FRAMES)
    page.mouse.move(x + 300, y + 100, steps=N_MOVES)
    times = page.evaluate("times")
    page.mouse.up()
    return np.diff(times) / 1000


def time_saves(page):
    """Nudge the selected box. The server answers a save once the edit is on disk."""

    def edit():
        with page.expect_response("**/save?*"):
            page.keyboard.press("ArrowLeft")

    return [(time.sleep(0.5), timed(edit)[1])[1] for _ in range(N_TRIES)]


def time_commits(folder):
    """Time the server's part of a save alone, beside writing the whole result."""
    store, commits = Store(folder / "result.json"), []
    for place in range(1, N_TRIES + 1):
        image = store.labels.images[place]
        commits.append(timed(store.commit, {place: replace(image, boxes=image.boxes[1:])})[1])
    store.close()
    rewrites = [timed(partial(store.commit, {}, warnings=[]))[1] for _ in range(N_TRIES)]
    return {"A save, in the server": commits, "Writing the whole result": rewrites}


def measured(page, address, is_served=False):
    def open_page():
        page.goto(address)
        page.wait_for_selector(".card")
        page.evaluate(PAINTED)

    times = {"Open the page": [timed(open_page)[1]]}
    page.evaluate("location.hash = 'editor/0'")
    page.wait_for_selector("#picture img")
    page.evaluate(SHOWN)
    stage = page.locator("#stage").bounding_box()
    middle = stage["x"] + stage["width"] / 2, stage["y"] + stage["height"] / 2
    times["A frame of a drag"] = dragged_frames(page, *middle)
    if is_served:
        times["From a key to the disk"] = time_saves(page)
    return times | {"The next image": next_image(page)}


def measure_all(folder, new_page):
    (folder / "bare.html").write_text(BARE)
    page = new_page()
    bare = {"Open the page": [timed(page.goto, (folder / "bare.html").as_uri())[1]]}
    bare |= {"The next image": next_image(page), "A frame of a drag": dragged_frames(page, 99, 99)}
    page.close()
    page = new_page()
    report = measured(page, (folder / "report.html").as_uri())
    page.close()
    words = [sys.executable, "-m", "cliquekit", "review", folder, "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            address, seconds = timed(server.stdout.readline)
            page = new_page()
            served = measured(page, address.decode(), is_served=True)
            page.close()
        finally:
            server.terminate()
    return {"Start the server": [seconds]} | served | time_commits(folder), report, bare


def as_cell(seconds):
    if seconds is None:
        return ""
    median, slow = (
        f"{1000 * each:,.{int(each < 0.01)}f}" for each in np.quantile(seconds, [0.5, 0.95])
    )
    return median if len(seconds) == 1 else f"{median} ({slow})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[2_000, 20_000], metavar="IMAGES")
    sizes = parser.parse_args().sizes
    print_header("Images", "Milliseconds", "review", "report.html", "Bare page", "review / bare")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for n_images in sizes:
            with tempfile.TemporaryDirectory() as folder:
                write_result(Path(folder), n_images)
                new_page = partial(browser.new_page, viewport={"width": 1366, "height": 768})
                served, _, bare = columns = measure_all(Path(folder), new_page)
            for step, seconds in served.items():
                ratio = np.median(seconds) / np.median(bare[step]) if step in bare else ""
                print_row(f"{n_images:,}", step, *(as_cell(c.get(step)) for c in columns), ratio)
