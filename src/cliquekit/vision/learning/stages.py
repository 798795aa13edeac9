"""Define the cached stages that run the backbone for `learn`, and the detector for `detect`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cliquekit._io.archive import Arrays
from cliquekit._io.errors import InputError, require_extra
from cliquekit.vision.detections import Detections
from cliquekit.vision.features import networks
from cliquekit.vision.features.stages import Network, Stage
from cliquekit.vision.learning.model import Model, read_model
from cliquekit.vision.models.few_shot.params import SimilarParams
from cliquekit.vision.models.sizes import resize_for_backbone

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.similar import SimilarFinder

BACKBONE = (networks.DINO, "timm/resnet18.a1_in1k")


def make_view_stage(density: int) -> Stage:
    """Make the stage that computes a view's feature maps, at this density of patches."""
    return Stage(f"views 2 {BACKBONE} {density}", partial(_load_backbone, density))


def list_detection_stages(model: Model, file: Path | None) -> tuple[Stage, Stage]:
    """Return the detector's two stages: for whole images, and for windows.

    The first resizes its images, while windows have their size already. Given the model's file, a
    worker reads it once. Otherwise the model is sent with every task.
    """
    source: Path | Model = model
    with suppress(InputError, OSError):  # the file may have changed since it was loaded
        source = file if file and read_model(file).digest == model.digest else model
    load = partial(_load_network, source, model.digest)
    return (
        Stage(f"detection 3 {model.digest}", partial(load, resizes=True), not model.is_onnx),
        Stage(f"windows 1 {model.digest}", partial(load, resizes=False), not model.is_onnx),
    )


def read_boxes(output: Arrays) -> Detections:
    """Convert a detection stage's output to `Detections`."""
    return Detections(output["xyxy"], output["scores"], output["classes"])


def load_similar_finder(device: str) -> "SimilarFinder":
    """Load the backbone for the editor's search for objects that look like some examples."""
    with require_extra("vision"):
        from cliquekit.vision.models.few_shot.similar import SimilarFinder
    return SimilarFinder([(name, None) for name in BACKBONE], device, SimilarParams())


def _load_backbone(density: int, device: str) -> Network:
    """Load the backbone as a stage's network, which gives quantised feature maps."""
    from cliquekit.vision.models.few_shot.backbone import QuantisedBackbone

    pinned_networks: list[Any] = [(name, None) for name in BACKBONE]
    return QuantisedBackbone(pinned_networks, density, device)


def _load_network(source: Path | Model, digest: str, device: str, *, resizes: bool) -> Network:
    """Load a detector as a stage's network, from a model or its file.

    Raise InputError if the file is missing, or if the model does not have this digest.
    """
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"a worker cannot find {source}. Workers need it under the same path")
    model = read_model(source) if isinstance(source, Path) else source
    if model.digest != digest:
        raise InputError(f"{source} is not the model that the run began with")
    # One thread to each image, since the scheduler runs several images at once.
    network, long_side = model.load_network(device, 1), model.header.long_side
    return lambda images, _: [
        network.detect(resize_for_backbone(image, long_side) if resizes else image)
        for image in images
    ]
