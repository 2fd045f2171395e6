"""Matrix Market and SciPy ``.npz`` files. Nodes are named by their index in the format."""

import io
import math
import zipfile
from typing import Any

import numpy as np
from scipy.sparse import issparse, load_npz

from figureground.io.graphs.builder import NamedGraph
from figureground.io.graphs.graph_file import GraphFile
from figureground.io.graphs.limits import check_expanded_size, check_node_count


def read_matrix_market(file: GraphFile) -> NamedGraph:
    from scipy.io import mminfo, mmread

    content = file.read_bytes()
    row_count, column_count, entry_count, layout, *_ = mminfo(io.BytesIO(content))
    if layout == "array":
        entry_count = row_count * column_count  # SciPy's product overflows
    # SciPy allocates what the header declares. A symmetric array needs about one byte an entry.
    if entry_count > 2 * len(content):
        raise ValueError(f"it declares {entry_count:,} entries but has {len(content):,} bytes")
    return _to_named_graph(mmread(io.BytesIO(content), spmatrix=False), first_index=1)


def read_npz(file: GraphFile) -> NamedGraph:
    content = file.read_bytes()
    _check_archive(content)
    matrix = load_npz(io.BytesIO(content))
    if hasattr(matrix, "indptr"):  # SciPy's conversions trust the indices
        matrix.check_format()
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("indptr must be non-decreasing")
    return _to_named_graph(matrix, first_index=0)


def _check_archive(content: bytes) -> None:
    """Check the declared sizes of the members and their arrays, before NumPy allocates them."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        check_expanded_size(sum(member.file_size for member in members), len(content))
        for member in members:
            # zipfile does not bound the output of the other methods, and NumPy never writes them.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{member.filename} is compressed by a method other than deflate")
            if not member.filename.endswith(".npy"):
                continue
            with archive.open(member) as stream:
                if np.lib.format.read_magic(stream) == (1, 0):
                    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
                else:
                    shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
            if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
                raise ValueError(
                    f"{member.filename} declares the shape {shape} "
                    f"but has {member.file_size:,} bytes"
                )


def _to_named_graph(matrix: Any, first_index: int) -> NamedGraph:
    check_node_count(max(matrix.shape), matrix.data.size if issparse(matrix) else matrix.size)
    from figureground.spectral.matrices import to_square_csr  # imports numba, which is slow

    weights = to_square_csr(matrix, "its content")
    return list(map(str, range(first_index, first_index + weights.shape[0]))), weights
