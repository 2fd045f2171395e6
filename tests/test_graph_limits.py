"""Small graph files that would need much memory are rejected quickly."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from scipy import sparse

import figureground as fg

MAX_PEAK_BYTES, MAX_CPU_SECONDS = 50_000_000, 5
MTX_BANNER = b"%%MatrixMarket matrix "
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))

# The address-space limit turns a regression into a MemoryError, not an exhausted machine.
READER_SCRIPT = """
import json, resource, sys, time, tracemalloc
from pathlib import Path
import scipy.io
from figureground import read_graph

if sys.platform == "linux":
    mapped_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes + 2**30,) * 2)
results = {}
for path in Path(sys.argv[1]).iterdir():
    tracemalloc.start()
    start, message = time.process_time(), "accepted"
    try:
        read_graph(path)
    except ValueError as error:
        message = str(error)
    results[path.name] = message, tracemalloc.get_traced_memory()[1], time.process_time() - start
    tracemalloc.stop()
print(json.dumps(results))
"""


def build_npz(**arrays):
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def build_truncated_npz(compression):
    """Return an archive whose array declares 8 GB and has no data."""
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    with (
        zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive,
        archive.open("format.npy", "w") as member,
    ):
        np.lib.format.write_array_header_1_0(member, header)
    return buffer.getvalue()


def build_stream(module, line):
    """Return concatenated streams that expand to 2 GB or more."""
    return module.compress(line * (2**20 // len(line))) * 2048


#: For each file name, a function that returns its content, and the expected message.
CASES = {
    "nodes.mtx": (
        lambda: MTX_BANNER + b"coordinate real general\n30000000 30000000 1\n1 2 1\n",
        "declares 30,000,000 nodes",
    ),
    "entries.mtx": (
        lambda: MTX_BANNER + b"coordinate real general\n9 9 900000000\n1 2 1\n",
        "declares 900,000,000 entries",
    ),
    "dense.mtx": (
        lambda: MTX_BANNER + b"array real general\n40000 40000\n1\n",
        "declares 1,600,000,000 entries",
    ),
    "nodes.npz": (
        lambda: build_npz(format="coo", shape=(10**9, 10**9), data=[1.0], row=[0], col=[1]),
        "declares 1,000,000,000 nodes",
    ),
    "zeros.npz": (lambda: build_npz(data=np.zeros(10**7)), "expand past the limit"),
    "header.npz": (lambda: build_truncated_npz(zipfile.ZIP_DEFLATED), "declares the shape"),
    "bzip2.npz": (lambda: build_truncated_npz(zipfile.ZIP_BZIP2), "other than deflate"),
    "nodes.net": (lambda: b"*Vertices 2000000000\n*Edges\n1 2\n", "declares 2,000,000,000 nodes"),
    "matrix.net": (lambda: b"*Vertices 900000\n*Matrix\n0 1\n", "expected 900,000 x 900,000"),
    "last_row.csv": (lambda: b"1,2\n" * 10_000 + b"1," * 50_000, "line 10001 has 50,001 fields"),
    "first_row.csv": (lambda: b"1," * 50_000 + b"\n1,2" * 10_000, "line 1 has 50,001 fields"),
    "line.csv": (lambda: b"," * 5_000_000, "a line exceeds the limit"),
    "edges.csv.gz": (lambda: build_stream(gzip, b"a,b\n")[: 300 * 2**10], "expand past the limit"),
    "edges.csv.bz2": (lambda: build_stream(bz2, b"\n"), "expand past the limit"),
    "spaces.graphml.xz": (lambda: build_stream(lzma, b" "), "expand past the limit"),
    "spaces.mtx.xz": (lambda: build_stream(lzma, b" "), "expand past the limit"),
    "entities.gexf": (
        lambda: f'<!DOCTYPE gexf [<!ENTITY e0 "x">{ENTITIES}]><gexf>&e9;</gexf>'.encode(),
        "such as entities",
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Each file's error message, peak bytes and CPU seconds, from one memory-limited process."""
    pytest.importorskip("resource")
    directory = tmp_path_factory.mktemp("oversized")
    for name, (build_content, _) in CASES.items():
        (directory / name).write_bytes(build_content())
    command = [sys.executable, "-c", READER_SCRIPT, directory]
    return json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout
    )


@pytest.mark.parametrize("name", CASES)
def test_oversized_file_is_rejected_within_the_budget(results, name):
    message, peak_bytes, cpu_seconds = results[name]
    assert CASES[name][1] in message
    assert peak_bytes < MAX_PEAK_BYTES and cpu_seconds < MAX_CPU_SECONDS


def test_matrix_of_mostly_isolated_nodes_is_accepted(tmp_path):
    matrix = sparse.coo_array(([2.0], ([0], [999_999])), shape=(10**6, 10**6)).tocsr()
    sparse.save_npz(path := tmp_path / "graph.npz", matrix)
    node_names, weights = fg.read_graph(path)
    assert len(node_names) == 10**6 and weights[0, 999_999] == 2


def test_highly_compressible_adjacency_table_is_accepted(tmp_path):
    names = [f"n{index}" for index in range(600)]
    rows = [f"{name}{',1' * len(names)}" for name in names]
    text = "\n".join([",".join(["", *names]), *rows])
    (path := tmp_path / "table.csv.xz").write_bytes(lzma.compress(text.encode()))
    node_names, weights = fg.read_graph(path)
    assert node_names == names and weights.nnz == 600 * 599
