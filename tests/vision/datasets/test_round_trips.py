"""A data set that is opened and exported again is unchanged, as far as the formats can carry it."""

import itertools
import json
import random
import warnings
import zipfile

import numpy as np
import pytest
import rasterio
import supervision
import tifffile
import yaml
from PIL import ExifTags, Image, PngImagePlugin
from pycocotools.coco import COCO
from small_datasets import VOC_OBJECT, as_coco, write, write_photo

from cliquekit import InputError, vision
from cliquekit._io.hashing import hash_file
from cliquekit.vision.datasets.formats.writing import list_polygons

pytestmark = pytest.mark.slow

FORMATS = ("coco", "voc", "yolo", "cvat", "labelme")
NAMES = ("cat", "no", "007", "a b", "é <&> 'x'", "=1+1", "猫")
FILES = ("a.jpg", "b.png", "IMG 1.JPG", "é.v2.jpeg", "sub/a.jpg", "c.bmp", "d.webp", "e.tif")


def write_random_coco(folder, seed):
    """Write a data set with all that COCO can state, and return its files' content by split."""
    draw, parts = random.Random(seed), {}
    ids = draw.sample(range(1, 30), 5)
    categories = [{"id": n, "name": s} for n, s in zip(ids, draw.sample(NAMES, 5), strict=True)]
    for split in ("train", "val", "test"):
        images, annotations = [], []
        for number, name in enumerate(draw.sample(FILES, 3)):
            size = draw.randrange(60, 200), draw.randrange(60, 200)
            write_photo(folder / split / name, size)
            images.append({"id": number, "file_name": name, "width": size[0], "height": size[1]})
            for _ in range(draw.randrange(4) if number else 2):
                x, y, width, height = (draw.randrange(low, 30) for low in (0, 0, 4, 4))
                entry = {"id": len(annotations), "image_id": number, "bbox": [x, y, width, height]}
                entry |= {"category_id": draw.choice(ids[:3]), "iscrowd": draw.randrange(2)}
                entry |= {"area": width * height, "segmentation": []}
                if draw.random() < 0.4:
                    entry["segmentation"] = [[x, y, x + width, y + 1.5, x + 2, y + height]]
                    entry["area"] = 12.5
                entry |= dict(draw.sample([("difficult", 1), ("truncated", 1), ("pose", "Up")], 2))
                if draw.random() < 0.4:
                    entry["attributes"] = {"colour": "red & <b>", "age": 3, "is_wet": True}
                annotations.append(entry)
        parts[split] = {"info": {"contributor": "A zoo"}, "licenses": [], "categories": categories}
        parts[split] |= {"images": images, "annotations": annotations}
        (folder / split / "_annotations.coco.json").write_text(json.dumps(parts[split]))
    return parts


def describe(dataset, *, polygons, attributes):
    def describe_box(box):
        others = {k: v for k, v in box.attributes.items() if k != "id"} if attributes else None
        outline = np.round(list_polygons(box), 2).tolist() if polygons else None
        return dataset.classes[box.object].id, np.round(box.xyxy, 2).tolist(), outline, others

    images = {
        (i.split, i.name.removeprefix(f"{i.split}/")): (i.size, [*map(describe_box, i.boxes)])
        for i in dataset
    }
    return {each.id: each.name for each in dataset.classes}, images


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("first", "second"), [*itertools.product(FORMATS, repeat=2)])
def test_through_every_pair_of_formats(tmp_path, first, second, seed):
    write_random_coco(tmp_path / "source", f"{first} {second} {seed}")
    before = {path: hash_file(path) for path in (tmp_path / "source").rglob("*") if path.is_file()}
    original = dataset = vision.load(tmp_path / "source")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for step, kind in enumerate((first, second)):
            dataset.save(tmp_path / f"{step}")
            assert vision.load(tmp_path / f"{step}").export(tmp_path / f"{step}", kind) == 9
            dataset = vision.load(tmp_path / f"{step}" / kind)
    carried = {
        "polygons": "voc" not in (first, second),
        "attributes": "yolo" not in (first, second),
    }
    assert describe(dataset, **carried) == describe(original, **carried)
    said = " ".join(str(each.message) for each in caught)
    has_polygons = any(list_polygons(box) for image in original for box in image.boxes)
    assert ("polygons" in said) == (has_polygons and not carried["polygons"])
    assert ("'truncated'" in said) == (not carried["attributes"])
    assert {i.pixel_hash for i in dataset} == {i.pixel_hash for i in original}
    assert before == {p: hash_file(p) for p in (tmp_path / "source").rglob("*") if p.is_file()}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("seed", range(4))
def test_coco_comes_back_key_for_key(tmp_path, seed):
    parts = write_random_coco(tmp_path / "source", seed)
    vision.load(tmp_path / "source").export(tmp_path, "coco")
    for split, stored in parts.items():
        back = json.loads((tmp_path / f"coco/annotations/instances_{split}.json").read_bytes())
        for image in back["images"]:
            assert (tmp_path / "coco/images" / image["file_name"]).is_file()
            image["file_name"] = image["file_name"].removeprefix(f"{split}/")
        for key in ("images", "annotations"):
            back[key].sort(key=lambda each: each["id"])
        assert back == stored
    whole = COCO(tmp_path / "coco/annotations.json")
    assert (len(whole.imgs), len(whole.anns)) == (
        9,
        sum(len(p["annotations"]) for p in parts.values()),
    )


@pytest.mark.filterwarnings("ignore:the .* export cannot carry")
def test_supervision_reads_what_was_handed_back(tmp_path):
    files = {"data.yaml": "names: [cat, unused, dog]\ntrain: images/train\ntest: images/test"}
    for name in ("train/a", "train/b", "test/c"):
        files |= {
            f"images/{name}.png": None,
            f"labels/{name}.txt": "2 .3 .5 .4 .8" * ("b" not in name),
        }
    write(tmp_path / "source", files)
    vision.load(tmp_path / "source").export(tmp_path, "coco,voc,yolo")
    load = supervision.DetectionDataset
    parts = [
        load.from_coco(f"{tmp_path}/coco/images", f"{tmp_path}/coco/annotations.json"),
        load.from_pascal_voc(f"{tmp_path}/voc/JPEGImages", f"{tmp_path}/voc/Annotations"),
        load.from_yolo(
            *(f"{tmp_path}/yolo/{n}" for n in ("images/test", "labels/test", "data.yaml"))
        ),
    ]
    assert [*map(len, parts)] == [3, 3, 1]
    for part in parts:
        [boxes] = (each for path, each in part.annotations.items() if path.endswith("c.png"))
        assert part.classes[boxes.class_id[0]] == "dog"
        assert boxes.xyxy[0].tolist() == pytest.approx([10, 10, 50, 90], abs=1)


CVAT = """<annotations><image id="0" name="a.jpg" width="100" height="100">
<box label="cat" occluded="1" xtl="10" ytl="40" xbr="90" ybr="60" rotation="30.5" z_order="2"/>
<ellipse label="cat" cx="50" cy="50" rx="20" ry="10"/><polyline label="road" points="1,2;3,4"/>
<mask label="cat" left="5" top="5" width="2" height="2" rle="0, 4"/></image></annotations>"""
LABELME = json.dumps(
    {"imagePath": "a.jpg", "flags": {"night": True}}
    | {
        "shapes": [
            {"label": "cat", "shape_type": k, "points": [[50, 50], [60, 50]]}
            for k in ("circle", "line")
        ]
    }
)
RUNS = {"size": [100, 100], "counts": [0, 5000, 5000]}
PART = "<part><name>head</name></part><part><name>paw</name></part><bndbox>"
VOC = VOC_OBJECT.format("cat", 1, 1.5, 50).replace("<bndbox>", PART)


@pytest.mark.parametrize(
    ("kind", "files", "texts", "loss"),
    [
        (
            "cvat",
            {"a.xml": CVAT},
            ['ytl="40"', 'rotation="30.5"', 'z_order="2"', "<polyline", 'rx="20"', 'rle="0, 4"'],
            "lines, points and tags; rotations; polygons; circles and ellipses as such; masks",
        ),
        ("labelme", {"a.json": LABELME}, ['"circle"', '"line"', '"night": true'], "lines, points"),
        (
            "coco",
            {"c.json": as_coco({"segmentation": RUNS, "iscrowd": 1, "keypoints": [5, 6, 2]})},
            [json.dumps(RUNS), '"keypoints": [5, 6, 2]', '"iscrowd": 1'],
            "key points; masks",
        ),
        (
            "voc",
            {"a.xml": f"<annotation><owner><name>A zoo</name></owner>{VOC}</annotation>"},
            ["<name>paw</name>", "<xmin>1.5</xmin>", "<difficult>1", "<name>A zoo</name>"],
            "'owner', 'difficult', 'part'",
        ),
        (
            "yolo",
            {
                "a.txt": "0 .5 .5 .2 .2 .45 .55 1",
                "data.yaml": "nc: 1\nkpt_shape: [1, 3]\nflip_idx: [0]",
            },
            ["0.200000 0.450000 0.550000 1\n", "kpt_shape:\n- 1\n- 3", "flip_idx:\n- 0"],
            "'flip_idx'; key points",
        ),
    ],
)
def test_a_format_gets_back_what_only_it_can_hold(tmp_path, kind, files, texts, loss):
    write(tmp_path / "source", files | {"a.jpg": None})
    vision.load(tmp_path / "source").save(tmp_path)
    with warnings.catch_warnings(action="error", category=UserWarning):
        vision.load(tmp_path).export(tmp_path, kind, val=0)
    written = (path for path in (tmp_path / kind).rglob("*.*") if path.suffix != ".jpg")
    whole = "".join(path.read_text("utf-8") for path in written)
    assert [text for text in texts if text not in whole] == []
    with pytest.warns(UserWarning, match=f"the csv export cannot carry: .*{loss}"):
        vision.load(tmp_path).export(tmp_path, "csv", val=0)


def test_a_polygon_follows_its_box(tmp_path):
    entry = {"bbox": [10, 10, 20, 20], "segmentation": [[10, 10, 30, 10, 20, 30]], "area": 200}
    write(tmp_path / "source", {"c.json": as_coco(entry), "a.jpg": None})
    dataset = vision.load(tmp_path / "source")
    dataset[0].boxes[0].xyxy = (50, 10, 90, 30)
    dataset.export(tmp_path, "coco", val=0)
    [back] = json.loads((tmp_path / "coco/annotations.json").read_bytes())["annotations"]
    assert (back["segmentation"], back["area"]) == ([[50, 10, 90, 10, 70, 30]], 400)


def test_photos_added_later_get_a_split_and_move_no_other(tmp_path):
    files = {f"labels/{name}.txt": "0 .5 .5 .2 .2" for name in ("train/a", "val/b", "test/c")}
    files |= {f"images/{name}.jpg": None for name in ("train/a", "val/b", "test/c", "val/bare")}
    write(source := tmp_path / "source", files)
    earlier = {"a": "train", "b": "val", "c": "test", "bare": "val"}
    for batch in range(3):
        new = {f"labels/{batch}{n}.txt": "0 .5 .5 .2 .2" for n in range(8)}
        write(source, new | {f"images/{batch}{n}.jpg": None for n in range(8)})
        vision.load(source).export(tmp_path, "yolo", val=0.5)
        splits = {path.stem: path.parent.name for path in tmp_path.glob("yolo/images/*/*")}
        assert (len(splits), earlier.items() <= splits.items()) == (len(earlier) + 8, True)
        earlier = splits
    assert {splits[name] for name in splits if name.isdecimal()} == {"train", "val"}
    assert not (tmp_path / "yolo/labels/val/bare.txt").exists()
    assert yaml.safe_load((tmp_path / "yolo/data.yaml").read_bytes())["test"] == "images/test"


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_photos_keep_their_names_but_no_metadata(tmp_path, suffix, orientation):
    write(source := tmp_path / "source", {"a.txt": "0 .25 .5 .5 1"})
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({ExifTags.Base.Artist: "SECRET", ExifTags.Base.Orientation: orientation})
    text.add_text("Author", "SECRET")
    Image.new("RGB", (80, 60), "red").save(source / f"a.{suffix}", exif=exif, pnginfo=text)
    (dataset := vision.load(source)).export(tmp_path, "yolo", val=0)
    exported = tmp_path / f"yolo/images/train/a.{suffix}"
    assert b"SECRET" in (source / f"a.{suffix}").read_bytes()
    assert b"SECRET" not in exported.read_bytes()
    assert (
        Image.open(exported).size == dataset[0].size == ((80, 60) if orientation == 1 else (60, 80))
    )


def export_photo(source):
    """Export a data set of this one photo, and return its copy."""
    source.with_suffix(".txt").write_text("0 .25 .5 .5 1")
    vision.load(source.parent).export(source.parent / "out", "yolo", val=0)
    copy = source.parent / "out/yolo/images/train" / source.name
    assert b"SECRET" in source.read_bytes()
    assert b"SECRET" not in copy.read_bytes()
    return copy


@pytest.mark.parametrize(
    "layout",
    [
        {"dtype": "uint8", "compress": "jpeg", "photometric": "ycbcr", "tiled": True},
        {"dtype": "uint16", "compress": "deflate", "predictor": 2, "interleave": "band"},
        {"dtype": "uint16", "bigtiff": "yes", "blockysize": 8},
        {"dtype": "uint8", "endianness": "big"},
    ],
    ids=str,
)
@pytest.mark.parametrize("tag", ["PILOT", "TIFFTAG_COPYRIGHT", "TIFFTAG_IMAGEDESCRIPTION"])
def test_a_geotiff_keeps_its_values_and_its_place_but_no_other_metadata(tmp_path, layout, tag):
    place = {"crs": "EPSG:32617", "transform": rasterio.Affine(1, 0, 5e5, 0, -1, 8), "nodata": 7}
    options = {"width": 80, "height": 60, "count": 3, "photometric": "rgb"} | place | layout
    with rasterio.open(tmp_path / "a.tif", "w", **options) as file:
        file.write(np.random.default_rng(0).integers(0, 256, (3, 60, 80), layout["dtype"]))
        file.update_tags(**{tag: "an earlier SECRET"})
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.update_tags(**{tag: "SECRET"})
        file.set_band_description(1, "SECRET")
        file.scales = (0.5, 1, 2)
        file.build_overviews([2])
    copy = export_photo(tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as before, rasterio.open(copy) as after:
        assert (after.profile, after.scales) == (before.profile, (0.5, 1, 2))
        assert np.array_equal(after.read(), before.read())


def test_a_tiff_keeps_its_pages_and_depth_but_no_thumbnail(tmp_path):
    pages = np.random.default_rng(0).integers(0, 4096, (2, 60, 80), np.uint16)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(np.frombuffer(b"SECRET" * 2, np.uint8).reshape(3, 4), subfiletype=1)
        for page in pages:
            file.write(page, software="SECRET", extratags=[(65000, "s", 0, "SECRET")])
    assert np.array_equal(tifffile.imread(export_photo(tmp_path / "a.tif")), pages)


def test_a_ppm_loses_its_comments(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5\n# SECRET 1\n8 4 # SECRET\n255\n" + b"#1 \n" * 8)
    assert Image.open(export_photo(tmp_path / "a.pgm")).tobytes() == b"#1 \n" * 8


def test_a_name_leads_nowhere_else(tmp_path):
    write(tmp_path / "source", {"c.json": as_coco({"bbox": [1, 1, 9, 9]}), "a.jpg": None})
    dataset = vision.load(tmp_path / "source")
    dataset[0].name, dataset[0].split = "../../../x.jpg", "../y"
    dataset.export(tmp_path / "deep/out", "yolo,coco")
    assert {path.name for path in (tmp_path / "deep").iterdir()} == {"out"}
    assert len([*(tmp_path / "deep/out").rglob("x.jpg")]) == 2


def test_photos_may_lie_elsewhere(tmp_path):
    write(tmp_path / "labels", {"c.json": as_coco({"bbox": [1, 1, 9, 9]}, name="C:\\old\\a.jpg")})
    write_photo(tmp_path / "far/away/a.jpg")
    with pytest.raises(InputError, match="--images"):
        vision.load(tmp_path / "labels")
    vision.load(tmp_path / "labels", tmp_path / "far").save(tmp_path / "out")
    (tmp_path / "far").rename(tmp_path / "near")
    moved = vision.load(tmp_path / "out", images=tmp_path / "near")
    assert (moved.root.parent.name, moved[0].name, len(moved[0].boxes)) == ("near", "a.jpg", 1)


def test_classes_with_one_name_keep_their_ids(tmp_path):
    files = {"a.txt": "2 .5 .5 .2 .2", "a.jpg": None, "classes.txt": "crane\nbird\ncrane"}
    write(tmp_path / "source", files)
    vision.load(tmp_path / "source").export(tmp_path, "coco", val=0)
    (dataset := vision.load(tmp_path / "coco")).export(tmp_path, "yolo")
    assert dataset.names == ["crane", "bird", "crane (2)"]
    assert yaml.safe_load((tmp_path / "yolo/data.yaml").read_bytes())["names"][2] == "crane"
    assert (tmp_path / "yolo/labels/train/a.txt").read_text("utf-8").startswith("2 ")


def test_voc_gets_back_a_corner_at_0_and_a_flag_that_is_a_share(tmp_path):
    box = VOC_OBJECT.format("cat", 0, 0, 50).replace(
        "<bndbox>", "<truncated>0.35</truncated><bndbox>"
    )
    write(tmp_path / "source", {"a.xml": f"<annotation>{box}</annotation>", "a.jpg": None})
    vision.load(tmp_path / "source").export(tmp_path, "voc", val=0)
    text = (tmp_path / "voc/Annotations/a.xml").read_text("utf-8")
    assert ("<xmin>0<" in text, "<truncated>0.35<" in text) == (True, True)


def test_a_zipped_data_set_is_refused_with_advice(tmp_path):
    with zipfile.ZipFile(tmp_path / "pets.zip", "w") as archive:
        archive.writestr("data.yaml", "names: [cat]")
    with pytest.raises(InputError, match="Unpack a data set first"):
        vision.load(tmp_path / "pets.zip")
