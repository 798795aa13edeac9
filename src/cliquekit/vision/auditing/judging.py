"""Turn a detector's output into the probability that each label is wrong or missing.

The detector learns from 200 images at most. Small models on top of it learn from all the labels,
again fold by fold: what each class looks like, and what distinguishes a real label from a made-up
faulty one. Bayes's rule then gives the probability of a fault, so all kinds share one scale.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, optimize, special

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.auditing.params import AuditParams
from cliquekit.vision.auditing.probing import ProbedImage
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.findings import Finding, Kind
from cliquekit.vision.labels.records import LabelledImage, to_boxes

_BLOCK = 2000  # rows scored at a time, to limit memory
_KINDS: tuple[Kind, ...] = ("wrong_class", "loose_box", "spurious_box")
_TIGHT_IOU = 0.8  # a label is not loose if its IoU with its refined box is above this


class Judge:
    """Rates how likely each label is wrong, and how likely each detection is a missing label.

    Its arrays have a row for each label, or for each detection, over all images.
    """

    def __init__(self, probed_images: Sequence[ProbedImage], params: AuditParams) -> None:
        self._images, self._params = probed_images, params
        self._label_classes = np.array(
            [box.object for probed_image in probed_images for box in probed_image.labels], int
        )
        # `used_classes` has the class of each column of `label_probabilities` and
        # `detection_class_probabilities`, and `_label_columns` the column of each label's class.
        self.used_classes, self._label_columns = np.unique(self._label_classes, return_inverse=True)
        self._label_folds = np.array(
            [probed_image.fold for probed_image in probed_images for _ in probed_image.labels], int
        )
        self._detection_folds = np.concatenate(
            [[probed_image.fold] * len(probed_image.detections) for probed_image in probed_images]
        )
        # Features of the labels of all images, then of their loose copies, then of the misplaced.
        self._probe_features = np.concatenate(
            [
                self._build_features(
                    probed_image.probes[_slice_probes(probed_image, part)], probed_image
                )
                for part in range(3)
                for probed_image in probed_images
            ]
        )
        self._detection_features = np.concatenate(
            [
                self._build_features(probed_image.detections, probed_image)
                for probed_image in probed_images
            ]
        )
        self.label_probabilities, self.detection_class_probabilities = self._predict_classes()
        self.detection_probabilities, self._is_missing = self._rate_detections()

    def list_findings(self, classes: list[Category]) -> Iterator[tuple[LabelledImage, Finding]]:
        """Yield an image and a finding for each label that is probably wrong or missing."""
        odds = np.column_stack([self._rate_wrong_classes(), self._rate_loose_and_spurious()])
        missing_odds = self._params.missing_share * np.exp(
            special.logit(self.detection_probabilities)
        )
        label_rows, detection_rows = iter(range(len(odds))), iter(range(len(missing_odds)))
        ids = [classes[number].id for number in self.used_classes]
        for probed_image in self._images:
            refined_boxes, loose_labels = (
                to_boxes(probed_image.refined[_slice_probes(probed_image, 0)], probed_image.image),
                [],
            )
            for n, (box, row) in enumerate(zip(probed_image.labels, label_rows, strict=False)):
                if (score := _to_probability(odds[row].sum())) < self._params.min_score:
                    continue
                finding = Finding(kind=self._choose_kind(odds[row]), score=score, xyxy=[*box.xyxy])
                finding["class_id"] = classes[box.object].id
                if finding["kind"] == "wrong_class":
                    other_probabilities = self.label_probabilities[row] * (
                        self.used_classes != box.object
                    )
                    finding["new_class_id"] = ids[other_probabilities.argmax()]
                elif finding["kind"] == "loose_box":
                    finding["new_xyxy"] = [*refined_boxes[n].xyxy]
                    loose_labels.append(n)
                yield probed_image.image, finding
            # A detection that is the fix for a loose label must not be reported as missing too.
            is_fix = (
                probed_image.detections.iou(probed_image.refined[loose_labels]).max(
                    axis=1, initial=0
                )
                > boxes.SAME_IOU
            )
            for n, (box, row) in enumerate(
                zip(
                    to_boxes(probed_image.detections, probed_image.image),
                    detection_rows,
                    strict=False,
                )
            ):
                score = _to_probability(missing_odds[row])
                if self._is_missing[row] and not is_fix[n] and score >= self._params.min_score:
                    finding = Finding(kind="missing_box", score=score, xyxy=[*box.xyxy])
                    yield (
                        probed_image.image,
                        finding
                        | {"new_class_id": ids[self.detection_class_probabilities[row].argmax()]},
                    )

    def _choose_kind(self, odds: Floats) -> Kind:
        """Choose the kind of a label's fault, given the odds of each of `_KINDS`."""
        if odds[0] > 1:  # a misnamed box has an odd size for its class, and so looks loose too
            return "wrong_class"
        # A box on background resembles no class, so that is no evidence of a wrong class.
        is_on_something = odds[2] <= self._params.spurious_share
        return _KINDS[int(np.argmax(odds * [is_on_something, 1, 1]))]

    def _build_features(self, detections: Detections, probed_image: ProbedImage) -> Floats:
        """Return a row for each box: its features, then the weighted logs of its two sides."""
        sides = np.log(
            boxes.measure_sides(detections.xyxy)
            * probed_image.image.size
            / max(probed_image.image.size)
        )
        return np.hstack([detections.features, self._params.size_weight * sides], dtype=np.float32)

    def _predict_classes(self) -> tuple[Floats, Floats]:
        """Return the probability of each class for the labels, and for the detections.

        Each comes from a model fitted to the other folds, through a softmax whose sharpness is
        fitted to the labels.
        """
        n_labels, n_classes = len(self._label_classes), len(self.used_classes)
        scores = _predict_held_out(
            self._probe_features[:n_labels],
            self._label_columns,
            self._label_folds,
            self._params,
            self._detection_features,
            self._detection_folds,
        )

        def measure_loss(sharpness: float) -> float:
            correct = special.softmax(sharpness * scores[:n_labels], 1)[
                range(n_labels), self._label_columns
            ]
            mislabelled = self._params.misnamed_share * (1 - correct) / max(n_classes - 1, 1)
            return -float(np.log(correct + mislabelled).sum())

        sharpness = optimize.minimize_scalar(measure_loss, bounds=(1, 15)).x
        probabilities = special.softmax(sharpness * scores, axis=1)
        return probabilities[:n_labels], probabilities[n_labels:]

    def _rate_wrong_classes(self) -> Floats:
        """Return the odds that each label has the wrong class.

        They are 0 if the other folds have too few boxes of its class to judge by.
        """
        probability = self.label_probabilities[
            range(len(self._label_columns)), self._label_columns
        ].clip(1e-9)
        odds = (
            self._params.misnamed_share
            * (1 - probability)
            / probability
            / max(len(self.used_classes) - 1, 1)
        )
        counts = np.zeros((self._label_folds.max() + 1, len(self.used_classes)), int)
        np.add.at(counts, (self._label_folds, self._label_columns), 1)
        n_seen = (counts.sum(axis=0) - counts)[self._label_folds, self._label_columns]
        return np.asarray(odds * (n_seen >= self._params.min_boxes))

    def _rate_loose_and_spurious(self) -> Floats:
        """Return two odds for each label: that its box is loose, and that it lies on no object."""
        n_labels = len(self._label_classes)
        kinds, columns = np.repeat(range(3), n_labels), np.tile(self._label_columns, 3)
        appearance_scores = _predict_held_out(
            self._probe_features, kinds, np.tile(self._label_folds, 3), self._params
        )
        parts = [
            _compare_with_detector(probed_image, part)
            for part in range(3)
            for probed_image in self._images
        ]
        # One more cue is how unusual a box's size is for its class.
        sizes = self._probe_features[:, -2:].sum(axis=1)
        sizes_by_class = [
            sizes[:n_labels][self._label_columns == n] for n in range(len(self.used_classes))
        ]
        spreads = np.array(
            [class_sizes.std() + 0.1 * self._params.size_weight for class_sizes in sizes_by_class]
        )
        size_deviations = (sizes - np.array([*map(np.median, sizes_by_class)])[columns]) / spreads[
            columns
        ]
        cues = np.column_stack([np.concatenate(parts), appearance_scores[:, :2], size_deviations])
        probabilities = _fit_probabilities(cues, kinds)[:n_labels].clip(1e-9)
        priors = self._params.loose_share, self._params.spurious_share
        odds = np.asarray(probabilities[:, 1:] / probabilities[:, :1] * priors)
        odds[cues[:n_labels, 0] > _TIGHT_IOU, 0] = 0
        return odds

    def _rate_detections(self) -> tuple[Floats, np.ndarray]:
        """Return, for each detection, the probability that a box like it has a label.

        Also return whether it could be a missing label: it has none, and lies on no other label.
        """
        cues, is_matched, is_clear = map(
            np.concatenate, zip(*map(_compare_with_labels, self._images), strict=True)
        )
        if len({*is_matched.tolist()}) < 2:  # a classifier needs examples of both cases
            return np.full(len(cues), 0.5), is_clear
        kinds = is_matched.astype(int)
        appearance_scores = _predict_held_out(
            self._detection_features, kinds, self._detection_folds, self._params
        )[:, 1]
        cues = np.column_stack(
            [cues, appearance_scores, self.detection_class_probabilities.max(axis=1)]
        )
        return _fit_probabilities(cues, kinds)[:, 1].clip(1e-6, 1 - 1e-6), is_clear & ~is_matched


def _slice_probes(probed_image: ProbedImage, part: int) -> slice:
    """Return the slice of an image's probes for part 0 (labels), 1 (loose) or 2 (misplaced)."""
    return slice(part * len(probed_image.labels), (part + 1) * len(probed_image.labels))


def _compare_with_detector(probed_image: ProbedImage, part: int) -> Floats:
    """Return a row of cues for each probe of one part, saying how far the detector agrees.

    The columns are the IoU with its refined box, the scores of both, the log of their ratio of
    areas, and two scores from the detections that overlap it.
    """
    probes, refined_boxes = (
        probed_image.probes[_slice_probes(probed_image, part)],
        probed_image.refined[_slice_probes(probed_image, part)],
    )
    growth = np.log(boxes.measure_areas(probes.xyxy) / boxes.measure_areas(refined_boxes.xyxy))
    intersection = np.minimum(probes.xyxy[:, 2:], refined_boxes.xyxy[:, 2:])
    intersection = (
        (intersection - np.maximum(probes.xyxy[:, :2], refined_boxes.xyxy[:, :2]))
        .clip(0)
        .prod(axis=1)
    )
    ious = intersection / (
        boxes.measure_areas(probes.xyxy) + boxes.measure_areas(refined_boxes.xyxy) - intersection
    )
    overlaps = probes.iou(probed_image.detections)
    agreement = (overlaps**2 * probed_image.detections.scores).max(axis=1, initial=0)
    nearby_scores = ((overlaps > 0.25) * probed_image.detections.scores).max(axis=1, initial=0)
    return np.column_stack(
        [ious, probes.scores, refined_boxes.scores, growth, agreement, nearby_scores]
    )


def _compare_with_labels(probed_image: ProbedImage) -> tuple[Floats, np.ndarray, np.ndarray]:
    """Compare an image's detections with its labels, and return three arrays.

    They are a row of cues for each detection, whether it matches a label, and whether it is clear
    of all other labels and of ignored boxes. The cues leave out a detection's own label, so they
    would be the same if that were missing.
    """
    detections, labels = (
        probed_image.detections,
        probed_image.probes[_slice_probes(probed_image, 0)],
    )
    matches = boxes.match_greedily(overlaps := detections.iou(labels))
    is_other = matches[:, None] != np.arange(len(labels))
    intersections = boxes.measure_intersections(detections.xyxy, labels.xyxy) * is_other
    overlap = (overlaps * is_other).max(axis=1, initial=0)
    inside = intersections.max(axis=1, initial=0) / boxes.measure_areas(detections.xyxy)
    around = (intersections / boxes.measure_areas(labels.xyxy)).max(axis=1, initial=0)
    is_at_edge = (detections.xyxy.min(axis=1) < 0.005) | (detections.xyxy.max(axis=1) > 0.995)
    is_clear = (overlap < boxes.SAME_IOU) & ~boxes.is_on_ignored(
        detections.xyxy, probed_image.ignored
    )
    return (
        np.column_stack([detections.scores, overlap, inside, around, is_at_edge]),
        matches >= 0,
        is_clear,
    )


def _predict_held_out(
    rows: Floats,
    categories: Indices,
    folds: Indices,
    params: AuditParams,
    extra_rows: Floats | None = None,
    extra_folds: Indices | None = None,
) -> Floats:
    """Score each row for each category, by kernel ridge regression fitted to the other folds.

    `extra_rows` are scored too, and follow `rows` in the result, but are never fitted to.
    """
    from sklearn.metrics.pairwise import rbf_kernel  # imported late, since it loads slowly

    queries = rows if extra_rows is None else np.vstack([rows, extra_rows])
    query_folds = folds if extra_folds is None else np.concatenate([folds, extra_folds])
    scores = np.zeros((len(queries), categories.max() + 1), np.float32)
    gamma = 1 / (2 * rows.var(axis=0).sum() + 1e-6)
    # Only `max_rows` rows are fitted to, so this random order favours the rare categories.
    order = np.argsort(
        np.random.default_rng(0).random(len(rows)) * np.bincount(categories)[categories] ** 0.5
    )
    for fold in np.unique(query_folds):
        if not len(training := order[folds[order] != fold][: params.max_rows]):
            continue
        kernel = rbf_kernel(rows[training], gamma=gamma) + params.ridge * np.eye(
            len(training), dtype="f"
        )
        targets = (categories[training, None] == np.arange(scores.shape[1])).astype(np.float32)
        duals = linalg.cho_solve(linalg.cho_factor(kernel), targets)
        indices = np.flatnonzero(query_folds == fold)
        for block in np.array_split(indices, len(indices) // _BLOCK + 1):
            scores[block] = rbf_kernel(queries[block], rows[training], gamma=gamma) @ duals
    return scores


def _fit_probabilities(cues: Floats, categories: Indices) -> Floats:
    """Fit a logistic regression to the cues and their products, and return its probabilities.

    The result has a row for each row of `cues`, and a column for each category.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler

    products = PolynomialFeatures(2, include_bias=False)
    model = make_pipeline(StandardScaler(), products, LogisticRegression(C=0.1, max_iter=1000))
    return np.asarray(model.fit(cues, categories).predict_proba(cues))


def _to_probability(odds: float) -> float:
    """Convert odds to a probability, rounded to four decimals."""
    return round(float(odds / (1 + odds)), 4)
