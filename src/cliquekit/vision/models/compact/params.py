"""Hold the tuned constants of the compact network's training. This file needs no torch."""

from dataclasses import dataclass

BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


@dataclass(frozen=True)
class LossParams:
    n_cells: int = 30  # cells for each object. In a short training, more of them teach faster.
    # A cell's fitness for an object is its score to this power, times its IoU.
    score_power: float = 0.5


@dataclass(frozen=True)
class OptimiserParams:
    rate: float = 2.5e-3
    # Adam's factors on that learning rate: for the backbone's biases, the output layers, and the
    # class layer's corrections for turned and mirrored crops.
    backbone_share: float = 0.25
    output_share: float = 4
    correction_share: float = 1
    # Muon's change of a weight at a rate of 1. In the backbone, it is relative to the weights'
    # size.
    head_step: float = 0.5
    backbone_step: float = 1.6
    # The backbone's rate rises over this many steps, since an untrained head would spoil its
    # features.
    n_thawing_steps: int = 1000
    weight_decay: float = 0.05  # of the head's kernels
    n_warm_up_steps: int = 30
    steady_share: float = 0.3  # the rate is steady for this share of the time, then falls to zero
    averaged_share: float = 0.05  # the weights are averaged over this share of the steps so far
    loss: LossParams = LossParams()
