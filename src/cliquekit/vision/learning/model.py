"""What was learnt, and its file."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cliquekit._io.archive import Arrays, check_replaceable, read_archive, write_archive
from cliquekit._io.errors import InputError, needing_extra
from cliquekit._io.hashing import value_hash
from cliquekit.vision.labels.classes import Category, match_names, read_class
from cliquekit.vision.learning.report import ClassReport
from cliquekit.vision.learning.scale import LearntScale, estimate_scale
from cliquekit.vision.media.images import ImageRef

if TYPE_CHECKING:
    from cliquekit.vision.models.few_shot.network import DetectorModule

_KIND, _VERSION = "detector model", 2


@dataclass(frozen=True)
class Header:
    classes: list[Category]  # all those of the labels, so that their ids last
    learnt: list[int]  # the place there of each of the head's classes
    cuts: list[float]
    backbone: list[list[str]]  # each network's name and revision
    long_side: int
    density: int
    scale: LearntScale
    report: list[ClassReport]
    # Fingerprints of images: those that `evaluate` leaves out, and those that are not suggested.
    learnt_from: list[str]
    fully_labelled: list[str]
    is_exact: bool = False  # its backbone never runs in bfloat16

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.classes]


@dataclass(frozen=True)
class Model:
    header: Header
    weights: Arrays

    @cached_property
    def digest(self) -> str:
        parts = (self.weights[name].tobytes() for name in sorted(self.weights))
        return value_hash(self.header.backbone, self.header.long_side, self.header.density, *parts)

    def write(self, path: Path) -> None:
        stored = {"names": self.header.names, **asdict(self.header), "digest": self.digest}
        stored["scale"] = self.header.scale._asdict()
        write_archive(path, _KIND, _VERSION, stored, self.weights)

    def network(self, device: str, *, is_exact: bool = False) -> "DetectorModule":
        with needing_extra("vision"):
            from cliquekit.vision.models.few_shot.backbone import Backbone
            from cliquekit.vision.models.few_shot.network import DetectorModule
        header = self.header
        backbone = Backbone(
            header.backbone, header.density, device, is_exact=is_exact or header.is_exact
        )
        return DetectorModule(backbone, self.weights, header.learnt, header.cuts, header.long_side)

    def as_onnx(self) -> bytes:
        with needing_extra("onnx"):
            import onnxscript  # noqa: F401  (torch's exporter needs it)
        stated = {"names": self.header.names, "long_side": self.header.long_side}
        if zooms := self.header.scale.zooms:
            stated["window_side"] = round(self.header.long_side / zooms[1])
        return self.network("cpu", is_exact=True).as_onnx(
            {key: json.dumps(stated[key]) for key in stated}
        )


def list_fingerprints(ref: ImageRef, pixel_hash: str) -> list[str]:
    """Return hashes that identify the image after a move, without revealing its name."""
    return [value_hash(each, ref.frame)[:16] for each in (ref.content, pixel_hash) if each]


def read_model(path: Path) -> Model:
    stored, weights = read_archive(path, _KIND, _VERSION)
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        if stored["format"] == 1:  # it had no ids, no unused class, and only complete images
            stored["learnt"] = [*range(len(stored["names"]))]
            stored |= {"classes": [], "fully_labelled": stored["learnt_from"]}
        if "scale" not in stored:  # nor did it know windows, counts or bfloat16
            stored["is_exact"] = True
            stored["scale"] = estimate_scale(weights, stored["long_side"])._asdict()
            for row in stored["report"]:
                row |= {"count_error": None, "count_bias": None}
        stored["scale"] = LearntScale(**stored["scale"])
        stored["classes"] = match_names(stored["names"], [*map(read_class, stored["classes"])])
        header = Header(**{key: stored[key] for key in Header.__annotations__})
        is_consistent = len(header.learnt) == weights["class_duals"].shape[1]
        is_consistent &= len(header.cuts) == len(header.classes)
        is_consistent &= all(number in range(len(header.classes)) for number in header.learnt)
        if is_consistent and (model := Model(header, weights)).digest == stored["digest"]:
            return model
    raise InputError(f"{path}: a damaged {_KIND}. Learn it again")


def check_destination(path: Path) -> None:
    check_replaceable(path, _KIND, _VERSION)
