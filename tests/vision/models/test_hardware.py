"""There is no GPU here, so stand-ins fail as one would."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, Dinov2Config

from cliquekit import InputError, vision
from cliquekit.vision.features import networks
from cliquekit.vision.features.stages import Stage
from cliquekit.vision.features.worker import Worker, WorkItem
from cliquekit.vision.learning.stages import BACKBONE
from cliquekit.vision.media.images import make_image_ref
from cliquekit.vision.models import hardware, hub
from cliquekit.vision.models.dino import Dino
from cliquekit.vision.models.few_shot.backbone import Backbone

from scenes import photo


@pytest.mark.skipif(torch.accelerator.is_available(), reason="the GPU works")
@pytest.mark.parametrize("backend", [torch.cuda, torch.backends.mps])
def test_a_gpu_that_cannot_compute_gives_way_unless_it_was_named(backend, monkeypatch):
    monkeypatch.setattr(backend, "is_available", lambda: True)
    with pytest.warns(UserWarning, match="using the CPU, since torch cannot use the GPU"):
        assert hardware.pick_device("auto").type == "cpu"
    with pytest.raises(InputError, match="cannot use the device"):
        hardware.pick_device(backend.__name__.rpartition(".")[2])


def run_with_room_for(n_fitting, error):
    """Return each image's width as the stage saw it, and the calls that it got."""
    calls = []

    def load(device):
        def network(images, _):
            calls.append((device, len(images)))
            if device != "cpu" and len(images) > n_fitting:
                raise error
            return [{"width": image.width} for image in images]

        return network

    stage, worker = Stage("stand-in", load), Worker()
    jobs = [WorkItem(make_image_ref(photo().resize((width, 9))), {}) for width in range(1, 12)]
    outcomes = worker.run([stage], "cuda", jobs[:8]) + worker.run([stage], "cuda", jobs[8:])
    return [outputs[stage]["width"] for _, outputs in outcomes], calls


def test_batches_shrink_to_the_memory_and_stay_so():
    widths, calls = run_with_room_for(3, torch.OutOfMemoryError("CUDA out of memory."))
    assert widths == [*range(1, 12)]
    assert [size for _, size in calls] == [8, 4, 2, 2, 2, 2, 2, 1]


def test_a_network_that_never_fits_moves_to_the_cpu():
    with pytest.warns(UserWarning, match="runs on the CPU"):
        widths, calls = run_with_room_for(0, RuntimeError("MPS backend out of memory"))
    assert widths == [*range(1, 12)]
    assert [device for device, _ in calls] == ["cuda"] * 4 + ["cpu"] * 11


def test_other_errors_are_not_taken_for_lack_of_memory():
    with pytest.raises(RuntimeError, match="shapes"):
        run_with_room_for(0, RuntimeError("shapes differ"))


@pytest.fixture
def tiny_dino():
    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    return AutoModel.from_config(config)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_half_precision_checkpoint_loads(tiny_dino, dtype, tmp_path):
    tiny_dino.to(dtype).save_pretrained(tmp_path)
    network = Dino(str(tmp_path), "cpu")
    assert network.model.dtype == torch.float32
    assert np.isfinite(network([photo(red=0)], None)[0]["patches"]).all()


def test_a_checkpoint_with_missing_weights_is_refused(tiny_dino, tmp_path):
    tiny_dino.save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["layernorm.bias"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(vision.ModelError, match=r"lacks 1 of the weights.*layernorm\.bias"):
        Dino(str(tmp_path), "cpu")


def test_bfloat16_changes_features_only_slightly(tiny_dino, tmp_path, monkeypatch):
    tiny_dino.save_pretrained(tmp_path)
    patches = []
    for has_it in (False, True):
        monkeypatch.setattr(hardware, "has_bfloat16", lambda _, has_it=has_it: has_it)
        patches += [Dino(str(tmp_path), "cpu")([photo(red=0)], None)[0]["patches"].astype(float)]
    assert not np.array_equal(*patches)
    assert (patches[0] * patches[1]).sum(axis=2).min() > 0.995


def test_the_default_networks_are_pinned():
    defaults = {networks.DETR, networks.DINO, networks.OWL, networks.SAM, networks.RESNET}
    assert defaults <= hub.REVISIONS.keys()


@pytest.mark.slow
def test_the_detectors_backbone_takes_bfloat16_unless_it_must_be_exact(monkeypatch):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: True)
    networks, image = [(name, None) for name in BACKBONE], photo(red=0).resize((96, 64))
    exact, quick = (
        Backbone(networks, 64, "cpu", is_exact=each).compute_maps(image) for each in (True, False)
    )
    for own, other in zip(exact, quick, strict=True):
        assert other.dtype == torch.float32
        assert 0 < (own - other).norm() < 0.1 * own.norm()
