"""What a data set says about an object's form beyond its box: polygons, key points, a rotation."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypedDict

Polygon = list[float]
"""x, y, x, y and so on, in the image's pixels."""


class Shape(TypedDict, total=False):
    xyxy: list[float]  # the box that the rest was drawn for
    polygons: list[Polygon]
    keypoints: list[float]  # x, y and COCO's visibility, for each
    unturned: list[float]  # a rotated box: its corners before the rotation, and degrees clockwise
    native: dict[
        str, dict[str, Any]
    ]  # by format: geometry that no other can hold, such as a circle


def follow_box(shape: Shape | None, xyxy: Sequence[float]) -> Shape:
    """Return the shape for a box that may have been edited. Polygons stretch along with it."""
    if not shape or shape["xyxy"] == [*xyxy]:
        return shape or Shape()
    old = shape["xyxy"]

    def stretch(*point: float) -> list[float]:
        return [
            xyxy[n] + (at - old[n]) * (xyxy[n + 2] - xyxy[n]) / ((old[n + 2] - old[n]) or 1)
            for n, at in enumerate(point)
        ]

    moved = move_shape(shape, xyxy, stretch)
    return moved | {"keypoints": shape["keypoints"]} if "keypoints" in shape else moved


def move_shape(
    shape: Shape, xyxy: Sequence[float], move: Callable[[float, float], Sequence[float]]
) -> Shape:
    """Move each point of the polygons and key points. The other geometry cannot follow."""
    moved = Shape(xyxy=[*xyxy])
    if "polygons" in shape:
        moved["polygons"] = [
            [round(at, 6) for point in list_points(each) for at in move(*point)]
            for each in shape["polygons"]
        ]
    if numbers := shape.get("keypoints"):
        moved["keypoints"] = []
        for x, y, visibility in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
            point = [round(at, 6) for at in move(x, y)] if visibility else [0, 0]
            moved["keypoints"] += [*point, visibility]
    return moved


def list_points(polygon: Sequence[float]) -> list[tuple[float, float]]:
    return [*zip(polygon[::2], polygon[1::2], strict=True)]


def list_corners(xyxy: Sequence[float]) -> Polygon:
    left, top, right, bottom = xyxy
    return [left, top, right, top, right, bottom, left, bottom]


def list_ellipse_points(x: float, y: float, x_radius: float, y_radius: float) -> Polygon:
    angles = (step * math.pi / 16 for step in range(32))
    points = ((x + x_radius * math.cos(a), y + y_radius * math.sin(a)) for a in angles)
    return [round(at, 6) for point in points for at in point]


def rotate_polygon(polygon: Polygon, degrees: float) -> Polygon:
    """Turn a polygon clockwise, about the mean of its corners."""
    points, turn = [complex(*point) for point in list_points(polygon)], math.radians(degrees)
    centre, factor = sum(points) / len(points), complex(math.cos(turn), math.sin(turn))
    turned = (centre + (point - centre) * factor for point in points)
    return [round(at, 6) for point in turned for at in (point.real, point.imag)]


def join_polygons(polygons: Sequence[Polygon]) -> Polygon:
    """Make one polygon of several, with lines of no width between them."""
    first, *others = polygons
    return first + [at for each in others for at in (*first[:2], *each, *each[:2])]


def measure_polygon(polygon: Sequence[float]) -> float:
    """Return a polygon's area, which is positive if it runs anticlockwise with y upwards."""
    # From its first corner, or a small polygon in degrees would be lost in rounding.
    points = [(x - polygon[0], y - polygon[1]) for x, y in list_points(polygon)]
    return sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in pairwise(points)) / 2


def is_rectangle(polygon: Polygon) -> bool:
    """Whether a polygon is only an upright box."""
    points = {(round(x, 2), round(y, 2)) for x, y in list_points(polygon)}
    return len(points) == 4 and len({x for x, _ in points}) == len({y for _, y in points}) == 2


def read_shape(stored: dict[str, Any]) -> Shape:
    """Read a shape from result.json. Raises KeyError, TypeError or ValueError."""

    def check_numbers(values: Any, group: int) -> list[float]:
        if not (values and len(values) % group == 0 and all(map(math.isfinite, values))):
            raise ValueError(f"a shape needs finite numbers in groups of {group}")
        return [*values]

    shape = Shape(xyxy=check_numbers(stored["xyxy"][:4], 4))
    if "polygons" in stored:
        shape["polygons"] = [check_numbers(each, 2) for each in stored["polygons"]]
    if "keypoints" in stored:
        shape["keypoints"] = check_numbers(stored["keypoints"], 3)
    if "unturned" in stored:
        shape["unturned"] = check_numbers(stored["unturned"][:5], 5)
    if "native" in stored:
        shape["native"] = {name: {**each} for name, each in stored["native"].items()}
    return shape
