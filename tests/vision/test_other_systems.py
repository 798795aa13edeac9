"""What Windows, macOS and other people's programs do differently."""

import ntpath
import unicodedata
from pathlib import Path, PurePath, PureWindowsPath

import pytest
import torch
from huggingface_hub.utils import (
    are_progress_bars_disabled,
    disable_progress_bars,
    enable_progress_bars,
)
from PIL import Image

from cliquekit import InputError
from cliquekit._io import atomic
from cliquekit.vision.datasets.naming import make_unique_stems
from cliquekit.vision.datasets.pairing import pair_images
from cliquekit.vision.features import networks
from cliquekit.vision.labels import file
from cliquekit.vision.labels.records import LabelledImage
from cliquekit.vision.media import file_search
from cliquekit.vision.media import photos as decoding
from cliquekit.vision.media.images import ImageRef, find_common_folder

from scenes import write_photos


def test_a_result_on_another_drive_than_its_photos_has_an_absolute_root(monkeypatch):
    class OnWindows(PureWindowsPath):
        def resolve(self):
            return self

    written = []
    monkeypatch.setattr(file, "Path", OnWindows)
    monkeypatch.setattr(file, "os", type("os", (), {"path": ntpath}))
    monkeypatch.setattr(file, "write_atomically", lambda _, content: written.append(content))
    for root in ("D:/photos", "C:/photos"):
        file.write_encoded_result({"root": root}, [], OnWindows("C:/out/result.json"))
    assert b'"root": "D:/photos"' in written[0]
    assert b'"root": "../photos"' in written[1]


def test_photos_on_two_drives_get_a_message():
    refs = [ImageRef(PureWindowsPath(f"{drive}:/photos/1.jpg")) for drive in "Cd"]
    with pytest.raises(InputError, match="the drives C: and D:"):
        find_common_folder(refs)


def test_a_file_that_another_program_holds_for_a_moment_is_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def held(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(atomic, "_N_TRIES", 3)
    monkeypatch.setattr(Path, "replace", held)
    atomic.write_atomically(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


def test_exported_names_keep_their_letters_and_are_no_devices():
    paths = [
        unicodedata.normalize("NFD", "café.jpg"),
        "बिल्ली.jpg",
        "AUX.jpg",
        "con.1.jpg",
        "cone.jpg",
    ]
    stems = make_unique_stems([(path, None) for path in paths])
    assert stems == ["café", "बिल्ली", "AUX_", "con_.1", "cone"]


def test_an_accent_pairs_with_its_annotations_in_either_form():
    truth = LabelledImage("café.jpg", None, 0, 0, [])
    assert pair_images([PurePath(unicodedata.normalize("NFD", "café.jpg"))], [truth]) == {0: truth}


def test_bins_and_thumbnails_are_no_photos(photos):
    for name in ("$RECYCLE.BIN", "@eaDir"):
        write_photos(photos / name)
    assert len(file_search.collect_sources(photos)) == 6


def test_a_file_browsers_litter_is_no_edit_of_an_export(discover, photos, tmp_path):
    (found := discover(photos)).export(out := tmp_path / "out", "csv")
    for name in ("desktop.ini", "._boxes.csv"):
        (out / "csv" / name).touch()
    found.export(out, "csv")
    assert [path.name for path in out.glob("csv*")] == ["csv"]


def test_pillows_limit_rises_only_for_a_photo_that_needs_it(photos, monkeypatch):
    for before, after in [(10**6, 10**6), (1000, 160 * 120), (None, None)]:
        monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", before)
        assert decoding.decode_photo(photos / "0.png").size == (160, 120)
        assert after == Image.MAX_IMAGE_PIXELS


@pytest.mark.slow
def test_loading_a_network_keeps_the_callers_settings(request):
    request.addfinalizer(enable_progress_bars)
    disable_progress_bars()
    state = torch.get_rng_state()
    networks.make_dino_stage().load("cpu")
    assert are_progress_bars_disabled()
    assert torch.equal(torch.get_rng_state(), state)
