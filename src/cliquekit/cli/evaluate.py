"""cliquekit evaluate"""

import json
from pathlib import Path
from typing import Annotated

import typer

from cliquekit.cli import options

_TITLES = {"corloc": "CorLoc", "ap50": "AP50", "ap50_95": "AP50:95", "f1": "F1"}


def evaluate(
    result: Annotated[Path, typer.Argument(metavar="OUT", help="A result's folder or file.")],
    truth: Annotated[
        Path, typer.Option(metavar="ANNOTATIONS", help="A VOC or YOLO folder, or a COCO file.")
    ],
    true_class: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Count only this class as true.")
    ] = None,
    split: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Score only this split of the truth. May be repeated."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score a result against true boxes: CorLoc, AP, precision, recall and F1, in per cent."""
    from cliquekit import vision
    from cliquekit.vision.datasets import evaluation
    from cliquekit.vision.datasets.reading import read_dataset, select_splits

    labels, dataset = vision.load(result), read_dataset(truth)
    scores = evaluation.evaluate(
        labels, select_splits(dataset, split) if split else dataset, true_class
    )
    if as_json:
        objects = [
            {"name": score.name, "true_class": score.true_class, "n_images": score.n_images}
            | evaluation.figures_of([score])
            for score in scores
        ]
        print(json.dumps(evaluation.figures_of(scores) | {"objects": objects}))
        return
    for score in scores:
        against = "every true box" if score.true_class is None else f"class {score.true_class!r}"
        print(
            f"{score.name!r} against {against}: {_listed(evaluation.figures_of([score]))} "
            f"({score.n_images} of {len(labels.images)} images have a true box)"
        )
    if len(scores) > 1:
        print(f"All together: {_listed(evaluation.figures_of(scores))}")


def _listed(figures: dict[str, float | None]) -> str:
    known = {key: value for key, value in figures.items() if value is not None}
    return ", ".join(f"{_TITLES.get(key, key)} {value:.1f}" for key, value in known.items())
