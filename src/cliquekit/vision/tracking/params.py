"""The tuned constants. `benchmarks/tracking.py --tuning` measures a change.

Times are in frames of the result, and distances in sides of the box. Weights are log odds.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackingParams:
    # A tracklet goes on only where one box clearly follows it.
    min_iou: float = 0.4
    iou_margin: float = 0.25
    n_for_velocity: int = 6

    max_gaps: tuple[int, ...] = (1, 3, 8, 20, 60)  # of the rounds
    max_nodes: int = 120  # in one clique problem; the next round joins what this parts
    n_steps: int = 2000

    position_noise: float = 0.12
    speed_change: float = 0.5  # as a share of the usual speed
    size_noise: float = 0.2
    least_colour_noise: float = 0.03
    alike_within: float = 2  # times the usual change of colour from one frame to the next
    least_alike_share: float = 0.05
    colour_tail: float = 2.5  # a low power, since light and occlusion change colours too

    max_bridge: int = 5  # the most frames that get a box in between two
    min_linked_share: float = 0.5  # below it, lone boxes are no flickers: the frames are too few


DEFAULT = TrackingParams()
