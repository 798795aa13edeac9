"""From what the detector makes of each image to the chance that a label is wrong or missing.

The detector learns from 200 images at most. Small models on top of it learn from all the labels,
again fold by fold: what each class looks like, and what tells a label from a made-up faulty one.
A score is then the chance of a fault by Bayes's rule, so all kinds share one scale.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, optimize, special

from cliquekit.vision import boxes
from cliquekit.vision.arrays import Floats, Indices
from cliquekit.vision.auditing.params import AuditParams
from cliquekit.vision.auditing.probing import Probed
from cliquekit.vision.detections import Detections
from cliquekit.vision.labels.classes import Category
from cliquekit.vision.labels.findings import Finding, Kind
from cliquekit.vision.labels.records import LabelledImage, to_boxes

_BLOCK = 2000
_KINDS: tuple[Kind, ...] = ("wrong_class", "loose_box", "spurious_box")
_TIGHT_IOU = 0.8  # a box that the detector would move less than this is not loose


class Judge:
    """Rates every label and every found box. Its arrays have a row for each, over all images."""

    def __init__(self, probed: Sequence[Probed], params: AuditParams) -> None:
        self._probed, self._params = probed, params
        self._classes = np.array([box.object for each in probed for box in each.labels], int)
        # The class of each column of `label_shares` and `found_shares`.
        self.used_classes, self._numbers = np.unique(self._classes, return_inverse=True)
        self._folds = np.array([each.fold for each in probed for _ in each.labels], int)
        self._found_folds = np.concatenate([[each.fold] * len(each.found) for each in probed])
        # The labels of all images, then their loose copies, then the misplaced ones.
        self._probes = np.concatenate(
            [
                self._describe(p.probes[_select_part(p, part)], p)
                for part in range(3)
                for p in probed
            ]
        )
        self._found = np.concatenate([self._describe(each.found, each) for each in probed])
        self.label_shares, self.found_shares = self._predict_classes()
        self.found_chances, self._is_missing = self._rate_found_boxes()

    def list_findings(self, classes: list[Category]) -> Iterator[tuple[LabelledImage, Finding]]:
        odds = np.column_stack([self._rate_names(), self._rate_corners()])
        missing_odds = self._params.missing_share * np.exp(special.logit(self.found_chances))
        label_rows, found_rows = iter(range(len(odds))), iter(range(len(missing_odds)))
        ids = [classes[number].id for number in self.used_classes]
        for each in self._probed:
            refined, suspects = to_boxes(each.refined[_select_part(each, 0)], each.image), []
            for n, (box, row) in enumerate(zip(each.labels, label_rows, strict=False)):
                if (score := _to_chance(odds[row].sum())) < self._params.min_score:
                    continue
                finding = Finding(kind=self._choose_kind(odds[row]), score=score, xyxy=[*box.xyxy])
                finding["class_id"] = classes[box.object].id
                if finding["kind"] == "wrong_class":
                    others = self.label_shares[row] * (self.used_classes != box.object)
                    finding["new_class_id"] = ids[others.argmax()]
                elif finding["kind"] == "loose_box":
                    finding["new_xyxy"] = [*refined[n].xyxy]
                    suspects.append(n)
                yield each.image, finding
            # What a loose box should have been is not missing too.
            is_fix = each.found.iou(each.refined[suspects]).max(axis=1, initial=0) > boxes.SAME_IOU
            for n, (box, row) in enumerate(
                zip(to_boxes(each.found, each.image), found_rows, strict=False)
            ):
                score = _to_chance(missing_odds[row])
                if self._is_missing[row] and not is_fix[n] and score >= self._params.min_score:
                    finding = Finding(kind="missing_box", score=score, xyxy=[*box.xyxy])
                    yield (
                        each.image,
                        finding | {"new_class_id": ids[self.found_shares[row].argmax()]},
                    )

    def _choose_kind(self, odds: Floats) -> Kind:
        """Name a label's fault, given the odds of each of `_KINDS`."""
        if odds[0] > 1:  # a misnamed box has an odd size for its class, and so looks loose too
            return "wrong_class"
        # A box on nothing looks like no class, which says nothing against its own.
        is_on_something = odds[2] <= self._params.spurious_share
        return _KINDS[int(np.argmax(odds * [is_on_something, 1, 1]))]

    def _describe(self, own: Detections, each: Probed) -> Floats:
        sides = np.log(boxes.sides(own.xyxy) * each.image.size / max(each.image.size))
        return np.hstack([own.features, self._params.size_weight * sides], dtype=np.float32)

    def _predict_classes(self) -> tuple[Floats, Floats]:
        """Return each class's share for the labels and for the found boxes."""
        n_labels, n_classes = len(self._classes), len(self.used_classes)
        scores = _predict_held_out(
            self._probes[:n_labels],
            self._numbers,
            self._folds,
            self._params,
            self._found,
            self._found_folds,
        )

        def measure_loss(sharpness: float) -> float:
            own = special.softmax(sharpness * scores[:n_labels], 1)[range(n_labels), self._numbers]
            slips = self._params.misnamed_share * (1 - own) / max(n_classes - 1, 1)
            return -float(np.log(own + slips).sum())

        sharpness = optimize.minimize_scalar(measure_loss, bounds=(1, 15)).x
        shares = special.softmax(sharpness * scores, axis=1)
        return shares[:n_labels], shares[n_labels:]

    def _rate_names(self) -> Floats:
        """Return the odds that each label has another class."""
        own = self.label_shares[range(len(self._numbers)), self._numbers].clip(1e-9)
        odds = self._params.misnamed_share * (1 - own) / own / max(len(self.used_classes) - 1, 1)
        counts = np.zeros((self._folds.max() + 1, len(self.used_classes)), int)
        np.add.at(counts, (self._folds, self._numbers), 1)
        n_seen = (counts.sum(axis=0) - counts)[self._folds, self._numbers]
        return np.asarray(odds * (n_seen >= self._params.min_boxes))

    def _rate_corners(self) -> Floats:
        """Return the odds that each label is loose, and that it is on nothing."""
        n_labels = len(self._classes)
        kinds, numbers = np.repeat(range(3), n_labels), np.tile(self._numbers, 3)
        looks = _predict_held_out(self._probes, kinds, np.tile(self._folds, 3), self._params)
        parts = [_compare_with_detector(p, part) for part in range(3) for p in self._probed]
        # How unusual a box's size is for its class.
        sizes = self._probes[:, -2:].sum(axis=1)
        usual = [sizes[:n_labels][self._numbers == n] for n in range(len(self.used_classes))]
        spreads = np.array([each.std() + 0.1 * self._params.size_weight for each in usual])
        oddness = (sizes - np.array([*map(np.median, usual)])[numbers]) / spreads[numbers]
        cues = np.column_stack([np.concatenate(parts), looks[:, :2], oddness])
        shares = _fit_shares(cues, kinds)[:n_labels].clip(1e-9)
        priors = self._params.loose_share, self._params.spurious_share
        odds = np.asarray(shares[:, 1:] / shares[:, :1] * priors)
        odds[cues[:n_labels, 0] > _TIGHT_IOU, 0] = 0
        return odds

    def _rate_found_boxes(self) -> tuple[Floats, np.ndarray]:
        """Return the chance that such a box has a label, and whether this one could be missing."""
        cues, is_matched, is_free = map(
            np.concatenate, zip(*map(_compare_with_labels, self._probed), strict=True)
        )
        if len({*is_matched.tolist()}) < 2:  # nothing to tell apart
            return np.full(len(cues), 0.5), is_free
        kinds = is_matched.astype(int)
        looks = _predict_held_out(self._found, kinds, self._found_folds, self._params)[:, 1]
        cues = np.column_stack([cues, looks, self.found_shares.max(axis=1)])
        return _fit_shares(cues, kinds)[:, 1].clip(1e-6, 1 - 1e-6), is_free & ~is_matched


def _select_part(each: Probed, part: int) -> slice:
    return slice(part * len(each.labels), (part + 1) * len(each.labels))


def _compare_with_detector(each: Probed, part: int) -> Floats:
    """Return cues for each probe: the IoU with its refined box, then the detector's scores."""
    probes, refined = each.probes[_select_part(each, part)], each.refined[_select_part(each, part)]
    growth = np.log(boxes.areas(probes.xyxy) / boxes.areas(refined.xyxy))
    shared = np.minimum(probes.xyxy[:, 2:], refined.xyxy[:, 2:])
    shared = (shared - np.maximum(probes.xyxy[:, :2], refined.xyxy[:, :2])).clip(0).prod(axis=1)
    kept = shared / (boxes.areas(probes.xyxy) + boxes.areas(refined.xyxy) - shared)
    overlaps = probes.iou(each.found)
    agreement = (overlaps**2 * each.found.scores).max(axis=1, initial=0)
    nearby = ((overlaps > 0.25) * each.found.scores).max(axis=1, initial=0)
    return np.column_stack([kept, probes.scores, refined.scores, growth, agreement, nearby])


def _compare_with_labels(each: Probed) -> tuple[Floats, np.ndarray, np.ndarray]:
    """Return cues for the found boxes, whether each has a label, and whether it is clear of others.

    The cues ignore a box's own label, so they would be the same if that were missing.
    """
    found, labels = each.found, each.probes[_select_part(each, 0)]
    matches = boxes.match(overlaps := found.iou(labels))
    is_other = matches[:, None] != np.arange(len(labels))
    shared = boxes.intersections(found.xyxy, labels.xyxy) * is_other
    overlap = (overlaps * is_other).max(axis=1, initial=0)
    inside = shared.max(axis=1, initial=0) / boxes.areas(found.xyxy)
    around = (shared / boxes.areas(labels.xyxy)).max(axis=1, initial=0)
    is_cut = (found.xyxy.min(axis=1) < 0.005) | (found.xyxy.max(axis=1) > 0.995)
    is_free = (overlap < boxes.SAME_IOU) & ~boxes.is_on(found.xyxy, each.ignored)
    return np.column_stack([found.scores, overlap, inside, around, is_cut]), matches >= 0, is_free


def _predict_held_out(
    rows: Floats,
    kinds: Indices,
    folds: Indices,
    params: AuditParams,
    others: Floats | None = None,
    other_folds: Indices | None = None,
) -> Floats:
    """Score the rows, and then the others, for each kind: by kernel ridge on the other folds."""
    from sklearn.metrics.pairwise import rbf_kernel  # here, since it would slow every command

    queries = rows if others is None else np.vstack([rows, others])
    query_folds = folds if other_folds is None else np.concatenate([folds, other_folds])
    scores = np.zeros((len(queries), kinds.max() + 1), np.float32)
    gamma = 1 / (2 * rows.var(axis=0).sum() + 1e-6)
    # Where there are too many rows, those of rare kinds go first.
    order = np.argsort(
        np.random.default_rng(0).random(len(rows)) * np.bincount(kinds)[kinds] ** 0.5
    )
    for fold in np.unique(query_folds):
        if not len(used := order[folds[order] != fold][: params.max_rows]):
            continue
        kernel = rbf_kernel(rows[used], gamma=gamma) + params.ridge * np.eye(len(used), dtype="f")
        targets = (kinds[used, None] == np.arange(scores.shape[1])).astype(np.float32)
        duals = linalg.cho_solve(linalg.cho_factor(kernel), targets)
        places = np.flatnonzero(query_folds == fold)
        for block in np.array_split(places, len(places) // _BLOCK + 1):
            scores[block] = rbf_kernel(queries[block], rows[used], gamma=gamma) @ duals
    return scores


def _fit_shares(cues: Floats, kinds: Indices) -> Floats:
    """Return the chance of each kind, by logistic regression on the cues and their products."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler

    products = PolynomialFeatures(2, include_bias=False)
    model = make_pipeline(StandardScaler(), products, LogisticRegression(C=0.1, max_iter=1000))
    return np.asarray(model.fit(cues, kinds).predict_proba(cues))


def _to_chance(odds: float) -> float:
    return round(float(odds / (1 + odds)), 4)
