import signal
import warnings
from itertools import count

import pytest

from cliquekit import InputError, vision
from cliquekit.vision.discovery.objects.localiser import Localiser

from scenes import photo, slots, write_photos


def test_copies_of_one_photo_are_too_few(discover):
    with pytest.raises(InputError, match="at least two"):
        discover([photo(red=0), photo(red=0)])


def test_ctrl_c_keeps_what_was_done_and_a_rerun_resumes(discover, squares, photos):
    write_photos(photos, range(12))
    with pytest.raises(KeyboardInterrupt) as caught:
        discover(
            photos, callback=lambda done, total: done == 3 and signal.raise_signal(signal.SIGINT)
        )
    partial = caught.value.result
    n_done = len(partial.images)  # images under way are finished first
    assert 3 <= n_done == 12 - len(partial.skipped) < 12
    assert all(slots(image) == [int(image.path[:-4]) % 6] for image in partial.images)
    progress = []
    discover(photos, callback=lambda done, total: progress.append(done)).save(photos / "out")
    assert (len(squares.seen), progress) == (12, list(range(n_done + 1, 13)))
    with pytest.warns(UserWarning, match="covers more images"):
        partial.save(photos / "out")
    assert len(vision.load(photos / "out/result-earlier-1.json").images) == 12


@pytest.mark.parametrize(
    "options",
    [{"n_objects": 0}, {"fps": 0}, {"recipe": "best"}, {"recipe": "paper", "ranking": "size"}],
)
def test_bad_options(discover, photos, options):
    with pytest.raises(InputError, match="must be"):
        discover(photos, **options)


@pytest.mark.parametrize("is_kept", [False, True])
def test_ctrl_c_while_boxing_keeps_the_whole_images(discover, photos, monkeypatch, is_kept):
    kept = discover(photos) if is_kept else None
    localise, calls = Localiser.localise, count(1)

    def localise_until_interrupted(self, image, other_boxes, **options):
        # Only the second object has a box to avoid, so this strikes in the middle of an image.
        if len(other_boxes) and next(calls) == 4:
            raise KeyboardInterrupt
        return localise(self, image, other_boxes, **options)

    monkeypatch.setattr(Localiser, "localise", localise_until_interrupted)
    with pytest.raises(KeyboardInterrupt) as caught, warnings.catch_warnings(action="ignore"):
        discover(photos, n_objects=2, keep=kept)
    partial = caught.value.result
    assert [len(image.boxes) for image in partial.images] == [2] * 3 + [1] * 3 * is_kept
    assert [entry.path for entry in partial.skipped] == ["3.png", "4.png", "5.png"]
    partial.images[0].boxes[1].present = partial.images[0].reviewed = True  # one to learn from
    with warnings.catch_warnings(action="ignore"):
        whole = discover(photos, n_objects=2, keep=partial)
    assert ([len(image.boxes) for image in whole.images], whole.skipped) == ([2] * 6, [])
    assert whole.images[:3] == partial.images[:3]


def test_a_seed_of_none_is_drawn_and_kept_and_a_faulty_one_named(discover, squares, photos):
    for seed in (-1, "one", float("nan")):
        with pytest.raises(ValueError, match="seed must be a whole number from 0, or None"):
            discover(photos, seed=seed)
    assert not squares.seen
    found = discover(photos, seed=None)
    assert discover(photos, seed=found.settings["seed"]).images == found.images
