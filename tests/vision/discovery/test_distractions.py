"""What is common to the images, and yet not the object; and what must not change the boxes."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from cliquekit import InputError, vision
from cliquekit.vision.discovery.collection import Collection
from cliquekit.vision.discovery.params import DiscoveryParams, SampleParams
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.features.stages import Stage
from cliquekit.vision.features.tiles import make_tiled_stage

from scenes import PALETTE, RED_AND_BLUE, SLOTS, photo, slots

BAR = 40


def shifted(slot):
    return tuple(np.add(SLOTS[slot], (0, BAR) * 2))


def test_networks_see_no_bars_and_boxes_are_of_the_whole_image(discover, squares):
    barred = [ImageOps.expand(photo(red=n), (0, BAR)) for n in range(6)]
    found = discover(barred)
    assert all(image.height == pytest.approx(120, abs=3) for image in squares.seen)
    for number, image in enumerate(found.images):
        assert image.boxes[0].xyxy == pytest.approx(shifted(number), abs=0.2)
    assert discover(barred).images == found.images
    assert len(squares.seen) == 6


def test_an_example_that_reaches_into_a_bar_stands_as_drawn(discover):
    barred = [ImageOps.expand(photo(red=n, blue=n + 1), (0, BAR)) for n in range(6)]
    found = discover(barred, examples=[vision.Example(barred[0], (64, 35, 96, 88))])
    assert found.images[0].boxes[0].xyxy == (64, 35, 96, 88)
    assert found.images[2].boxes[0].xyxy == pytest.approx(shifted(3), abs=0.2)


def test_what_was_cached_of_the_whole_image_is_not_taken_for_the_picture(discover, squares):
    barred = [ImageOps.expand(photo(red=n), (0, BAR)) for n in range(6)]
    cache = discover([photo(red=0), photo(red=1)])._cache
    whole = Extractor(
        [squares.recipe.patch_stage], cache, vision.runs.check_resources("cpu", 1, None)
    )
    whole.extract(vision.runs.Run(barred, None, 1, whole).input_refs)
    assert discover(barred).images[4].boxes[0].xyxy == pytest.approx(shifted(4), abs=0.2)


def test_a_translucent_logo_is_not_the_object(discover):
    random, images = np.random.default_rng(0), []
    for number in range(8):
        shades = random.integers(100, 156, (6, 8), np.uint8)
        image = Image.fromarray(shades).resize((160, 120), Image.Resampling.NEAREST).convert("RGB")
        pen = ImageDraw.Draw(image)
        pen.rectangle(SLOTS[5], (8 * number, 8 * number, 255))
        if number:
            pen.rectangle(SLOTS[number % 5], PALETTE["red"])
        images.append(image)
    found = discover(images)
    assert [slots(image) for image in found.images[1:]] == [[n % 5] for n in range(1, 8)]


def test_a_runner_up_can_be_boxed_instead(discover, tmp_path):
    first = discover(RED_AND_BLUE)
    first.save(tmp_path)
    assert vision.load(tmp_path).runners_up == first.runners_up
    for runner_up in first.runners_up:
        second = discover(RED_AND_BLUE, runner_up=runner_up.number)
        assert all(second[place].boxes[0].xyxy == xyxy for place, xyxy in runner_up.boxes)
        assert slots(second[0]) != slots(first[0])
        assert second.runners_up[0].number == 0
    assert len(first.runners_up) == 2
    with pytest.raises(InputError, match="no runner-up 3: these images have 2"):
        discover(RED_AND_BLUE, runner_up=3)
    with pytest.raises(InputError, match="only for one object"):
        discover(RED_AND_BLUE, runner_up=1, n_objects=2)


def test_formats_names_and_order_do_not_change_the_sample(discover, squares, tmp_path, monkeypatch):
    recipe = replace(squares.recipe, params=DiscoveryParams(sample=SampleParams(size=5)))
    images = [photo(red=n, blue=n + 1 + n // 6) for n in range(12)]
    samples, hold = [], Collection.hold
    monkeypatch.setattr(Collection, "hold", lambda c, ref: samples.append(ref.path) or hold(c, ref))
    results = []
    for folder, suffixes, order in (("a", [".png"], 1), ("b", [".bmp", ".tif", ".png"], -1)):
        (tmp_path / folder).mkdir()
        paths = [tmp_path / folder / f"{n}{suffixes[n % len(suffixes)]}" for n in range(12)]
        for image, path in zip(images, paths, strict=True):
            image.save(path)
        found = discover(paths[::order], recipe=recipe)
        results.append({image.path.split(".")[0]: image.boxes for image in found})
    assert [path.stem for path in samples[:5]] == [path.stem for path in samples[5:]]
    assert results[0] == results[1]


@pytest.mark.filterwarnings("ignore:the images seem to have nothing")
def test_tiles_are_searched_when_nothing_large_is_common(discover, squares):
    def shrinking(images, earlier):  # as a network does, which then misses what is tiny
        small = [image.resize((160, 120), Image.Resampling.NEAREST) for image in images]
        return squares.run(small, earlier)

    def only_regions(*batch):
        return [{key: e[key] for key in e if key != "patches"} for e in shrinking(*batch)]

    recipe = squares.with_stage(replace(squares.recipe.patch_stage, load=lambda _: shrinking))
    closer = squares.with_stage(make_tiled_stage(Stage("regions", lambda _: only_regions)))
    closer = replace(closer, patch_stage=recipe.patch_stage, embedders=closer.embedders[:1])
    images, corners = [], [(60 + 70 * n, 230 + 20 * n) for n in range(7)]
    for number, corner in enumerate(corners):
        images += [photo(**{list(PALETTE)[2 + number]: number % 3}).resize((640, 480), 0)]
        images[-1].paste(PALETTE["red"], (*corner, corner[0] + 26, corner[1] + 26))
    assert discover(images, recipe=recipe).warnings
    found = discover(images, recipe=replace(recipe, tiled=closer))
    assert (found.warnings, found.settings["tiles"]) == ([], True)
    assert [image.boxes[0].xyxy[:2] for image in found] == [
        pytest.approx(c, abs=4) for c in corners
    ]
