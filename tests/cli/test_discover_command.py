import pytest

from helpers import assert_clear_error, cliquekit, python
from scenes import write_photos

pytestmark = pytest.mark.slow


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos", [0, 1])


def test_too_little_input(photos, tmp_path):
    (tmp_path / "empty").mkdir()
    out = ("-o", tmp_path / "out")
    assert_clear_error(cliquekit("discover", tmp_path / "nowhere", *out), "nowhere: no such file")
    assert_clear_error(cliquekit("discover", tmp_path / "empty", *out), "no images")
    assert_clear_error(cliquekit("discover", photos / "0.png", *out), "at least two")
    assert not (tmp_path / "out").exists()


def test_a_bad_destination_is_refused_before_the_networks_run(photos, tmp_path):
    assert_clear_error(cliquekit("discover", photos, "-o", photos / "0.png"), "Choose another")
    assert_clear_error(
        cliquekit("discover", photos, "-o", tmp_path, "--export", "xml"), "coco, voc"
    )


def test_a_model_that_cannot_be_downloaded(photos, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    finished = cliquekit("discover", photos, "-o", tmp_path, "--cache-dir", tmp_path, **offline)
    assert_clear_error(finished, "facebook/dinov2-small", "internet connection", "hf download")


@pytest.mark.parametrize("module", ["PIL", "torch", "timm"])
def test_without_the_vision_extra(photos, tmp_path, module):
    script = f"import sys; sys.modules[{module!r}] = None; from cliquekit import cli; cli.main()"
    finished = python("-c", script, "discover", photos, "-o", tmp_path, "--cache-dir", tmp_path)
    assert_clear_error(finished, 'pip install ".[vision]"')
