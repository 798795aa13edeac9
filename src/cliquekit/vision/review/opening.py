"""Find or create the result file that the editor works on, from the path that the user gave."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from PIL import Image

from cliquekit._io import defaults
from cliquekit._io.errors import InputError
from cliquekit._io.hashing import hash_values
from cliquekit.vision import runs
from cliquekit.vision.datasets.layout import is_in_mask_folder
from cliquekit.vision.datasets.opening import (
    check_no_foreign_result,
    find_result,
    open_dataset,
    relink_to_photos,
)
from cliquekit.vision.datasets.reading import NoAnnotationsError, read_dataset
from cliquekit.vision.features.extraction import Extractor
from cliquekit.vision.labels.file import RESULT_NAME, read_labels, write_labels
from cliquekit.vision.labels.records import Settings
from cliquekit.vision.media import file_search
from cliquekit.vision.media.images import ImageRef, decode_all, read_size
from cliquekit.vision.media.photos import UnreadableError

logger = logging.getLogger(__name__)


@contextmanager
def open_locked_result(
    input_path: Path,
    out: Path | None,
    fps: float | None,
    extractor: Extractor,
    images: Sequence[Path] = (),
) -> Iterator[Path]:
    """Yield the path of the result to edit, and lock it so that no other editor opens it.

    `input_path` is a result, a data set, a photo, a video or a folder of those. With `out`, the
    result lives in that folder: it is copied or created there, or continued if it exists. `images`
    says where the photos are, if they have moved or lie apart from the labels.
    """
    if not input_path.exists():
        raise InputError(f"{input_path}: no such file or folder. Check the path")
    source = None if _is_media(input_path) else find_result(input_path)
    if not (destination := out / RESULT_NAME if out else source):
        raise InputError(
            f"{input_path} holds no result. To label photos or correct a data set, give a folder "
            "for the labels with -o"
        )
    if out:
        check_no_foreign_result(out)
    path = destination.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{path} is open in another cliquekit review. Use the address that it printed"
        ) from None
    with lock:
        photos = file_search.collect_sources(images)
        if source and path == source.resolve():
            if out and out.resolve() == input_path.resolve() and _has_photos(input_path):
                _add_photos(input_path, path, fps, extractor)
        elif source and not path.exists():
            write_labels(read_labels(source), path)
            if locate_model(source).is_file() and not locate_model(path).exists():
                shutil.copyfile(locate_model(source), locate_model(path))
        elif not path.exists():
            _create_result(input_path, photos, path, fps, extractor)
        elif source or not (
            _is_media(input_path) or (input_path.is_dir() and _has_photos(input_path))
        ):
            logger.info(
                "Going on with %s. To start from %s again, give another -o.", path, input_path
            )
        else:
            _add_photos(input_path, path, fps, extractor)
        if images:
            write_labels(relink_to_photos(read_labels(path), photos), path)
        yield path


def locate_model(result: Path) -> Path:
    """Return the path of the file, beside the result, in which Learn keeps its latest detector."""
    return result.with_name(f"{result.stem}-model.npz")


def _create_result(
    input_path: Path,
    photos: list[file_search.Source],
    path: Path,
    fps: float | None,
    extractor: Extractor,
) -> None:
    """Create a result at `path`: from a data set's labels, or without boxes from bare photos."""
    if not _is_media(input_path):
        try:
            dataset = read_dataset(input_path, skip_exports=True)
            return write_labels(open_dataset(dataset, photos), path)
        except NoAnnotationsError:
            if not input_path.is_dir():
                raise
    return _add_photos(input_path, path, fps, extractor)


def _add_photos(input_path: Path, path: Path, fps: float | None, extractor: Extractor) -> None:
    """Add the photos and video frames of `input_path` to the result at `path`, without boxes.

    The result is created if need be. Photos that it lists already are not added again, and their
    paths are updated if they have moved.
    """
    kept = read_labels(path) if path.exists() else None
    settings = Settings(fps=float(defaults.FPS)) | (kept.settings if kept else {})
    if fps is not None:
        settings["fps"] = runs.check_fps(fps)
    files = file_search.collect_sources(input_path)
    if kept and kept.attributes:  # a data set may hold masks and plots too
        files = [
            f
            for f in files
            if not (isinstance(f, Path) and is_in_mask_folder(f, input_path.resolve()))
        ]
    # If no file has changed since the last start, none needs to be read again.
    listing_hash = hash_values(settings["fps"], *map(_read_stamp, files))
    if kept and kept.editor.listing == listing_hash:
        return
    run = runs.Run(files, kept, settings["fps"] or float("inf"), extractor)
    new = [entry for entry in run.entries if entry.image is None]
    sizes = _read_sizes([entry.ref for entry in new])
    for entry, size in zip(runs.log_progress(new, "Opened %d of %d images."), sizes, strict=True):
        if isinstance(size, UnreadableError):
            extractor.skip(entry.ref, size)
        else:
            entry.image = run.make_image(entry.ref, size)
    labels = run.gather_labels(replace(run.kept, settings=settings))
    old_keys, keys = (
        [(i.content, i.frame) for i in version.images] for version in (run.kept, labels)
    )
    if keys[: len(old_keys)] != old_keys:
        labels.suggested = labels.runners_up = ()  # they refer to images by index
    labels.editor = replace(labels.editor, listing=listing_hash)
    write_labels(run.add_checksums(labels), path)


def _has_photos(folder: Path) -> bool:
    """Whether a folder has a photo or a video, at any depth, outside exported data sets."""
    return any(map(_is_media, file_search.walk_files(folder, skip_exports=True)))


def _is_media(path: Path) -> bool:
    """Whether a path names a photo or a video file."""
    return (file_search.is_photo(path) or file_search.is_video(path)) and not path.is_dir()


def _read_stamp(source: file_search.Source) -> object:
    """Return a file's name, size and modification time, by which a change is noticed."""
    status = source.stat() if isinstance(source, Path) and source.exists() else None
    return str(source), status and (status.st_size, status.st_mtime_ns)


def _read_sizes(refs: list[ImageRef]) -> Iterator[tuple[int, int] | UnreadableError]:
    """Yield each image's width and height, or the error that reading it gave.

    Only frames are decoded. A photo's size comes from its file's header.
    """
    frames = decode_all(ref for ref in refs if ref.frame is not None)
    for ref in refs:
        if ref.frame is not None or ref.path is None:
            frame = next(frames)
            yield frame.size if isinstance(frame, Image.Image) else frame
            continue
        try:
            yield read_size(ref)
        except UnreadableError as error:
            yield error
