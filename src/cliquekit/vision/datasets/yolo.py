"""YOLO: one text file for each image, with a class number, centre and size from 0 to 1 per line."""

import re
from pathlib import Path, PurePosixPath

import yaml

from cliquekit._io.errors import InputError
from cliquekit.vision.datasets.records import AnnotatedImage, ExportImage, Files, Label

_NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")
_LABEL_LINE = re.compile(r"[\s,;]*\S+([\s,;]+[-+.\deE]+){4}")


def is_label_file(path: Path) -> bool:
    """Tell labels, even faulty ones, from the notes and lists that lie among them."""
    if path.suffix.lower() != ".txt":
        return False
    lines = [line for line in _lines(path) if line.partition("#")[0].strip()]
    is_listing = path.stem.lower() in ("classes", "train", "val", "valid", "test", "trainval")
    starts_with_number = not lines or lines[0].lstrip()[0].isdigit()
    return any(map(_LABEL_LINE.match, lines)) or (starts_with_number and not is_listing)


def class_names(path: Path) -> dict[int, str]:
    """Read the names in `path`, or in the usual file in that folder or up to two above it."""
    nearby = (folder / name for folder in (path, *path.parents[:2]) for name in _NAME_FILES)
    file = path if path.is_file() else next((each for each in nearby if each.is_file()), None)
    if file is None:
        return {}
    if file.suffix not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in _lines(file) if line.strip()))
    try:
        # The base loader leaves names such as "no" or "007" as text.
        names = yaml.load(file.read_bytes(), yaml.BaseLoader)["names"]
        return {
            int(n): str(name)
            for n, name in (enumerate(names) if isinstance(names, list) else names.items())
        }
    except (AttributeError, KeyError, TypeError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{file}: expected YAML with a list 'names' ({error})") from error


def read(path: Path, names: dict[int, str]) -> AnnotatedImage:
    labels = []
    for number, line in enumerate(_lines(path), start=1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            class_number, xyxy = _read_line([float(word) for word in words])
        except ValueError:
            raise InputError(
                f"{path}: line {number}: expected 'CLASS X Y WIDTH HEIGHT' or a polygon, "
                f"from 0 to 1, but the line is {line.strip()[:60]!r}"
            ) from None
        labels.append(Label(names.get(class_number, str(class_number)), xyxy))
    return AnnotatedImage(PurePosixPath(path.as_posix()), labels, is_relative=True)


def _read_line(values: list[float]) -> tuple[int, tuple[float, ...]]:
    class_number, *numbers = values
    if not (class_number.is_integer() and all(-0.5 <= value <= 1.5 for value in numbers)):
        raise ValueError
    if len(numbers) in (4, 5):  # the fifth is a confidence
        x, y, width, height = numbers[:4]
        return int(class_number), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    if len(numbers) < 6 or len(numbers) % 2:
        raise ValueError
    xs, ys = numbers[0::2], numbers[1::2]
    return int(class_number), (min(xs), min(ys), max(xs), max(ys))


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it in that encoding") from error


def files(images: list[ExportImage], names: list[str]) -> Files:
    # Trainers refuse an empty validation folder.
    val = "val" if any(image.split == "val" for image in images) else "train"
    settings = {"train": "images/train", "val": f"images/{val}", "nc": len(names), "names": names}
    content: Files = {"data.yaml": yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)}
    for image in images:
        content[f"images/{image.split}/{image.file.name}"] = image.file
        content[f"labels/{image.split}/{image.file.stem}.txt"] = _as_text(image)
    return content


def _as_text(image: ExportImage) -> str:
    lines = []
    for box in image.boxes:
        left, right = (x / image.width for x in box.xyxy[0::2])
        top, bottom = (y / image.height for y in box.xyxy[1::2])
        numbers = ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
        lines.append(f"{box.object} {' '.join(f'{number:.6f}' for number in numbers)}\n")
    return "".join(lines)
