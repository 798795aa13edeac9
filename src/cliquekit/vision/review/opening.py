"""From what the user gave to the result file that the editor works on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from PIL import Image

from cliquekit._io.errors import InputError
from cliquekit._io.hashing import value_hash
from cliquekit.vision import runs
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels import (
    FROM_EDITOR,
    LabelledCollection,
    LabelledImage,
    checksum_of,
    has_unmarked_edits,
    is_edited,
)
from cliquekit.vision.media import finding, photos, stacks
from cliquekit.vision.media.images import ImageRef, decode_all
from cliquekit.vision.media.photos import UnreadableError
from cliquekit.vision.result import file
from cliquekit.vision.result.file import RESULT_NAME, set_aside
from cliquekit.vision.review.store import UNMARKED
from cliquekit.vision.worklist import Worklist

logger = logging.getLogger(__name__)


@contextmanager
def opened(
    given: Path, out: Path | None, fps: float | None, extractor: Extractor
) -> Iterator[Path]:
    """Yield the result's file, which no other editor may open meanwhile."""
    if not given.exists():
        raise InputError(f"{given}: no such file or folder. Check the path")
    source = given / RESULT_NAME if given.is_dir() else given
    is_result = source.is_file() and not _is_media(source)
    if not (out or is_result):
        raise InputError(
            f"{given} holds no {RESULT_NAME}. To label photos, give a folder for the labels with -o"
        )
    path = (out / RESULT_NAME if out else source).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{path} is open in another cliquekit review. Use the address that it printed"
        ) from None
    with lock:
        if not is_result or (out and out.resolve() == given.resolve() and _has_photos(given)):
            _add_photos(given, path, fps, extractor)
        elif not path.exists():
            file.write(file.as_json(file.read(source)), path)
        elif path != source.resolve():
            logger.info("Going on with %s. To start from %s again, give another -o.", path, source)
        yield path


def _add_photos(given: Path, path: Path, fps: float | None, extractor: Extractor) -> None:
    """List those that the result lacks, without boxes."""
    kept = file.read(path) if path.exists() else None
    settings = {"fps": 1.0} | (kept.settings if kept else {})
    settings |= {"fps": runs.fps_setting(fps)} if fps is not None else {}
    # Reading every file again would slow each start.
    stamp = value_hash(settings["fps"], *map(_stamp_of, finding.collect(given)))
    if settings.get("listed") == stamp:
        return
    refs = runs.list_images(given, settings["fps"] or float("inf"), extractor)
    worklist = Worklist(refs, kept, extractor)
    new = [entry for entry in worklist.entries if entry.labels is None]
    sizes = _sizes_of([entry.ref for entry in new])
    for entry, size in zip(runs.with_notices(new, "Opened %d of %d images."), sizes, strict=True):
        if isinstance(size, UnreadableError):
            extractor.skip(entry.ref, size)
        else:
            entry.labels = LabelledImage(None, entry.ref.frame, size[0], size[1], [])
    root, images, skipped = worklist.listing()
    if not images:
        raise InputError("found no usable image. Give photos or a video that can be read")
    names, warnings = (kept.names, kept.warnings) if kept else ([], [])
    settings |= {FROM_EDITOR: True, "listed": stamp}
    found = LabelledCollection(root, names, settings, images, skipped, warnings)
    if kept and [(i.content, i.frame) for i in images] == [
        (i.content, i.frame) for i in kept.images
    ]:
        found.suggested, found.runners_up = kept.suggested, kept.runners_up  # they go by place
    found.checksum = None if kept and is_edited(kept) else checksum_of(found)
    if kept and len(worklist.entries) - len(new) < len(kept.images):
        set_aside(path, "earlier", "has boxes in photos that have changed")
    elif kept and has_unmarked_edits(kept):
        set_aside(path, "edited", UNMARKED)
    file.write(file.as_json(found), path)


def _has_photos(folder: Path) -> bool:
    return any(map(_is_media, finding.files_below(folder, skip_exports=True)))


def _is_media(path: Path) -> bool:
    return finding.is_photo(path) or finding.is_video(path)


def _stamp_of(source: finding.Source) -> object:
    status = source.stat() if isinstance(source, Path) and source.exists() else None
    return str(source), status and (status.st_size, status.st_mtime_ns)


def _sizes_of(refs: list[ImageRef]) -> Iterator[tuple[int, int] | UnreadableError]:
    frames = decode_all(ref for ref in refs if ref.frame is not None)
    for ref in refs:
        if ref.frame is not None or ref.path is None:
            frame = next(frames)
            yield frame.size if isinstance(frame, Image.Image) else frame
            continue
        try:
            yield photos.upright_size(ref.path, stacks.first_place(ref.path))
        except UnreadableError as error:
            yield error
