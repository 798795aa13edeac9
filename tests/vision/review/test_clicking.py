"""Ordinary clicks, slips included, leave the labels that the page shows."""

import pytest
from playwright.sync_api import expect

from cliquekit import vision
from cliquekit.vision.labels.records import Box

from pages import (
    add_class,
    click,
    drag,
    list_present,
    open_image,
    press,
    skip_in_firefox,
    to_screen,
    wait_for_notice,
)
from scenes import SLOTS

pytestmark = pytest.mark.slow

FIRST = ("tile", *SLOTS[0])


@pytest.fixture
def page(serve, visit, out):
    """Photo i has a box of score 0.4 + i / 10, an absent one of 0.2, and two alternatives."""
    result = vision.load(out)
    for n, image in enumerate(result):
        others = [Box(0, SLOTS[(n + k) % 6], 0.4 - k / 10, present=False) for k in (1, 2, 3)]
        image.boxes = [Box(0, SLOTS[n], round(0.4 + n / 10, 1)), others.pop(1)]
        image.alternatives, image.checksum = others, None
    result.save(out)
    return visit(serve(out))


def set_cut(page, text):
    page.get_by_label("Lowest score to keep").fill(text)
    press(page, "Enter")


def test_picks_replace_each_other_and_the_picked_box_can_be_selected(page, saved):
    open_image(page, "0.png")
    page.get_by_label("Done", exact=True).check()
    press(page, "o")
    tiles = page.locator("#others button", has_text="replaces")
    tiles.first.click()
    assert list_present(saved(page), 0) == [("tile", *SLOTS[1])]
    tiles.last.click()
    click(page, 56, 60)
    click(page, 24, 88)
    drag(page, 24, 88, 28, 88)
    assert list_present(saved(page), 0) == [("tile", 12, 72, 44, 104)]


@skip_in_firefox("double click")
def test_a_double_click_acts_once(page, saved):
    open_image(page, "0.png")
    page.get_by_role("button", name="Done, and next").dblclick()
    press(page, "Space", "Enter")
    assert [image.path for image in saved(page) if image.done] == ["0.png"]
    press(page, "o")
    page.locator("#others button", has_text="replaces").first.dblclick()
    assert list_present(saved(page), 1) == [("tile", *SLOTS[2])]


def test_space_pans_after_a_click_on_a_button(page, saved):
    open_image(page, "1.png")
    before = saved(page)
    click(page, 80, 40)
    page.get_by_role("button", name="Zoom in").click()
    start = to_screen(page, 80, 40)
    page.keyboard.down("Space")
    drag(page, 80, 40, 70, 40)
    page.keyboard.up("Space")
    assert to_screen(page, 80, 40)[0] < start[0] - 20
    assert saved(page).images == before.images


def test_hidden_boxes_come_back_with_an_edit_and_with_the_next_image(page):
    open_image(page, "0.png")
    shown = page.locator("#stage rect.present")
    press(page, "h")
    expect(shown).to_have_count(0)
    drag(page, 50, 52, 60, 62)
    expect(shown).to_have_count(2)
    press(page, "h", ".")
    expect(shown).to_have_count(1)


def test_a_drag_draws_inside_a_box_until_that_is_selected(page, saved):
    open_image(page, "0.png")
    drag(page, 20, 28, 30, 38)
    assert list_present(saved(page), 0) == [FIRST, ("tile", 20, 28, 30, 38)]
    page.mouse.move(*to_screen(page, 25, 33))
    press(page, "Delete", "Delete")
    assert list_present(saved(page), 0) == [FIRST]


def test_in_crops_a_click_on_a_class_shows_it_and_a_key_moves_with_a_notice(page, saved):
    add_class(page, "sky")
    press(page, "c")
    before, tiles = saved(page), page.locator("#tiles button")
    tiles.first.click()
    page.get_by_role("button", name="sky", exact=True).click()
    expect(tiles).to_have_count(0)
    assert saved(page).images == before.images
    page.get_by_role("button", name="tile", exact=True).click()
    tiles.first.click()
    press(page, "2")
    wait_for_notice(page, "from “tile” to “sky”")


def test_the_export_holds_what_the_cut_keeps(page, saved, out):
    for cut, n_images, n_boxes in (("0.15", 6, 12), ("0.85", 1, 1), ("0.6", 4, 4)):
        set_cut(page, cut)
        expect(page.locator("#cards rect.present")).to_have_count(n_boxes)
        expect(page.locator("#cards rect.dashed:not(.halo)")).to_have_count(12 - n_boxes)
        expect(page.locator(".unexported")).to_have_count(6 - n_images)
        expect(page.locator("#classes")).to_contain_text(f"tile{n_boxes}")
    set_cut(page, "60")
    wait_for_notice(page, "For 60%, type 0.6")
    saved(page)
    page.reload()
    expect(page.get_by_label("Lowest score to keep")).to_have_value("0.6")
    page.get_by_label("State").select_option(label="Done")
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_role("dialog")).to_contain_text("4 of 6 images, with 4 boxes")
    press(page, "Enter")
    wait_for_notice(page, "Exported 4 of 6 images")
    assert sorted(path.stem for path in out.glob("yolo/labels/*/*.txt")) == [*"2345"]


def test_the_slider_shows_its_cut_before_it_is_let_go(page, saved):
    before, slider = saved(page), page.get_by_label("Slider of the cut").bounding_box()
    page.mouse.move(slider["x"] + slider["width"] - 2, slider["y"] + slider["height"] / 2)
    page.mouse.down()
    expect(page.locator("#cards rect.present")).to_have_count(0)
    assert saved(page).images == before.images
    page.mouse.up()
    assert not any(box.present for image in saved(page) for box in image.boxes)
    press(page, "Control+z")
    assert (saved(page).images, saved(page).settings) == (before.images, before.settings)


def test_an_image_without_a_box_points_to_its_best_candidate(page, saved):
    set_cut(page, "0.45")
    expect(page.locator(".card", has_text="0.png")).to_contain_text("best candidate 0.40")
    expect(page.locator(".card", has_text="3.png")).to_contain_text("1 box, 0.70")
    open_image(page, "0.png")
    press(page, "a")
    assert list_present(saved(page), 0) == [FIRST]


def test_the_grid_keeps_its_place_its_order_and_its_filters(page):
    page.set_viewport_size({"width": 800, "height": 420})
    page.get_by_label("Order").select_option(label="Lowest score first")
    page.locator("#filters").get_by_label("Class").select_option(label="tile")
    page.locator(".card", has_text="4.png").click()
    press(page, "ArrowLeft", "d", "g")
    for _ in range(2):
        expect(page.locator(".card", has_text="4.png")).to_be_in_viewport()
        expect(page.locator(".card", has_text="0.png")).not_to_be_in_viewport()
        expect(page.locator(".path")).to_have_text([f"{n}.png" for n in range(6)])
        page.reload()
    expect(page.get_by_label("Order")).to_have_value("score")
    expect(page.locator("#filter-class")).to_have_value("tile")


@pytest.mark.parametrize("width", [360, 600, 790, 1280])
def test_nothing_is_cut_off_or_covered(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    add_class(page, "tile")  # which gives a notice
    page.route("**/save?*", lambda route: route.abort())
    open_image(page, "0.png")
    press(page, "o", "n")
    overflow = "e => Math.max(e.scrollWidth - e.clientWidth, e.scrollHeight - e.clientHeight)"
    assert [page.locator(each).evaluate(overflow) for each in ("#image-name", "#stage-status")] == [
        0,
        0,
    ]
    is_on_top = """e => { e.scrollIntoView({block: "nearest"}); const r = e.getBoundingClientRect();
        return e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)) }"""
    expect(page.locator("#download")).to_be_visible()
    assert all(page.locator(each).evaluate(is_on_top) for each in ("#download", "#others"))
