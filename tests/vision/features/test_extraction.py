from contextlib import nullcontext

import pytest

from cliquekit.vision.features import worker
from cliquekit.vision.features.stages import Stage
from cliquekit.vision.models import hardware

from scenes import photo, slots


def test_batches_give_the_same_boxes(discover, photos, monkeypatch):
    monkeypatch.setattr(hardware, "share_device", lambda *_: nullcontext((1, 4)))  # as on a GPU
    (photos / "2-broken.png").write_text("no image")
    with pytest.warns(UserWarning, match="skipped"):
        assert [slots(image) for image in discover(photos).images] == [[i] for i in range(6)]


def test_the_cache_goes_by_content(discover, squares, photos, tmp_path):
    expected = discover(photos)
    (photos / "0.png").rename(photos / "0-renamed.png")
    discover(photos, all_instances=True, examples=["1.png:64,16,96,48"])
    assert len(squares.seen) == 6
    for entry in (tmp_path / "cache").rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert [i.boxes for i in discover(photos).images] == [i.boxes for i in expected.images]
    assert len(squares.seen) == 12


def test_an_unwritable_cache_only_warns(discover, photos):
    with pytest.warns(UserWarning, match="cannot write to the cache"):
        assert len(discover(photos, cache_dir=photos / "0.png").images) == 6


def test_a_photo_that_changes_during_the_run_does_not_poison_the_cache(discover, photos):
    original = (photos / "5.png").read_bytes()
    with pytest.warns(UserWarning, match="not the file that the run began with"):
        discover(photos, callback=lambda done, _: done == 1 and photo(red=0).save(photos / "5.png"))
    (photos / "5.png").write_bytes(original)
    assert slots(discover(photos).images[5]) == [5]


def test_a_worker_unloads_the_networks_that_lie_idle(monkeypatch):
    loaded, resident = [], worker.Worker()
    one, other = (Stage(key, lambda _, key=key: loaded.append(key)) for key in "ab")
    monkeypatch.setattr(worker, "_IDLE_SECONDS", -1)
    for stage in (one, one, other, one):
        resident.run([stage], "cpu", [])
        resident.load_network(stage, "cpu")
    assert loaded == ["a", "b", "a"]
