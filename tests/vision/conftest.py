from functools import partial

import pytest

from cliquekit import vision

from scenes import SquareRecipe, write_photos


@pytest.fixture
def squares():
    return SquareRecipe()


@pytest.fixture
def discover(squares, tmp_path):
    return partial(
        vision.discover, recipe=squares.recipe, cache_dir=tmp_path / "cache", device="cpu"
    )


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")
