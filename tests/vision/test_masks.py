import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco
from pycocotools.coco import COCO

from cliquekit import InputError, vision
from cliquekit.vision import masks, segmenting
from cliquekit.vision.labels.records import Box

from scenes import SIZE


@pytest.mark.parametrize("seed", range(5))
def test_runs_and_polygons_give_the_mask_back(seed):
    mask = np.kron(np.random.default_rng(seed).random((6, 9)) < 0.4, np.ones((7, 30), bool))
    stored = masks.encode_mask(mask)
    assert np.array_equal(masks.decode_mask(stored), mask)
    assert masks.count_mask_pixels(stored) == mask.sum()
    [filled] = coco.frPyObjects([masks.trace_polygon(stored).ravel().tolist()], *mask.shape)
    assert coco.iou([filled], [stored], [False]) > 0.98


@pytest.mark.parametrize(
    "fault", [{"counts": "99999"}, {"counts": [1]}, {"counts": ""}, {"size": [9, 9]}]
)
def test_a_faulty_mask_is_refused(discover, photos, tmp_path, fault):
    found = discover(photos)
    found[0].boxes[0].mask = masks.encode_mask(np.ones(SIZE[::-1], bool)) | fault
    found.save(tmp_path)
    with pytest.raises(InputError, match="a mask is not"):
        vision.load(tmp_path)


@pytest.mark.slow
def test_masks_follow_the_object_into_the_exports(discover, tmp_path, monkeypatch):
    image = Image.new("RGB", SIZE, "grey")
    ImageDraw.Draw(image).ellipse((30, 20, 110, 90), "red")
    image.save(path := tmp_path / "a.png")
    options = {"examples": [f"{path}:30,20,111,91"], "masks": True}
    discover(path, **options).save(tmp_path / "out")
    found, truth = vision.load(tmp_path / "out"), masks.encode_mask(np.asarray(image)[..., 1] == 0)
    assert coco.iou([found[0].boxes[0].mask], [truth], [False]) > 0.93
    monkeypatch.setattr(segmenting, "load_sam", None)
    assert discover(path, **options).images == found.images  # from the cache

    found[0].boxes.append(Box(0, (0, 0, 16, 12), 1, True))
    found.export(tmp_path, "coco,yolo", val=0)
    exported = COCO(tmp_path / "coco/annotations.json")
    assert coco.iou([exported.annToRLE(exported.anns[1])], [truth], [False]) > 0.93
    disc, plain = (tmp_path / "yolo/labels/train/a.txt").read_text("utf-8").splitlines()
    assert len(disc.split()) > 40
    assert [*map(float, plain.split())] == [0, 0, 0, 0.1, 0, 0.1, 0.1, 0, 0.1]
    assert json.loads((tmp_path / "out/result.json").read_text("utf-8"))["settings"]["masks"]
    assert found.to_supervision()[0].mask.sum(axis=(1, 2))[1] == 16 * 12
