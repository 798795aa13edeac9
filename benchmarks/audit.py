"""How many planted faults `audit` finds, beside cleanlab's ObjectLab, and what it costs.

It needs `pip install cleanlab`. Each run's predictions are kept in results/, so it resumes.
"""

import argparse
import pickle
import tempfile
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np

from cliquekit import vision
from cliquekit.vision import boxes
from cliquekit.vision.auditing import params, pipeline
from cliquekit.vision.auditing.judging import Judge

from common import RESULTS, data_folder, print_header, print_row, timed
from labelled_collections import remembered

SETS = ("pcb-defects", "blood-cells", "aquarium")
FAULTS = ("removed", "renamed", "grown")
FAULTY_SHARE, GROWTH, FINDINGS_PER_FAULT = 0.05, 1.5, 3
# ObjectLab trusts predictions from a score of 0.95 by default. It gets the best of these.
PEER_THRESHOLDS = (0.95, 0.7, 0.5, 0.3)


def plant_faults(dataset, seed):
    """Spoil some boxes, and return each fault with its image's path and the boxes that show it."""
    random, faults = np.random.default_rng(seed), []
    every = [(image, box) for image in dataset for box in image.boxes]
    for turn, place in enumerate(
        random.permutation(len(every))[: round(FAULTY_SHARE * len(every))]
    ):
        (image, box), fault = every[place], FAULTS[turn % len(FAULTS)]
        true = np.array(box.xyxy)
        if fault == "removed":
            image.boxes = [each for each in image.boxes if each is not box]
        elif fault == "renamed":
            box.object = int(box.object + random.integers(1, len(dataset.names))) % len(
                dataset.names
            )
        else:
            margin = (GROWTH - 1) / 2 * (true[2:] - true[:2])
            box.xyxy = tuple((true + np.hstack([-margin, margin])).clip(0, image.size * 2).tolist())
        faults.append((fault, image.path, np.array([true, box.xyxy])))
    return faults


def run_audit(dataset, title):
    """Return the findings, the predictions behind them, and the seconds of the first run."""
    (path := RESULTS / "audit" / f"{title}.pickle").parent.mkdir(parents=True, exist_ok=True)
    probed, probe_images = [], pipeline.probe_images

    def record(*arguments):
        probed.extend(probe_images(*arguments))
        return probed

    def replay(labels, *_):
        images = {image.path: image for image in labels.images}
        return [each._replace(image=images[each.image.path]) for each in probed]

    if path.exists():
        probed, seconds = pickle.loads(path.read_bytes())
        with patch.object(pipeline, "probe_images", replay):
            return vision.audit(dataset), probed, seconds
    with tempfile.TemporaryDirectory() as cache, patch.object(pipeline, "probe_images", record):
        findings, seconds = timed(partial(vision.audit, dataset, cache_dir=cache))
    path.write_bytes(pickle.dumps((probed, seconds)))
    return findings, probed, seconds


def rank_by_object_lab(probed, judge, threshold):
    """Return ObjectLab's findings, from the boxes and chances that `audit` itself works with."""
    from cleanlab.object_detection import rank

    labels, predictions, start = [], [], 0
    for each in probed:
        rows, scale = slice(start, start := start + len(each.detections)), each.image.size * 2
        shares = judge.detection_class_probabilities[rows]
        found = np.column_stack(
            [each.detections.xyxy * scale, judge.detection_probabilities[rows] * shares.max(1)]
        )
        predictions.append(np.empty(shares.shape[1], object))
        predictions[-1][:] = [found[shares.argmax(1) == n] for n in range(shares.shape[1])]
        numbers = np.searchsorted(judge.used_classes, [box.object for box in each.labels])
        xyxy = np.reshape([box.xyxy for box in each.labels], (-1, 4))
        labels.append({"bboxes": xyxy, "labels": numbers.astype(int)})
    both = {"labels": labels, "predictions": predictions}
    overlooked = rank.compute_overlooked_box_scores(**both, high_probability_threshold=threshold)
    swapped = rank.compute_swap_box_scores(**both, high_probability_threshold=threshold)
    misplaced = rank.compute_badloc_box_scores(
        **both, low_probability_threshold=min(threshold, 0.5)
    )
    findings = []
    for n, each in enumerate(probed):
        corners = np.vstack([np.vstack(predictions[n])[:, :4], labels[n]["bboxes"]])
        qualities = np.hstack([overlooked[n], np.minimum(swapped[n], misplaced[n])])
        findings += [
            {"image": each.image.path, "xyxy": xyxy, "score": -quality}
            for xyxy, quality in zip(corners, qualities, strict=True)
            if quality < 1
        ]
    return sorted(findings, key=lambda finding: -finding["score"])


def points_at(finding, fault):
    """Return whether a finding is at the box of a planted fault."""
    _, path, corners = fault
    if finding["image"] != path or "xyxy" not in finding:
        return False
    return (boxes.iou(np.array([finding["xyxy"]]), corners) > boxes.SAME_IOU).any()


def measure_shares(findings, faults):
    """Return the share of all faults, and of each kind, that the first findings point at."""
    first = findings[: FINDINGS_PER_FAULT * len(faults)]
    hits = np.array([any(points_at(each, fault) for each in first) for fault in faults])
    kinds = np.array([kind for kind, *_ in faults])
    return [100 * hits.mean(), *(100 * hits[kinds == kind].mean() for kind in FAULTS)]


def load_set(name):
    return vision.load(data_folder("images/full") / name)


def planted(names, seed):
    print_header("Data set", "Faults", "Found, %", *map(str.title, FAULTS), "ObjectLab, %")
    rows = []
    for name in names:
        faults = plant_faults(dataset := load_set(name), seed)
        findings, probed, _ = run_audit(dataset, f"{name} {seed}")
        rank = partial(rank_by_object_lab, probed, Judge(probed, params.DEFAULT))
        peer = (measure_shares(rank(each), faults)[0] for each in PEER_THRESHOLDS)
        rows.append([*map(float, measure_shares(findings, faults)), float(max(peer))])
        print_row(name, len(faults), *rows[-1])
    print_row("Mean", "", *map(float, np.mean(rows, axis=0)))


def cost(names, seed):
    """Both start with an empty cache. `learn` gets every split, as the audit does."""

    def learn_and_detect(dataset):
        with tempfile.TemporaryDirectory() as cache:
            splits = [*{image.split for image in dataset}]
            detector = vision.learn(dataset, split=splits, cache_dir=cache)
            detector.detect([dataset.root / image.path for image in dataset], cache_dir=cache)

    print_header("Data set", "Images", "audit, s", "learn and detect, s", "Ratio")
    for name in names:
        seconds = run_audit(dataset := load_set(name), f"{name} untouched")[2]
        peer = remembered(f"{name} whole", lambda d=dataset: timed(learn_and_detect, d)[1])
        print_row(name, len(dataset), seconds, peer, f"{seconds / peer:.2f}")


def unplanted(names, seed):
    """List the first 30 findings that are at no planted fault, to be looked at."""
    for name in names:
        print(name, *list_unplanted_findings(name, seed)[:30], sep="\n")


def list_unplanted_findings(name, seed):
    faults = plant_faults(dataset := load_set(name), seed)
    findings = run_audit(dataset, f"{name} {seed}")[0]
    return [each for each in findings if not any(points_at(each, fault) for fault in faults)]


if __name__ == "__main__":
    sections = {each.__name__: each for each in (planted, cost, unplanted)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=sections)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--seed", type=int, default=0, help="of the faults. Tune on another")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for section in options.sections:
        sections[section](options.sets, options.seed)
        print()
