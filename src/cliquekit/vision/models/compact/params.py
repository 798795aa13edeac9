"""The tuned constants of the compact network's training. This file needs no torch."""

from dataclasses import dataclass

BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


@dataclass(frozen=True)
class LossParams:
    n_cells: int = 30  # that are assigned to each object. In a short training, more teach faster.
    score_power: float = 0.5  # a cell's fitness for an object is its score to this, times its IoU


@dataclass(frozen=True)
class OptimiserParams:
    rate: float = 2.5e-3
    # Shares of that rate, for Adam: the backbone's biases, the last layers, and their corrections.
    backbone_share: float = 0.25
    output_share: float = 4
    correction_share: float = 1
    # For Muon: a weight's change at a rate of 1. In the backbone, it is a share of the weight.
    head_step: float = 0.5
    backbone_step: float = 1.6
    # The backbone's steps grow over so many, since an untrained head would spoil its features.
    n_thawing_steps: int = 1000
    weight_decay: float = 0.05  # of the head's kernels
    n_warm_up_steps: int = 30
    steady_share: float = 0.3  # of the time. Then the rate falls linearly to zero.
    averaged_share: float = 0.05  # of the steps so far, over which the weights are averaged
    loss: LossParams = LossParams()
