"""The cache's size limit."""

import os
import time

import numpy as np
import pytest

from cliquekit import InputError
from cliquekit.vision.features.cache import Cache

ENTRY = {"values": np.zeros(100_000, np.uint8)}


def fill_long_ago(folder, n_entries):
    """Entry 0 is the oldest."""
    cache = Cache(folder)
    for number in range(n_entries):
        cache.put((number,), ENTRY)
        os.utime(cache._locate_entry((number,)), (time.time() - 1000 + number,) * 2)


def test_the_entries_go_that_were_used_longest_ago(tmp_path, monkeypatch):
    fill_long_ago(tmp_path, 12)
    (other := tmp_path / "features/mine.npz").write_bytes(b"not an entry")
    monkeypatch.setenv("CLIQUEKIT_CACHE_GB", "0.001")
    cache = Cache(tmp_path)
    assert cache.get((0,))
    cache.put((12,), ENTRY)
    assert [n for n in range(13) if cache.has((n,))] == [0, *range(5, 13)]
    assert other.exists()


def test_a_run_keeps_all_that_it_uses_and_the_next_one_makes_room(tmp_path, monkeypatch):
    monkeypatch.setenv("CLIQUEKIT_CACHE_GB", "0.001")
    cache = Cache(tmp_path)
    for number in range(20):
        cache.put((number,), ENTRY)
    assert all(cache.has((number,)) for number in range(20))
    for path in tmp_path.rglob("*.npz"):
        os.utime(path, (time.time() - 60,) * 2)
    Cache(tmp_path).put(("new",), ENTRY)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.npz")) < 1e6


@pytest.mark.parametrize("limit", ["0", "nan", "10GB"])
def test_a_wrong_limit_is_named(limit, monkeypatch):
    monkeypatch.setenv("CLIQUEKIT_CACHE_GB", limit)
    with pytest.raises(InputError, match="CLIQUEKIT_CACHE_GB must be a number"):
        Cache(None)
