"""What was learnt, its file, and the stages that run the networks for it."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cliquekit._io.archive import Arrays, check_replaceable, read_archive, write_archive
from cliquekit._io.errors import InputError, needing_extra
from cliquekit._io.hashing import value_hash
from cliquekit.vision.features import networks, stages
from cliquekit.vision.features.stages import Stage
from cliquekit.vision.learning.report import ClassReport
from cliquekit.vision.media.images import ImageRef, content_of

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.network import Network

_KIND, _VERSION = "detector model", 1
_BACKBONE = (networks.DINO, "timm/resnet18.a1_in1k")


@dataclass(frozen=True)
class Header:
    names: list[str]
    cuts: list[float]
    backbone: list[list[str]]  # each network's name and revision
    long_side: int
    density: int
    report: list[ClassReport]
    learnt_from: list[str]  # the marks of the fully labelled images, which need no suggesting


@dataclass(frozen=True)
class Model:
    header: Header
    weights: Arrays

    @cached_property
    def digest(self) -> str:
        parts = (self.weights[name].tobytes() for name in sorted(self.weights))
        return value_hash(self.header.backbone, self.header.long_side, self.header.density, *parts)

    def write(self, path: Path) -> None:
        write_archive(
            path, _KIND, _VERSION, asdict(self.header) | {"digest": self.digest}, self.weights
        )

    def network(self, device: str) -> "Network":
        with needing_extra("vision"):
            from cliquekit.vision.models.few_shot.backbone import Backbone
            from cliquekit.vision.models.few_shot.network import Network
        header = self.header
        backbone = Backbone(header.backbone, header.density, device)
        return Network(backbone, self.weights, header.cuts, header.long_side)

    def as_onnx(self) -> bytes:
        with needing_extra("onnx"):
            import onnxscript  # noqa: F401  (torch's exporter needs it)
        stated = {"names": self.header.names, "long_side": self.header.long_side}
        return self.network("cpu").as_onnx({key: json.dumps(stated[key]) for key in stated})


def mark_of(ref: ImageRef) -> str:
    """Tells the image again wherever it lies, and nothing about it."""
    return value_hash(ref.content or (ref.path and content_of(ref.path)), ref.frame)[:16]


def read_model(path: Path) -> Model:
    stored, weights = read_archive(path, _KIND, _VERSION)
    try:
        model = Model(Header(**{key: stored[key] for key in Header.__annotations__}), weights)
        n_classes = weights["class_duals"].shape[1]
        is_whole = len(model.header.names) == len(model.header.cuts) == n_classes
        if is_whole and model.digest == stored["digest"]:
            return model
    except (LookupError, TypeError):
        pass
    raise InputError(f"{path}: a damaged {_KIND}. Learn it again")


def check_destination(path: Path) -> None:
    check_replaceable(path, _KIND, _VERSION)


def view_stage(density: int) -> Stage:
    return Stage(f"views 1 {_BACKBONE} {density}", partial(_load_backbone, density))


def detection_stage(model: Model, file: Path | None) -> Stage:
    """Given its file, a worker reads the model once. Otherwise it goes with every task."""
    source: Path | Model = model
    with suppress(InputError, OSError):  # the file may have changed since it was loaded
        source = file if file and read_model(file).digest == model.digest else model
    return Stage(f"detection 1 {model.digest}", partial(_load_network, source, model.digest))


def _load_backbone(density: int, device: str) -> stages.Network:
    from cliquekit.vision.models.few_shot.backbone import PackedMaps

    pinned: list[Any] = [(name, None) for name in _BACKBONE]
    return PackedMaps(pinned, density, device)


def _load_network(source: Path | Model, digest: str, device: str) -> stages.Network:
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"a worker cannot find {source}. Workers need it under the same path")
    model = read_model(source) if isinstance(source, Path) else source
    if model.digest != digest:
        raise InputError(f"{source} is not the model that the run began with")
    return model.network(device).run
