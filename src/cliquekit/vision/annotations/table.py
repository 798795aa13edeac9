"""CSV: one row for each box."""

import csv
import io

from cliquekit._io.formulas import inert
from cliquekit.vision.annotations.records import Files, Sample

_COLUMNS = "filename,width,height,class,xmin,ymin,xmax,ymax,score,split,source,frame"


def files(samples: list[Sample], names: list[str]) -> Files:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split(","))
    writer.writerows(
        [
            *(f"images/{sample.file.name}", sample.width, sample.height, inert(names[box.object])),
            *(*box.xyxy, box.score, sample.split, inert(sample.source), sample.frame),
        ]
        for sample in samples
        for box in sample.boxes
    )
    return {"boxes.csv": text.getvalue()} | {f"images/{s.file.name}": s.file for s in samples}
