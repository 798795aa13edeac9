"""Runs that are killed, fill the disk, or meet each other."""

import contextlib
import errno
import itertools
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cliquekit import vision

from helpers import PROJECT, python
from scenes import slots

pytestmark = pytest.mark.filterwarnings("ignore:cannot write to the cache")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_whichever_step_fails_every_output_is_old_or_new_and_a_rerun_ends_it(
    discover, photos, tmp_path, monkeypatch
):
    def write(found, folder):
        found.save(folder)
        found.export(folder, "yolo")
        return contents(folder)

    def parts(folder):
        export = next(path for path in (folder / "yolo", folder / "yolo.previous") if path.exists())
        return *((folder / name).read_bytes() for name in ("result.json", "report.html")), contents(
            export
        )

    later, out = discover(photos, name="new"), tmp_path / "out"
    write(discover(photos, name="old"), tmp_path / "old")
    expected = write(later, tmp_path / "new")
    for n_allowed in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "old", out)
        calls = itertools.count()

        def failing(function, calls=calls, n_allowed=n_allowed):
            def call(*arguments, **options):
                if next(calls) >= n_allowed:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return function(*arguments, **options)

            return call

        with monkeypatch.context() as patch, contextlib.suppress(OSError):
            for owner, name in [
                (os, "fsync"),
                (Path, "rename"),
                (Path, "replace"),
                (Path, "write_bytes"),
            ]:
                patch.setattr(owner, name, failing(getattr(owner, name)))
            patch.setattr(shutil, "rmtree", lambda *_, **__: None)  # a killed run tidies nothing
            write(later, out)
            break
        versions = zip(parts(out), parts(tmp_path / "old"), parts(tmp_path / "new"), strict=True)
        assert all(part in (old, new) for part, old, new in versions)
        assert write(later, out) == expected
    assert n_allowed > 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_rerun_resumes_after_kill_9(discover, squares, photos, tmp_path):
    script = """
import os, sys
from cliquekit import vision
from scenes import SquareRecipe
kill = lambda done, total: done == 3 and os.kill(os.getpid(), 9)
vision.discover(sys.argv[1], recipe=SquareRecipe().recipe, cache_dir=sys.argv[2], callback=kill)
"""
    assert python("-c", script, photos, tmp_path / "cache", cwd=PROJECT / "tests").returncode == -9
    assert [slots(image) for image in discover(photos).images] == [[i] for i in range(6)]
    assert len(squares.seen) <= 3


def test_a_full_disk_is_reported_with_the_files_name(discover, photos, tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    found = discover(photos)
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match=r"No space left.*result\.json"):
        found.save(tmp_path / "out")
    assert contents(tmp_path / "out") == {}


def test_two_runs_share_a_cache(discover, photos):
    with ThreadPoolExecutor(2) as runs, ThreadPoolExecutor(2) as workers:
        one, other = runs.map(lambda _: discover(photos, executor=workers), range(2))
    assert one.images == other.images
    assert [slots(image) for image in one.images] == [[i] for i in range(6)]


def test_exports_to_one_folder_take_turns(discover, photos, tmp_path):
    results = [discover(photos, name=name) for name in "abcd"]
    wholes = []
    for found in results:
        found.export(tmp_path / "alone", "voc,yolo")
        wholes.append(contents(tmp_path / "alone"))
    with ThreadPoolExecutor(4) as runs:
        counts = runs.map(lambda found: found.export(tmp_path / "out", "voc,yolo"), results * 3)
        assert set(counts) == {6}
    assert contents(tmp_path / "out") in wholes


def test_names_from_a_result_cannot_leave_the_export_folder(discover, photos, tmp_path):
    found = discover(photos, name="../../escape")
    for image in found.images:
        image.path = f"../photos/{image.path}"
    found.save(tmp_path / "out")
    before = contents(tmp_path)
    vision.load(tmp_path / "out").export(tmp_path / "a/b", "coco,voc,yolo,csv")
    assert {name[:4] for name in contents(tmp_path).keys() - before} == {"a/b/"}
