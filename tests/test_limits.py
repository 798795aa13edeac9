import bz2
import gzip
import io
import json
import struct
import sys
import zipfile
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

import cliquekit as ck
from cliquekit import svm
from cliquekit.vision.media import photos

from helpers import python

# Each refusal may take 400 MB beyond what the imports took.
CAPPED = """
import json, resource, sys, warnings
from pathlib import Path
import cliquekit as ck
from cliquekit import svm
import openpyxl, pyarrow.parquet
from cliquekit.formats import arrays
from cliquekit.formats.line_based import matrix_market
from cliquekit.formats.tabular import edge_list
from cliquekit.svm.tabular.reading.data_files import read_training_data
from cliquekit.vision.media import photos

in_use = int(Path("/proc/self/statm").read_text("utf-8").split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 400_000_000,) * 2)
readers = {".png": photos.decode_photo, ".model": svm.load}
readers[".svm"] = readers[".data"] = lambda path: read_training_data(path, None, [])
refusals = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        readers.get(path.suffix, ck.read_graph)(path)
    except ck.InputError as error:
        refusals[path.name] = str(error)
print(json.dumps(refusals))
"""


def png_claiming(side):
    Image.new("L", (1, 1)).save(stream := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + stream.getvalue()[24:29]
    return (
        stream.getvalue()[:12]
        + header
        + struct.pack(">I", zlib.crc32(header))
        + stream.getvalue()[33:]
    )


def zip_claiming_4_gb(member="edges.npy"):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, bytes(1000))
    return stream.getvalue().replace(struct.pack("<I", 1000), struct.pack("<I", 4 * 10**9))


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.slow
def test_past_a_limit_the_refusal_takes_no_memory(tmp_path):
    sparse.save_npz(huge := io.BytesIO(), sparse.coo_array((10**12, 10**12)))
    zeros = pd.DataFrame(np.zeros((20_000_000, 2), np.int8), columns=["a", "b"])
    files = {
        "a.clq": (b"p edge 1000000000000 1\n", "MAX_NODES"),
        "a.clq.b": (b"19\np edge 100000000 1\n", "cut short"),
        "a.graph": (b"1000000000000 1\n2\n1\n", "MAX_NODES"),
        "a.mtx": (b"1000000000000 1000000000000 1\n1 2\n", "MAX_NODES"),
        "b.mtx": (b"9 9 1000000000000\n1 2\n", "cut short"),
        "a.npz": (huge.getvalue(), "MAX_NODES"),
        "b.npz": (zip_claiming_4_gb(), "MAX_UNPACKED_BYTES"),
        "a.model": (zip_claiming_4_gb(), "MAX_UNPACKED_BYTES"),
        "a.gz": (gzip.compress(bytes(10**7)) * 500, "MAX_UNPACKED_BYTES"),
        "a.bz2": (bz2.compress(bytes(10**7)) * 500, "MAX_UNPACKED_BYTES"),
        "a.svm": (b"1 1:1\n0 2000000000:1\n", "line 2: 2,000,000,000 features"),
        "b.svm": (gzip.compress(b"1 1:1\n0\n" * 12_000_000), "MAX_UNPACKED_BYTES"),
        "a.data": (gzip.compress(b"1,0\n" * 25_000_000), "MAX_UNPACKED_BYTES"),
        "b.data": (gzip.compress(b"0," * 50_000_000), "MAX_UNPACKED_BYTES"),
        "c.data": (gzip.compress(b"1,0," * 9000 + b"\n" * 10**6 + b"1"), "MAX_UNPACKED_BYTES"),
        "a.parquet": (zeros.to_parquet(compression="zstd"), "MAX_UNPACKED_BYTES"),
        "a.xlsx": (zip_claiming_4_gb("xl/workbook.xml"), "MAX_UNPACKED_BYTES"),
        "a.png": (png_claiming(17_000), "MAX_PIXELS"),
        "b.png": (png_claiming(100_000), "MAX_PIXELS"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    finished = python("-c", CAPPED, tmp_path)
    assert finished.returncode == 0, finished.stderr
    refusals = json.loads(finished.stdout)
    for name, (_, phrase) in files.items():
        assert phrase in refusals[name], name


def test_the_environment_moves_a_limit(tmp_path, monkeypatch):
    Image.new("RGB", (20, 20)).save(tmp_path / "a.png")
    for variable, load in [
        ("CLIQUEKIT_MAX_NODES", lambda: ck.Graph.from_edges([(0, 399)])),
        ("CLIQUEKIT_MAX_PIXELS", lambda: photos.decode_photo(tmp_path / "a.png")),
    ]:
        monkeypatch.setenv(variable, "399")
        with pytest.raises(ck.InputError, match=variable):
            load()
        monkeypatch.setenv(variable, "4e2")
        load()


def test_a_callers_stray_indices_reach_no_kernel():
    matrix = sparse.csr_array(1 - np.eye(4))
    model = svm.CliqueSVC().fit(matrix, [0, 1, 0, 1])
    matrix.indices[0] = 10**6
    for use in (ck.Graph.from_adjacency, model.predict, lambda rows: model.fit(rows, [0, 1, 0, 1])):
        with pytest.raises(ck.InputError, match="damaged sparse matrix"):
            use(matrix)
