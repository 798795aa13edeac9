import pytest

from cliquekit import InputError, vision
from cliquekit.vision import Example

from scenes import RED_AND_BLUE, SLOTS, SquareRecipe, photo, slots, write_video


def test_examples_choose_and_name_the_objects(discover, tmp_path):
    for number, image in enumerate(RED_AND_BLUE):
        image.save(tmp_path / f"a=b@{number}.png")
    examples = [f"leaf={tmp_path}/a=b@0.png:9,70,41,103", "sky=a=b@1.png:120,16,152,48"]
    found = discover(tmp_path, examples=examples)
    assert found.names == ["leaf", "sky"]
    assert found.images[0].boxes[0].xyxy == (9, 70, 41, 103)
    assert [slots(image, 0) for image in found.images] == [[3], [4], [5], [0], [1], []]
    assert [slots(image, 1) for image in found.images] == [[1], [2], [3], [4], [5], [0]]


def test_an_example_from_outside_labels_a_single_image(discover):
    found = discover([RED_AND_BLUE[2]], examples=[Example(photo(blue=0), SLOTS[0])])
    assert [slots(image) for image in found.images] == [[3]]


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ("0.png", "not of the form"),
        ("0.png:1,2,3", "not of the form"),
        ("9.png:1,2,30,40", "does not exist"),
        ("0.png:10,10,900,40", "160 x 120"),
        ("0.png:50,50,20,20", "left, top, right and bottom"),
        ("0.png:0.1,0.1,0.5,0.5", "in pixels"),
        ("0.png@3:1,2,30,40", "for a video, and only then"),
    ],
)
def test_bad_examples(discover, photos, example, message):
    with pytest.raises(InputError, match=message):
        discover(photos, examples=[example])


def test_an_example_that_no_image_shows_is_not_replaced_by_a_commoner_thing(discover, photos):
    with pytest.warns(UserWarning, match="no image seems to show"):
        found = discover(
            [photos / "0.png", photos / "1.png"], examples=[Example(photo(cyan=0), SLOTS[0])]
        )
    assert [slots(image) for image in found.images] == [[], []]


def test_an_example_on_a_video_frame(discover, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", RED_AND_BLUE * 2)
    found = discover(clip, examples=[f"{clip}@1:120,16,152,48"])
    assert [slots(image) for image in found.images] == [[1], [0], [5]]
    with pytest.raises(InputError, match="no frame 99"), pytest.warns(UserWarning, match="skipped"):
        discover(clip, examples=[f"{clip}@99:120,16,152,48"])


def test_a_tiny_example_costs_a_warning(discover, photos):
    with pytest.warns(UserWarning, match="20,30,22,31 in .*0.png is under 2 pixels"):
        found = discover(photos, examples=["0.png:20,30,22,31", "1.png:64,16,96,48"])
    assert [slots(image) for image in found.images[1:]] == [[1], [2], [3], [4], [5]]


def test_named_examples_compete_for_look_alikes(tmp_path):
    examples = [Example(photo(**{name: 0}), SLOTS[0], name=name) for name in ("red", "magenta")]
    images = [photo(red=1), photo(magenta=2), photo(red=[3, 4], magenta=5)]
    recipe = SquareRecipe(look_alikes=("red", "magenta")).recipe
    options = {"recipe": recipe, "all_instances": True, "cache_dir": tmp_path}
    alone = vision.discover(images, examples=examples[:1], **options)
    assert slots(alone.images[1]) == [2]
    found = vision.discover(images, examples=examples, **options)
    assert [sorted(slots(image, 0)) for image in found.images] == [[1], [], [3, 4]]
    assert [slots(image, 1) for image in found.images] == [[], [2], [5]]
