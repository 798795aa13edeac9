"""What was learnt, and its file."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cliquekit._io.archive import Arrays, check_replaceable, read_archive, write_archive
from cliquekit._io.errors import InputError, needing_extra
from cliquekit._io.hashing import value_hash
from cliquekit.vision.learning.report import ClassReport
from cliquekit.vision.media.images import ImageRef, content_of

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.network import DetectorModule

_KIND, _VERSION = "detector model", 1


@dataclass(frozen=True)
class Header:
    names: list[str]
    cuts: list[float]
    backbone: list[list[str]]  # each network's name and revision
    long_side: int
    density: int
    report: list[ClassReport]
    learnt_from: list[str]  # the fully labelled images' fingerprints; they are not suggested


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

    def network(self, device: str) -> "DetectorModule":
        with needing_extra("vision"):
            from cliquekit.vision.models.few_shot.backbone import Backbone
            from cliquekit.vision.models.few_shot.network import DetectorModule
        header = self.header
        backbone = Backbone(header.backbone, header.density, device)
        return DetectorModule(backbone, self.weights, header.cuts, header.long_side)

    def as_onnx(self) -> bytes:
        with needing_extra("onnx"):
            import onnxscript  # noqa: F401  (torch's exporter needs it)
        stated = {"names": self.header.names, "long_side": self.header.long_side}
        return self.network("cpu").as_onnx({key: json.dumps(stated[key]) for key in stated})


def fingerprint_of(ref: ImageRef) -> str:
    """Tells the image again wherever it lies, and nothing about it."""
    return value_hash(ref.content or (ref.path and content_of(ref.path)), ref.frame)[:16]


def read_model(path: Path) -> Model:
    stored, weights = read_archive(path, _KIND, _VERSION)
    try:
        model = Model(Header(**{key: stored[key] for key in Header.__annotations__}), weights)
        n_classes = weights["class_duals"].shape[1]
        is_consistent = len(model.header.names) == len(model.header.cuts) == n_classes
        if is_consistent and model.digest == stored["digest"]:
            return model
    except (LookupError, TypeError):
        pass
    raise InputError(f"{path}: a damaged {_KIND}. Learn it again")


def check_destination(path: Path) -> None:
    check_replaceable(path, _KIND, _VERSION)
