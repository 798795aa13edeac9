"""Write CSV, with one row for each box."""

import csv
import io

from cliquekit._io.formulas import escape_formula
from cliquekit.vision.datasets.formats.writing import Files, list_flat_names, list_photo_files
from cliquekit.vision.labels.records import Labels

_COLUMNS = "filename,width,height,class,xmin,ymin,xmax,ymax,score,split,source,frame"


def write(dataset: Labels) -> Files:
    """Return a CSV export's files: boxes.csv and the photos."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split(","))
    writer.writerows(
        [
            *(f"images/{name}", *image.size, escape_formula(dataset.names[box.object]), *box.xyxy),
            *(box.score, image.split, escape_formula(image.path or ""), image.frame),
        ]
        for name, image in zip(list_flat_names(dataset), dataset.images, strict=True)
        for box in image.boxes
    )
    return {"boxes.csv": text.getvalue(), **list_photo_files(dataset, "images")}
