"""What `discover` found, and its file, result.json."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError
from cliquekit.vision import media, report

_FORMAT = 1


@dataclass
class Box:
    object: int  # index into `Discovery.names`
    xyxy: tuple[float, ...]  # 0-based pixels of the upright image
    score: float
    present: bool


@dataclass
class LabelledImage:
    path: str | None  # relative to `Discovery.root`; None for an image given in memory
    frame: int | None
    width: int
    height: int
    boxes: list[Box]
    pixels: Image.Image | None = field(default=None, repr=False, compare=False)


@dataclass
class Skipped:
    path: str | None
    reason: str


@dataclass
class Discovery:
    """The boxes of one collection. The attributes mirror the keys of result.json."""

    root: Path | None
    names: list[str]
    settings: dict[str, Any]
    images: list[LabelledImage] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write result.json and report.html into `folder`, which is made if need be."""
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(
            folder / "result.json", json.dumps(self._as_json(folder), indent=1).encode()
        )
        write_atomically(folder / "report.html", report.render(self).encode(errors="replace"))

    def path_of(self, source: media.Source) -> str | None:
        if self.root is None or not isinstance(source, Path):
            return None
        return source.relative_to(self.root).as_posix()

    def source_of(self, image: LabelledImage) -> media.Source | None:
        return image.pixels if self.root is None or image.path is None else self.root / image.path

    def _as_json(self, folder: Path) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            # Relative, so that photos and results can move together.
            "root": self.root and Path(os.path.relpath(self.root, folder.resolve())).as_posix(),
            "names": self.names,
            "settings": self.settings,
            "images": [
                {
                    "path": image.path,
                    "frame": image.frame,
                    "width": image.width,
                    "height": image.height,
                    "boxes": [asdict(box) for box in image.boxes],
                }
                for image in self.images
            ],
            "skipped": [asdict(skipped) for skipped in self.skipped],
        }


def load(path: str | os.PathLike[str]) -> Discovery:
    """Open a result.json, or the folder that holds one."""
    path = Path(path).expanduser()
    if path.is_dir():
        path /= "result.json"
    try:
        stored = json.loads(path.read_bytes())
        version = stored["format"]
        if version == _FORMAT:
            return _from_json(stored, path.parent)
    except KeyError as error:
        raise InputError(f"{path}: not a result of discover: the key {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: not a result of discover: {error}") from error
    raise InputError(f"{path}: format {version!r} is from a newer cliquekit; upgrade to open it")


def _from_json(stored: dict[str, Any], folder: Path) -> Discovery:
    images = [
        LabelledImage(
            image["path"],
            image["frame"],
            image["width"],
            image["height"],
            [Box(**box | {"xyxy": tuple(box["xyxy"])}) for box in image["boxes"]],
        )
        for image in stored["images"]
    ]
    root = None if stored["root"] is None else (folder / stored["root"]).resolve()
    skipped = [Skipped(**entry) for entry in stored["skipped"]]
    return Discovery(root, stored["names"], stored["settings"], images, skipped)
