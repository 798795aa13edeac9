"""Plotting a search's best weight and bound over time."""

import io
from pathlib import Path

from cliquekit._io.atomic import write_atomically
from cliquekit._io.errors import InputError, require_extra

with require_extra("plot"):
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")


def check_plot_path(path: Path) -> None:
    """Raise InputError unless the path's suffix is that of a supported image format."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(_FORMATS)}")


def write_plot(points: list[tuple[float, float, float]], path: Path, *, is_cover: bool) -> None:
    """Plot the best weight and the bound over time, and save the picture to `path`.

    `points` are (seconds, weight, bound), in order of time. For a vertex cover, the bound is
    labelled as a lower one.
    """
    seconds, weights, bounds = zip(*points, strict=True)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    side = "lower" if is_cover else "upper"
    axes.step(seconds, bounds, ".--", where="post", label=f"{side} bound, {bounds[-1]:.12g}")
    axes.step(seconds, weights, ".-", where="post", label=f"best weight, {weights[-1]:.12g}")
    # Most improvements come in the first moments.
    axes.set(xlabel="seconds", ylabel="weight", xscale="log")
    axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower())
    write_atomically(path, picture.getvalue())
