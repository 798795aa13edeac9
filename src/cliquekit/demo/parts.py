"""Generate a YOLO data set of nuts, washers and bolts, with typical labelling mistakes."""

import math
import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

Point = tuple[float, float]
Label = tuple[int, NDArray[np.float64]]  # a class id, and a box

NAMES, SIZE, N_IMAGES = ("nut", "washer", "bolt"), (384, 288), 40
DATA_YAML = f"""\
train: C:/Users/someone/parts/images/train
val: C:/Users/someone/parts/images/val
names: [{", ".join(NAMES)}]
"""


def draw_part(
    pen: ImageDraw.ImageDraw, name: str, centre: NDArray[np.float64], random: np.random.RandomState
) -> NDArray[np.float64]:
    """Draw a nut, washer or bolt at a random size and angle, and return its box."""
    radius, angle, grey = (
        random.uniform(20, 28),
        random.uniform(0, math.pi),
        random.randint(170, 230),
    )

    def place_points(*points: Point) -> list[Point]:
        """Scale and rotate points of the part's outline, and move them to its centre."""
        rotated_points = (
            complex(*p) * radius * complex(math.cos(angle), math.sin(angle)) for p in points
        )
        return [(centre[0] + point.real, centre[1] + point.imag) for point in rotated_points]

    def make_ring(n_corners: int, size: float) -> list[Point]:
        """Return the corners of a regular polygon, `size` times the part's radius."""
        angles = np.linspace(0, 2 * math.pi, n_corners, endpoint=False)
        return place_points(*((size * math.cos(a), size * math.sin(a)) for a in angles))

    half_bolt = [(-1.2, 0.6), (-0.7, 0.6), (-0.7, 0.25), (1.2, 0.25)]
    bolt = place_points(*half_bolt, *((x, -y) for x, y in half_bolt[::-1]))
    outline = {"nut": make_ring(6, 1), "washer": make_ring(40, 1), "bolt": bolt}[name]
    pen.polygon(outline, (grey, grey, grey - 70 * (name == "nut")), "black")
    if name != "bolt":
        pen.polygon(make_ring(40, 0.45), (50, 45, 40), "black")
    return np.array([*np.min(outline, axis=0), *np.max(outline, axis=0)])


def add_label_mistakes(number: int, boxes: list[Label]) -> list[Label]:
    """Return the boxes of image `number`, with a deliberate mistake in five of the images.

    The first box is left out, given another class, enlarged, repeated, or repeated with no width.
    """
    (class_id, xyxy), *rest = boxes
    faulty_boxes = {
        3: rest,
        11: [((class_id + 1) % len(NAMES), xyxy), *rest],
        17: [(class_id, xyxy + np.array([-14, -14, 14, 14])), *rest],
        24: [*boxes, boxes[0]],
        29: [*boxes, (class_id, xyxy[[0, 1, 0, 3]])],
    }
    return faulty_boxes.get(number, boxes)


def write_parts(folder: Path) -> None:
    """Write the data set to `folder`, with one training image also copied into val, as a leak."""
    random = np.random.RandomState(0)
    for number in range(N_IMAGES):
        bench = random.randint(-25, 25, (6, 8, 1)) + np.array([110, 85, 60])
        photo = Image.fromarray(bench.astype(np.uint8)).resize(SIZE, Image.Resampling.BICUBIC)
        pen, boxes = ImageDraw.Draw(photo), []
        for cell in random.permutation(12)[: random.randint(4, 7)]:
            centre = np.array([cell % 4, cell // 4]) * 96 + 48 + random.uniform(-8, 8, 2)
            class_id = random.randint(len(NAMES))
            boxes.append((class_id, draw_part(pen, NAMES[class_id], centre, random)))
        lines = []
        for class_id, xyxy in add_label_mistakes(number, boxes):
            fractions = np.hstack([(xyxy[:2] + xyxy[2:]) / 2, xyxy[2:] - xyxy[:2]]) / (SIZE * 2)
            lines.append(f"{class_id} {' '.join(f'{fraction:.6f}' for fraction in fractions)}\n")
        split = "train" if number < 0.8 * N_IMAGES else "val"
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
        photo.filter(ImageFilter.SMOOTH).save(folder / f"images/{split}/bench-{number:02}.jpg")
        (folder / f"labels/{split}/bench-{number:02}.txt").write_text("".join(lines))
    for name in ("images/{}/bench-{}.jpg", "labels/{}/bench-{}.txt"):
        shutil.copy(folder / name.format("train", "07"), folder / name.format("val", "40"))
    (folder / "data.yaml").write_text(DATA_YAML)
