"""Hold the default values that the library and the command line share.

This module imports nothing, so that `cliquekit --help` can show them without loading NumPy.
"""

SEED = 0

# Clique search
METHOD = "auto"
TIME_LIMIT = 10  # seconds

# Vision
DEVICE = "auto"
RECIPE = "default"
FPS = 1  # the frames to use from each second of a video
VAL_SHARE = 0.2  # of the images, which an export sets aside for validation
EXPORT_FORMATS = (
    "coco",
    "voc",
    "yolo",
    "cvat",
    "labelme",
    "csv",
    "mot",
    "preview",
    "counts",
    "geojson",
)
COMPACT_TIME_LIMIT = 600.0  # the seconds that `learn --compact` may take
PREDICTION_MIN_SCORE = 0.25  # the score from which another tool's prediction counts as present
LIKELY_FINDING_SCORE = 0.5  # an audit's summary counts a finding as likely from this score
EMBEDDING_EPOCHS = 10
EMBEDDING_BOXES_PER_CLASS = 500  # the most to train on, since their crops are held in memory
