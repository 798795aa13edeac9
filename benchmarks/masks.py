"""The IoU of `discover --masks` with the true masks of the DAVIS videos, from its own boxes."""

import numpy as np
from PIL import Image

from cliquekit import vision
from cliquekit.vision import masks

import photo_collections
from common import print_header, print_row


def iou_of(box, frame):
    true = np.asarray(Image.open(frame.parents[1] / "masks" / f"{frame.stem}.png").convert("L")) > 0
    found = masks.decode_mask(box.mask) if box.mask else np.zeros_like(true)
    return (true & found).sum() / (true | found).sum()


if __name__ == "__main__":
    collections, means = photo_collections.load("held-out"), []
    print_header("Video", "Mean IoU")
    for name in photo_collections.VIDEOS:
        frames = [photo.path for photo in collections[name]]
        pairs = zip(vision.discover(frames, masks=True), frames, strict=True)
        means.append(np.mean([iou_of(image.boxes[0], frame) for image, frame in pairs]))
        print_row(name, f"{means[-1]:.2f}")
    print_row("Mean", f"{np.mean(means):.2f}")
