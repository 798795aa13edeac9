import copy
import os
import shutil

import pytest
from playwright.sync_api import expect

from cliquekit import vision
from cliquekit.vision.media import file_search

from pages import MARKUP, click, download, drag, list_present, open_image, press
from scenes import photo, slots, write_photos

pytestmark = pytest.mark.slow

IN_A_FILE_NAME = MARKUP.replace("<", "&lt;").replace(">", "") if os.name == "nt" else MARKUP


@pytest.fixture
def page(visit, discover, tmp_path):
    """A report of two objects in six photos, of which the last lacks the first object."""
    folder = tmp_path / "photos #1"
    folder.mkdir()
    for number in range(6):
        red = {"red": number} if number < 5 else {}
        image = photo(blue=number + 1, green=number + 2, **red)
        image.save(folder / f"{number} {IN_A_FILE_NAME * (number == 4)}.png")
    examples = [vision.Example(photo(red=0), (8, 16, 40, 48), name=f"</script>{MARKUP}")]
    examples.append(vision.Example(photo(blue=0), (8, 16, 40, 48), name="sky"))
    result = discover(folder, examples=examples)
    result.images[2].boxes[0].score = result.images[3].boxes[0].score = 0.3
    result.save(tmp_path / "out")
    return visit((tmp_path / "out/report.html").as_uri())


def load_download(page, tmp_path):
    file = download(page, "Download corrected result")
    # Far from the output folder, as a browser would save it.
    (folder := tmp_path / "home/Downloads").mkdir(parents=True, exist_ok=True)
    return vision.load(shutil.copy(file, folder / "result.json"))


def test_shows_every_image_offline_with_the_least_certain_first(page):
    expect(page.locator("img[src^='data:image/jpeg']")).to_have_count(6)
    assert page.locator("rect.present").count() == 11
    assert page.locator(".path").all_text_contents()[:2] == ["2 .png", "3 .png"]
    assert page.locator("#classes .name").all_text_contents() == [f"</script>{MARKUP}", "sky"]
    open_image(page, f"4 {IN_A_FILE_NAME}.png")
    page.wait_for_function("picture.lastChild.naturalWidth && picture.lastChild.src[0] == 'f'")


def test_corrections_outlast_a_reload_and_reach_the_export(page, tmp_path):
    open_image(page, "0 .png")
    click(page, 24, 32)
    press(page, "Delete")
    page.reload()
    open_image(page, "1 .png")
    page.get_by_role("button", name="Other boxes").click()
    page.locator("#others").get_by_role("button", name="sky in").first.click()  # on the red square
    page.reload()
    expect(page.get_by_role("log")).to_contain_text("Restored 2 earlier edits")
    corrected = load_download(page, tmp_path)
    assert [slots(image, 0) for image in corrected.images] == [[], [], [2], [3], [4], []]
    sky = [slots(image, 1) for image in corrected.images]
    assert sky == [[1], [2, 1], [3], [4], [5], [0]]
    assert [image.reviewed for image in corrected.images] == [True, True, *[False] * 4]
    corrected.export(tmp_path / "export", "csv")
    assert len((tmp_path / "export/csv/boxes.csv").read_text("utf-8").splitlines()) == 1 + 3 + 7


@pytest.mark.parametrize("out", ["home/ana/trip/out", "home/ana/out", "elsewhere/out"])
def test_it_holds_no_path_of_this_machine_but_finds_the_photos(visit, discover, tmp_path, out):
    discover(write_photos(tmp_path / "home/ana/trip/photos")).save(tmp_path / out)
    text = (tmp_path / out / "report.html").read_text("utf-8")
    assert not [part for part in (tmp_path.name, "ana/", "trip/") if part in text]
    open_image(page := visit((tmp_path / out / "report.html").as_uri()), "0.png")
    page.wait_for_function("picture.lastChild.naturalWidth && picture.lastChild.src[0] == 'f'")
    assert load_download(page, tmp_path).root == tmp_path.resolve() / "home/ana/trip/photos"


def test_the_folder_names_no_path_but_the_results_relative_root(discover, tmp_path):
    (photos := write_photos(tmp_path / "trip/photos")).joinpath("damaged.png").write_text("")
    with pytest.warns(UserWarning, match="damaged.png"):
        discover(photos).save(tmp_path / "out")
    texts = {path.name: path.read_text("utf-8") for path in (tmp_path / "out").iterdir()}
    assert not [name for name, text in texts.items() if tmp_path.name in text]
    assert texts["report-root.js"] == 'var photosRoot = "../trip/photos";\n'
    assert '"root": "../trip/photos"' in texts["result.json"]


def test_edits_outlast_a_rerun_with_more_photos(visit, discover, tmp_path):
    discover(photos := write_photos(tmp_path / "photos", range(1, 6))).save(tmp_path / "out")
    open_image(page := visit((tmp_path / "out/report.html").as_uri()), "3.png")
    drag(page, 50, 52, 60, 62)
    discover(write_photos(photos, [0])).save(tmp_path / "out")
    page.reload()
    expect(page.get_by_role("log")).to_contain_text("Restored 1 earlier edit")
    corrected = load_download(page, tmp_path)
    assert ("object", 50, 52, 60, 62) in list_present(corrected, 3)
    corrected.save(tmp_path / "out")
    page.reload()
    assert load_download(page, tmp_path).images == corrected.images
    expect(page.get_by_role("log")).not_to_contain_text("Restored")


def test_two_tabs_add_up(page, visit, tmp_path):
    other = visit(page.url)
    for tab, left in ((page, 50), (other, 100)):
        open_image(tab, "5 .png")
        press(tab, "2")
        drag(tab, left, 52, left + 10, 62)
    expect(page.locator("#boxes rect.present")).to_have_count(3)
    drawn = list_present(load_download(page, tmp_path), 5)[1:]
    assert drawn == [("sky", 50, 52, 60, 62), ("sky", 100, 52, 110, 62)]


def test_a_cut_spares_checked_boxes(page, tmp_path):
    open_image(page, "2 .png")
    click(page, 136, 32)
    press(page, "v", "g")
    page.get_by_label("Lowest score to keep").fill("0.4")
    press(page, "Enter")
    corrected = load_download(page, tmp_path)
    assert [slots(image, 0) for image in corrected.images] == [[0], [1], [2], [], [4], []]


def test_a_large_result_comes_in_pages_with_its_pictures_beside_it(visit, discover, photos):
    result = discover(photos)
    result.images = [copy.deepcopy(image) for image in result.images * 175]
    result.save(photos / "out")
    assert len(file_search.collect_sources(photos)) == 6
    page = visit((photos / "out/report.html").as_uri())
    assert page.locator(".card").count() == 60
    page.wait_for_function("document.images[0].naturalWidth == 160")
    assert "base64" not in page.get_attribute("img", "src")
    page.get_by_role("spinbutton", name="Page").fill("99")
    press(page, "Enter")
    assert page.locator(".card").count() == 30
    page.locator(".card").last.click()
    expect(page.locator("#stage")).to_be_focused()
    press(page, "w", "Delete")
    corrected = load_download(page, photos.parent)
    assert sum(not image.boxes[0].present for image in corrected.images) == 1
    assert len(corrected.images) == 1050
