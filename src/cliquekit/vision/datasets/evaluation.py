"""Scoring predictions against true boxes, with classes matched by name."""

import warnings
from collections import Counter
from collections.abc import Sequence
from statistics import mean
from typing import NamedTuple

from cliquekit._io.errors import InputError
from cliquekit._io.tables.table import listed
from cliquekit.vision.datasets import metrics
from cliquekit.vision.datasets.matching import join_matches, match_boxes
from cliquekit.vision.datasets.metrics import Counts, Score
from cliquekit.vision.datasets.predictions import Predictions, pair_result
from cliquekit.vision.labels.classes import normalise_name
from cliquekit.vision.labels.records import Labels

ALL_CLASSES = "all"  # as the true class, unless a class has that name


class Confusion(NamedTuple):
    """A row for each true class, and a column for each predicted one. Background is the last."""

    names: list[str]
    matrix: list[list[int]]


def evaluate(result: Labels, truth: Labels, true_class: str | None) -> list[Score]:
    return score_predictions(pair_result(result, truth), truth.names, true_class)[0]


def score_predictions(
    predictions: Predictions, true_names: Sequence[str], true_class: str | None
) -> tuple[list[Score], Confusion]:
    """Score each class against the true one of its own name, or each against `true_class`."""
    true_names = [*map(normalise_name, true_names)]
    shown = sorted({true_names[box.object] for _, true in predictions.judged for box in true})
    names = {number: normalise_name(name) for number, name in predictions.names.items()}
    if true_class is None:
        if {*names.values()}.isdisjoint(true_names):
            raise InputError(
                f"none of the classes {listed([*names.values()])} is in the truth, which has "
                f"{listed(shown)}. Say which is meant with --class NAME, or --class {ALL_CLASSES}"
            )
        scores, confusion = _score_by_name(predictions, names, true_names)
    elif (wanted := normalise_name(true_class)) in shown or wanted == ALL_CLASSES:
        numbers = [n for n, name in names.items() if name == wanted and predictions.are_classes]
        true = [name == wanted or wanted not in shown for name in true_names]
        scores, confusion = _score_as_one(predictions, numbers or [*names], true, wanted)
    else:
        raise InputError(f"these images have no class {wanted!r}; they have: {', '.join(shown)}")
    if not any(score.n_images for score in scores):
        raise InputError(
            "these images have no true box of those classes, apart from difficult ones"
        )
    return scores, confusion


def _score_by_name(
    predictions: Predictions, names: dict[int, str], true_names: list[str]
) -> tuple[list[Score], Confusion]:
    if not predictions.are_classes and (others := {*names.values()} - {*true_names}):
        warnings.warn(
            f"not scored, as the truth has no such class: {listed(sorted(others))}", stacklevel=3
        )
        names = {number: name for number, name in names.items() if name not in others}
    joined = [*dict.fromkeys([*true_names, *names.values()])]
    places = {name: place for place, name in enumerate(joined)}
    place_of, true_places = {n: places[s] for n, s in names.items()}, [*map(places.get, true_names)]
    parts = []
    for boxes, true in predictions.judged:
        found = [box for box in boxes if box.object in names]
        classes = [place_of[box.object] for box in found]
        parts.append(match_boxes(found, classes, true, [true_places[b.object] or 0 for b in true]))
    scores = metrics.score_classes(matches := join_matches(parts), joined)
    own = {places[name]: predictions.names[number] for number, name in names.items()}
    confusion = _tabulate(metrics.count_confusions(matches, len(joined)), joined)
    return [scores[place]._replace(name=name) for place, name in own.items()], confusion


def _score_as_one(
    predictions: Predictions, numbers: list[int], is_wanted: list[bool], true_class: str
) -> tuple[list[Score], Confusion]:
    """Score each of these classes by itself against the same true boxes."""
    judged = [
        (found, [b for b in true if is_wanted[b.object]]) for found, true in predictions.judged
    ]

    def score(chosen: list[int]) -> Score:
        own = [([box for box in found if box.object in chosen], true) for found, true in judged]
        return metrics.score_object(own)._replace(true_class=true_class)

    scores = [score([n])._replace(name=predictions.names[n]) for n in numbers]
    n_right, n_found, n_true = (scores[0] if len(scores) == 1 else score(numbers)).counts
    counts = Counter({(0, 0): n_right, (0, 1): n_true - n_right, (1, 0): n_found - n_right})
    return scores, _tabulate(counts, [true_class])


def _tabulate(counts: Counter[tuple[int, int]], names: list[str]) -> Confusion:
    """Leave out the classes that have neither a true nor a present box."""
    used = sorted({number for pair in counts for number in pair} | {len(names)})
    matrix = [[counts[true, given] for given in used] for true in used]
    return Confusion([*(names[number] for number in used[:-1]), "background"], matrix)


def figures_of(scores: Sequence[Score]) -> dict[str, float | None]:
    """Precision, recall and F1 count all boxes alike. The others are means over the objects."""
    figures: dict[str, float | None] = {}
    for key in ("corloc", "ap50", "ap50_95"):
        values = [getattr(score, key) for score in scores if score.n_images]
        figures[key] = mean(values) if values else None
    # Objects that are scored against the same true boxes share them.
    n_true = sum({score.true_class: score.counts.n_true for score in scores}.values())
    n_right = min(sum(score.counts.n_right for score in scores), n_true)
    counts = Counts(n_right, sum(score.counts.n_found for score in scores), n_true)
    return figures | {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
