from dataclasses import replace

import pytest

from cliquekit.vision.discovery.params import DiscoveryParams, SampleParams

from scenes import PALETTE, RED_AND_BLUE, photo, slots


def test_images_beyond_the_sample_are_boxed_too(discover, squares, photos):
    recipe = replace(squares.recipe, params=DiscoveryParams(sample=SampleParams(size=3)))
    found = discover(photos, recipe=recipe)
    assert [slots(image) for image in found.images] == [[i] for i in range(6)]


def test_strangers_are_absent_and_copies_do_not_hijack(discover, photos):
    for copy in range(10):
        photo(white=0).save(photos / f"stranger-{copy}.png")
    found = discover(photos)
    assert [slots(image) for image in found.images] == [[i] for i in range(6)] + [[]] * 10
    assert all(len(image.boxes) == 1 for image in found.images)


def test_a_burst_longer_than_the_sample_keeps_its_boxes_but_does_not_hijack(discover, photos):
    for shot in range(80):
        image = photo(white=0)
        image.putpixel((70 + shot, 60), (120, 120, 120))
        image.save(photos / f"burst-{shot}.png")
    found = discover(photos)
    assert [slots(image) for image in found.images] == [[i] for i in range(6)] + [[]] * 80
    assert all(len(image.boxes) == 1 for image in found.images)


def test_nothing_in_common(discover):
    with pytest.warns(UserWarning, match="nothing in common"):
        found = discover([photo(**{colour: i}) for i, colour in enumerate(list(PALETTE)[1:])])
    assert len(found.warnings) == 1


def test_several_objects_are_different_things(discover):
    found = discover(RED_AND_BLUE, n_objects=2)
    assert found.names == ["object", "object_2"]
    tracks = {tuple(slots(image, number)[0] for image in found.images) for number in (0, 1)}
    assert tracks == {(0, 1, 2, 3, 4, 5), (1, 2, 3, 4, 5, 0)}


def test_all_instances(discover):
    images = [photo(red=[0, 4, 5], blue=1), photo(red=2, green=0), photo(red=[1, 3])]
    found = discover(images, all_instances=True)
    assert [sorted(slots(image)) for image in found.images] == [[0, 4, 5], [2], [1, 3]]


def test_a_fixed_cameras_background_does_not_win(discover):
    frames = [photo(blue=[0, 1], green=2, red=3 + i) for i in range(3)]
    assert [slots(image) for image in discover(frames).images] == [[3], [4], [5]]


@pytest.mark.filterwarnings("error")
def test_a_fixed_cameras_empty_frames_are_absent(discover):
    empty = [photo(blue=[0, 1], green=2).point(lambda x, d=shade: x - d) for shade in range(6)]
    found = discover(empty + [photo(blue=[0, 1], green=2, red=3 + i) for i in range(3)])
    assert [slots(image) for image in found.images] == [[]] * 6 + [[3], [4], [5]]
