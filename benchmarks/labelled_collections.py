"""The fully labelled collections, their splits, and scoring a detector on them."""

import argparse
import hashlib
import json
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from cliquekit import vision
from cliquekit.vision.datasets.scoring.evaluation import score_result, summarise_scores
from cliquekit.vision.labels.records import Box, LabelledImage, Labels

from common import RESULTS, data_folder

N_SCORED = 20


def collection_names():
    return sorted(folder.name for folder in data_folder("images/labelled").iterdir())


class Labelled:
    """In the order of the names' SHA-1. The first 20 are the test split, and never tuned on."""

    def __init__(self, name):
        self.name, self.folder = name, data_folder("images/labelled") / name
        self.truth = json.loads((self.folder / "truth.json").read_bytes())
        files = sorted(self.truth, key=lambda file: hashlib.sha1(file.encode()).hexdigest())
        self.test, self.pool = files[:N_SCORED], files[N_SCORED:]

    def paths(self, files):
        return [self.folder / "images" / file for file in files]

    def as_coco(self, files):
        rows = [(file, row) for file in files for row in self.truth[file]]
        return {
            "images": [{"id": file, "file_name": file} for file in files],
            "categories": [{"id": name, "name": name} for name in {row[4] for _, row in rows}],
            "annotations": [
                {"image_id": file, "category_id": name, "bbox": [x1, y1, x2 - x1, y2 - y1]}
                for file, (x1, y1, x2, y2, name) in rows
            ],
        }

    def learn(self, files, unlabelled=(), **options):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            (labels := Path(folder, "labels.json")).write_text(json.dumps(self.as_coco(files)))
            return vision.learn(labels, self.paths([*files, *unlabelled]), **options)

    def figures(self, found):
        names = sorted({str(row[4]) for rows in self.truth.values() for row in rows})
        images = [
            LabelledImage(
                file,
                None,
                0,
                0,
                [Box(names.index(str(r[4])), tuple(r[:4])) for r in rows],
                done=True,
            )
            for file, rows in self.truth.items()
        ]
        scores = score_result(found, Labels(None, names, {}, images), None)
        # A class that no labelled image shows cannot be learnt, so it does not count.
        return summarise_scores([score for score in scores if score.name in found.names])

    def best_f1(self, found):
        """With the one cut that suits these very images best."""

        def cut_at(cut):
            images = [
                replace(
                    image, boxes=[replace(b, present=True) for b in image.boxes if b.score >= cut]
                )
                for image in found.images
            ]
            return self.figures(replace(found, images=images))["f1"]

        return max(self.figures(found)["f1"], *map(cut_at, np.arange(0.04, 0.9, 0.02)))


def remembered(name, measure):
    """Keep each measurement in results/, so that a long run resumes. Delete them after a change."""
    path = RESULTS / "learning" / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def run_sections(description, *functions):
    """Call the functions that the command line names, each with the names of the collections."""
    sections = {each.__name__: each for each in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="+", choices=sections)
    parser.add_argument("--collections", nargs="+", metavar="NAME", help="all by default")
    options = parser.parse_args()
    for section in options.sections:
        sections[section](options.collections or collection_names())
        print()
