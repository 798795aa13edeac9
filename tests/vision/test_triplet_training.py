import re

import numpy as np
import pytest
import torch
from PIL import Image

from cliquekit import InputError, vision
from cliquekit.vision import triplet_training
from cliquekit.vision.labels.records import Box
from cliquekit.vision.models.embedding import load_embedding
from cliquekit.vision.models.triplets import compute_hinge_losses

from helpers import cliquekit

pytestmark = pytest.mark.slow

BACKBONE = "timm/resnet18.a1_in1k"


@pytest.fixture
def dataset(tmp_path):
    """Two classes that differ in a faint tint, under strong stripes that do not matter."""
    rng, folder = np.random.default_rng(0), tmp_path / "data"
    folder.mkdir()
    for number in range(15):
        halves = [
            np.rot90(
                np.tile(np.arange(32) // rng.integers(2, 9) % 2 * 80, (32, 1)), rng.integers(2)
            )[..., None]
            + tint
            for tint in ([100, 80, 60], [60, 80, 100])
        ]
        Image.fromarray(np.hstack(halves).clip(0, 255).astype(np.uint8)).save(
            folder / f"{number}.png"
        )
        (folder / f"{number}.txt").write_text("0 .25 .5 .5 1\n1 .75 .5 .5 1\n")
    return folder


def train(dataset, model, n_epochs, *, tune_backbone=False, resume=False):
    settings = triplet_training.Settings(BACKBONE, tune_backbone, max_per_class=99, seed=0)
    options = {"n_epochs": n_epochs, "resume": resume, "device": "cpu", "callback": lambda *_: None}
    return list(triplet_training.train_embedding(dataset, dataset, model, settings, **options))


def test_the_loss_is_the_cosine_hinge_of_every_triplet():
    embeddings, classes = torch.tensor([[2.0, 0], [0.6, 0.8], [4, 3]]), torch.tensor([0, 0, 1])
    assert compute_hinge_losses(embeddings, classes).tolist() == pytest.approx(
        [0.25 + 0.8 - 0.6, 0.25 + 0.96 - 0.6]
    )


@pytest.mark.parametrize("tune_backbone", [False, True])
def test_training_helps_and_a_resumed_run_equals_an_unbroken_one(dataset, tmp_path, tune_backbone):
    whole = train(dataset, tmp_path / "whole.npz", 4, tune_backbone=tune_backbone)
    assert whole[-1].validation_loss < whole[0].validation_loss
    train(dataset, tmp_path / "broken.npz", 2, tune_backbone=tune_backbone)
    resumed = train(dataset, tmp_path / "broken.npz", 4, tune_backbone=tune_backbone, resume=True)
    assert np.array(resumed) == pytest.approx(np.array(whole[3:]), abs=1e-5)
    trained, published = (
        load_embedding(name, "cpu") for name in (str(tmp_path / "whole.npz"), BACKBONE)
    )
    is_unchanged = map(torch.equal, trained.backbone.parameters(), published.backbone.parameters())
    assert all(is_unchanged) != tune_backbone
    with pytest.raises(InputError, match="other data or settings"):
        train(dataset, tmp_path / "broken.npz", 4, tune_backbone=not tune_backbone, resume=True)


def test_discover_loads_what_the_command_trained(dataset, tmp_path):
    model = tmp_path / "model.npz"
    options = ["--images", dataset, "-o", model, "--backbone", BACKBONE, "--epochs", 1]
    finished = cliquekit("train-embedding", dataset, *options)
    assert "epoch 1/1" in finished.stdout, finished.stderr
    images = [dataset / "0.png", dataset / "1.png"]
    assert all(
        image.boxes for image in vision.discover(images, recipe="paper", embedder=model).images
    )
    model.write_bytes(model.read_bytes()[:1000])
    with pytest.raises(InputError, match="damaged"):
        vision.discover(images, recipe="paper", embedder=model)


def test_one_class_is_too_few(dataset, tmp_path):
    for labels in dataset.glob("*.txt"):
        labels.write_text("0 .25 .5 .5 1")
    with pytest.raises(InputError, match="two classes or more"):
        train(dataset, tmp_path / "model.npz", 1)


def test_nothing_at_the_destination_is_lost(dataset, tmp_path):
    with pytest.raises(InputError, match="exists and is no embedding model"):
        train(dataset, dataset / "0.txt", 0)
    model = tmp_path / "model.npz"
    train(dataset, model, 1)
    trained = model.read_bytes()
    (tmp_path / "model.npz.resume").unlink()
    with pytest.raises(InputError, match="cannot resume"):
        train(dataset, model, 2, resume=True)
    with pytest.warns(UserWarning, match="previous"):
        train(dataset, model, 0)
    with pytest.warns(UserWarning, match="previous-2"):
        train(dataset, model, 0)
    assert (tmp_path / "model.npz.previous").read_bytes() == trained


def test_every_box_that_is_left_out_is_reported(dataset, tmp_path):
    with (dataset / "0.txt").open("a") as file:
        file.write("0 .5 .5 .1 .1\n1 .5 .5 .1 .9\n1 .5 .5 wide .5\n")
    (dataset / "gone.txt").write_text("0 .25 .5 .5 1")
    with pytest.warns(UserWarning, match="left out|broken|no photo") as caught:
        train(dataset, tmp_path / "model.npz", 0)
    messages = "\n".join(str(warning.message) for warning in caught)
    assert "left out 2 of 32 boxes: 2 under 16 pixels" in messages
    assert re.search("broken boxes.*0.txt", messages)
    assert re.search("no photo.*gone", messages)


def test_a_result_gives_its_present_boxes(dataset, tmp_path):
    expected = train(dataset, tmp_path / "first.npz", 1)
    result = vision.load(dataset)
    result[0].boxes.append(Box(1, (0, 0, 32, 32), present=False))
    result.save(tmp_path / "out")
    options = ["-o", tmp_path / "model.npz", "--backbone", BACKBONE, "--epochs", 1]
    finished = cliquekit("train-embedding", tmp_path / "out", *options)
    assert f"validation loss {expected[1].validation_loss:.4f}" in finished.stdout, finished.stderr
