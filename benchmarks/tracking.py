"""`--track` beside ByteTrack, by IDF1, on composed scenes with crossings and occlusion.

Both get the same boxes: the true ones, jittered, with misses and false ones. ByteTrack is that of
Roboflow's package `trackers`, which must be installed, with its default settings.
"""

import argparse
import copy
import warnings
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import supervision
from PIL import Image, ImageDraw, ImageEnhance
from scipy.optimize import linear_sum_assignment
from trackers import ByteTrackTracker

from cliquekit.vision import boxes, tracking
from cliquekit.vision.labels.records import Box, LabelledImage, Labels
from cliquekit.vision.tracking.params import DEFAULT

from common import print_header, print_row, timed

SIZE, N_FRAMES, CUT = np.array([480, 270]), 120, 0.5
TUNING_SEEDS, SEEDS = range(6), range(100, 110)


class Scene(NamedTuple):
    n_things: int
    speed: float  # pixels a frame
    n_colourings: int
    n_pillars: int
    lifetime: int = 10**6  # frames


SCENES = {
    "Crossings": Scene(8, 3, 8, 0),
    "Crossings and pillars": Scene(8, 3, 8, 2),
    "Identical things, and pillars": Scene(8, 3, 1, 2),
    "A crowd in four colourings": Scene(20, 2, 4, 1),
    "Fast things": Scene(6, 14, 6, 1),
    "Things come and go, in four colourings": Scene(32, 3, 4, 1, lifetime=40),
}


def paths_of(scene, random):
    """(frames, things, 4): they turn slowly, and bounce off the edges. NaN if one is away."""
    sides = random.uniform(24, 48, (scene.n_things, 2))
    turns = random.normal(0, 0.06, (N_FRAMES, scene.n_things)).cumsum(axis=0)
    angles = random.uniform(0, 2 * np.pi, scene.n_things) + turns
    speeds = scene.speed * random.uniform(0.5, 1.5, (scene.n_things, 1))
    steps, room = np.stack([np.cos(angles), np.sin(angles)], axis=2) * speeds, SIZE - sides
    corners = np.abs((random.uniform(0, room) + steps.cumsum(axis=0)) % (2 * room) - room)
    ages = (
        np.arange(N_FRAMES)[:, None]
        + random.integers(-N_FRAMES, 0, scene.n_things)
        + scene.lifetime
    )
    if scene.lifetime < N_FRAMES:
        corners[(ages < 0) | (ages >= scene.lifetime)] = np.nan
    return np.concatenate([corners, corners + sides], axis=2)


def composed(scene, seed):
    """Return the true boxes, and a result as a detector might give it."""
    random = np.random.default_rng(seed)
    truth, colours = paths_of(scene, random), random.integers(256, size=(scene.n_colourings, 2, 3))
    noise = random.integers(60, 200, (18, 32, 3), np.uint8)
    ground = Image.fromarray(noise).resize(tuple(SIZE))
    pillars = [(x, 0, x + 60, SIZE[1]) for x in random.uniform(60, 360, scene.n_pillars)]
    images = []
    for frame in truth:
        pixels, owners = ground.copy(), Image.new("L", tuple(SIZE), 255)
        pen, owner_pen = ImageDraw.Draw(pixels), ImageDraw.Draw(owners)
        for number in np.flatnonzero(~np.isnan(frame[:, 0])).tolist():
            xyxy = frame[number].tolist()
            for start, colour in zip((0, 180), colours[number % len(colours)], strict=True):
                pen.pieslice(xyxy, start, start + 180, tuple(colour))
            owner_pen.ellipse(xyxy, number)
        for pillar in pillars:
            pen.rectangle(pillar, "grey")
            owner_pen.rectangle(pillar, 255)
        pixels = ImageEnhance.Brightness(pixels).enhance(random.normal(1, 0.04))
        shown = np.bincount(np.ravel(owners), minlength=256)[: len(frame)] / (
            boxes.measure_areas(frame) * np.pi / 4
        )
        images.append(
            LabelledImage(None, None, *SIZE.tolist(), detected(frame, shown, random), pixels=pixels)
        )
    return truth, Labels(None, ["thing"], {}, images)


def detected(frame, shown, random):
    jitter = random.normal(0, 0.05, frame.shape) * np.tile(boxes.measure_sides(frame), 2)
    scores = 0.9 * shown.clip(max=1) - random.exponential(0.1, len(frame))
    is_found = (scores > 0.1) & (random.random(len(frame)) > 0.05)
    corners = random.uniform(0, SIZE - 36, (random.poisson(0.5), 2))
    xyxy = np.vstack([(frame + jitter)[is_found], np.hstack([corners, corners + 36])])
    scores = [*scores[is_found].tolist(), *random.uniform(0.1, 0.7, len(corners)).tolist()]
    pairs = zip(xyxy.clip(0, np.tile(SIZE, 2)).tolist(), scores, strict=True)
    return [Box(0, tuple(each), score, score >= CUT) for each, score in pairs]


def ours(found):
    tracking.add_tracks(found := copy.deepcopy(found), seed=0)
    return [{box.track: box.xyxy for box in i.boxes if box.present} for i in found.images]


def byte_track(found):
    tracker, frames = ByteTrackTracker(), []
    for image in found.images:
        xyxy = np.reshape([box.xyxy for box in image.boxes], (-1, 4))
        scores = np.array([box.score for box in image.boxes])
        tracked = tracker.update(supervision.Detections(xyxy, confidence=scores))
        frames.append(
            {n: box for n, box in zip(tracked.tracker_id, tracked.xyxy, strict=True) if n >= 0}
        )
    return frames


def bridged(frames):
    """With the gaps filled that `--track` would fill."""
    frames = [*map(dict, frames)]
    for track in {track for frame in frames for track in frame}:
        for start, end in pairwise([time for time, frame in enumerate(frames) if track in frame]):
            way = np.linspace(frames[start][track], frames[end][track], end - start + 1)
            for time in range(start + 1, end) if end - start - 1 <= DEFAULT.max_bridge else ():
                frames[time][track] = way[time - start]
    return frames


def idf1(truth, frames):
    """Of Ristani et al., at an IoU of 0.5. Hidden things count too."""
    hits = Counter()
    for true, frame in zip(truth, frames, strict=True):
        pairs = np.argwhere(boxes.iou(true, np.reshape([*frame.values()], (-1, 4))) >= 0.5)
        hits.update((thing, [*frame][place]) for thing, place in pairs)
    counts = np.zeros((truth.shape[1], max(track for _, track in hits) + 1))
    counts[*zip(*hits, strict=True)] = [*hits.values()]
    n_right = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return 200 * n_right / (np.isfinite(truth[..., 0]).sum() + sum(map(len, frames)))


def figures_for(scene, seed):
    truth, found = composed(scene, seed)
    (own, seconds), (peer, peer_seconds) = timed(ours, found), timed(byte_track, found)
    return *(idf1(truth, each) for each in (own, peer, bridged(peer))), seconds / peer_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="on the scenes that may be tuned on")
    seeds = TUNING_SEEDS if parser.parse_args().tuning else SEEDS
    warnings.simplefilter("ignore")
    ours(composed(SCENES["Crossings"], 0)[1])  # compiles
    print_header("Scenes", "--track", "ByteTrack", "ByteTrack, gaps filled", "Time / ByteTrack's")
    rows = []
    for name, scene in SCENES.items():
        rows.append(np.mean([figures_for(scene, seed) for seed in seeds], axis=0))
        print_row(name, *rows[-1])
    print_row("Mean", *np.mean(rows, axis=0))
