"""A made-up YOLO data set of nuts, washers and bolts, with the faults that inherited ones have."""

import math
import shutil

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

NAMES, SIZE, N_IMAGES = ("nut", "washer", "bolt"), (384, 288), 40
SETTINGS = f"""\
train: C:/Users/someone/parts/images/train
val: C:/Users/someone/parts/images/val
names: [{", ".join(NAMES)}]
"""


def draw_part(pen, name, centre, random):
    """Draw a part, and return its box."""
    radius, turn, grey = (
        random.uniform(20, 28),
        random.uniform(0, math.pi),
        random.randint(170, 230),
    )

    def place(*points):
        turned = (complex(*p) * radius * complex(math.cos(turn), math.sin(turn)) for p in points)
        return [(centre[0] + point.real, centre[1] + point.imag) for point in turned]

    def ring(n_corners, size):
        angles = np.linspace(0, 2 * math.pi, n_corners, endpoint=False)
        return place(*((size * math.cos(a), size * math.sin(a)) for a in angles))

    half = [(-1.2, 0.6), (-0.7, 0.6), (-0.7, 0.25), (1.2, 0.25)]
    bolt = place(*half, *((x, -y) for x, y in half[::-1]))
    outline = {"nut": ring(6, 1), "washer": ring(40, 1), "bolt": bolt}[name]
    pen.polygon(outline, (grey, grey, grey - 70 * (name == "nut")), "black")
    if name != "bolt":
        pen.polygon(ring(40, 0.45), (50, 45, 40), "black")
    return np.array([*np.min(outline, axis=0), *np.max(outline, axis=0)])


def spoil_labels(number, boxes):
    """Return an image's boxes, in some images with the first one wrong."""
    (kind, xyxy), *rest = boxes
    faulty = {
        3: rest,
        11: [((kind + 1) % len(NAMES), xyxy), *rest],
        17: [(kind, xyxy + np.array([-14, -14, 14, 14])), *rest],
        24: [*boxes, boxes[0]],
        29: [*boxes, (kind, xyxy[[0, 1, 0, 3]])],
    }
    return faulty.get(number, boxes)


def write_parts(folder):
    random = np.random.RandomState(0)
    for number in range(N_IMAGES):
        bench = random.randint(-25, 25, (6, 8, 1)) + np.array([110, 85, 60])
        photo = Image.fromarray(bench.astype(np.uint8)).resize(SIZE, Image.Resampling.BICUBIC)
        pen, boxes = ImageDraw.Draw(photo), []
        for cell in random.permutation(12)[: random.randint(4, 7)]:
            centre = np.array([cell % 4, cell // 4]) * 96 + 48 + random.uniform(-8, 8, 2)
            kind = random.randint(len(NAMES))
            boxes.append((kind, draw_part(pen, NAMES[kind], centre, random)))
        lines = []
        for kind, xyxy in spoil_labels(number, boxes):
            shares = np.hstack([(xyxy[:2] + xyxy[2:]) / 2, xyxy[2:] - xyxy[:2]]) / (SIZE * 2)
            lines.append(f"{kind} {' '.join(f'{share:.6f}' for share in shares)}\n")
        split = "train" if number < 0.8 * N_IMAGES else "val"
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
        photo.filter(ImageFilter.SMOOTH).save(folder / f"images/{split}/bench-{number:02}.jpg")
        (folder / f"labels/{split}/bench-{number:02}.txt").write_text("".join(lines))
    for name in ("images/{}/bench-{}.jpg", "labels/{}/bench-{}.txt"):
        shutil.copy(folder / name.format("train", "07"), folder / name.format("val", "40"))
    (folder / "data.yaml").write_text(SETTINGS)
