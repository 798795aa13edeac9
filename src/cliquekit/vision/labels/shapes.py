"""Hold and transform an object's geometry beyond its box: polygons, key points, a rotation."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypedDict

Polygon = list[float]
"""x, y, x, y and so on, in the image's pixels."""


class Shape(TypedDict, total=False):
    """The geometry that a data set gives an object besides its box."""

    xyxy: list[float]  # the box that the rest was drawn for
    polygons: list[Polygon]
    keypoints: list[float]  # x, y and COCO's visibility, for each
    unturned: list[float]  # a rotated box: its corners before the rotation, and degrees clockwise
    # Geometry that only one format can hold, such as a circle, keyed by that format's name.
    native: dict[str, dict[str, Any]]


def fit_shape_to_box(shape: Shape | None, xyxy: Sequence[float]) -> Shape:
    """Return the shape for a box that may have been moved or resized to `xyxy`.

    If it was, polygons stretch with the box, key points stay where they are, and a rotation or
    native geometry is dropped.
    """
    if not shape or shape["xyxy"] == [*xyxy]:
        return shape or Shape()
    old_xyxy = shape["xyxy"]

    def stretch(*point: float) -> list[float]:
        return [
            xyxy[n]
            + (value - old_xyxy[n])
            * (xyxy[n + 2] - xyxy[n])
            / ((old_xyxy[n + 2] - old_xyxy[n]) or 1)
            for n, value in enumerate(point)
        ]

    new_shape = move_shape(shape, xyxy, stretch)
    return new_shape | {"keypoints": shape["keypoints"]} if "keypoints" in shape else new_shape


def move_shape(
    shape: Shape, xyxy: Sequence[float], move_point: Callable[[float, float], Sequence[float]]
) -> Shape:
    """Return a shape for the box `xyxy`, with `move_point` applied to polygons and key points.

    A rotation or native geometry cannot be moved point by point, and is dropped.
    """
    new_shape = Shape(xyxy=[*xyxy])
    if "polygons" in shape:
        new_shape["polygons"] = [
            [round(value, 6) for point in list_points(polygon) for value in move_point(*point)]
            for polygon in shape["polygons"]
        ]
    if numbers := shape.get("keypoints"):
        new_shape["keypoints"] = []
        for x, y, visibility in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
            point = [round(value, 6) for value in move_point(x, y)] if visibility else [0, 0]
            new_shape["keypoints"] += [*point, visibility]
    return new_shape


def list_points(polygon: Sequence[float]) -> list[tuple[float, float]]:
    """Turn a flat list x, y, x, y and so on into (x, y) pairs."""
    return [*zip(polygon[::2], polygon[1::2], strict=True)]


def list_corners(xyxy: Sequence[float]) -> Polygon:
    """Return a box's four corners as a flat polygon, clockwise from the top left."""
    left, top, right, bottom = xyxy
    return [left, top, right, top, right, bottom, left, bottom]


def list_ellipse_points(x: float, y: float, x_radius: float, y_radius: float) -> Polygon:
    """Approximate an upright ellipse with the centre (x, y) by a polygon of 32 points."""
    angles = (step * math.pi / 16 for step in range(32))
    points = ((x + x_radius * math.cos(a), y + y_radius * math.sin(a)) for a in angles)
    return [round(value, 6) for point in points for value in point]


def rotate_polygon(polygon: Polygon, degrees: float) -> Polygon:
    """Rotate a polygon clockwise about the mean of its corners."""
    points, radians = [complex(*point) for point in list_points(polygon)], math.radians(degrees)
    centre, factor = sum(points) / len(points), complex(math.cos(radians), math.sin(radians))
    new_points = (centre + (point - centre) * factor for point in points)
    return [round(value, 6) for point in new_points for value in (point.real, point.imag)]


def join_polygons(polygons: Sequence[Polygon]) -> Polygon:
    """Join several polygons into one, connected by lines of zero width."""
    first, *others = polygons
    return first + [value for polygon in others for value in (*first[:2], *polygon, *polygon[:2])]


def measure_polygon(polygon: Sequence[float]) -> float:
    """Return a polygon's signed area, which is positive if it runs anticlockwise with y upwards."""
    # Measure from the first corner, or rounding would swamp a small polygon given in degrees.
    points = [(x - polygon[0], y - polygon[1]) for x, y in list_points(polygon)]
    return sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in pairwise(points)) / 2


def is_rectangle(polygon: Polygon) -> bool:
    """Return whether a polygon is just an axis-aligned rectangle."""
    points = {(round(x, 2), round(y, 2)) for x, y in list_points(polygon)}
    return len(points) == 4 and len({x for x, _ in points}) == len({y for _, y in points}) == 2


def read_shape(entry: dict[str, Any]) -> Shape:
    """Validate and return a shape of result.json. Raise KeyError, TypeError or ValueError."""

    def check_numbers(values: Any, group_size: int) -> list[float]:
        if not (values and len(values) % group_size == 0 and all(map(math.isfinite, values))):
            raise ValueError(f"a shape needs finite numbers in groups of {group_size}")
        return [*values]

    shape = Shape(xyxy=check_numbers(entry["xyxy"][:4], 4))
    if "polygons" in entry:
        shape["polygons"] = [check_numbers(polygon, 2) for polygon in entry["polygons"]]
    if "keypoints" in entry:
        shape["keypoints"] = check_numbers(entry["keypoints"], 3)
    if "unturned" in entry:
        shape["unturned"] = check_numbers(entry["unturned"][:5], 5)
    if "native" in entry:
        shape["native"] = {name: {**geometry} for name, geometry in entry["native"].items()}
    return shape
