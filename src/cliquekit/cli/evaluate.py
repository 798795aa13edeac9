"""cliquekit evaluate"""

import json
from pathlib import Path
from statistics import mean
from typing import Annotated

import typer

from cliquekit.cli import options


def evaluate(
    result: Annotated[Path, typer.Argument(metavar="OUT", help="A result's folder or file.")],
    truth: Annotated[
        Path, typer.Option(metavar="ANNOTATIONS", help="A VOC or YOLO folder, or a COCO file.")
    ],
    true_class: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Count only this class as true.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score a result against true boxes: CorLoc and AP50, in per cent."""
    from cliquekit import vision
    from cliquekit.vision.datasets import evaluation
    from cliquekit.vision.datasets.ground_truth import read_ground_truth
    from cliquekit.vision.result.carrying import carried_over

    found = carried_over(vision.load(result))
    scores = evaluation.evaluate(found, read_ground_truth(truth), true_class)
    if as_json:
        means = {"corloc": mean(s.corloc for s in scores), "ap50": mean(s.ap50 for s in scores)}
        print(json.dumps(means | {"objects": [score._asdict() for score in scores]}))
        return
    for score in scores:
        against = "every true box" if score.true_class is None else f"class {score.true_class!r}"
        print(
            f"{score.name!r} against {against}: CorLoc {score.corloc:.1f}, AP50 {score.ap50:.1f} "
            f"({score.n_images} of {len(found.images)} images have a true box)"
        )
