"""What was learnt, and its file."""

import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from cliquekit._io.archive import Arrays, check_replaceable, read_archive, write_archive
from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError, naming, needing_extra
from cliquekit._io.hashing import value_hash
from cliquekit.vision.arrays import Floats
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels.classes import Category, match_names, read_class
from cliquekit.vision.learning.boxes_only import BoxesOnlyNetwork
from cliquekit.vision.learning.report import ClassReport, Trial
from cliquekit.vision.learning.scale import LearntScale, estimate_scale, estimate_scenes
from cliquekit.vision.learning.training_set import TrainingImage
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.models.runtime import Session, read_metadata

_KIND, _VERSION = "detector model", 2
_GRAPH = "onnx"  # the file, among the weights of a model that was read from ONNX
_METADATA_KEY = "cliquekit"


class Network(Protocol):
    def detect(self, image: Image.Image) -> Arrays: ...


@dataclass(frozen=True)
class Header:
    classes: list[Category]  # all those of the labels, so that their ids last
    learnt: list[int]  # the place there of each of the head's classes
    cuts: list[float]
    backbone: list[list[str]]  # each network's name and revision
    long_side: int
    density: int  # 0 for a compact network
    scale: LearntScale
    report: list[ClassReport]
    # Fingerprints of images: those that `evaluate` leaves out, and those that are not suggested.
    learnt_from: list[str]
    fully_labelled: list[str]
    is_exact: bool = False  # its backbone never runs in bfloat16
    is_compact: bool = False
    trials: list[Trial] = field(default_factory=list)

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

    @property
    def is_onnx(self) -> bool:
        return _GRAPH in self.weights

    @property
    def scenes(self) -> Floats:
        """The mean features of some images that it has learnt from."""
        return self.weights["scenes"] if "scenes" in self.weights else estimate_scenes(self.weights)

    def write(self, path: Path) -> None:
        """Write the model as ONNX if the path's suffix says so, and otherwise as an archive."""
        if is_onnx_path(path):
            write_atomically(path, self.as_onnx())
            return
        self._refuse_onnx()
        stored = self._encode_header() | {"digest": self.digest}
        write_archive(path, _KIND, _VERSION, stored, self.weights)

    def network(self, device: str, n_threads: int | None = None) -> Network:
        """Load the network. `n_threads` concerns ONNX Runtime, which has threads of its own."""
        if self.is_onnx:
            session = Session(self.weights[_GRAPH].tobytes(), device, n_threads)
            return BoxesOnlyNetwork(session.run, self.header.learnt)
        module = self._build_module(device, is_exact=self.header.is_exact)
        return (
            BoxesOnlyNetwork(module.run, self.header.learnt) if self.header.is_compact else module
        )

    def as_onnx(self) -> bytes:
        self._refuse_onnx()
        check_exporter()
        stated = {"names": self.header.names, "long_side": self.header.long_side}
        if zooms := self.header.scale.zooms:
            stated["window_side"] = round(self.header.long_side / zooms[1])
        own = {"format": _VERSION, "scenes": self.scenes.tolist()}
        stated[_METADATA_KEY] = own | self._encode_header()
        module = self._build_module("cpu", is_exact=True)
        from cliquekit.vision.models.exporting import export_module

        metadata = {key: json.dumps(value) for key, value in stated.items()}
        return export_module(module, self.header.long_side, metadata)

    def _build_module(self, device: str, *, is_exact: bool) -> Any:
        header = self.header
        with needing_extra("vision"):
            if header.is_compact:
                from cliquekit.vision.models.compact.network import CompactDetector

                return CompactDetector(self.weights, header.learnt, header.cuts, device)
            from cliquekit.vision.models.few_shot.backbone import Backbone
            from cliquekit.vision.models.few_shot.network import DetectorModule
        backbone = Backbone(header.backbone, header.density, device, is_exact=is_exact)
        return DetectorModule(backbone, self.weights, header.learnt, header.cuts, header.long_side)

    def _encode_header(self) -> dict[str, Any]:
        header = self.header
        return {"names": header.names, **asdict(header), "scale": header.scale._asdict()}

    def _refuse_onnx(self) -> None:
        if self.is_onnx:
            raise InputError(
                "this detector was read from an ONNX file, and cannot be written again. Copy that "
                "file, or start from the model that it was exported from"
            )


def list_fingerprints(ref: ImageRef, pixel_hash: str) -> list[str]:
    """Return hashes that identify the image after a move, without revealing its name."""
    return [value_hash(each, ref.frame)[:16] for each in (ref.content, pixel_hash) if each]


def identify_images(
    images: Sequence[TrainingImage], extractor: Extractor
) -> tuple[list[str], list[str]]:
    """Return the fingerprints of all these images, and of the fully labelled ones."""
    prints = {i.ref.whole: list_fingerprints(i.ref, extractor.hash_pixels(i.ref)) for i in images}
    done = {image.ref.whole for image in images if not (image.open_classes or image.is_region)}
    return (
        [each for own in prints.values() for each in own],
        [each for ref, own in prints.items() if ref in done for each in own],
    )


def read_model(path: Path) -> Model:
    if is_onnx_path(path) and not zipfile.is_zipfile(path):
        return _read_onnx(path)
    stored, weights = read_archive(path, _KIND, _VERSION)
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        header = _decode_header(_fill_gaps(stored, weights))
        per_class = weights["classify.bias"] if header.is_compact else weights["class_duals"].T
        model = Model(header, weights)
        is_whole = len(per_class) == len(header.learnt) and len(model.scenes)
        if is_whole and model.digest == stored["digest"]:
            return model
    raise InputError(f"{path}: a damaged {_KIND}. Learn it again")


def _read_onnx(path: Path) -> Model:
    graph = path.read_bytes()
    with naming(path):
        metadata = read_metadata(graph)
    try:
        stored = json.loads(metadata[_METADATA_KEY])
        if stored["format"] <= _VERSION:
            scenes = np.array(stored["scenes"], np.float32)
            weights: Arrays = {_GRAPH: np.frombuffer(graph, np.uint8), "scenes": scenes}
            return Model(_decode_header(stored), weights)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{path}: not a detector from cliquekit 0.3 or later. To make one, run `cliquekit "
            "export MODEL -o model.onnx --format onnx`"
        ) from None
    raise InputError(f"{path}: written by a newer cliquekit; upgrade to open it")


def _fill_gaps(stored: dict[str, Any], weights: Arrays) -> dict[str, Any]:
    """Add the entries that an earlier model's header lacks."""
    stored = {"is_compact": False, "trials": [], **stored}
    if stored["format"] == 1:  # it had no ids, no unused class, and only complete images
        stored["learnt"] = [*range(len(stored["names"]))]
        stored |= {"classes": [], "fully_labelled": stored["learnt_from"]}
    if "scale" not in stored:  # nor did it know windows, counts or bfloat16
        stored["is_exact"] = True
        stored["scale"] = estimate_scale(weights, stored["long_side"])._asdict()
        for row in stored["report"]:
            row |= {"count_error": None, "count_bias": None}
    return stored


def _decode_header(stored: dict[str, Any]) -> Header:
    classes = match_names(stored["names"], [*map(read_class, stored["classes"])])
    stored = stored | {"classes": classes, "scale": LearntScale(**stored["scale"])}
    header = Header(**{key: stored[key] for key in Header.__annotations__})
    if len(header.cuts) != len(classes) or not {*header.learnt} <= {*range(len(classes))}:
        raise ValueError("its lists do not match its classes")
    return header


def is_onnx_path(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def check_exporter() -> None:
    with needing_extra("onnx"):
        import onnxscript  # noqa: F401  (torch's exporter needs it)


def check_destination(path: Path) -> None:
    """Refuse a place that holds another kind of file, or a format that cannot be written."""
    if not is_onnx_path(path):
        check_replaceable(path, _KIND, _VERSION)
        return
    check_exporter()
    try:
        if path.exists():
            read_model(path)
    except InputError as error:
        raise InputError(f"{path} exists and is no {_KIND}. Choose another name") from error
