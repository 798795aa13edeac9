"""The stages that the recipes choose from. Each imports torch only when it has to run.

Raise the number in a key whenever the stage's output changes, so that old cache entries go unused.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays
from cliquekit._io.hashing import file_hash, value_hash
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


def detector(name: str) -> Stage:
    """A Hugging Face detector, or torchvision's Faster R-CNN by its name or a weights file."""
    return Stage(f"detector 1 {_identity(name)}", partial(_load_detector, _located(name)))


def owl() -> Stage:
    return Stage(f"owl 2 {OWL}", _load_owl)


def dino() -> Stage:
    return Stage(f"dino 1 {DINO}", _load_dino)


def segmenter(patch_stage: Stage) -> Stage:
    return Stage(f"segments 1 {patch_stage.key}", partial(_load_segmenter, patch_stage))


def crop_embedder(name: str, propose: Propose, proposals_key: object) -> Stage:
    """A timm or Hugging Face backbone, or a trained embedding, run on every proposal's crop.

    `proposals_key` holds every setting that decides which boxes `propose` gives.
    """
    load = partial(_load_crop_embedder, _located(name), propose)
    return Stage(f"crops 1 {_identity(name)} {proposals_key}", load)


def embed_phrase(words: str, device: str, worker: Worker) -> Floats:
    """In the space of the regions that `owl` gives."""
    network = cast("Owl", worker.network(owl(), device))
    return network.embed_phrases([words])[0].cpu().numpy()


def _load_detector(name: str, device: str) -> Network:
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
    def run(_: Sequence[Image.Image], earlier: Sequence[Outputs]) -> list[Arrays]:
        maps = (outputs[patch_stage]["patches"].astype(np.float32) for outputs in earlier)
        return [segments.propose(patches) for patches in maps]

    return run


def _load_crop_embedder(name: str, propose: Propose, device: str) -> Network:
    from cliquekit.vision.models.embedding import load_embedding

    embedding = load_embedding(name, device)

    def run(images: Sequence[Image.Image], earlier: Sequence[Outputs]) -> list[Arrays]:
        all_boxes = [propose(outputs).xyxy for outputs in earlier]
        return [
            {"xyxy": xyxy, "embedding": embedding.embed_boxes(image, xyxy)}
            for image, xyxy in zip(images, all_boxes, strict=True)
        ]

    return run


def _located(name: str) -> str:
    """A worker has another working directory."""
    return str(Path(name).absolute()) if Path(name).exists() else name


def _identity(name: str) -> str:
    """A model on disk goes by its content, since it may be trained again under the same name."""
    path = Path(name)
    if path.is_dir():
        return value_hash([file_hash(file) for file in sorted(path.iterdir()) if file.is_file()])
    return file_hash(path) if path.is_file() else name
