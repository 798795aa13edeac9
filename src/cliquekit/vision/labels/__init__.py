"""Hold labels: their record types, which boxes are a person's, the merge rule, and result.json.

Data flows one way: from files into the record, to `Detections` for the arithmetic, through the
merge, and back to the record.
"""
