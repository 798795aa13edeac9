"""Images of more ground, or of more pixels, than those that a detector was learnt from."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.transform import Affine

from cliquekit import vision
from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.records import Box, DoneRegion, LabelledImage
from cliquekit.vision.learning.windows import join_windows, lay_windows
from cliquekit.vision.media import rasters
from cliquekit.vision.models.few_shot.backbone import Backbone

from scenes import SIZE, SLOTS, learn_colours, photo

pytestmark = pytest.mark.slow

TILE = photo(red=[0, 4], blue=[1, 2, 3], green=5)


def make_mosaic(n_across, tile=TILE):
    return Image.fromarray(np.tile(np.asarray(tile), (n_across, n_across, 1)))


def list_true_boxes(n_across):
    corners = [(x * SIZE[0], y * SIZE[1]) for y in range(n_across) for x in range(n_across)]
    return [
        Box(int(slot in (1, 2, 3)), tuple(np.add(SLOTS[slot], corner * 2).tolist()), checked=True)
        for corner in corners
        for slot in range(5)
    ]


def count_boxes(result):
    return [
        [sum(box.present for box in image.boxes_of(result.names.index(n))) for n in ("red", "blue")]
        for image in result.images
    ]


def write_geotiff(path, image, metres):
    pixels = np.asarray(image).transpose(2, 0, 1)
    place = {"crs": "EPSG:32617", "transform": Affine(metres, 0, 500_000, 0, -metres, 3e6)}
    size = {"width": image.width, "height": image.height, "count": 3, "dtype": "uint8"}
    with rasterio.open(path, "w", driver="GTiff", tiled=True, **size, **place) as file:
        file.write(pixels)
    return path


def label_image(path, own_boxes, **marks):
    with Image.open(path) as pixels:
        image = LabelledImage(path.name, None, *pixels.size, own_boxes, **marks)
    return vision.Discovery(path.parent, ["red", "blue"], images=[image])


def test_more_ground_is_told_from_more_pixels(detector):
    sharper = TILE.resize((640, 480), Image.Resampling.NEAREST)
    found = detector.detect([make_mosaic(4), sharper, make_mosaic(2), TILE.resize((80, 60))])
    assert count_boxes(found) == [[32, 48], [2, 3], [8, 12], [2, 3]]


def test_windows_resume_from_the_cache_and_spread_over_an_executor(detector, tmp_path, monkeypatch):
    make_mosaic(3).save(path := tmp_path / "mosaic.png")
    counts = []

    def interrupt(done, total):
        counts.append((done, total))
        if total > 9 and done > 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detector.detect(path, cache_dir=tmp_path / "cache", callback=interrupt)
    n_left, rerun = counts[-1][1] - counts[-1][0], []
    with ThreadPoolExecutor(2) as executor:
        options = {"cache_dir": tmp_path / "cache", "callback": lambda *each: rerun.append(each)}
        found = detector.detect(path, executor=executor, **options)
    assert count_boxes(found) == [[18, 27]]
    assert len(rerun) <= n_left
    monkeypatch.setattr(Backbone, "forward", None)
    assert detector.detect(path, cache_dir=tmp_path / "cache") == found


def test_a_georeference_gives_the_zoom_and_a_large_tiff_is_never_read_whole(tmp_path, monkeypatch):
    learn_colours(monkeypatch)
    monkeypatch.setattr(rasters, "LARGE_PIXELS", 100_000)
    monkeypatch.setattr(rasters.Raster, "read_whole", None)
    tile = write_geotiff(tmp_path / "tile.tif", TILE, 0.1)
    with pytest.warns(UserWarning, match="too rarely"):
        detector = vision.learn(label_image(tile, list_true_boxes(1), done=True))
    # Too few squares for a look to tell the zoom.
    sparse = Image.new("RGB", (1600, 1200), "grey")
    sparse.paste(photo(red=0), (1400, 1000))
    sharper = TILE.resize((640, 480), Image.Resampling.NEAREST)
    paths = [
        write_geotiff(tmp_path / f"{n}.tif", image, metres)
        for n, (image, metres) in enumerate(
            [(sparse, 0.1), (sharper, 0.025), (make_mosaic(5), 0.1)]
        )
    ]
    found = detector.detect(paths)
    assert count_boxes(found) == [[1, 0], [2, 3], [50, 75]]
    assert found[0].boxes[0].xyxy == pytest.approx((1408, 1016, 1440, 1048), abs=2)
    found.save(tmp_path / "out")
    assert found.export(tmp_path / "out", "counts,geojson,preview") == 3


def test_a_window_without_data_skips_the_network(detector, monkeypatch):
    monkeypatch.setattr(Backbone, "forward", None)
    assert count_boxes(detector.detect(Image.new("RGB", (900, 700), "white"))) == [[0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_each_object_is_counted_once_across_the_seams(seed):
    random = np.random.default_rng(seed)
    centres = np.mgrid[30:1000:47, 30:700:47].reshape(2, -1).T
    true = np.hstack([centres - 15, centres + 15])
    found = []
    for window in lay_windows((0, 0, 1020, 720), random.uniform(100, 400), 36):
        start, sides = (
            window.xyxy[:2] * 2,
            np.tile(np.subtract(window.xyxy[2:], window.xyxy[:2]), 2),
        )
        xyxy = ((true + random.uniform(-3, 3, true.shape) - start) / sides).clip(0, 1)
        xyxy = xyxy[(xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)]  # objects that are cut off too
        found.append((window, Detections(xyxy, random.random(len(xyxy)))))
    overlaps = Detections(true).iou(join_windows(found, np.zeros((1, 1))))
    assert overlaps.shape == (len(true), len(true))
    assert (overlaps.max(axis=1) > 0.5).all()


def join_seen_parts(true, side, overlaps):
    """Join the boxes of windows that each see their part of the `true` objects, a little off."""
    random, found = np.random.default_rng(0), []
    for window in lay_windows((0, 0, 1020, 720), side, 36):
        xyxy = boxes.to_shares(true.xyxy + random.uniform(-2, 2, true.xyxy.shape), window.xyxy)
        seen = true.replace(xyxy=xyxy.clip(0, 1), scores=random.uniform(0.4, 1, len(true)))
        found.append((window, seen[(boxes.measure_sides(seen.xyxy) > 0.02).all(axis=1)]))
    return join_windows(found, overlaps)


@pytest.mark.parametrize("side", [100, 150, 230, 400])
def test_an_object_larger_than_a_window_gets_one_box(side):
    xyxy = [(20, 30, 600, 400), (610, 30, 1000, 400), (40, 450, 980, 490), (300, 520, 420, 700)]
    true = Detections([*xyxy, (200, 200, 230, 230)], classes=[0, 0, 0, 0, 1])
    ious = true.iou(join_seen_parts(true, side, np.zeros((2, 2))))
    assert ious.shape == (5, 5)
    assert (ious.max(axis=1) > 0.75).all()


def test_classes_that_may_overlap_both_stay_on_a_seam():
    corners = np.mgrid[10:980:47, 10:680:47].reshape(2, -1).T
    xyxy = [np.hstack([corners, corners + sides]) for sides in ((30, 30), (30, 16))]
    true = Detections(np.vstack(xyxy), classes=np.repeat([0, 1], len(corners)))
    joined = join_seen_parts(true, 200, np.array([[0, 0.8], [0.8, 0]]))
    assert np.bincount(joined.classes).tolist() == [len(corners)] * 2


def test_a_late_image_of_more_ground_is_still_detected_in_windows(detector):
    photos = [photo(red=[n, n + 2], blue=n + 1) for n in range(6)]
    sharper = [image.resize((640, 480), Image.Resampling.NEAREST) for image in photos]
    assert count_boxes(detector.detect([*sharper, make_mosaic(4)])) == [[2, 1]] * 6 + [[32, 48]]


def test_one_labelled_image_is_cross_validated_on_its_quarters(tmp_path):
    make_mosaic(2).save(path := tmp_path / "tile.png")
    report = vision.learn(label_image(path, list_true_boxes(2), done=True)).report
    keys = ("n_boxes", "n_images", "precision", "recall", "count_error", "count_bias")
    assert [[row[key] for key in keys] for row in report] == [
        [8, 1, 100, 100, 0, 0],
        [12, 1, 100, 100, 0, 0],
    ]


def test_a_done_region_teaches_the_rest_of_its_image(tmp_path):
    make_mosaic(8).save(path := tmp_path / "mosaic.png")
    region = DoneRegion((0, 0, 320, 240), (0, 1))
    own = [box for box in list_true_boxes(8) if region.has_centre_of(box)]
    labels = label_image(path, own, done_regions=[region])
    labels.save(tmp_path / "out")
    detector = vision.learn(tmp_path / "out")
    assert [row["recall"] for row in detector.report] == [100, 100]

    found = detector.detect(path, keep=tmp_path / "out")
    assert count_boxes(found) == [pytest.approx([128, 192], rel=0.05)]
    assert {box.xyxy for box in found[0].boxes if region.has_centre_of(box)} == {
        box.xyxy for box in own
    }
    assert found[0].done_regions == [region]
