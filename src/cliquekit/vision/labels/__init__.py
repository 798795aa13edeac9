"""The one record of labels: its types, whose each box is, the merge rule, and result.json.

Data flows one way: files, the record, `Detections` for the arithmetic, the merge, the record.
"""
