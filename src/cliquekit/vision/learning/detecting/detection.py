"""Run the detection loop of `detect` and of the editor's Learn.

It runs the network, merges the boxes into the result, and suggests the images to label next.
"""

import warnings
from collections.abc import Callable

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.hashing import hash_values
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback
from cliquekit.vision.labels.classes import join_classes
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Author, LabelledImage, Labels, Settings, to_boxes
from cliquekit.vision.learning.detecting.scanning import Scanner
from cliquekit.vision.learning.detecting.suggestions import Shortlist
from cliquekit.vision.learning.model import Header, list_fingerprints
from cliquekit.vision.result import Discovery
from cliquekit.vision.runs import Entry, Run, log_progress


class DetectionRun:
    """One run of a detector over a collection of images."""

    def __init__(
        self, run: Run, model: Header, scanner: Scanner, settings: Settings, *, is_own: bool = False
    ) -> None:
        """Work out the result's classes, and which images need new boxes.

        `run` must have the scanner's extractor. `is_own` says that the detector was learnt from a
        person's work in the kept result.
        """
        self._run, self._model, self._scanner, self._shortlist = run, model, scanner, Shortlist()
        # The kept classes keep their places, and the detector's other classes follow them.
        classes, places = join_classes(run.kept.classes, model.classes)
        self._class_numbers = [places[number] for number in model.learnt]
        cuts = dict(enumerate(settings.get("cuts", [])))
        cuts |= {places[number]: model.cuts[number] for number in model.learnt}
        settings = settings | {"all_instances": True, "cuts": [*map(cuts.get, range(len(classes)))]}
        names = [category.name for category in classes]
        self.header = Labels(None, names, settings, classes=classes, labelled_by="detect")
        self._learnt_from, self._fully_labelled = {*model.learnt_from}, {*model.fully_labelled}
        self._is_own = is_own
        for entry in run.entries:
            if image := entry.image:
                fingerprints = list_fingerprints(entry.ref, image.pixel_hash)
                image.learnt_from = not self._learnt_from.isdisjoint(fingerprints)
                self._is_own |= image.learnt_from and has_human_work(image)
            is_settled = image is not None and {*self._class_numbers} <= {*(image.done_for or ())}
            is_settled |= image is not None and run.has_untraced_edits and image.checksum == ""
            entry.is_due = not is_settled and run.is_available(entry.ref)
        if run.has_untraced_edits:
            warnings.warn(
                "the kept result was edited, but nothing tells in which images, so all keep their "
                "boxes. To label them again, leave out --keep",
                stacklevel=3,
            )
        self._waiting = {place: entry for place, entry in enumerate(run.entries) if entry.is_due}

    def run(
        self, callback: Callback | None, on_progress: Callable[[], object] | None = None
    ) -> Discovery:
        """Detect in the images that need new boxes, and return the result.

        `on_progress` is called as images finish, and may fetch them with `box_finished_images`.
        """
        run, refs = self._run, [entry.ref for entry in self._waiting.values()]
        if on_progress:  # shuffle, so that the first suggestions come from all over the collection
            refs.sort(key=lambda ref: hash_values(ref.path))

        def report_progress(n_done: int, total: int) -> None:
            if callback:
                callback(n_done, total)
            if on_progress:
                on_progress()

        with run.until_interrupted():
            self._scanner.survey(refs, report_progress)
            self.box_finished_images()
            while self._scanner.run_windows(report_progress):
                self.box_finished_images()
        suggested: list[Entry] = []
        with run.until_interrupted():
            self.box_finished_images()
            self._scanner.warn_of_unknown_scale()
            suggested = [] if run.is_interrupted else self.suggest_images()
        labels = run.gather_labels(self.header)
        entries = (entry for entry in run.entries if entry.image is not None)
        places = {id(entry): n for n, entry in enumerate(entries)}
        labels.suggested = tuple(places[id(entry)] for entry in suggested)
        return run.finish(labels, callback)

    def box_finished_images(self) -> list[Entry]:
        """Add boxes to the waiting images that the network has finished, and return them."""
        run, boxed_entries = self._run, []
        surveyed_entries = [
            pair for pair in self._waiting.items() if self._scanner.has_seen(pair[1].ref)
        ]
        for place, entry in log_progress(surveyed_entries, "Boxed %d of %d images."):
            if not (scan := self._scanner.scan(entry.ref)):
                continue
            size, output = scan
            image = run.make_image(entry.ref, size)
            fingerprints = list_fingerprints(entry.ref, image.pixel_hash)
            image.learnt_from = not self._learnt_from.isdisjoint(fingerprints)
            self._fill_boxes(image, output, self._choose_author(entry.image))
            run.add_boxes(entry, image, entry.image)
            boxed_entries.append(self._waiting.pop(place))
            if self._fully_labelled.isdisjoint(fingerprints):
                self._shortlist.add_candidate(place, entry.ref.identity, output)
        return boxed_entries

    def suggest_images(self) -> list[Entry]:
        """Choose the images that are most worth labelling next, among those boxed so far."""
        return [self._run.entries[n] for n in self._shortlist.choose(self.header.settings["seed"])]

    def _choose_author(self, kept_image: LabelledImage | None) -> Author:
        """Choose the author to record on an image's new boxes: "own detector" or "model".

        `learn` ignores unchecked boxes of its "own detector", so that it never learns from its own
        guesses. An image that had a model's boxes keeps "model", or `learn` would lose that image.
        """
        boxes = kept_image.boxes if kept_image else []
        has_model_boxes = any(box.present and box.author == "model" for box in boxes)
        return "own detector" if self._is_own and not has_model_boxes else "model"

    def _fill_boxes(self, image: LabelledImage, output: Arrays, author: Author) -> None:
        """Set an image's boxes from the network's output.

        Those that reach their cut are present.
        """
        scores = output["scores"].astype(float).round(4)  # rounded as in the result's file
        cuts = np.array(self._model.cuts)[self._model.learnt][output["classes"]]
        numbers = np.array(self._class_numbers)[output["classes"]]
        detections = Detections(output["xyxy"], scores, numbers, present=scores >= cuts)
        boxes = to_boxes(detections[detections.argsort()], image, author)
        image.boxes = sorted(boxes, key=lambda box: box.object)
        image.searched_for = tuple(sorted({*self._class_numbers}))
        image.cuts = tuple(self.header.settings["cuts"])
