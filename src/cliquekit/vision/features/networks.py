"""Define a stage for each network that recipes can use.

A stage imports torch only when it has to run.

Raise the number in a stage's key whenever its output changes, so that old cache entries go unused.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit._io.hashing import hash_file, hash_values
from cliquekit.vision.arrays import Floats
from cliquekit.vision.detections import Detections
from cliquekit.vision.features import segments
from cliquekit.vision.features.stages import Network, Outputs, Stage
from cliquekit.vision.features.worker import Worker

if TYPE_CHECKING:
    from cliquekit.vision.models.owl import Owl

DETR = "facebook/detr-resnet-50"
DINO = "facebook/dinov2-small"
OWL = "google/owlvit-base-patch32"
SAM = "facebook/sam2.1-hiera-tiny"
RESNET = "timm/resnet50.a1_in1k"
FASTER_RCNN = "fasterrcnn"

Propose = Callable[[Outputs], Detections]


def make_detector_stage(name: str) -> Stage:
    """Make the stage that proposes boxes with a pretrained detector.

    `name` is a Hugging Face detector, "fasterrcnn" for torchvision's Faster R-CNN, or a weights
    file for that.
    """
    return Stage(
        f"detector 1 {_identify_model(name)}", partial(_load_detector, _resolve_model_name(name))
    )


def make_owl_stage() -> Stage:
    """Make the stage that runs OWL-ViT, which gives boxes with objectness and embeddings."""
    return Stage(f"owl 2 {OWL}", _load_owl)


def make_dino_stage() -> Stage:
    """Make the stage that runs DINOv2, which gives a grid of patch features."""
    return Stage(f"dino 1 {DINO}", _load_dino)


def make_segment_stage(patch_stage: Stage) -> Stage:
    """Make the stage that proposes boxes by clustering the patches of `patch_stage`."""
    return Stage(f"segments 1 {patch_stage.key}", partial(_load_segmenter, patch_stage))


def make_crop_stage(name: str, propose: Propose, proposals_key: object) -> Stage:
    """Make the stage that embeds the crop of each box that `propose` gives.

    `name` is a timm or Hugging Face backbone, or the file of a trained embedding. `proposals_key`
    goes into the cache key, and must hold every setting that decides which boxes `propose` gives.
    """
    load = partial(_load_crop_embedder, _resolve_model_name(name), propose)
    return Stage(f"crops 1 {_identify_model(name)} {proposals_key}", load)


def embed_phrase(words: str, device: str, worker: Worker) -> Floats:
    """Return OWL-ViT's text embedding of the words, to compare with its boxes' embeddings."""
    network = cast("Owl", worker.load_network(make_owl_stage(), device))
    return network.embed_phrases([words])[0].cpu().numpy()


def _load_detector(name: str, device: str) -> Network:
    """Load a pretrained detector: Faster R-CNN by name or weights file, else Hugging Face's."""
    if name == FASTER_RCNN or Path(name).suffix in (".pt", ".pth"):
        from cliquekit.vision.models.rcnn import RegionProposals

        return RegionProposals(None if name == FASTER_RCNN else Path(name), device)
    from cliquekit.vision.models.detr import PretrainedDetector

    return PretrainedDetector(name, device)


def _load_owl(device: str) -> Network:
    from cliquekit.vision.models.owl import Owl

    return Owl(OWL, device)


def _load_dino(device: str) -> Network:
    from cliquekit.vision.models.dino import Dino

    return Dino(DINO, device)


def _load_segmenter(patch_stage: Stage, device: str) -> Network:
    """Return a function that proposes boxes for a batch from `patch_stage`'s patch features."""

    def run(_: Sequence[Image.Image], earlier_outputs: Sequence[Outputs]) -> list[Arrays]:
        patch_maps = (
            outputs[patch_stage]["patches"].astype(np.float32) for outputs in earlier_outputs
        )
        return [segments.propose_boxes(patches) for patches in patch_maps]

    return run


def _load_crop_embedder(name: str, propose: Propose, device: str) -> Network:
    """Load a backbone, and return a function that embeds the proposals of each image in a batch."""
    from cliquekit.vision.models.embedding import load_embedding

    embedding = load_embedding(name, device)

    def run(images: Sequence[Image.Image], earlier_outputs: Sequence[Outputs]) -> list[Arrays]:
        all_boxes = [propose(outputs).xyxy for outputs in earlier_outputs]
        return [
            {"xyxy": xyxy, "embedding": embedding.embed_boxes(image, xyxy)}
            for image, xyxy in zip(images, all_boxes, strict=True)
        ]

    return run


def _resolve_model_name(name: str) -> str:
    """Make `name` absolute if it is a path, since a worker has another working directory."""
    return str(Path(name).absolute()) if Path(name).exists() else name


def _identify_model(name: str) -> str:
    """Return what stands for a model in cache keys: its name, or a hash if it is on disk.

    A model on disk may be trained again under the same name.
    """
    path = Path(name)
    if path.is_dir():
        return hash_values([hash_file(file) for file in sorted(path.iterdir()) if file.is_file()])
    return hash_file(path) if path.is_file() else name
