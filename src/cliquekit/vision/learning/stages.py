"""The stages that run the backbone for `learn`, and the whole detector for `detect`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cliquekit._io.errors import InputError, needing_extra
from cliquekit.vision.features import networks
from cliquekit.vision.features.stages import Network, Stage
from cliquekit.vision.learning.model import Model, read_model
from cliquekit.vision.models.few_shot.params import SimilarParams

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.similar import SimilarFinder

BACKBONE = (networks.DINO, "timm/resnet18.a1_in1k")


def view_stage(density: int) -> Stage:
    return Stage(f"views 1 {BACKBONE} {density}", partial(_load_backbone, density))


def detection_stage(model: Model, file: Path | None) -> Stage:
    """Given its file, a worker reads the model once. Otherwise it goes with every task."""
    source: Path | Model = model
    with suppress(InputError, OSError):  # the file may have changed since it was loaded
        source = file if file and read_model(file).digest == model.digest else model
    return Stage(f"detection 2 {model.digest}", partial(_load_network, source, model.digest))


def load_similar_finder(device: str) -> "SimilarFinder":
    with needing_extra("vision"):
        from cliquekit.vision.models.few_shot.similar import SimilarFinder
    return SimilarFinder([(name, None) for name in BACKBONE], device, SimilarParams())


def _load_backbone(density: int, device: str) -> Network:
    from cliquekit.vision.models.few_shot.backbone import PackedMaps

    pinned: list[Any] = [(name, None) for name in BACKBONE]
    return PackedMaps(pinned, density, device)


def _load_network(source: Path | Model, digest: str, device: str) -> Network:
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"a worker cannot find {source}. Workers need it under the same path")
    model = read_model(source) if isinstance(source, Path) else source
    if model.digest != digest:
        raise InputError(f"{source} is not the model that the run began with")
    return model.network(device).run
