import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from cliquekit import vision
from cliquekit.vision.labels.records import Box, LabelledImage
from cliquekit.vision.media import rasters
from cliquekit.vision.review import pictures

from pages import open_image, press, wait_for_notice
from scenes import photo

pytestmark = pytest.mark.slow


def test_a_large_tiff_is_shown_by_window_and_a_region_is_marked_done(
    serve, visit, saved, tmp_path, monkeypatch
):
    monkeypatch.setattr(rasters, "LARGE_PIXELS", 100_000)
    monkeypatch.setenv("CLIQUEKIT_MAX_PIXELS", "11000000")
    monkeypatch.setattr(pictures, "_OVERVIEW_SIDE", 1000)
    (folder := tmp_path / "maps").mkdir()
    Image.fromarray(np.tile(np.asarray(photo(red=0)), (25, 25, 1))).save(
        folder / "map.tif", compression="tiff_lzw"
    )
    corners = np.mgrid[10:3950:80, 10:2950:60].reshape(2, -1).T.tolist()
    boxes = [Box(0, (x, y, x + 30, y + 30), 0.8) for x, y in corners]
    image = LabelledImage("map.tif", None, 4000, 3000, boxes)
    vision.Discovery(folder, ["tree"], images=[image]).save(tmp_path / "out")

    page = visit(serve(tmp_path / "out"))
    open_image(page, "map.tif")
    expect(page.locator("#boxes .crowd")).to_have_count(1)
    press(page, "r")
    wait_for_notice(page, "Zoom in on the region first")
    press(page, *"+++++")
    expect(page.locator("#picture .detail")).to_be_visible()
    expect(page.locator("#boxes .crowd")).to_have_count(0)
    press(page, "r")
    expect(page.locator("#image-name")).to_contain_text("1 region done")
    [image] = saved(page).images
    [region] = image.done_regions
    assert 10 < sum(box.checked for box in image.boxes) < 200
    assert all(box.checked == region.has_centre_of(box) for box in image.boxes)

    page.get_by_role("button", name="Reopen region").click()
    expect(page.locator("#image-name")).not_to_contain_text("region")
    assert saved(page)[0].done_regions == []
    press(page, "Control+z")
    expect(page.locator("#image-name")).to_contain_text("1 region done")
    assert saved(page)[0].done_regions == [region]
