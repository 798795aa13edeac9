"""Define `Discovery`, a collection's labels with methods to save, export and show them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

from cliquekit._io import defaults
from cliquekit._io.arguments import check_count
from cliquekit._io.errors import InputError
from cliquekit.vision import notebook
from cliquekit.vision.datasets.exporting.export import export_labels
from cliquekit.vision.datasets.opening import open_labels
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.labels.file import RESULT_NAME, back_up_file, read_labels, write_labels
from cliquekit.vision.labels.journal import locate_journal
from cliquekit.vision.labels.ownership import hash_labels, is_edited
from cliquekit.vision.labels.records import INTERRUPTED, LabelledImage, Labels
from cliquekit.vision.media import file_search
from cliquekit.vision.page import report


@dataclass
class Discovery(Labels):
    """The boxes of one collection. The attributes mirror the keys of result.json.

    Indexing it or iterating over it gives its `images`. In Jupyter it shows some of them.

    Attributes
    ----------
    root : pathlib.Path or None
        The folder that the images' paths start from. None if all were given in memory.
    names : list of str
        The name of each object.
    settings : dict
        The options of the run.
    images : list of LabelledImage
        Each image, with its boxes.
    skipped : list of Skipped
        What could not be read, or was not reached before Ctrl-C.
    warnings : list of str
        Doubts about the objects, such as that the images have nothing in common.
    checksum : str or None
        A hash of the boxes as `discover` made them. None if some came from elsewhere.
    suggested : tuple of int
        From `detect`: the indices in `images` of the images that are most worth labelling next.
    runners_up : tuple of RunnerUp
        Other objects that you may have meant, if `discover` looked for one with no example.
    classes : list of Category
        For each name, the `id` that it has in YOLO exports, and `coco_id` unless it is id + 1.
    attributes : dict
        From a data set: what its files say about the whole, under the name of their format.
    labelled_by : {"discover", "detect"} or None
        What made the latest boxes. The editor's Learn counts as `detect`.
    frame_counts : dict
        The number of frames in each video, listed or not, by its images' `content`.
    editor : EditorState
        Private to the editor.
    source_folders : frozenset of pathlib.Path
        The folders that `load` read it from, which `export` never replaces. They are not saved.

    Examples
    --------
    >>> from cliquekit import vision
    >>> result = vision.discover("photos/", name="tile")
    >>> result.names, len(result.images)
    (['tile'], 6)
    """

    # This is never saved. It lets the report reuse thumbnails instead of decoding the photos again.
    _cache: Cache | None = field(default=None, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.images)

    def __iter__(self) -> Iterator[LabelledImage]:
        return iter(self.images)

    @overload
    def __getitem__(self, place: int) -> LabelledImage: ...
    @overload
    def __getitem__(self, place: slice) -> list[LabelledImage]: ...
    def __getitem__(self, place: int | slice) -> LabelledImage | list[LabelledImage]:
        return self.images[place]

    def _repr_html_(self) -> str:
        return notebook.to_html(self)

    @property
    def is_edited(self) -> bool:
        """Whether a person or another program has changed a box or a name.

        Returns
        -------
        bool
            False if all is as `discover` made it.

        Examples
        --------
        >>> from cliquekit import vision
        >>> result = vision.discover("photos/")
        >>> result.images[0].boxes[0].present = False
        >>> result.is_edited
        True
        """
        return is_edited(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write result.json and report.html, and for a large result its thumbnails.

        Parameters
        ----------
        folder : str or path-like
            It is made if need be. A result.json there that a person has edited is kept, under
            another name.

        Examples
        --------
        >>> import os
        >>> from cliquekit import vision
        >>> vision.discover("photos/").save("out/")
        >>> sorted(os.listdir("out/"))
        ['report.html', 'result.json']
        """
        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        earlier = _protect_result(folder / RESULT_NAME, self)
        write_labels(self, folder / RESULT_NAME)
        report.write_report(self, earlier, folder, self._cache)

    def export(
        self,
        folder: str | os.PathLike[str],
        formats: str | Iterable[str],
        *,
        val: float = defaults.VAL_SHARE,
        min_score: float = 0,
        backgrounds: bool = True,
        pixel_size: str | None = None,
    ) -> int:
        """Write a data set for training a detector, images included.

        Boxes that are not `present` are left out, and so are images with no box left, unless they
        are `done`. An earlier export is replaced or, if anything in it was changed or added, kept
        under another name.

        Parameters
        ----------
        folder : str or path-like
            Gets a folder for each format, named like it.
        formats : str or iterable of str
            Any of "coco", "voc", "yolo", "cvat", "labelme" and "csv", in a list or with commas.
            Also "mot", for tracks as MOTChallenge files, and "preview", for the boxes drawn in;
            "counts", for tables of counts and sizes, and "geojson", for map layers.
        val : float, default 0.2
            The share of images to set aside for validation, among those that have no split yet.
        min_score : float, default 0
            Also leave out the boxes that score less, unless a person has checked them.
        backgrounds : bool, default True
            Include the images that are `done` and have no box.
        pixel_size : str, optional
            For sizes in real units, such as "0.25 um". By default that in `settings`, or else each
            image's georeference.

        Returns
        -------
        int
            The number of images exported.

        Examples
        --------
        >>> from cliquekit import vision
        >>> vision.discover("photos/").export("out/", "coco,yolo", val=0)
        6
        """
        folder = Path(folder).expanduser()
        return export_labels(
            self, folder, formats, val, min_score, backgrounds=backgrounds, pixel_size=pixel_size
        )

    def plot(self, *, max_images: int = 12) -> Any:
        """Show images from all over the collection, with their boxes. It needs the extra `plot`.

        Parameters
        ----------
        max_images : int, default 12
            How many to show.

        Returns
        -------
        matplotlib.figure.Figure
            It is pyplot's current figure.

        Examples
        --------
        >>> from cliquekit import vision
        >>> len(vision.discover("photos/").plot(max_images=4).axes)
        4
        """
        check_count("max_images", max_images, least=1)
        return notebook.to_figure(self, max_images)

    def to_pandas(self) -> Any:
        """List the boxes, also those that are not `present`.

        Returns
        -------
        pandas.DataFrame
            A row for each box: its `object`, `name`, `x1`, `y1`, `x2`, `y2`, `score`, `present`,
            `checked` and `track`; the index of its `image`; and that image's `path`, `frame`,
            `width`, `height` and `done`.

        Examples
        --------
        >>> from cliquekit import vision
        >>> vision.discover("photos/", name="tile").to_pandas().loc[0, ["name", "x1"]].tolist()
        ['tile', ...8.0...]
        """
        return notebook.to_table(self)

    def to_supervision(self) -> list[Any]:
        """Convert the present boxes for Roboflow's supervision, which must be installed.

        Returns
        -------
        list of supervision.Detections
            One for each image, with `class_name` in its `data`, and any masks and tracks.

        Examples
        --------
        >>> from cliquekit import vision
        >>> vision.discover("photos/").to_supervision()[0].xyxy.tolist()
        [[8.0, 16.0, 40.0, 48.0]]
        """
        return notebook.to_supervision(self)


def load(path: str | os.PathLike[str], images: Any = None) -> Discovery:
    """Open a stored result, or a data set with its photos.

    Parameters
    ----------
    path : str or path-like
        A result.json, a COCO file, a data.yaml or CVAT's XML; or a folder that holds a result, or
        files of COCO, VOC, YOLO, CVAT or labelme.
    images : str, path-like or list, optional
        Where the photos are, unless they lie beside the annotations or where the result says.

    Returns
    -------
    Discovery
        With any corrections that were made in the file. A data set's images are `done`, and its
        boxes `checked`. A bad box or a missing photo gives a warning.

    Raises
    ------
    InputError
        If a file is damaged or from a newer cliquekit, or a data set is only partly result.

    Examples
    --------
    >>> from cliquekit import vision
    >>> vision.discover("photos/", name="tile").save("out/")
    >>> vision.load("out/").names
    ['tile']
    """
    photos = [] if images is None else file_search.collect_sources(images)
    return Discovery(**vars(open_labels(Path(path).expanduser(), photos)))


def _protect_result(path: Path, successor: Labels) -> Labels | None:
    """Rename the result file at `path` if overwriting it with `successor` would lose work.

    Return the labels that it held, or None if it is missing or unreadable.
    """
    if not path.exists():
        return None
    try:
        earlier = read_labels(path)
    except InputError:
        back_up_file(path, "edited", "is damaged, or not from cliquekit")
        return None
    was_interrupted = any(entry.reason == INTERRUPTED for entry in successor.skipped)
    if is_edited(earlier) and hash_labels(earlier) != hash_labels(successor):
        if locate_journal(path).exists():  # the renamed file must include the journal's edits
            write_labels(earlier, path)
        back_up_file(path, "edited", "holds someone's own work")
    elif was_interrupted and _count_boxed(earlier) > _count_boxed(successor):
        back_up_file(path, "earlier", "covers more images than the interrupted run")
    return earlier


def _count_boxed(labels: Labels) -> int:
    """Count the objects that have a box in each image, summed over the images."""
    return sum(len({box.object for box in image.boxes}) for image in labels.images)
