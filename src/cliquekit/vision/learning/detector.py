"""Provide `Detector`, which `learn` returns, and `load_detector`."""

import os
import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from importlib.util import find_spec
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cliquekit._io import defaults
from cliquekit._io.errors import InputError, MissingExtraError, format_install_advice
from cliquekit.vision import runs
from cliquekit.vision.features.cache import Cache
from cliquekit.vision.learning.detecting.detection import DetectionRun
from cliquekit.vision.learning.detecting.predicting import Prediction, Predictor
from cliquekit.vision.learning.detecting.scanning import Scanner
from cliquekit.vision.learning.measuring.report import ClassReport, Trial
from cliquekit.vision.learning.model import Header, Model, check_destination, read_model
from cliquekit.vision.media import photos
from cliquekit.vision.result import Discovery, load


class Detector:
    """Boxes the classes that it has learnt, in any images. `learn` and `load_detector` give one.

    Attributes
    ----------
    names : list of str
        The classes of its labels. One that had no box is listed too, but never found.
    cuts : list of float
        For each class, the score from which a box is `present`.
    report : list of dict
        For each class: its `name`; the `n_boxes` and `n_images` that it was learnt from; its
        cross-validated `precision`, `recall`, `count_error` and `count_bias` in per cent, or None;
        and the classes that it is `confused_with`. A compact detector's are of held-out images.
    trials : list of dict
        Empty unless it is compact. For it and for the frozen `detector`: the images that it was
        learnt from and tried on, `n_learnt` and `n_held_out`; the `truth` there; its `ap50` and
        `ap50_95` in per cent, or None; and its `milliseconds` for a frame.

    Examples
    --------
    >>> from cliquekit import vision
    >>> detector = vision.learn(vision.discover("photos/", name="tile"))
    >>> detector.names, detector.report[0]["n_boxes"]
    (['tile'], 6)
    """

    def __init__(self, _model: Model, _file: Path | None = None) -> None:
        self._model, self._file = _model, _file
        self.names: list[str] = [*_model.header.names]
        self.cuts: list[float] = [*_model.header.cuts]
        self.report: list[ClassReport] = _model.header.report
        self.trials: list[Trial] = _model.header.trials
        self._predictors: dict[str, Predictor] = {}  # by device

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictors": {}}  # a loaded network cannot be pickled

    def __repr__(self) -> str:
        return f"<Detector of {', '.join(self.names)}>"

    def detect(
        self,
        images: Any,
        *,
        keep: Discovery | str | os.PathLike[str] | None = None,
        min_score: float | None = None,
        masks: bool = False,
        track: bool = False,
        fps: float = defaults.FPS,
        device: str = defaults.DEVICE,
        cache_dir: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        seed: int | None = defaults.SEED,
        callback: Callable[[int, int], object] | None = None,
    ) -> Discovery:
        """Box every instance of the classes.

        An image that shows more ground than those learnt from is detected in windows.

        Parameters
        ----------
        images : str, path-like or list
            A folder, or a list of folders, photos, videos, PIL images and RGB arrays.
        keep : Discovery, str or path-like, optional
            An earlier result or its file. What a person set there stays, and so do the boxes of
            classes that this detector has not learnt. The other boxes are made anew.
        min_score : float, optional
            Replaces the cut of every class.
        masks : bool, default False
            Give each present box a `mask`, from SAM 2.1.
        track : bool, default False
            Link the boxes through each video, or folder of frames, and give each its `track`. Short
            gaps get boxes, and one that shows in a single frame is marked absent.
        fps : float, default 1
            How many frames of a video to use for each second.
        device, cache_dir, n_jobs, executor, callback
            As for `discover`. The count starts anew for windows, which count as images.
        seed : int or None, default 0
            For the choice of the images to label next.

        Returns
        -------
        Discovery
            A box's score estimates the chance that it is right. `suggested` has the images that
            are most worth labelling next.

        Raises
        ------
        InputError
            If an argument cannot be used, or no image can be read.
        ModelError
            If a network cannot be downloaded.
        KeyboardInterrupt
            On Ctrl-C. If any image was done, it has their `result`.

        Examples
        --------
        >>> from cliquekit import vision
        >>> detector = vision.learn(vision.discover("photos/", name="tile"))
        >>> result = detector.detect("photos/")
        >>> result.names, result.images[0].boxes[0].present
        (['tile'], True)
        """
        seed, stored_fps = runs.check_seed(seed), runs.check_fps(fps)
        header = replace(self._make_header(), cuts=self._choose_cuts(min_score))
        resources = runs.check_resources(device, n_jobs, executor)
        file = None if executor is None else self._file
        scanner = Scanner(replace(self._model, header=header), Cache(cache_dir), resources, file)
        kept_result = keep if keep is None or isinstance(keep, Discovery) else load(keep)
        run = runs.Run(images, kept_result, fps, scanner.extractor)
        settings = run.inherit_settings(masks=masks, track=track)
        if settings.get("masks") and not find_spec("torch"):
            if masks:
                raise MissingExtraError(f"masks need torch. {format_install_advice('vision')}")
            warnings.warn("new boxes get no masks, since torch is not installed", stacklevel=2)
            del settings["masks"]
        settings |= {"fps": stored_fps, "seed": seed}
        return DetectionRun(run, header, scanner, settings).run(callback)

    def predict(
        self,
        frame: Any,
        *,
        min_score: float | None = None,
        whole: bool = False,
        device: str = defaults.DEVICE,
    ) -> Prediction:
        """Box the objects in one frame. It writes nothing, and keeps its network loaded.

        Parameters
        ----------
        frame : ndarray or PIL image
            RGB, of shape (height, width, 3). For OpenCV's BGR, give `frame[..., ::-1]`.
        min_score : float, optional
            Replaces the cut of every class.
        whole : bool, default False
            Always take one look at the whole frame. Otherwise a frame that is larger than the
            labelled images gets a few closer looks, and is detected in windows if it shows more
            ground.
        device : str, default "auto"
            As for `discover`.

        Returns
        -------
        Prediction
            The `xyxy`, `scores` and `classes` of the boxes that reach their class's cut.

        Raises
        ------
        InputError
            If an argument cannot be used.

        Examples
        --------
        >>> import numpy as np
        >>> from PIL import Image
        >>> from cliquekit import vision
        >>> detector = vision.learn(vision.discover("photos/", name="tile"))
        >>> boxes = detector.predict(np.asarray(Image.open("photos/0.png")))
        >>> [detector.names[number] for number in boxes.classes]
        ['tile']
        """
        cuts = np.array(self._choose_cuts(min_score))
        if not isinstance(frame, np.ndarray | Image.Image):
            raise InputError(
                f"a frame is an array or a PIL image, not {type(frame).__name__}. For files, use "
                "detect"
            )
        image = photos.decode_photo(
            photos.from_array(frame) if isinstance(frame, np.ndarray) else frame
        )
        if device not in self._predictors:
            self._predictors[device] = Predictor(self._model, device)
        detections = self._predictors[device].find_boxes(image, is_whole=whole)
        detections = detections[detections.scores >= cuts[detections.classes]]
        return Prediction(
            detections.xyxy.copy(), detections.scores.copy(), detections.classes.copy()
        )

    def _choose_cuts(self, min_score: float | None) -> list[float]:
        """Return each class's score threshold: `min_score` if given, or else its cut."""
        if not (min_score is None or (isinstance(min_score, Real) and 0 <= min_score <= 1)):
            raise InputError(f"min_score must be from 0 to 1, not {min_score!r}")
        return [float(cut if min_score is None else min_score) for cut in self.cuts]

    def _make_header(self) -> Header:
        """Return the model's header, with any names and cuts that the caller has changed."""
        pairs = zip(self._model.header.classes, self.names, strict=True)
        classes = [replace(category, name=name) for category, name in pairs]
        return replace(self._model.header, classes=classes, cuts=[*map(float, self.cuts)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which needs neither the labelled images nor the cache.

        Parameters
        ----------
        path : str or path-like
            An earlier detector there is replaced, and any other file refused. A name that ends in
            .onnx gives an ONNX file, which needs the extra `onnx`.

        Examples
        --------
        >>> import os
        >>> from cliquekit import vision
        >>> vision.learn(vision.discover("photos/")).save("model.npz")
        >>> os.path.exists("model.npz")
        True
        """
        check_destination(path := Path(path).expanduser())
        path.parent.mkdir(parents=True, exist_ok=True)
        replace(self._model, header=self._make_header()).write(path)


def load_detector(path: str | os.PathLike[str]) -> Detector:
    """Open a model file.

    Parameters
    ----------
    path : str or path-like
        From `Detector.save` or `cliquekit learn`, or its ONNX export. That needs no torch, only
        the extra `runtime`.

    Returns
    -------
    Detector
        A frozen detector's backbone is downloaded when it first detects.

    Raises
    ------
    InputError
        If the file is damaged, of another kind, or from a newer cliquekit.

    Examples
    --------
    >>> from cliquekit import vision
    >>> vision.learn(vision.discover("photos/", name="tile")).save("model.npz")
    >>> vision.load_detector("model.npz").names
    ['tile']
    """
    path = Path(path).expanduser()
    return Detector(read_model(path), path.absolute())
