"""The default recipe on real photos: the synthetic ones would pass with a broken objective."""

import warnings

import pytest

from cliquekit import vision
from cliquekit.vision.datasets.reading import read_dataset
from cliquekit.vision.datasets.scoring.evaluation import score_result

pytestmark = pytest.mark.slow

N_PHOTOS = 8
LEAST_CORLOC = 87.5  # one miss, which another processor's rounding might cause


def tuning_photos(folder, listing):
    """The held-out half, every second photo, stays unseen."""
    if listing is None:
        return sorted((folder / "JPEGImages").iterdir())[::2][:N_PHOTOS]
    stems = sorted((folder / "ImageSets/Collections" / listing).read_text("utf-8").split())
    return [folder / f"JPEGImages/{stem}.jpg" for stem in stems[::2][:N_PHOTOS]]


@pytest.mark.parametrize(
    ("collection", "listing", "true_class"),
    [
        ("novel/bloodcell", None, "WBC"),  # without selectivity, the many red cells win
        ("novel/sugar_beet", None, "all"),  # without saliency, the soil wins
        ("voc07", "horse.txt", "horse"),  # without similarity, other things stand out as much
    ],
)
def test_corloc_of_the_default_recipe(data, collection, listing, true_class):
    folder = data / "images" / collection
    with warnings.catch_warnings(action="error", category=UserWarning):
        found = vision.discover(tuning_photos(folder, listing))
    [score] = score_result(found, read_dataset(folder / "Annotations"), true_class)
    assert score.n_images == N_PHOTOS
    assert score.corloc >= LEAST_CORLOC


def test_a_close_up_that_fills_the_frame_is_present(data):
    photos = sorted((data / "images/novel/raccoon/JPEGImages").iterdir())[:N_PHOTOS]
    assert all(image.boxes[0].present for image in vision.discover(photos))
