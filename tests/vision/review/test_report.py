import copy
import shutil

import pytest
from playwright.sync_api import sync_playwright

from cliquekit import vision
from cliquekit.vision.media import finding

from scenes import photo, slots

MARKUP = "<img src=x onerror=alert(1)><!--<script>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, discover, tmp_path):
    """A report of two objects in six photos, of which the last lacks the first object."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for number in range(6):
        red = {"red": number} if number < 5 else {}
        photo(blue=number + 1, green=number + 2, **red).save(
            folder / f"{number} {MARKUP * (number == 4)}.png"
        )
    examples = [vision.Example(photo(red=0), (8, 16, 40, 48), name=f"</script>{MARKUP}")]
    examples.append(vision.Example(photo(blue=0), (8, 16, 40, 48), name="sky"))
    discover(folder, examples=examples).save(tmp_path / "out")
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog))
    page.goto((tmp_path / "out/report.html").as_uri())
    yield page
    assert trouble == []


def download(page, tmp_path):
    with page.expect_download() as downloading:
        page.click("#download")
    # Far from the output folder, as a browser would save it.
    downloading.value.save_as(tmp_path / "home/Downloads/result.json")
    return vision.load(tmp_path / "home/Downloads/result.json")


def test_shows_every_image_offline_with_the_least_certain_first(page):
    assert (
        page.evaluate("[...document.images].map(i => i.src.slice(0, 5) + i.naturalWidth)")
        == ["data:160"] * 6
    )
    assert page.locator("rect").count() == 6
    assert page.locator(".path").first.text_content() == "5 .png"
    assert page.locator(".score").first.text_content().startswith("absent")
    assert page.get_by_role("tab").all_text_contents() == [f"</script>{MARKUP}", "sky"]
    assert f"4 {MARKUP}.png" in page.locator(".path").all_text_contents()


def test_corrections_reach_the_export(page, tmp_path):
    page.locator("figure", has_text="0 .png").locator("rect").click()
    page.get_by_role("tab", name="sky").click()
    card = page.locator("figure", has_text="1 .png")
    card.get_by_text("Other boxes").click()
    card.get_by_title("Use this box").first.click()
    corrected = download(page, tmp_path)
    assert [slots(image, 0) for image in corrected.images] == [[], [1], [2], [3], [4], []]
    sky = [slots(image, 1) for image in corrected.images]
    assert sky.pop(1) in ([1], [3])
    assert sky == [[1], [3], [4], [5], [0]]
    assert [image.reviewed for image in corrected.images] == [True, True, *[False] * 4]
    corrected.export(tmp_path / "export", "csv")
    assert len((tmp_path / "export/csv/boxes.csv").read_text().splitlines()) == 1 + 4 + 6


def test_the_threshold_spares_other_objects_and_decided_boxes(page, tmp_path):
    page.evaluate("result.images.forEach(image => image.boxes.forEach(box => box.score = 0.5))")
    page.fill("#threshold", "0.6")
    page.locator("figure", has_text="2 .png").locator("rect").click()
    assert page.locator("#count").text_content() == "Boxed in 1 of 6 images"
    corrected = download(page, tmp_path)
    assert [slots(image, 0) for image in corrected.images] == [[], [], [2], [], [], []]
    assert all(slots(image, 1) for image in corrected.images)


def test_a_large_result_comes_in_pages_with_its_pictures_beside_it(browser, discover, photos):
    found = discover(photos)
    found.images = [copy.deepcopy(image) for image in found.images * 175]
    found.save(photos / "out")
    assert len(finding.collect(photos)) == 6
    page = browser.new_page()
    page.goto((photos / "out/report.html").as_uri())
    assert page.locator("figure").count() == 200
    assert page.evaluate("document.images[0].naturalWidth") == 160
    assert "base64" not in page.get_attribute("img", "src")
    page.locator("rect").first.click()
    page.fill("#page", "99")
    page.keyboard.press("Enter")
    assert (page.locator("figure").count(), page.input_value("#page")) == (50, "6")
    page.locator("rect").first.click()
    corrected = download(page, photos.parent)
    assert sum(not image.boxes[0].present for image in corrected.images) == 2
    assert len(corrected.images) == 1050
