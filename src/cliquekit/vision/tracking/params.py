"""Hold the tuned constants of tracking.

`benchmarks/tracking.py --tuning` measures the effect of a change. Times are in frames of the
result, distances in sides of the box, and weights in log odds.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingParams:
    """The thresholds and noise levels by which boxes are linked into tracks."""

    # A tracklet continues only if one box overlaps its predicted place by `min_iou`, and by
    # `iou_margin` more than any competitor does.
    min_iou: float = 0.4
    iou_margin: float = 0.25
    n_for_velocity: int = 6  # the last boxes of a tracklet, to which its velocity is fitted

    max_gaps: tuple[int, ...] = (1, 3, 8, 20, 60)  # the longest gap to join, in each round
    max_nodes: int = 120  # in one clique problem; the next round joins what this limit separates
    n_steps: int = 2000  # of tabu search, for each clique

    position_noise: float = 0.12
    speed_change: float = 0.5  # as a share of the usual speed
    size_noise: float = 0.2
    least_colour_noise: float = 0.03
    # Colours count as alike within this many times their usual change from one frame to the next.
    alike_within: float = 2
    least_alike_share: float = 0.05
    colour_tail: float = 2.5  # a low power, since light and occlusion change colours too

    max_bridge: int = 5  # the longest gap in a track that is filled with new boxes
    # If a smaller share of the boxes is linked, the frames are too far apart, and a box that shows
    # in only one frame is not taken for a flicker.
    min_linked_share: float = 0.5


DEFAULT = TrackingParams()
