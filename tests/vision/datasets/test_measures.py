"""The exports of counts, sizes and map layers."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
from rasterio import Affine

from cliquekit import InputError, vision
from cliquekit.vision import masks
from cliquekit.vision.datasets.exporting.measuring import measure_ring, parse_pixel_size
from cliquekit.vision.labels.records import Box, LabelledImage, Skipped

from helpers import assert_clear_error, cliquekit
from scenes import photo

BOX = (10, 20, 30, 60)


def label_photo(folder, name, boxes, names=("tree",)):
    return vision.Discovery(folder, [*names], {}, [LabelledImage(name, None, 160, 120, boxes)])


def label_map(folder, crs, transform, name="map.tif"):
    shape = {"width": 160, "height": 120, "count": 3, "dtype": "uint8"}
    with rasterio.open(folder / name, "w", crs=crs, transform=transform, **shape) as file:
        file.write(np.asarray(photo()).transpose(2, 0, 1))
    label_photo(folder, name, [Box(0, BOX)]).export(folder / "out", "counts,geojson")
    return read_table(folder / "out", "objects").iloc[0], read_layer(folder / "out", "map")[0]


def read_table(folder, name):
    return pd.read_csv(folder / f"counts/{name}.csv")


def read_layer(folder, stem):
    return json.loads((folder / f"geojson/{stem}.geojson").read_bytes())["features"]


def test_every_image_has_a_row_and_only_a_true_zero_counts(discover, photos, tmp_path):
    found = discover(photos, name="tile")
    found.names += ["path", "=1+1"]
    found[0].boxes[0].present, found[1].left_out, found[2].done = False, True, True
    found.skipped.append(Skipped("bad.png", "cut short"))
    assert found.export(tmp_path, "counts,geojson") == 5
    assert (tmp_path / "counts/counts.csv").read_text("utf-8").split() == [
        *("path,frame,tile,path", "(class),'=1+1", "0.png,,0,,", "2.png,,1,0,0"),
        *("3.png,,1,,", "4.png,,1,,", "5.png,,1,,", "bad.png,,,,"),
    ]
    assert (len(read_table(tmp_path, "objects")), read_layer(tmp_path, "0")) == (4, [])


def test_a_result_with_no_box_has_counts(photos, tmp_path):
    label_photo(photos, "0.png", []).export(tmp_path, "counts")
    assert read_table(tmp_path, "counts")["tree"].tolist() == [0]


def test_sizes_come_from_the_mask_the_polygon_or_the_box(photos, tmp_path):
    ring = np.zeros((120, 160), bool)
    ring[20:60, 10:30], ring[30:40, 15:20] = True, False
    triangle = {"xyxy": [0, 0, 10, 10], "polygons": [[0, 0, 10, 0, 0, 10]]}
    boxes = [
        Box(0, BOX, mask=masks.encode_mask(ring)),
        Box(0, (0, 5, 20, 25), shape=triangle),
        Box(0, BOX),
    ]
    label_photo(photos, "0.png", boxes).export(tmp_path, "counts,geojson", pixel_size="0.5 um")
    table = read_table(tmp_path, "objects")[
        ["width", "height", "area", "unit", "area_of", "touches_edge"]
    ]
    assert table.to_numpy().tolist() == [
        [10, 20, 187.5, "um", "mask", False],
        [10, 10, 50, "um", "polygon", True],
        [10, 20, 200, "um", "box", False],
    ]
    features = read_layer(tmp_path, "0")
    areas = [[measure_ring(np.array(r)) for r in f["geometry"]["coordinates"]] for f in features]
    assert areas == [[800, -50], [200], [800]]
    assert features[0]["properties"]["classification"] == {"name": "tree"}
    assert np.min(features[0]["geometry"]["coordinates"][0], axis=0).tolist() == [10, 20]


def test_a_track_counts_once(tmp_path):
    tracks = [[1], [1, 2], [2, None], []]
    frames = [
        LabelledImage("a.mp4", n, 160, 120, [Box(0, BOX, track=track) for track in own])
        for n, own in enumerate(tracks)
    ]
    vision.Discovery(tmp_path, ["car"], {}, frames).export(tmp_path / "out", "counts")
    assert read_table(tmp_path / "out", "counts")["car"].tolist() == [1, 2, 2, 0]
    assert read_table(tmp_path / "out", "instances")["car"].tolist() == [3]


@pytest.mark.parametrize("name", ["map.tif", "map.png"])
def test_a_map_in_utm_lies_in_its_place_and_has_its_own_lengths(tmp_path, name):
    """The box's centre is where zone 17 has its origin: on the equator, at 81 degrees west."""
    transform = Affine(0.1, 0, 500_000 - 2, 0, -0.2, 8)
    row, feature = label_map(tmp_path, "EPSG:32617", transform, name)
    assert row[["width", "height", "area", "unit"]].tolist() == [2, 8, 16, "m"]
    assert row[["longitude", "latitude"]].tolist() == pytest.approx([-81, 0], abs=1e-9)
    ring = np.array(feature["geometry"]["coordinates"][0])
    assert ring.max(axis=0) == pytest.approx([-81 + 1 / 111_275, 4 / 110_530], abs=1e-8)
    assert measure_ring(ring) > 0


@pytest.mark.parametrize(
    ("crs", "transform", "sides"),
    [
        ("EPSG:3857", Affine(1, 0, 0, 0, -1, 8_399_738), (10, 20)),  # at 60 degrees north
        ("EPSG:4326", Affine(1e-5, 0, 10, 0, -1e-5, 60), (11.16, 44.56)),
        ("EPSG:2263", Affine(1, 0, 1e6, 0, -1, 2e5), (6.096, 12.19)),  # in feet
        ("EPSG:32617", Affine(0.6, 0.8, 5e5, 0.8, -0.6, 0), (20, 40)),  # turned
    ],
)
def test_sizes_are_metres_on_the_ground(tmp_path, crs, transform, sides):
    row, feature = label_map(tmp_path, crs, transform)
    assert [row.width, row.height, row.area] == pytest.approx([*sides, np.prod(sides)], rel=0.005)
    centre = np.mean(feature["geometry"]["coordinates"][0][:4], axis=0)
    assert centre == pytest.approx([row.longitude, row.latitude])


def test_an_object_on_the_180th_meridian_is_split(tmp_path):
    _, feature = label_map(tmp_path, "EPSG:32660", Affine(1, 0, 833_958.5, 0, -1, 100))
    parts = [np.array(rings[0]) for rings in feature["geometry"]["coordinates"]]
    assert [np.ptp(part[:, 0]) < 0.001 for part in parts] == [True, True]


def test_a_photo_that_has_gone_is_named(tmp_path):
    with pytest.warns(UserWarning, match="georeference in photos that have gone.*map.tif"):
        label_photo(tmp_path, "map.tif", [Box(0, BOX)]).export(tmp_path / "out", "geojson")


@pytest.mark.parametrize("text", ["0.25 um", "0,25\u00b5m", " .25 \u03bcm/px", "2.5e-1 Microns"])
def test_a_pixel_size_is_read_as_people_type_it(text):
    assert parse_pixel_size(text) == (0.25, "um")


@pytest.mark.parametrize("text", ["0.25", "um", "0 m", "-1 m", "1,000 nm", "1e999 m", "3 cubits"])
def test_an_unclear_pixel_size_is_refused(text):
    with pytest.raises(InputError, match="a positive number and a unit"):
        parse_pixel_size(text)


def test_a_stored_pixel_size_outlasts_a_rerun(discover, photos, tmp_path):
    (found := discover(photos)).settings["pixel_size"] = "2 mm"
    discover(photos, keep=found).save(out := tmp_path / "out")
    assert cliquekit("export", out, "-o", out, "--format", "counts").returncode == 0
    assert read_table(out, "objects")["width"].tolist() == [64] * 6
    assert_clear_error(cliquekit("discover", photos, "-o", out, "--pixel-size", "2"), "a unit")
