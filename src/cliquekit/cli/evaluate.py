"""Define `cliquekit evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cliquekit._io import defaults
from cliquekit.cli import options, terminal

if TYPE_CHECKING:
    from cliquekit.vision.datasets.scoring.evaluation import Confusion
    from cliquekit.vision.datasets.scoring.metrics import Score

_TITLES = {"corloc": "CorLoc", "ap50": "AP50", "ap50_95": "AP50:95", "f1": "F1"}
_MAX_MATRIX_ROWS = 21  # a larger confusion matrix would not fit a terminal


def evaluate(
    predictions: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS", help="A result, COCO results, or YOLO files with scores."
        ),
    ],
    truth: Annotated[Path, typer.Option(metavar="DATASET", help=options.DATASET)],
    true_class: Annotated[
        str | None,
        typer.Option("--class", metavar="NAME", help="Score against this true class, or 'all'."),
    ] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Score only this split of the truth. May be repeated."),
    ] = None,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="S",
            help="The lowest score that counts for F1. Default: a result's own, or else "
            f"{defaults.PREDICTION_MIN_SCORE}.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score predictions against true boxes: AP, precision, recall, F1 and confusions."""
    from cliquekit.vision.datasets.scoring import evaluation
    from cliquekit.vision.datasets.scoring.predictions import read_predictions, read_truth

    dataset = read_truth(truth, split or ())
    paired_images = read_predictions(predictions, dataset, min_score)
    scores, confusion = evaluation.score_predictions(paired_images, dataset.names, true_class)
    if as_json:
        objects = [
            {"name": score.name, "true_class": score.true_class, "n_images": score.n_images}
            | evaluation.summarise_scores([score])
            for score in scores
        ]
        details = {"objects": objects, "confusion": confusion._asdict()}
        print(json.dumps(evaluation.summarise_scores(scores) | details))
        return
    print(f"{len(paired_images.box_pairs):,} images. The figures are in per cent.\n")
    _print_scores([score for score in scores if score.n_images or score.counts.n_predicted])
    _print_confusion(confusion)


def _print_scores(scores: list["Score"]) -> None:
    """Print a table with a row of figures for each class, and one for all classes together."""
    from cliquekit.vision.datasets.scoring.evaluation import count_true_boxes, summarise_scores

    def format_cells(row_scores: list["Score"]) -> list[str]:
        """Format the count of true boxes and the combined figures of these scores."""
        n_true = count_true_boxes(row_scores)
        figures = summarise_scores(row_scores).values()
        return [f"{n_true:,}", *("-" if figure is None else f"{figure:.1f}" for figure in figures)]

    rows = [
        ["class", "images", "true boxes", *(_TITLES.get(k, k) for k in summarise_scores(scores))]
    ]
    for score in scores:
        against = "" if score.name == score.true_class else f" against {score.true_class!r}"
        rows.append([f"{score.name!r}{against}", f"{score.n_images:,}", *format_cells([score])])
    if len(scores) > 1:
        rows.append(["all together", "", *format_cells(scores)])
    terminal.print_table(rows)


def _print_confusion(confusion: "Confusion") -> None:
    """Print the confusion matrix or, if it is too large, only the commonest confusions."""
    names = [*map(repr, confusion.names[:-1]), confusion.names[-1]]
    if len(names) <= _MAX_MATRIX_ROWS:
        print("\nConfusion matrix. A row is a true class, and a column the predicted one.")
        pairs = zip(names, confusion.matrix, strict=True)
        terminal.print_table([["", *names], *([name, *map(str, row)] for name, row in pairs)])
        return
    print("\nThe commonest confusions. --json has the whole matrix.")
    cells = [
        (count, names[true], names[predicted])
        for true, row in enumerate(confusion.matrix)
        for predicted, count in enumerate(row)
        if count and true != predicted
    ]
    rows = (
        [true, predicted, f"{n:,}"]
        for n, true, predicted in sorted(cells, reverse=True)[:_MAX_MATRIX_ROWS]
    )
    terminal.print_table([["true", "predicted", "boxes"], *rows])
