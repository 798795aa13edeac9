"""Score predictions against true boxes, with classes matched by name."""

import warnings
from collections import Counter
from collections.abc import Sequence
from statistics import mean
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import join_quoted_names
from cliquekit.vision.datasets.scoring import metrics
from cliquekit.vision.datasets.scoring.matching import join_matches, match_boxes
from cliquekit.vision.datasets.scoring.metrics import Counts, Score
from cliquekit.vision.datasets.scoring.predictions import Predictions, pair_result
from cliquekit.vision.labels.classes import normalise_name
from cliquekit.vision.labels.records import Labels

ALL_CLASSES = "all"  # as `true_class`, it means every class, unless a class has this name


class Confusion(NamedTuple):
    """A confusion matrix: rows are true classes, columns predicted ones, and background is last."""

    names: list[str]
    matrix: list[list[int]]


def score_result(result: Labels, truth: Labels, true_class: str | None) -> list[Score]:
    """Score a result against true labels, and return a `Score` for each class.

    With `true_class`, the result's classes are scored against that one, whatever their names.
    """
    return score_predictions(pair_result(result, truth), truth.names, true_class)[0]


def score_predictions(
    predictions: Predictions, true_names: Sequence[str], true_class: str | None
) -> tuple[list[Score], Confusion]:
    """Return a `Score` for each predicted class, and the confusion matrix.

    Each class is scored against `true_class`, if given, or else against the true class of its own
    name. In that case the true classes that a detector lacks follow, as wholly missed. `discover`
    does not look for every class, so it misses none.
    """
    true_names = [*map(normalise_name, true_names)]
    boxed_names = sorted(
        {true_names[box.object] for _, true_boxes in predictions.box_pairs for box in true_boxes}
    )
    names = {number: normalise_name(name) for number, name in predictions.names.items()}
    if true_class is None:
        if {*names.values()}.isdisjoint(true_names):
            raise InputError(
                f"none of the classes {join_quoted_names([*names.values()])} is in the truth, "
                f"which has {join_quoted_names(boxed_names)}. Say which is meant with "
                f"--class NAME, or --class {ALL_CLASSES}"
            )
        scores, confusion = _score_by_name(predictions, names, true_names)
    elif (wanted_name := normalise_name(true_class)) in boxed_names or wanted_name == ALL_CLASSES:
        numbers = [
            n for n, name in names.items() if name == wanted_name and predictions.are_classes
        ]
        is_wanted = [name == wanted_name or wanted_name not in boxed_names for name in true_names]
        scores, confusion = _score_against_one_class(
            predictions, numbers or [*names], is_wanted, wanted_name
        )
    else:
        raise InputError(
            f"these images have no class {wanted_name!r}; they have: {', '.join(boxed_names)}"
        )
    if not any(score.n_images for score in scores):
        raise InputError(
            "these images have no true box of those classes, apart from difficult ones"
        )
    return scores, confusion


def _score_by_name(
    predictions: Predictions, names: dict[int, str], true_names: list[str]
) -> tuple[list[Score], Confusion]:
    """Score each predicted class, then each other one with a true box, and count confusions."""
    if not predictions.are_classes and (unknown_names := {*names.values()} - {*true_names}):
        warnings.warn(
            "not scored, as the truth has no such class: "
            f"{join_quoted_names(sorted(unknown_names))}",
            stacklevel=3,
        )
        names = {number: name for number, name in names.items() if name not in unknown_names}
    all_names = [*dict.fromkeys([*true_names, *names.values()])]
    index_of_name = {name: index for index, name in enumerate(all_names)}
    predicted_indices, true_indices = (
        {n: index_of_name[s] for n, s in names.items()},
        [*map(index_of_name.get, true_names)],
    )
    parts = []
    for boxes, true_boxes in predictions.box_pairs:
        predicted_boxes = [box for box in boxes if box.object in names]
        classes = [predicted_indices[box.object] for box in predicted_boxes]
        parts.append(
            match_boxes(
                predicted_boxes,
                classes,
                true_boxes,
                [true_indices[b.object] or 0 for b in true_boxes],
            )
        )
    scores = metrics.score_classes(matches := join_matches(parts), all_names)
    name_of_index = {
        index_of_name[name]: predictions.names[number] for number, name in names.items()
    }
    name_of_index |= {
        index: score.name
        for index, score in enumerate(scores)
        if predictions.are_classes and score.n_images and index not in name_of_index
    }
    confusion = _build_confusion(metrics.count_confusions(matches, len(all_names)), all_names)
    return [scores[index]._replace(name=name) for index, name in name_of_index.items()], confusion


def _score_against_one_class(
    predictions: Predictions, numbers: list[int], is_wanted: list[bool], true_class: str
) -> tuple[list[Score], Confusion]:
    """Score each of the predicted classes `numbers` separately against the same true boxes.

    Those are the boxes of the true classes flagged in `is_wanted`, reported as `true_class`.
    """
    pairs = [
        (predicted_boxes, [b for b in true_boxes if is_wanted[b.object]])
        for predicted_boxes, true_boxes in predictions.box_pairs
    ]

    def score_together(class_indices: list[int]) -> Score:
        chosen_pairs = [
            ([box for box in predicted_boxes if box.object in class_indices], true_boxes)
            for predicted_boxes, true_boxes in pairs
        ]
        return metrics.score_object(chosen_pairs)._replace(true_class=true_class)

    scores = [score_together([n])._replace(name=predictions.names[n]) for n in numbers]
    n_right, n_predicted, n_true = (
        scores[0] if len(scores) == 1 else score_together(numbers)
    ).counts
    counts = Counter({(0, 0): n_right, (0, 1): n_true - n_right, (1, 0): n_predicted - n_right})
    return scores, _build_confusion(counts, [true_class])


def _build_confusion(counts: Counter[tuple[int, int]], names: list[str]) -> Confusion:
    """Build a confusion matrix from counts by (true, predicted) class, without unused classes."""
    used_classes = sorted({number for pair in counts for number in pair} | {len(names)})
    matrix = [[counts[true, predicted] for predicted in used_classes] for true in used_classes]
    return Confusion([*(names[number] for number in used_classes[:-1]), "background"], matrix)


def count_true_boxes(scores: Sequence[Score]) -> int:
    """Count the true boxes behind these scores. A true class that several share counts once."""
    return sum({score.true_class: score.counts.n_true for score in scores}.values())


def summarise_scores(scores: Sequence[Score]) -> dict[str, float | None]:
    """Combine the scores of several classes into one dict of figures, in per cent.

    CorLoc and the APs are means over the classes with a true box. Precision, recall and F1 count
    all boxes together.
    """
    figures: dict[str, float | None] = {}
    for key in ("corloc", "ap50", "ap50_95"):
        values = [getattr(score, key) for score in scores if score.n_images]
        figures[key] = mean(values) if values else None
    n_true = count_true_boxes(scores)
    n_right = min(sum(score.counts.n_right for score in scores), n_true)
    counts = Counts(n_right, sum(score.counts.n_predicted for score in scores), n_true)
    return figures | {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
