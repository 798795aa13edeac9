import shutil

import pytest

from cliquekit import InputError, vision
from cliquekit.vision import Example

from scenes import RED_AND_BLUE, SLOTS, SquareRecipe, photo, slots


@pytest.mark.parametrize("old_photos", ["given again", "not given", "moved", "deleted"])
def test_keep_retains_corrections_and_labels_new_photos_alike(discover, tmp_path, old_photos):
    week = tmp_path / "week1"
    week.mkdir()
    for number, image in enumerate(RED_AND_BLUE[:4]):
        image.save(week / f"{number}.png")
    earlier = discover(week, examples=["sky=0.png:64,16,96,48"])
    earlier.images[1].boxes[0].present = False
    earlier.images[2].boxes[0].xyxy = (7, 71, 39, 103)
    earlier.save(tmp_path / "out")
    new = tmp_path / "week2"
    new.mkdir()
    photo(red=0, blue=5).save(new / "a.png")
    photo(red=1).save(new / "b.png")
    given = {"given again": [week], "moved": [tmp_path / "moved"]}.get(old_photos, [])
    if old_photos == "moved":
        week.rename(tmp_path / "moved")
    if old_photos == "deleted":
        shutil.rmtree(week)

    found = discover([*given, new], keep=tmp_path / "out/result.json")
    assert found.names == ["sky"]
    assert [image.boxes for image in found.images[:4]] == [image.boxes for image in earlier.images]
    assert found.images[0].path == ("moved/0.png" if old_photos == "moved" else "week1/0.png")
    assert [(i.path, slots(i)) for i in found.images[4:]] == [
        ("week2/a.png", [5]),
        ("week2/b.png", []),
    ]


def test_keep_relabels_a_photo_that_changed(discover, photos):
    earlier = discover(photos)
    photo(red=3).save(photos / "0.png")
    with pytest.warns(UserWarning, match="has changed"):
        found = discover(photos, keep=earlier)
    assert [slots(image) for image in found.images if image.path == "0.png"] == [[3]]


def test_keep_with_the_same_example_again_leaves_corrections_alone(discover, photos):
    example = ["0.png:8,16,40,48"]
    earlier = discover(photos, examples=example, all_instances=True)
    earlier.images[0].boxes[0].xyxy = (10, 18, 40, 48)
    earlier.images[1].boxes.clear()
    photo(red=[1, 2]).save(photos / "new.png")
    found = discover(photos, examples=example, keep=earlier)
    assert [image.boxes for image in found.images[:6]] == [image.boxes for image in earlier.images]
    assert sorted(slots(found.images[6])) == [1, 2]
    assert found.is_edited


def test_keep_with_a_new_object(discover):
    earlier = discover(RED_AND_BLUE, examples=[Example(photo(red=0), SLOTS[0])], name="tile")
    found = discover(
        RED_AND_BLUE, keep=earlier, examples=[Example(photo(blue=0), SLOTS[0])], name="sky"
    )
    assert found.names == ["tile", "sky"]
    assert [(slots(i, 0), slots(i, 1)) for i in found.images] == [
        ([n], [(n + 1) % 6]) for n in range(6)
    ]
    with pytest.raises(InputError, match="keep their names"):
        discover(RED_AND_BLUE, keep=earlier, name="sky")


def test_keep_learns_from_a_rejected_box(tmp_path):
    recipe = SquareRecipe(look_alikes=("red", "magenta")).recipe
    options = {"recipe": recipe, "cache_dir": tmp_path}
    old = [photo(red=n) for n in range(5)] + [photo(magenta=n) for n in range(2)]
    earlier, new = vision.discover(old, **options), [photo(magenta=3), photo(red=5)]

    def slots_in_new():
        return [slots(image) for image in vision.discover(new, keep=earlier, **options).images[7:]]

    assert slots_in_new() == [[3], [5]]
    earlier.images[5].boxes[0].present, earlier.images[5].reviewed = False, True
    assert slots_in_new() == [[], [5]]


def test_keep_goes_on_when_every_box_of_an_object_was_rejected(discover):
    examples = [Example(photo(**{name: 0}), SLOTS[0], name=name) for name in ("red", "blue")]
    earlier = discover(RED_AND_BLUE[:3], examples=examples)
    for image in earlier.images:
        image.boxes[0].present, image.reviewed = False, True
    with pytest.warns(UserWarning, match="no box of 'red'"):
        found = discover(RED_AND_BLUE[3:4], keep=earlier)
    assert [image.boxes for image in found.images[:3]] == [image.boxes for image in earlier.images]
    assert (slots(found.images[3], 0), slots(found.images[3], 1)) == ([], [4])
    assert slots(discover(RED_AND_BLUE[3:4], keep=found, examples=examples[:1]).images[3]) == [3]


@pytest.mark.parametrize("is_marked", [False, True])
def test_an_example_overrules_a_rejected_box(discover, photos, is_marked):
    earlier = discover(photos)
    box, earlier.images[0].reviewed = earlier.images[0].boxes[0], True
    box.present, box.checked = False, is_marked
    found = discover(photos, keep=earlier, examples=["0.png:9,17,40,48"])
    [box] = found.images[0].boxes
    assert (box.xyxy, box.present, box.checked) == ((9, 17, 40, 48), True, True)
