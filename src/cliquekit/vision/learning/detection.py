"""The detection loop of `detect` and of the editor's Learn: network, boxes, what to label next."""

import warnings
from collections.abc import Callable

import numpy as np

from cliquekit._io.archive import Arrays
from cliquekit._io.hashing import value_hash
from cliquekit.vision.detections import Detections
from cliquekit.vision.features.extraction import Callback
from cliquekit.vision.labels.classes import join_classes
from cliquekit.vision.labels.ownership import has_human_work
from cliquekit.vision.labels.records import Author, LabelledImage, Labels, Settings, to_boxes
from cliquekit.vision.learning.model import Header, list_fingerprints
from cliquekit.vision.learning.scanning import Scanner
from cliquekit.vision.learning.suggestions import Shortlist
from cliquekit.vision.result import Discovery
from cliquekit.vision.runs import Entry, Run, with_notices


class Detection:
    """One run of a detector. The run must have the scanner's extractor."""

    def __init__(
        self, run: Run, model: Header, scanner: Scanner, settings: Settings, *, is_own: bool = False
    ) -> None:
        self._run, self._model, self._scanner, self._shortlist = run, model, scanner, Shortlist()
        # The kept classes keep their places, and the detector's other classes follow them.
        classes, places = join_classes(run.kept.classes, model.classes)
        self._numbers = [places[number] for number in model.learnt]
        cuts = dict(enumerate(settings.get("cuts", [])))
        cuts |= {places[number]: model.cuts[number] for number in model.learnt}
        settings = settings | {"all_instances": True, "cuts": [*map(cuts.get, range(len(classes)))]}
        names = [each.name for each in classes]
        self.header = Labels(None, names, settings, classes=classes, labelled_by="detect")
        self._learnt_from, self._fully_labelled = {*model.learnt_from}, {*model.fully_labelled}
        self._is_own = is_own  # it was learnt from a person's work in the kept result
        for entry in run.entries:
            if image := entry.image:
                fingerprints = list_fingerprints(entry.ref, image.pixel_hash)
                image.learnt_from = not self._learnt_from.isdisjoint(fingerprints)
                self._is_own |= image.learnt_from and has_human_work(image)
            is_settled = image is not None and {*self._numbers} <= {*(image.done_for or ())}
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
        """Label the images that are due. `on_progress` may call `box_ready` as they come."""
        run, refs = self._run, [entry.ref for entry in self._waiting.values()]
        if on_progress:  # so that the first suggestions come from all over the collection
            refs.sort(key=lambda ref: value_hash(ref.path))

        def show(n_done: int, total: int) -> None:
            if callback:
                callback(n_done, total)
            if on_progress:
                on_progress()

        with run.until_interrupted():
            self._scanner.survey(refs, show)
            self.box_ready()
            while self._scanner.run_windows(show):
                self.box_ready()
        suggested: list[Entry] = []
        with run.until_interrupted():
            self.box_ready()
            self._scanner.warn()
            suggested = [] if run.is_interrupted else self.suggest()
        labels = run.gather(self.header)
        places = {id(e): n for n, e in enumerate(e for e in run.entries if e.image is not None)}
        labels.suggested = tuple(places[id(entry)] for entry in suggested)
        return run.finish(labels, callback)

    def box_ready(self) -> list[Entry]:
        """Box the images that the network has done. Return all that were boxed in this call."""
        run, ready = self._run, []
        surveyed = [pair for pair in self._waiting.items() if self._scanner.has_seen(pair[1].ref)]
        for place, entry in with_notices(surveyed, "Boxed %d of %d images."):
            if not (scan := self._scanner.scan(entry.ref)):
                continue
            size, found = scan
            new = run.make_image(entry.ref, size)
            fingerprints = list_fingerprints(entry.ref, new.pixel_hash)
            new.learnt_from = not self._learnt_from.isdisjoint(fingerprints)
            self._fill_boxes(new, found, self._choose_author(entry.image))
            run.add_boxes(entry, new, entry.image)
            ready.append(self._waiting.pop(place))
            if self._fully_labelled.isdisjoint(fingerprints):
                self._shortlist.offer(place, entry.ref.identity, found)
        return ready

    def suggest(self) -> list[Entry]:
        """Choose the images that are most worth labelling next, among those boxed so far."""
        return [self._run.entries[n] for n in self._shortlist.choose(self.header.settings["seed"])]

    def _choose_author(self, kept: LabelledImage | None) -> Author:
        """A detector must not learn from its own guesses, nor lose an image that it learnt from."""
        boxes = kept.boxes if kept else []
        had_models = any(box.present and box.author == "model" for box in boxes)
        return "own detector" if self._is_own and not had_models else "model"

    def _fill_boxes(self, image: LabelledImage, output: Arrays, author: Author) -> None:
        scores = output["scores"].astype(float).round(4)  # as they are stored
        cuts = np.array(self._model.cuts)[self._model.learnt][output["classes"]]
        numbers = np.array(self._numbers)[output["classes"]]
        detections = Detections(output["xyxy"], scores, numbers, present=scores >= cuts)
        boxes = to_boxes(detections[detections.argsort()], image, author)
        image.boxes = sorted(boxes, key=lambda box: box.object)
        image.searched_for = tuple(sorted({*self._numbers}))
        image.cuts = tuple(self.header.settings["cuts"])
