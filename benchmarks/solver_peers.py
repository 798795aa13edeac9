"""Running other clique programs. Each function returns (weight, seconds to it, is it proved)."""

import re
import subprocess

from graph_sets import dimacs_file

# PbO-MWC's authors tuned it for each family. Others get the settings of most DIMACS graphs.
PBO_SETTINGS = {
    "frb": "-bms 0 -bt 1 -cons 1 -drop 0 -p_rs 1 -p_rw 1 -res_prob 5.016696977394702E-5 "
    "-rw_prob 0.09733547356349166 -tabu 1 -tabul 5",
    "MANN": "-bms 0 -bt 1 -cons 1 -drop 1 -p_rs 0 -p_rw 1 -rd_prob 0.1 "
    "-rw_prob 0.0021339029487367554 -tabu 0",
    "kidney": "-bms 1 -bn 6 -bt 1 -cons 0 -drop 2 -p_rs 1 -p_rw 0 -res_prob 2.7775287025690946E-5 "
    "-tabu 1 -tabul 30",
    "ref/": "-bms 1 -bn 16 -bt 1 -cons 0 -drop 1 -p_rs 1 -p_rw 0 -rd_prob 0.4 "
    "-res_prob 9.44211698679448E-6 -tabu 2 -tabul 8",
    "": "-bms 0 -bt 1 -cons 0 -drop 0 -p_rs 1 -p_rw 1 -res_prob 3.459685410644107E-5 "
    "-rw_prob 0.00994485968433248 -tabu 1 -tabul 8",
}
# An exact peer is stopped by the wall clock, so it gets this long to read the file.
# MEWCat sets up an n x n matrix as it reads, which takes long for a large sparse graph.
READING_SECONDS, SPARSE_READING_SECONDS = 0.5, 120


def pbo(program, row, seconds):
    """It prints "c SECONDS WEIGHT STEPS" at each improvement, timed from the end of its set-up."""
    settings = next(text for family, text in PBO_SETTINGS.items() if family in row.file).split()
    options = ["-inst", dimacs_file(row), "-seed", "1", "-cutoff", str(seconds), *settings]
    best = (0, 0.0, False)
    command = ["stdbuf", "-oL", program, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
        for line in peer.stdout:
            if (found := re.match(r"c\s+([\d.]+)\s+(\d+)", line)) and float(found[1]) <= seconds:
                best = (int(found[2]), float(found[1]), False)
                if best[0] >= row.best_known:
                    peer.kill()
    return best


def exact_peer(program, row, seconds):
    """For TSM-MWC and MEWCat: `PROGRAM FILE` ends by printing "total time: S" and "opt: WEIGHT"."""
    reading = SPARSE_READING_SECONDS if row.family == "sparse" else READING_SECONDS
    command, timeout = [program, dimacs_file(row)], seconds + reading
    try:
        printed = subprocess.run(command, capture_output=True, text=True, timeout=timeout).stdout
    except subprocess.TimeoutExpired:
        printed = ""
    found = re.search(r"total time: ([\d.]+)\s+opt: (\d+)", printed)
    if found and float(found[1]) <= seconds:
        return int(found[2]), float(found[1]), True
    return 0, seconds, False
