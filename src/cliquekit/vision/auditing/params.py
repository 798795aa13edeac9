"""Hold the tuned constants of `audit`. benchmarks/audit.py measures the effect of a change."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AuditParams:
    # The share of boxes that are expected to have each fault, before the images are looked at.
    missing_share: float = 0.03
    misnamed_share: float = 0.02
    loose_share: float = 0.02
    spurious_share: float = 0.005
    min_score: float = 0.02  # findings that score less are not listed

    # Made-up loose boxes teach the audit to recognise real ones. These are the range of the log
    # of a side's change, the share of boxes that grow, and the largest shift, in box sides.
    stretch: tuple[float, float] = (0.2, 0.55)
    grown_share: float = 0.75
    shift: float = 0.12

    max_fitted_images: int = 200  # every image is judged, but the heads need no more
    max_rows: int = 4000  # limits the kernel ridge fits, whose time grows with the cube
    ridge: float = 0.3
    size_weight: float = 0.3  # the weight of a box's log width and height among its features
    min_boxes: int = 3  # a class needs this many in the other folds for a "wrong_class" finding

    # A score rises from a half to 1 between these IoUs of two boxes, and from 0 to 1 between these
    # correlations of two images.
    duplicate_ious: tuple[float, float] = (0.8, 0.95)
    duplicate_correlations: tuple[float, float] = (0.95, 1.0)


DEFAULT = AuditParams()
