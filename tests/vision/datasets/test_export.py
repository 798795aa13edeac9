import csv
import shutil
from configparser import ConfigParser

import numpy as np
import pytest
import supervision
import yaml
from PIL import ExifTags, Image, ImageCms
from pycocotools.coco import COCO
from small_datasets import write

from cliquekit import InputError, vision
from cliquekit.vision.datasets.reading import read_dataset
from cliquekit.vision.datasets.scoring.evaluation import score_result

from scenes import SLOTS, photo, write_photos, write_video

NAME = '=no: <é> & "q"'


@pytest.fixture
def found(discover, tmp_path):
    """Equal file names, a rotated JPEG, a video, an image in memory, and a stranger."""
    root = tmp_path / "in"
    write_photos(root / "a", [0, 1])
    (root / "b").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    photo(red=2).transpose(Image.Transpose.ROTATE_90).save(
        root / "b/0.jpg", exif=exif, subsampling=0
    )
    photo(white=1).save(root / "b/stranger.png")
    write_video(root / "clip.mp4", [photo(red=3 + i // 5, black=0) for i in range(10)])
    found = discover([root, photo(red=5)], name=NAME)
    found.export(tmp_path / "out", "coco,voc,yolo,csv")
    return found


def assert_boxes_cover_the_red_squares(pairs):
    """Checked against the exported pixels, as a trainer that ignores EXIF would see them."""
    assert len(pairs) == 6
    for path, [box] in pairs:
        pixels = np.asarray(Image.open(path), int)
        rows, columns = np.nonzero((pixels[..., 0] > 190) & (pixels[..., 1:].max(axis=2) < 70))
        red = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        assert box == pytest.approx(red, abs=1)
    assert sorted(tuple(np.rint(box)) for _, [box] in pairs) == sorted(SLOTS)


def test_pycocotools_loads_the_same_boxes(found, tmp_path):
    coco = COCO(tmp_path / "out/coco/annotations.json")
    assert [category["name"] for category in coco.cats.values()] == [NAME]
    pairs = []
    for entry in coco.anns.values():
        x, y, width, height = entry["bbox"]
        path = tmp_path / "out/coco/images" / coco.imgs[entry["image_id"]]["file_name"]
        pairs.append((path, [(x, y, x + width, y + height)]))
    assert_boxes_cover_the_red_squares(pairs)


def test_coco_is_split_as_the_others_are_and_has_outlines(found, tmp_path):
    whole = COCO(tmp_path / "out/coco/annotations.json")
    for side in ("train", "val"):
        part = COCO(tmp_path / f"out/coco/annotations/instances_{side}.json")
        expected = {path.name for path in (tmp_path / "out/yolo/images" / side).iterdir()}
        assert {image["file_name"] for image in part.imgs.values()} == expected
        assert list(part.anns.values()) == whole.loadAnns(whole.getAnnIds(list(part.imgs)))
    assert all(whole.annToMask(entry).sum() == entry["area"] for entry in whole.anns.values())


@pytest.mark.parametrize("form", ["coco", "voc", "yolo"])
def test_supervision_loads_the_same_boxes(found, tmp_path, form):
    folder, load = tmp_path / "out" / form, supervision.DetectionDataset
    if form == "coco":
        parts = [load.from_coco(f"{folder}/images", f"{folder}/annotations.json")]
    elif form == "voc":
        parts = [load.from_pascal_voc(f"{folder}/JPEGImages", f"{folder}/Annotations")]
    else:
        parts = [
            load.from_yolo(
                f"{folder}/images/{side}", f"{folder}/labels/{side}", f"{folder}/data.yaml"
            )
            for side in ("train", "val")
        ]
    assert all(part.classes == [NAME] for part in parts)
    pairs = [
        (path, part.annotations[path].xyxy.tolist()) for part in parts for path in part.image_paths
    ]
    assert_boxes_cover_the_red_squares(pairs)


@pytest.mark.parametrize("photo_folder", ["yolo", "photos"])
def test_a_data_set_is_not_exported_over_itself(tmp_path, photo_folder):
    write(tmp_path, {"yolo/a.txt": "0 .5 .5 .2 .2", f"{photo_folder}/a.jpg": None})
    dataset = vision.load(tmp_path / "yolo", tmp_path / photo_folder)
    with pytest.raises(InputError, match="is not from an export"):
        dataset.export(tmp_path, "yolo", val=0)
    assert (tmp_path / "yolo/a.txt").read_text() == "0 .5 .5 .2 .2"
    dataset.export(tmp_path / "out", "yolo", val=0)
    with pytest.raises(InputError, match="holds this result's photos"):
        vision.load(tmp_path / "out/yolo").export(tmp_path / "out", "yolo", val=0)


@pytest.mark.parametrize("given", ["out/coco", "out/coco/annotations.json", "out"])
def test_annotations_whose_photos_lie_elsewhere_are_not_exported_over(tmp_path, given):
    write(tmp_path / "source", {"a.txt": "0 .5 .5 .2 .2", "a.jpg": None})
    vision.load(tmp_path / "source").export(tmp_path / "out", "coco", val=0)
    before = (tmp_path / "out/coco/annotations.json").read_bytes()
    dataset = vision.load(tmp_path / given, tmp_path / "source")
    dataset[0].boxes.clear()
    with pytest.raises(InputError, match="holds the data set itself"):
        dataset.export(tmp_path / "out", "coco", val=0)
    assert (tmp_path / "out/coco/annotations.json").read_bytes() == before
    for _ in range(2):
        assert vision.load(tmp_path / "source").export(tmp_path / "source", "coco", val=0) == 1


def test_csv_holds_no_formula(found, tmp_path):
    with (tmp_path / "out/csv/boxes.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["class"] for row in rows} == {f"'{NAME}"}
    corners = [[float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")] for row in rows]
    paths = [tmp_path / "out/csv" / row["filename"] for row in rows]
    assert_boxes_cover_the_red_squares([(p, [box]) for p, box in zip(paths, corners, strict=True)])


@pytest.mark.parametrize(
    "truth", ["coco/annotations.json", "coco", "voc", "yolo", "yolo/data.yaml"]
)
def test_an_export_reads_back_as_truth(found, tmp_path, truth):
    [score] = score_result(found, read_dataset(tmp_path / "out" / truth), None)
    assert score == (NAME, NAME, 6, (6, 6, 6), 100, pytest.approx(100), pytest.approx(100))


@pytest.mark.parametrize("val", [0.05, 0.3, 0.5])
def test_a_video_or_a_burst_stays_on_one_side(discover, photos, tmp_path, val):
    write_video(photos / "clip.mp4", [photo(red=i // 5, white=i // 5 + 3) for i in range(20)])
    for shot in range(4):
        photo(red=1, black=[3, 5]).point(lambda x, d=shot: x + d).save(photos / f"burst{shot}.png")
    discover(photos).export(tmp_path, ["yolo"], val=val)
    sides = [
        [path.stem for path in (tmp_path / "yolo/images" / side).iterdir()]
        for side in ("train", "val")
    ]
    assert all(sides)
    for prefix in ("clip", "burst"):
        assert sorted(sum(stem.startswith(prefix) for stem in side) for side in sides) == [0, 4]


def test_a_single_video_is_split_by_time(discover, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [photo(red=i) for i in range(11)], rate=1)
    discover(clip).export(tmp_path, "yolo")
    assert yaml.safe_load((tmp_path / "yolo/data.yaml").read_text("utf-8"))["val"] == "images/val"
    train, val = (sorted(tmp_path.glob(f"yolo/images/{side}/*")) for side in ("train", "val"))
    assert [int(path.stem[-6:]) for path in train] == [*range(9)]
    assert [int(path.stem[-6:]) for path in val] == [9, 10]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_loses_what_locates_a_person_but_is_not_compressed_anew(discover, tmp_path, options):
    exif, profile = Image.Exif(), ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (48.0, 51.0, 29.0), 28: b"SECRET"})
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.BodySerialNumber] = "SECRET"
    metadata = {"exif": exif, "xmp": b"<city>SECRET</city>", "comment": "SECRET"}
    (photos := tmp_path / "photos").mkdir()
    for n in range(3):
        photo(red=n).save(photos / f"{n}.jpg", icc_profile=profile, **metadata, **options)
        with (photos / f"{n}.jpg").open("ab") as file:
            file.write(b"a motion photo's SECRET video")
    result = discover(photos)
    result.save(tmp_path / "out")
    result.export(tmp_path / "out", "coco,voc,yolo,csv,preview")
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not [path for path in files if b"SECRET" in path.read_bytes()]
    exported = Image.open(tmp_path / "out/coco/images/0.jpg")
    assert (exported.getexif(), exported.info["icc_profile"]) == ({}, profile)
    assert exported.tobytes() == Image.open(photos / "0.jpg").tobytes()


def test_mot_is_ground_truth_and_a_skipped_frame_keeps_its_number(discover, photos, tmp_path):
    (photos / "2.png").write_bytes(b"damaged")
    with pytest.warns(UserWarning, match="skipped"):
        discover(photos, name="tile").export(tmp_path, "mot")
    truth = np.loadtxt(tmp_path / "mot/photos/gt/gt.txt", delimiter=",")
    assert truth[:, 0].tolist() == [1, 2, 4, 5, 6]
    assert truth[:, 1].tolist() == [1, 2, 3, 4, 5]
    assert truth[0, 2:].tolist() == [9, 17, 32, 32, 1, 1, 1]
    assert (tmp_path / "mot/photos/gt/labels.txt").read_text("utf-8") == "tile\n"
    (info := ConfigParser()).read(tmp_path / "mot/photos/seqinfo.ini")
    assert [info["Sequence"][key] for key in ("seqLength", "imWidth")] == ["6", "160"]


def test_exporting_again_leaves_nothing_stale_and_is_not_input(discover, photos):
    found = discover(photos)
    found.export(photos / "out", "voc")
    found.images[0].boxes[0].present = False
    found.export(photos / "out", "voc")
    assert len(list((photos / "out/voc").rglob("*.xml"))) == 5
    assert len(discover(photos).images) == 6


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("labels/train/0.txt", "changed"),
        ("images/train/0.jpg", "changed"),  # as Ultralytics repairs a JPEG
        ("images/train/0.npy", "added"),  # its two caches
        ("labels/train.cache", "added"),
    ],
)
def test_an_export_that_was_changed_is_kept_aside(discover, photos, name, change):
    found = discover(photos)
    found.export(photos, "yolo", val=0)
    for number in (1, 2):
        (photos / "yolo" / name).write_text(f"mine {number}")
        with pytest.warns(UserWarning, match=f"{name} was {change}.* kept as .*-edited-{number}"):
            found.export(photos, "yolo", val=0)
    assert [(photos / f"yolo-edited-{n}" / name).read_text("utf-8") for n in (1, 2)] == [
        "mine 1",
        "mine 2",
    ]
    assert len(discover(photos).images) == 6


@pytest.mark.parametrize("folder", ["voc", "voc.previous"])
def test_the_users_own_folder_is_left_alone(discover, photos, tmp_path, folder):
    (mine := tmp_path / folder / "notes/a.txt").parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        discover(photos).export(tmp_path, "csv,voc")
    assert mine.read_text("utf-8") == "mine"
    assert not (tmp_path / "csv").exists()


def test_bad_exports(discover, photos, tmp_path):
    found = discover(photos)
    with pytest.raises(InputError, match="not 'xml'"):
        found.export(tmp_path / "out", "xml")
    shutil.rmtree(photos)
    with pytest.raises(InputError, match=r"0\.png.*correct 'root'"):
        found.export(tmp_path / "out", "coco")
    assert list((tmp_path / "out").iterdir()) == []


def test_photos_that_changed_or_went_are_left_out(discover, photos, tmp_path):
    found = discover(photos)
    (photos / "0.png").unlink()
    photo(red=4).save(photos / "1.png")
    with pytest.warns(UserWarning, match=r"[01]\.png") as caught:
        assert found.export(tmp_path / "out", "coco") == 4
    assert "the picture has changed" in str(caught[0].message)
    assert "0.png: No such file" in str(caught[1].message)
