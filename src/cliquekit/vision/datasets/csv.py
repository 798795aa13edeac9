"""CSV: one row for each box."""

import csv
import io

from cliquekit._io.formulas import inert
from cliquekit.vision.datasets.records import ExportImage, Files

_COLUMNS = "filename,width,height,class,xmin,ymin,xmax,ymax,score,split,source,frame"


def files(images: list[ExportImage], names: list[str]) -> Files:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split(","))
    writer.writerows(
        [
            *(f"images/{image.file.name}", image.width, image.height, inert(names[box.object])),
            *(*box.xyxy, box.score, image.split, inert(image.source), image.frame),
        ]
        for image in images
        for box in image.boxes
    )
    return {"boxes.csv": text.getvalue()} | {f"images/{s.file.name}": s.file for s in images}
