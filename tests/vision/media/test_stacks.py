"""TIFFs of several pages."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from cliquekit import InputError, vision
from cliquekit.vision.datasets.reading import read_dataset
from cliquekit.vision.datasets.scoring.evaluation import score_result
from cliquekit.vision.media import stacks
from cliquekit.vision.media.images import ImageRef, decode_all

from scenes import RED_AND_BLUE, photo, slots

PAGES = [np.asarray(photo(red=i)) for i in range(3)]


def write_tiff(path, *images):
    """Each image is an array, or an array and its options."""
    with tifffile.TiffWriter(path) as tiff:
        for image in images:
            pixels, options = image if isinstance(image, tuple) else (image, {})
            tiff.write(pixels, metadata=None, **options)
    return path


def test_pages_are_frames_from_discovery_to_export(discover, tmp_path):
    with ThreadPoolExecutor(2) as workers:
        found = discover(write_tiff(tmp_path / "a.tif", *PAGES), fps=0.1, executor=workers)
    assert [(image.frame, slots(image)) for image in found.images] == [(i, [i]) for i in range(3)]
    found.save(tmp_path / "out")
    vision.load(tmp_path / "out").save(tmp_path / "out")
    assert (tmp_path / "out/report.html").read_text("utf-8").count("data:image/jpeg") == 3
    found.export(tmp_path / "out", "voc", val=0)
    annotations = sorted((tmp_path / "out/voc/Annotations").iterdir())
    assert [path.stem for path in annotations] == ["a_000000", "a_000001", "a_000002"]
    annotations[0].rename(annotations[0].with_stem("a"))
    [score] = score_result(found, read_dataset(tmp_path / "out/voc"), None)
    assert (score.corloc, score.ap50, score.n_images) == (100, 100, 3)
    assert discover([tmp_path / "a.tif", photo(red=4)], keep=found).images[:3] == found.images


@pytest.mark.parametrize(
    ("example", "page"), [("a.tif@1:120,16,152,48", 1), ("a.tif:64,16,96,48", 0)]
)
def test_an_example_on_a_page(discover, tmp_path, example, page):
    path = write_tiff(tmp_path / "a.tif", *map(np.asarray, RED_AND_BLUE[:3]))
    found = discover(path, examples=[example])
    assert [slots(image) for image in found.images] == [[1], [2], [3]]
    assert [image.frame for image in found.images if image.reviewed] == [page]
    with pytest.raises(InputError, match="no page 3"), pytest.warns(UserWarning, match="skipped"):
        discover(path, examples=["a.tif@3:64,16,96,48"])


MARKED = (PAGES[1][:30, :30], {"subfiletype": 1})
MASK = (PAGES[0][..., 0] > 0, {"subfiletype": 4, "photometric": "mask"})
TILED = [(PAGES[0][::step, ::step], {"tile": (16, 16)}) for step in (1, 2, 4)]


@pytest.mark.parametrize(
    "images",
    [
        [PAGES[0]],
        [PAGES[0], MARKED, MASK],
        [MARKED, PAGES[0]],
        TILED,
        [PAGES[0], PAGES[0][::2, ::2]],
    ],
    ids=["alone", "marked", "thumbnail first", "pyramid", "unmarked"],
)
def test_one_page_stays_a_photo(discover, tmp_path, images):
    image = discover([write_tiff(tmp_path / "a.tif", *images), photo(red=1)]).images[0]
    assert (image.frame, image.width, slots(image)) == (None, 160, [0])


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}])
def test_pages_may_differ_and_come_in_any_order(tmp_path, options):
    pages = [PAGES[0], PAGES[1][::2, ::2], PAGES[2], PAGES[1]]
    stored = [pages[0], pages[1], pages[2].astype(np.uint16) * 4, pages[3].astype(np.uint16) * 16]
    images = [(each, options) for each in stored]
    path = write_tiff(tmp_path / "a.tif", images[0], MARKED, *images[1:])
    assert stacks.count_pages(path) == 4
    order = [0, 1, 2, 3, 3, 1]
    for number, image in zip(order, decode_all(ImageRef(path, n) for n in order), strict=True):
        assert np.array_equal(image, pages[number])


def test_a_stack_that_is_cut_short_gives_its_whole_pages(discover, tmp_path):
    path = write_tiff(tmp_path / "a.tif", *PAGES, PAGES[0])
    path.write_bytes(path.read_bytes()[: 5 * PAGES[0].size // 2])
    with pytest.warns(UserWarning) as caught:  # noqa: PT030, as Pillow warns too
        assert [image.frame for image in discover(path).images] == [0, 1]
    assert any("a.tif@2: the file is cut short" in str(each.message) for each in caught)


def test_the_limit_holds_for_every_page(tmp_path, monkeypatch):
    monkeypatch.setenv("CLIQUEKIT_MAX_PIXELS", "10000")
    path = write_tiff(tmp_path / "a.tif", PAGES[0][:50, :50], PAGES[1])
    assert "CLIQUEKIT_MAX_PIXELS" in str(next(decode_all([ImageRef(path, 1)])))
