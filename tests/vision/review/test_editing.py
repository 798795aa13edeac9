import numpy as np
import pytest
from playwright.sync_api import expect

from cliquekit import vision
from cliquekit.vision import masks

from pages import (
    FIREFOX,
    MARKUP,
    add_class,
    click,
    drag,
    list_present,
    open_image,
    press,
    to_screen,
)

pytestmark = pytest.mark.slow

FIRST = ("tile", 8, 16, 40, 48)


def test_the_mouse_draws_moves_resizes_and_reclasses(page, saved):
    open_image(page, "0.png")
    drag(page, 100, 100, 60, 70)
    assert list_present(saved(page), 0) == [FIRST, ("tile", 60, 70, 100, 100)]
    click(page, 80, 85)
    drag(page, 80, 85, 170, 85)  # it stops at the image's edge
    drag(page, 40, 48, 50, 60)
    drag(page, 8, 30, 4, 35)
    add_class(page, "sky")
    click(page, 140, 85)
    page.get_by_role("button", name="sky", exact=True).click()
    result = saved(page)
    assert list_present(result, 0) == [("sky", 120, 70, 160, 100), ("tile", 4, 16, 50, 60)]
    assert [box.checked for image in result.images[:2] for box in image.boxes] == [
        True,
        True,
        False,
    ]


def test_shift_draws_inside_a_box_and_escape_stops_a_drag(page, saved):
    open_image(page, "0.png")
    click(page, 24, 32)
    drag(page, 24, 32, 80, 80, release=False)
    press(page, "Escape")
    page.mouse.up()
    page.keyboard.down("Shift")
    drag(page, 20, 20, 30, 30)
    assert list_present(saved(page), 0) == [FIRST, ("tile", 20, 20, 30, 30)]


def test_the_keyboard_alone_does_it_all(page, saved):
    add_class(page, "sky")
    open_image(page, "0.png")
    press(page, "w", "Delete", "n", "2", "Shift+ArrowRight", "ArrowUp", "Alt+Shift+ArrowDown", "d")
    result = saved(page)
    assert list_present(result, 0) == [("sky", 78, 47, 102, 81)]
    rejected = result.images[0].boxes[0]
    assert (rejected.present, rejected.checked, result.images[0].done) == (False, True, True)
    expect(page.locator("#done-count")).to_have_text("1 of 6 done")
    expect(page.locator("#image-name")).not_to_contain_text("0.png")
    press(page, "Tab")
    expect(page.locator("#stage")).not_to_be_focused()


def test_undo_and_redo_go_all_the_way(page, saved):
    before = saved(page)
    open_image(page, "0.png")
    press(page, "w", "ArrowRight", "ArrowRight", "d")
    drag(page, 50, 52, 60, 62)
    after = saved(page)
    press(page, *["Control+z"] * 3)
    expect(page.locator("#image-name")).to_contain_text("0.png")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    assert saved(page).images == before.images
    assert not saved(page).is_edited
    press(page, *["Control+Shift+z"] * 3)
    assert saved(page).images == after.images


def test_zoom_keeps_the_point_under_the_wheel_and_drawing_stays_true(page, saved):
    open_image(page, "0.png")
    spot = [round(value) for value in to_screen(page, 100, 60)]
    page.mouse.move(*spot)
    page.mouse.wheel(0, -300)
    page.wait_for_function("boxes.viewBox.baseVal.height < 100")
    assert to_screen(page, 100, 60) == pytest.approx(spot, abs=2)
    drag(page, 100, 60, 95, 60, button="right")
    assert to_screen(page, 100, 60)[0] < spot[0] - 20
    drag(page, 90, 50, 100, 60)
    assert ("tile", 90, 50, 100, 60) in list_present(saved(page), 0)


def test_classes_are_renamed_merged_removed_and_restored(page, saved):
    def change(name, to):
        page.get_by_role("button", name=f"Change {name}").click()
        page.get_by_label("Name", exact=True).last.fill(to)
        press(page, "Enter")

    for name, left in ((MARKUP, 50), ("sky", 70)):
        add_class(page, name)
        open_image(page, "0.png")
        drag(page, left, 52, left + 10, 62)
    before = saved(page)
    change("sky", " deep   sea ")
    assert saved(page).names == ["tile", MARKUP, "deep sea"]
    change("tile", "deep sea")
    result = saved(page)
    assert result.names == [MARKUP, "deep sea"]
    assert list_present(result, 5) == [("deep sea", 120, 72, 152, 104)]
    page.get_by_role("button", name=f"Change {MARKUP}").click()
    page.get_by_role("button", name="Remove it, with 1 box").click()
    assert [name for name, *_ in list_present(saved(page), 0)] == ["deep sea"] * 2
    press(page, *["Control+z"] * 3)
    result = saved(page)
    assert (result.names, [i.boxes for i in result.images]) == (
        before.names,
        [i.boxes for i in before.images],
    )


def test_crops_are_fixed_many_at_a_time(page, saved):
    add_class(page, "sky")
    press(page, "c")
    tiles = page.locator("#tiles button")
    tiles.nth(0).click()
    tiles.nth(2).click(modifiers=["Shift"])
    page.get_by_role("button", name="Move").click()
    expect(tiles).to_have_count(3)
    press(page, "ArrowRight", "Space", "Delete")
    result = saved(page)
    names = sorted(name for place in range(6) for name, *_ in list_present(result, place))
    assert names == ["sky"] * 3 + ["tile"] * 2


def test_filters_narrow_the_grid(page):
    add_class(page, "sky")
    open_image(page, "3.png")
    drag(page, 50, 52, 60, 62)
    open_image(page, "4.png")
    press(page, "d", "g")
    for label, choice, shown in (
        ("State", "Done", ["4.png"]),
        ("Class", "sky", []),
        ("State", "All", ["3.png"]),
    ):
        page.locator("#filters").get_by_label(label).select_option(label=choice)
        expect(page.locator(".path")).to_have_text(shown)
    expect(page.locator("#grid-count")).to_have_text("1 of 6 images")


@pytest.mark.parametrize("view", ["Images", "Editor", "Crops"])
def test_a_narrow_window_holds_all_and_every_control_has_a_name(page, view):
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_role("link", name=view).click()
    expect(page.get_by_role("region", name=view)).to_be_visible()
    overflows = "[document.body, ...document.body.children].map(e => e.scrollWidth - e.clientWidth)"
    assert max(page.evaluate(overflows)) == 0
    if FIREFOX:
        pytest.skip("only Chromium lists the names that a screen reader gets")
    nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    roles = {
        "button",
        "link",
        "combobox",
        "textbox",
        "checkbox",
        "spinbutton",
        "slider",
        "progressbar",
    }
    names = [node["name"]["value"] for node in nodes if node["role"]["value"] in roles]
    assert len(names) > 10
    assert all(names)


def test_masks_are_shown_and_a_corrected_box_gets_a_new_one(serve, visit, saved, out):
    result, pixels = vision.load(out), np.zeros((120, 160), bool)
    pixels[16:30, 8:40] = True
    result[0].boxes[0].mask, result.settings["masks"] = masks.encode_mask(pixels), True
    result.save(out)
    page = visit(serve(out))
    open_image(page, "0.png")
    corners = "path => (({x, y, width, height}) => [x, y, x + width, y + height])(path.getBBox())"
    assert page.locator(".mask").evaluate(corners) == [8, 16, 40, 30]
    click(page, 24, 32)
    drag(page, 24, 32, 136, 32)
    expect(page.locator(".mask")).to_have_count(1, timeout=300_000)
    assert page.locator(".mask").evaluate(corners) == pytest.approx([120, 16, 152, 48], abs=1)
    assert masks.count_mask_pixels(saved(page)[0].boxes[0].mask) == pytest.approx(32 * 32, rel=0.1)


def test_keys_work_on_a_cyrillic_layout_and_when_safari_refuses_the_address(page, saved):
    open_image(page, "0.png")
    page.evaluate("history.replaceState = () => { throw new DOMException('too often') }; 0")
    press(page, "ArrowRight")
    expect(page.locator("#image-name")).to_contain_text("1.png")
    page.locator("#stage").dispatch_event("keydown", {"key": "\u0432", "code": "KeyD"})
    assert [image.path for image in saved(page) if image.done] == ["1.png"]
