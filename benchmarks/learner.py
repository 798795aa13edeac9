"""Learning and detecting in another process, with this checkout's code or with a release's.

Run as a script, it answers each line of JSON with one. It uses only the public names, which every
release has.
"""

import json
import os
import subprocess
import sys
import time
import warnings
from functools import cache
from itertools import pairwise

from cliquekit import vision


@cache
def start_learner(source):
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, __file__], env=environment, **pipes)


def learn_and_detect(source, steps, photos, out, cache_dir=None):
    """Learn from each of `steps` in turn, and detect with the first detector.

    A step is the arguments of `learn`. `source` is a release's src folder, or None. The result
    goes to `out`. Return the seconds of each step, and then those of detecting in one photo.
    """
    process, question = start_learner(source), [steps, photos, out, cache_dir]
    print(json.dumps(question, default=str), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def answer(steps, photos, out, cache_dir):
    moments, detectors = [time.perf_counter()], []
    for arguments in steps:
        detectors.append(vision.learn(*arguments, cache_dir=cache_dir))
        moments.append(time.perf_counter())
    result = detectors[0].detect(photos, cache_dir=cache_dir)
    seconds = (time.perf_counter() - moments[-1]) / len(photos)
    result.save(out)
    return [*(end - start for start, end in pairwise(moments)), seconds]


if __name__ == "__main__":
    import cliquekit.vision.models.few_shot.network  # noqa: F401  (imports are not to be timed)

    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps(answer(*json.loads(line))), flush=True)
