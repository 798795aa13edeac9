"""The real networks, downloaded on first use. Faster R-CNN and VGG-16 get random weights."""

import json
import socket
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torchvision.models import detection

from cliquekit import InputError, vision
from cliquekit.demo.photos import compose_scenes
from cliquekit.vision import boxes
from cliquekit.vision.discovery import recipes
from cliquekit.vision.features import networks
from cliquekit.vision.models import hub
from cliquekit.vision.models.embedding import load_embedding

from helpers import cliquekit
from scenes import photo

pytestmark = pytest.mark.slow

HALVES = np.array([[0, 0, 0.5, 1], [0.5, 0, 1, 1], [0, 0, 0.5, 1]], np.float32)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    cups = compose_scenes(folder)
    return folder, np.array(list(cups.values()), float)


def on_the_cup(found, cups):
    """The cup with or without its saucer, but no smaller part."""
    chosen = np.array([image.boxes[0].xyxy for image in found.images])
    return (boxes.iou(chosen, cups).diagonal() > 0.35).tolist()


def test_discover_export_and_evaluate_from_the_command_line(demo, tmp_path):
    folder, cups = demo
    finished = cliquekit("discover", folder, "-o", tmp_path, "--name", "cup", "--export", "coco")
    assert "'cup': 8 boxes, in 8 of 8 images" in finished.stdout, finished.stderr
    assert "left" in finished.stderr
    assert all(on_the_cup(vision.load(tmp_path), cups))
    assert cliquekit("export", tmp_path / "result.json", "-o", tmp_path, "--format", "voc").stdout
    scores = json.loads(
        cliquekit("evaluate", tmp_path, "--truth", tmp_path / "voc", "--json").stdout
    )
    assert (scores["corloc"], scores["ap50"]) == (100, 100)


@pytest.mark.parametrize("guide", [{"hint": "a cat"}, {"examples": ["scene-1.jpg:30,40,290,276"]}])
def test_a_hint_or_an_example_picks_the_cat_over_the_cup(demo, guide):
    found = vision.discover(demo[0], **guide)
    assert [image.path for image in found.images if image.boxes[0].present] == [
        "scene-1.jpg",
        "scene-5.jpg",
    ]
    assert (
        boxes.iou(np.array([found.images[4].boxes[0].xyxy]), np.array([[370, 250, 600, 460]])) > 0.5
    )


def test_the_detector_free_recipe(demo):
    assert sum(on_the_cup(vision.discover(demo[0], recipe="detector-free"), demo[1])) >= 7


def test_the_paper_recipe_boxes_every_image_with_no_tiny_box(demo):
    found = vision.discover(sorted(demo[0].iterdir())[:4], recipe="paper", embedder="resnet18")
    chosen = np.array([image.boxes[0].xyxy for image in found.images])
    assert (boxes.measure_sides(chosen) >= [64, 48]).all()
    assert found.settings["recipe"] == "paper"


def test_tiny_thin_and_huge_images_with_no_connection(monkeypatch):
    for stage in recipes.build_recipe("default").stages:
        stage.load("cpu")  # downloads, if this is the first test to run
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("went online"))
    sizes = [(20, 20), (900, 3), (8660, 5774)]
    found = vision.discover([Image.new("RGB", size, "red") for size in sizes])
    for image, (width, height) in zip(found.images, sizes, strict=True):
        left, top, right, bottom = image.boxes[0].xyxy
        assert 0 <= left < right <= width
        assert 0 <= top < bottom <= height


def test_a_model_that_loads_without_some_of_its_files_is_fetched_or_refused():
    loader = SimpleNamespace(
        from_pretrained=lambda name, local_files_only=False, **_: local_files_only
    )
    assert hub.load_pretrained(loader, "name", lambda was_local: not was_local) is False
    with pytest.raises(vision.ModelError, match="files are missing"):
        hub.load_pretrained(loader, "name", lambda _: False)


def test_a_batch_gives_what_single_images_give():
    dino, images = (
        networks.make_dino_stage().load("cpu"),
        [photo(red=0), photo(red=1).resize((90, 120)), photo(blue=2)],
    )
    for batched, image in zip(dino(images, None), images, strict=True):
        assert batched["patches"] == pytest.approx(dino([image], None)[0]["patches"], abs=2e-3)


def test_faster_rcnn_gives_its_own_proposals_with_objectness_and_entropy(tmp_path, monkeypatch):
    torch.manual_seed(0)
    model = detection.fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, num_classes=5)
    for name, weight in model.named_parameters():  # or activations explode, untrained
        weight.data *= 0.1 if name.endswith("bn3.weight") else 1
    torch.save(model.state_dict(), tmp_path / "rcnn.pth")
    network, image = (
        networks.make_detector_stage(str(tmp_path / "rcnn.pth")).load("cpu"),
        photo(red=0),
    )
    [found] = network([image], None)

    reference = []
    network._model.rpn.register_forward_hook(lambda *call: reference.append(call[2][0][0]))
    network._model([torch.tensor(np.asarray(image)).permute(2, 0, 1) / 255])
    assert found["xyxy"] * [800, 600, 800, 600] == pytest.approx(reference[0].numpy(), abs=2)
    assert (np.diff(found["objectness"]) <= 0).all()
    assert ((found["entropy"] >= 0) & (found["entropy"] <= np.log(4) + 1e-5)).all()

    monkeypatch.setattr(
        detection.FasterRCNN_ResNet50_FPN_Weights,
        "get_state_dict",
        lambda *_, **__: model.state_dict(),
    )
    assert networks.make_detector_stage("fasterrcnn").load("cpu")([image], None)[0][
        "xyxy"
    ].shape == (300, 4)


def test_bad_rcnn_weights(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    (tmp_path / "text.pth").write_text("no weights")
    for name, message in (
        ("other.pth", "not the weights of"),
        ("text.pth", "not a plain state dict"),
    ):
        with pytest.raises(InputError, match=message):
            networks.make_detector_stage(str(tmp_path / name)).load("cpu")


@pytest.mark.parametrize(("name", "n_features"), [("vgg16", 4096), (networks.DINO, 384)])
def test_timm_and_hugging_face_backbones_embed_crops(name, n_features, tmp_path):
    if name == "vgg16":
        timm.models.save_for_hf(timm.create_model(name), tmp_path, safe_serialization=True)
        config = json.loads((tmp_path / "config.json").read_text("utf-8"))
        config.pop("model_args", None)  # as in the published model, and transformers trips on them
        (tmp_path / "config.json").write_text(json.dumps(config))
        name = str(tmp_path)
    left, right, left_again = load_embedding(name, "cpu").embed_boxes(photo(red=0, blue=5), HALVES)
    assert left.shape == (n_features,)
    assert left == pytest.approx(left_again, abs=1e-3)
    assert not np.array_equal(left, right)
