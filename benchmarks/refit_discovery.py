"""Refit the default recipe's parameters on the tuning half, by coordinate search.

Each parameter is moved a step up and down, and keeps a move that raises the measure of its group.
The values to put into vision/discovery/params.py are printed at the end. A rerun resumes.
"""

import argparse
import json
from dataclasses import fields, replace
from pathlib import Path
from statistics import mean

import numpy as np

from cliquekit._io.atomic import write_atomically
from cliquekit._io.hashing import hash_file, hash_values
from cliquekit.vision import discovery
from cliquekit.vision.datasets.scoring.metrics import compute_ap50, compute_corloc
from cliquekit.vision.discovery.params import DEFAULT
from cliquekit.vision.discovery.recipes import build_default_recipe

import photo_collections
from common import RESULTS, print_header, print_row
from photo_collections import judge, only_present, phrase_for, presence_among_strangers

STEP = 1.25
SCORES = RESULTS / "refit_discovery.json"


def unguided(name, collections, recipe):
    return compute_corloc(judge(collections[name], recipe=recipe))


def with_example(name, collections, recipe):
    return photo_collections.corloc_with_example(collections[name], recipe=recipe)


def with_hint(name, collections, recipe):
    return compute_corloc(judge(collections[name], recipe=recipe, hint=phrase_for(name)))


def among_strangers(name, collections, recipe):
    """The mean of the true images kept and the strangers marked absent."""
    verdicts = presence_among_strangers(name, collections, np.random.default_rng(0), recipe=recipe)
    return 100 * mean(map(mean, verdicts))


def all_instances(name, collections, recipe):
    return compute_ap50(only_present(judge(collections[name], recipe=recipe, all_instances=True)))


def two_objects(name, collections, recipe):
    """Beside photos of another object, the CorLoc of whichever of the two found fits better."""
    photos, other = collections[name], "circuit_board" if name == "sugar_beet" else "sugar_beet"
    judged = judge(photos + collections[other], recipe=recipe, n_objects=2)[: len(photos)]
    return max(
        compute_corloc(
            [([box for box in found if box.object == number], true) for found, true in judged]
        )
        for number in (0, 1)
    )


# The other groups decide the first box of an unguided run.
MEASURES = {
    "examples": with_example,
    "hint": with_hint,
    "presence": among_strangers,
    "instances": all_instances,
    "further_objects": two_objects,
}
# These act only on collections that are larger than the tuning half's.
UNMEASURED = ("sample", "shortcuts")


class Scorer:
    """Scores are kept on disk, for as long as discovery's code stays the same."""

    def __init__(self, names):
        self._collections = photo_collections.load("tuning")
        self._names = names or list(self._collections)
        files = sorted(Path(discovery.__file__).parent.glob("*.*"))
        self._code = [
            *map(hash_file, files),
            *(stage.key for stage in build_default_recipe().stages),
        ]
        self._scores = json.loads(SCORES.read_text()) if SCORES.exists() else {}

    def __call__(self, measure, params):
        key = hash_values(self._code, self._names, measure.__name__, params)
        if key not in self._scores:
            recipe = build_default_recipe(params=params)
            self._scores[key] = mean(measure(n, self._collections, recipe) for n in self._names)
            RESULTS.mkdir(exist_ok=True)
            write_atomically(SCORES, json.dumps(self._scores).encode())
        return self._scores[key]


def steps_from(value, kind):
    """A share stays under 1, and 0, which turns a part off, stays 0."""
    if value == 0:
        return []
    if kind is int:
        return [n for n in (int(value / STEP), max(value + 1, round(value * STEP))) if n > 0]
    higher = min(value * STEP, (1 + value) / 2) if 0 < value < 1 else value * STEP
    return [float(f"{each:.3g}") for each in (value / STEP, higher)]


def value_of(params, group, name):
    return getattr(getattr(params, group), name)


def refit(parameters, score, min_gain, n_rounds):
    """`parameters` are pairs of a group's name and one of its fields."""
    params = DEFAULT
    print_header("Parameter", "Measure", "Value", "Score", "Best step", "Its score", "Taken")
    for _ in range(n_rounds):
        start = params
        for group, field in parameters:
            measure, value = MEASURES.get(group, unguided), value_of(params, group, field.name)
            trials = {
                step: replace(
                    params, **{group: replace(getattr(params, group), **{field.name: step})}
                )
                for step in steps_from(value, field.type)
            }
            if not trials:
                continue
            scores = {step: score(measure, trial) for step, trial in trials.items()}
            before, best = score(measure, params), max(scores, key=scores.get)
            is_taken = scores[best] >= before + min_gain
            name = f"{group}.{field.name}"
            print_row(name, measure.__name__, str(value), before, str(best), scores[best], is_taken)
            params = trials[best] if is_taken else params
        if params == start:
            break
    return params


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "chosen", nargs="*", help="such as clique or hint.min_logit; all by default"
    )
    parser.add_argument("--collections", nargs="+", help="their names; all by default")
    parser.add_argument("--min-gain", type=float, default=0.5, help="in points; less is noise")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    every = [
        (group.name, field)
        for group in fields(DEFAULT)
        if group.name not in UNMEASURED
        for field in fields(group.type)
    ]
    parameters = [] if options.chosen else every
    for chosen in options.chosen:
        matching = [(group, f) for group, f in every if chosen in (group, f"{group}.{f.name}")]
        parameters += matching or parser.error(f"there is no parameter {chosen}")
    params = refit(parameters, Scorer(options.collections), options.min_gain, options.rounds)
    print("\nNo step gains enough." if params == DEFAULT else "\nRefitted:")
    for group, field in parameters:
        if (value := value_of(params, group, field.name)) != value_of(DEFAULT, group, field.name):
            print(f"{group}.{field.name} = {value}")


if __name__ == "__main__":
    main()
