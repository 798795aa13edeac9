"""CSV: one row for each box."""

import csv
import io

from cliquekit._io.formulas import inert
from cliquekit.vision.datasets.fields import Files, locate_file
from cliquekit.vision.labels.records import Labels

_COLUMNS = "filename,width,height,class,xmin,ymin,xmax,ymax,score,split,source,frame"


def write(dataset: Labels) -> Files:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split(","))
    writer.writerows(
        [
            *(f"images/{image.path}", *image.size, inert(dataset.names[box.object]), *box.xyxy),
            *(box.score, image.split, inert(image.attributes["source"]), image.frame),
        ]
        for image in dataset.images
        for box in image.boxes
    )
    images = {f"images/{image.path}": locate_file(dataset, image) for image in dataset.images}
    return {"boxes.csv": text.getvalue(), **images}
