"""The squares' own stage stands for the slow networks, and a faulty copy for the quick ones."""

from dataclasses import replace

import pytest

from cliquekit.vision.discovery.params import DiscoveryParams, SampleParams
from cliquekit.vision.features.stages import Stage

from scenes import photo, see_squares, slots

N_SAMPLED = 8
IMAGES = [photo(red=n, **{("blue", "green", "cyan")[n % 3]: n + 1 + n // 6}) for n in range(30)]


@pytest.fixture
def with_shortcut(squares):
    def build(see):
        quick = Stage("quick", lambda _: lambda images, _: [*map(see, images)])
        params = DiscoveryParams(sample=SampleParams(size=N_SAMPLED))
        shortcut = replace(squares.with_stage(quick), params=params, cost=0.3)
        return replace(squares.recipe, params=params, shortcuts=(shortcut,), patch_stage=quick)

    return build


def test_only_the_sample_and_the_doubtful_images_get_every_network(
    discover, squares, with_shortcut
):
    stranger, counts = photo(yellow=0), []
    found = discover(
        [*IMAGES, stranger],
        recipe=with_shortcut(see_squares),
        callback=lambda n, _: counts.append(n),
    )
    assert [slots(image) for image in found] == [[n % 6] for n in range(30)] + [[]]
    assert stranger.tobytes() in [image.tobytes() for image in squares.seen]
    assert len(squares.seen) < 15
    assert counts == sorted({*counts})
    assert counts[-1] == 31
    scores = [image.boxes[0].score for image in found[:30]]
    assert max(scores) - min(scores) < 0.1


def test_a_shortcut_that_boxes_otherwise_is_not_taken(discover, squares, with_shortcut):
    def see_askew(image):
        found = see_squares(image)
        return found | {"xyxy": (found["xyxy"] + [0, 0, 0.15, 0]).clip(max=1).astype("f4")}

    found = discover(IMAGES, recipe=with_shortcut(see_askew))
    assert len(squares.seen) == 30
    assert {image.boxes[0].xyxy[2] - image.boxes[0].xyxy[0] for image in found} == {32}


def test_ctrl_c_in_the_shortcut_keeps_the_boxes_so_far(discover, with_shortcut):
    def interrupt(n_done, _):
        if n_done == 15:
            raise KeyboardInterrupt

    recipe = with_shortcut(see_squares)
    with pytest.raises(KeyboardInterrupt) as caught:
        discover(IMAGES, recipe=recipe, callback=interrupt)
    assert N_SAMPLED < len(caught.value.result) == 30 - len(caught.value.result.skipped) < 30
    assert [slots(image) for image in discover(IMAGES, recipe=recipe)] == [
        [n % 6] for n in range(30)
    ]
