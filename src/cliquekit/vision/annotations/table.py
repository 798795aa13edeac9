"""CSV: one row for each box."""

import csv
import io
import re

from cliquekit.vision.annotations.records import Files, Sample

_COLUMNS = "filename,width,height,class,xmin,ymin,xmax,ymax,score,split,source,frame"


def files(samples: list[Sample], names: list[str]) -> Files:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split(","))
    writer.writerows(
        [
            *(f"images/{sample.file.name}", sample.width, sample.height, _inert(names[box.object])),
            *(*box.xyxy, box.score, sample.split, _inert(sample.source), sample.frame),
        ]
        for sample in samples
        for box in sample.boxes
    )
    return {"boxes.csv": text.getvalue()} | {f"images/{s.file.name}": s.file for s in samples}


def _inert(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula. Numbers stay as they are."""
    is_number = re.fullmatch(r"[-+]?\d+(\.\d+)?", text)
    return f"'{text}" if re.match(r"\s*[-+=@]", text) and not is_number else text
