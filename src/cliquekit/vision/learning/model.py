"""Define the learnt model, and read and write its files: npz and ONNX."""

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
from cliquekit._io.errors import InputError, prefix_errors_with, require_extra
from cliquekit._io.hashing import hash_values
from cliquekit.vision.arrays import Floats
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels.classes import Category, match_names, read_class
from cliquekit.vision.learning.boxes_only import BoxesOnlyNetwork
from cliquekit.vision.learning.measuring.report import ClassReport, Trial
from cliquekit.vision.learning.measuring.scale import LearntScale, estimate_scale, estimate_scenes
from cliquekit.vision.learning.preparing.training_set import TrainingImage
from cliquekit.vision.media.images import ImageRef
from cliquekit.vision.models.runtime import Session, read_metadata

_KIND, _VERSION = "detector model", 2
_ONNX_KEY = "onnx"  # a model that was read from ONNX holds the file under this key of its weights
_METADATA_KEY = "cliquekit"


class Network(Protocol):
    """A loaded detector, which finds boxes in an image that is already resized for it."""

    def detect(self, image: Image.Image) -> Arrays: ...


@dataclass(frozen=True)
class Header:
    """All of a model apart from its weights. The fields' names are keys in the model's file."""

    classes: list[Category]  # all the labels' classes, learnt or not, so that their ids last
    learnt: list[int]  # for each of the head's classes, its place in `classes`
    cuts: list[float]
    backbone: list[list[str]]  # each network's name and revision
    long_side: int
    density: int  # DINOv2's patches along 1,024 pixels; 0 for a compact network
    scale: LearntScale
    report: list[ClassReport]
    # Fingerprints of the training images, which `evaluate` leaves out, and of the fully labelled
    # ones, which are never suggested for labelling.
    learnt_from: list[str]
    fully_labelled: list[str]
    is_exact: bool = False  # its backbone never runs in bfloat16
    is_compact: bool = False
    trials: list[Trial] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [category.name for category in self.classes]


@dataclass(frozen=True)
class Model:
    """A learnt detector as data: its header and its weights."""

    header: Header
    weights: Arrays

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides the network's output, for cache keys and to detect damage."""
        parts = (self.weights[name].tobytes() for name in sorted(self.weights))
        return hash_values(self.header.backbone, self.header.long_side, self.header.density, *parts)

    @property
    def is_onnx(self) -> bool:
        """Whether the model was read from an ONNX file."""
        return _ONNX_KEY in self.weights

    @property
    def scenes(self) -> Floats:
        """The mean features of some training images, by which `detect` chooses a zoom."""
        return self.weights["scenes"] if "scenes" in self.weights else estimate_scenes(self.weights)

    @property
    def overlaps(self) -> Floats:
        """The IoU up to which the boxes of each two learnt classes both stay. 0 if they compete."""
        return self.weights.get("overlaps", np.zeros((len(self.header.learnt),) * 2, np.float32))

    def write(self, path: Path) -> None:
        """Write the model as ONNX if the path's suffix says so, and otherwise as an archive."""
        if is_onnx_path(path):
            write_atomically(path, self.to_onnx())
            return
        self._refuse_onnx()
        stored_header = self._encode_header() | {"digest": self.digest}
        write_archive(path, _KIND, _VERSION, stored_header, self.weights)

    def load_network(self, device: str, n_threads: int | None = None) -> Network:
        """Load the model's network onto a device. `n_threads` applies only to ONNX Runtime."""
        if self.is_onnx:
            session = Session(self.weights[_ONNX_KEY].tobytes(), device, n_threads)
            return BoxesOnlyNetwork(session.run, self.header.learnt)
        module = self._build_module(device, is_exact=self.header.is_exact)
        return (
            BoxesOnlyNetwork(module.run, self.header.learnt) if self.header.is_compact else module
        )

    def to_onnx(self) -> bytes:
        """Return the content of the model's ONNX file, with the header as its metadata."""
        self._refuse_onnx()
        check_exporter()
        properties = {"names": self.header.names, "long_side": self.header.long_side}
        if zooms := self.header.scale.zooms:
            properties["window_side"] = round(self.header.long_side / zooms[1])
        private_fields = {"format": _VERSION, "scenes": self.scenes.tolist()}
        if self.overlaps.any():
            private_fields["overlaps"] = self.overlaps.tolist()
        properties[_METADATA_KEY] = private_fields | self._encode_header()
        module = self._build_module("cpu", is_exact=True)
        from cliquekit.vision.models.exporting import export_module

        metadata = {key: json.dumps(value) for key, value in properties.items()}
        return export_module(module, self.header.long_side, metadata)

    def _build_module(self, device: str, *, is_exact: bool) -> Any:
        """Build the compact or the frozen detector's torch module. `is_exact` forbids bfloat16."""
        header = self.header
        with require_extra("vision"):
            if header.is_compact:
                from cliquekit.vision.models.compact.network import CompactDetector

                return CompactDetector(self.weights, header.learnt, header.cuts, device)
            from cliquekit.vision.models.few_shot.backbone import Backbone
            from cliquekit.vision.models.few_shot.network import DetectorModule
        backbone = Backbone(header.backbone, header.density, device, is_exact=is_exact)
        return DetectorModule(backbone, self.weights, header.learnt, header.cuts, header.long_side)

    def _encode_header(self) -> dict[str, Any]:
        """Return the header as a dictionary for JSON."""
        header = self.header
        return {"names": header.names, **asdict(header), "scale": header.scale._asdict()}

    def _refuse_onnx(self) -> None:
        """Raise InputError if the model was read from ONNX, since it cannot be written again."""
        if self.is_onnx:
            raise InputError(
                "this detector was read from an ONNX file, and cannot be written again. Copy that "
                "file, or start from the model that it was exported from"
            )


def list_fingerprints(ref: ImageRef, pixel_hash: str) -> list[str]:
    """Return hashes that identify the image after a move, without revealing its name."""
    return [hash_values(digest, ref.frame)[:16] for digest in (ref.content, pixel_hash) if digest]


def fingerprint_images(
    images: Sequence[TrainingImage], extractor: Extractor
) -> tuple[list[str], list[str]]:
    """Return two lists of fingerprints: of all these images, and of the fully labelled ones."""
    fingerprints = {
        image.ref.whole: list_fingerprints(image.ref, extractor.hash_pixels(image.ref))
        for image in images
    }
    done_refs = {image.ref.whole for image in images if not (image.open_classes or image.is_region)}
    return (
        [fingerprint for hashes in fingerprints.values() for fingerprint in hashes],
        [
            fingerprint
            for ref, hashes in fingerprints.items()
            if ref in done_refs
            for fingerprint in hashes
        ],
    )


def read_model(path: Path) -> Model:
    """Read a model from an npz or an ONNX file. Raise InputError if it is damaged or too new."""
    if is_onnx_path(path) and not zipfile.is_zipfile(path):
        return _read_onnx(path)
    stored_header, weights = read_archive(path, _KIND, _VERSION)
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        header = _decode_header(_upgrade_header(stored_header, weights))
        per_class = weights["classify.bias"] if header.is_compact else weights["class_duals"].T
        model = Model(header, weights)
        is_intact = len(per_class) == len(header.learnt) and len(model.scenes)
        if is_intact and model.digest == stored_header["digest"]:
            return model
    raise InputError(f"{path}: a damaged {_KIND}. Learn it again")


def _read_onnx(path: Path) -> Model:
    """Read an exported model: the header from the file's metadata, and the file as its weights."""
    graph = path.read_bytes()
    with prefix_errors_with(path):
        metadata = read_metadata(graph)
    try:
        stored_header = json.loads(metadata[_METADATA_KEY])
        if stored_header["format"] <= _VERSION:
            scenes = np.array(stored_header["scenes"], np.float32)
            weights: Arrays = {_ONNX_KEY: np.frombuffer(graph, np.uint8), "scenes": scenes}
            if "overlaps" in stored_header:
                weights["overlaps"] = np.array(stored_header["overlaps"], np.float32)
            return Model(_decode_header(stored_header), weights)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{path}: not a detector from cliquekit 0.3 or later. To make one, run `cliquekit "
            "export MODEL -o model.onnx --format onnx`"
        ) from None
    raise InputError(f"{path}: written by a newer cliquekit; upgrade to open it")


def _upgrade_header(stored_header: dict[str, Any], weights: Arrays) -> dict[str, Any]:
    """Return a stored header with the entries added that older model files lack."""
    stored_header = {"is_compact": False, "trials": [], **stored_header}
    if stored_header["format"] == 1:  # it had no class ids, unused classes or partial labels
        stored_header["learnt"] = [*range(len(stored_header["names"]))]
        stored_header |= {"classes": [], "fully_labelled": stored_header["learnt_from"]}
    if "scale" not in stored_header:  # the file predates windows, count errors and bfloat16
        stored_header["is_exact"] = True
        stored_header["scale"] = estimate_scale(weights, stored_header["long_side"])._asdict()
        for row in stored_header["report"]:
            row |= {"count_error": None, "count_bias": None}
    return stored_header


def _decode_header(stored_header: dict[str, Any]) -> Header:
    """Build a `Header` from its stored form. Raise ValueError if its lists do not match."""
    classes = match_names(stored_header["names"], [*map(read_class, stored_header["classes"])])
    stored_header = stored_header | {
        "classes": classes,
        "scale": LearntScale(**stored_header["scale"]),
    }
    header = Header(**{key: stored_header[key] for key in Header.__annotations__})
    if len(header.cuts) != len(classes) or not {*header.learnt} <= {*range(len(classes))}:
        raise ValueError("its lists do not match its classes")
    return header


def is_onnx_path(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def check_exporter() -> None:
    """Raise an error with advice if the extra `onnx` is not installed."""
    with require_extra("onnx"):
        import onnxscript  # noqa: F401  (torch's exporter needs it)


def check_destination(path: Path) -> None:
    """Raise an error if a detector cannot be saved at this path.

    That is so if another kind of file is there, or if the path asks for ONNX and the exporter is
    not installed.
    """
    if not is_onnx_path(path):
        check_replaceable(path, _KIND, _VERSION)
        return
    check_exporter()
    try:
        if path.exists():
            read_model(path)
    except InputError as error:
        raise InputError(f"{path} exists and is no {_KIND}. Choose another name") from error
