"""Put a tutorial's data into a folder, without replacing anything of the user's."""

import filecmp
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from cliquekit._io.errors import InputError, require_extra
from cliquekit.demo import tables


def write_tutorial_data(tutorial: str, folder: Path) -> list[str]:
    """Write the data of `tutorial` into `folder`, and return the names of its files and folders.

    If one of those names is taken by something else, raise `InputError` and write nothing.
    """
    with TemporaryDirectory() as scratch:
        _generate_data(tutorial, Path(scratch))
        generated = sorted(Path(scratch).iterdir())
        missing = []
        for path in generated:
            target = folder / path.name
            if not target.exists():
                missing.append(path)
            elif not _holds_same_files(target, path):
                raise InputError(
                    f"{target} exists, and is not this tutorial's data. Work in an empty folder."
                )
        for path in missing:
            shutil.move(path, folder)
    return [path.name for path in generated]


def _generate_data(tutorial: str, folder: Path) -> None:
    """Write the data of `tutorial` into the empty `folder`."""
    if tutorial == "cliques":
        tables.write_graphs(folder)
    elif tutorial == "svm":
        tables.write_pumps(folder)
    elif tutorial == "auditing":
        with require_extra("vision"):
            from cliquekit.demo import parts
        parts.write_parts(folder / "parts")
    else:
        with require_extra("demo"):
            from cliquekit.demo import photos
        photos.compose_scenes(folder / "photos")
        if tutorial == "camera":
            photos.write_clip(folder / "photos/scene-1.jpg", folder / "clip.mp4")
        else:
            cup_boxes = photos.compose_scenes(folder / "new-photos", photos.NEW_SCENES)
            photos.write_truth(cup_boxes, folder / "truth.json")


def _holds_same_files(existing: Path, generated: Path) -> bool:
    """Return whether `existing` is a copy of the file or folder `generated`."""
    if generated.is_file():
        return existing.is_file() and filecmp.cmp(existing, generated, shallow=False)
    # A file manager leaves hidden files, such as .DS_Store, in a folder that it has shown.
    names = {path.name for path in generated.iterdir()}
    return {path.name for path in existing.glob("[!.]*")} == names and all(
        _holds_same_files(existing / name, generated / name) for name in names
    )
