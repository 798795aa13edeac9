"""A user who knows the true boxes, and corrects an image in the editor with few actions.

An action is a drag, a click or a key. Drawing a box is one, and so is deleting the box under the
pointer, choosing a class, moving a slider, accepting the offers, and marking the image done.
A box is right at an IoU of 0.5 with the right class, and then stays as it is.
"""

from typing import NamedTuple

import numpy as np

from cliquekit.vision import boxes
from cliquekit.vision.detections import Detections

# The user looks at the offers again once the class has this many times as many boxes.
GROWTH = 1.4


class Work(NamedTuple):
    n_actions: int
    labels: Detections


def count_drawing_actions(truth, n_classes):
    """Draw every box, choosing each class once, and mark the image done."""
    return len(truth) + len({*truth.classes}) * (n_classes > 1) + 1


def find_hits(found, truth):
    """For each box, best first, the row of the true box that it stands for, or -1."""
    return boxes.match_greedily(found.iou(truth))


def count_gains(found, truth):
    """The actions that are saved by keeping the first 0, 1, 2 and so on of these boxes."""
    return np.cumsum([0, *np.where(find_hits(found, truth) >= 0, 1, -1)])


def correct_image(truth, detected, cuts, n_classes, find_similar):
    """Correct the detector's boxes, and add what it missed. A moved cut stays moved in `cuts`.

    `find_similar` gets the boxes of a class and all others, and returns the editor's offers.
    """
    n_actions, kept, missing, to_delete = 1, [], {}, []
    for number in {*truth.classes, *detected.classes}:
        own, true = detected[detected.classes == number], truth[truth.classes == number]
        gains, n_shown = count_gains(own, true), (own.scores >= cuts.get(number, 1)).sum()
        # Moving the cut takes the choice of its class too.
        if gains.max() > gains[n_shown] + 1 + (n_classes > 1):
            n_actions, n_shown = n_actions + 1 + (n_classes > 1), gains.argmax()
            cuts[number] = own.scores[n_shown - 1] if n_shown else own.scores[0] + 0.01
        hits = find_hits(own[:n_shown], true)
        kept.append(own[:n_shown][hits >= 0])
        to_delete.append(own[:n_shown][hits < 0])
        missing[number] = true[~np.isin(np.arange(len(true)), hits)]
    labels, wrong = Detections.concatenate(kept), Detections.concatenate(to_delete)
    for number, lacking in missing.items():
        if len(lacking):
            n_more, labels, drawn = add_boxes(number, lacking, labels, find_similar)
            n_actions += n_more + (n_classes > 1)
            # A drawn box replaces the model's box on the same thing, whatever its class.
            wrong = wrong[wrong.iou(drawn).max(axis=1, initial=0) <= boxes.SAME_IOU]
    return Work(n_actions + len(wrong), labels)


def add_boxes(number, missing, labels, find_similar):
    """Draw boxes of a typical size, and accept the offers whenever that saves actions."""
    n_actions, drawn, dropped, next_look = 0, [], np.zeros((0, 4)), 0
    while len(missing):
        n_own = (labels.classes == number).sum()
        # Accepting is an action too, so it cannot pay for a single box.
        if drawn and n_own >= next_look and len(missing) > 1:
            is_own = labels.classes == number
            offers = find_similar(labels.xyxy[is_own], np.vstack([labels.xyxy[~is_own], dropped]))
            gains, n_offered = count_gains(offers, missing), offers.present.sum()
            moves_slider = gains.max() > gains[n_offered] + 1
            n_offered = gains.argmax() if moves_slider else n_offered
            next_look = GROWTH * n_own
            if gains[n_offered] > 1 + moves_slider:
                hits = find_hits(offers := offers[:n_offered], missing)
                n_actions += 1 + moves_slider + (hits < 0).sum()
                labels = Detections.concatenate([labels, offers[hits >= 0].replace(classes=number)])
                dropped = np.vstack([dropped, offers.xyxy[hits < 0]])
                missing, next_look = missing[~np.isin(np.arange(len(missing)), hits)], 0
                continue
        row = int(np.argsort(boxes.measure_areas(missing.xyxy))[len(missing) // 2])
        drawn.append(missing[row])
        labels = Detections.concatenate([labels, missing[row]])
        n_actions, missing = n_actions + 1, missing[np.arange(len(missing)) != row]
    return int(n_actions), labels, Detections.concatenate(drawn)
