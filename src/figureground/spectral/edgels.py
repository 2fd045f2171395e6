"""Edgels (edge elements, the nodes of the boundary graph) and their coupling to pixels.

From Yu and Shi, "Perceiving Shapes through Region and Boundary Interaction". Pixels, and the
edgels centred on them, are numbered in row-major order.
"""

import itertools
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from figureground.runtime.arrays import Array, require_finite, validate_numeric_array
from figureground.runtime.threads import run_parallel
from figureground.spectral.matrices import Graph, Sparse, to_square_csr, with_data
from figureground.spectral.pencil import enumerate_graphs
from figureground.spectral.validation import is_symmetric, validate_matrix

__all__ = ["DIFFERENCES", "LINE_SITES", "PREWITT", "couple", "edgel_labels", "incidence"]

#: The paper's four oriented central differences. The first responds to vertical edges.
DIFFERENCES = (
    ((0, 0, 0), (-1, 0, 1), (0, 0, 0)),
    ((0, 0, 1), (0, 0, 0), (-1, 0, 0)),
    ((0, 1, 0), (0, 0, 0), (0, -1, 0)),
    ((1, 0, 0), (0, 0, 0), (0, 0, -1)),
)
#: Forward differences: to the next pixel on the right, and to the next pixel below.
LINE_SITES = (((-1, 1),), ((-1,), (1,)))
PREWITT = (((-1, 0, 1),) * 3, ((1, 1, 1), (0, 0, 0), (-1, -1, -1)))


def incidence(shape: tuple[int, int], kernel: ArrayLike) -> Sparse:
    """Return the sparse incidence matrix H, (pixels, pixels), of a 2-D ``kernel``.

    Row p is the kernel centred on pixel p, or zero if the kernel extends beyond ``shape``.
    """
    taps = validate_numeric_array(kernel, "kernel").astype(float)
    require_finite(taps, "kernel")
    if taps.ndim != 2 or len(shape) != 2:
        raise ValueError(
            f"kernel and shape must be 2-D; got kernel.shape={taps.shape} and shape={shape}"
        )
    (rows, columns), (height, width) = np.nonzero(taps), taps.shape
    tops, lefts = np.arange(shape[0] - height + 1), np.arange(shape[1] - width + 1)
    corners = np.add.outer(tops * shape[1], lefts).ravel()
    row_lengths = np.zeros(math.prod(shape) + 1, np.int32)
    row_lengths[1 + corners + (height - 1) // 2 * shape[1] + (width - 1) // 2] = len(rows)
    indices = np.add.outer(corners, rows * shape[1] + columns).ravel().astype(np.int32)
    data, indptr = np.tile(taps[rows, columns], len(corners)), row_lengths.cumsum(dtype=np.int32)
    return csr_array((data, indices, indptr), shape=(math.prod(shape),) * 2)


def build_incidence(pairs: Array, node_count: int) -> Sparse:
    """Return H, (pairs, nodes), for edgels that point from each pair's first node to its second."""
    data, indptr = np.tile([-1.0, 1.0], len(pairs)), 2 * np.arange(len(pairs) + 1)
    return csr_array((data, pairs.flatten(), indptr), (len(pairs), node_count))


def edgel_labels(labels: ArrayLike, kernel: ArrayLike) -> Array:
    """Return HX for 2-D ``labels``: one map for each distinct label, in ascending order.

    The result is (labels, height, width). An edgel is positive where it crosses into that label's
    region, negative where it crosses out of it, and zero elsewhere.
    """
    regions = validate_numeric_array(labels, "labels")
    one_hot = regions.reshape(-1, 1) == np.unique(regions)
    crossings: Array = (incidence(regions.shape, kernel) @ one_hot).T.reshape(-1, *regions.shape)
    return crossings


def couple(
    attraction: Graph, continuity: Graph, incidences: Sequence[Graph], t: float
) -> list[Sparse]:
    """Return [(1 - t) A, ..., t H'BH, ...] for every A, B and H, as input for ``embed``.

    ``attraction`` (A, between pixels) and ``continuity`` (B, between edgels) are each one graph or
    a list; ``incidences`` (H) are (edgels, pixels). The results are sparse (pixels, pixels).
    Each A is first scaled so that its largest weight equals the largest of all H'BH.
    """
    if not 0 <= t <= 1:
        raise ValueError(f"t must be between 0 and 1; got {t}")
    pixel_graphs = _validate_matrices(attraction, "attraction")
    edgel_graphs = _validate_matrices(continuity, "continuity")
    operands = list(itertools.product(edgel_graphs, map(csr_array, incidences)))
    for edgel_graph, matrix in operands:
        if matrix.shape != (expected := (edgel_graph.shape[0], pixel_graphs[0].shape[0])):
            raise ValueError(
                f"incidences has a matrix of shape {matrix.shape}; "
                f"expected (edgels, pixels) = {expected}"
            )
    projected = run_parallel(*(partial(_project_to_pixels, *pair) for pair in operands))
    max_weight = max((graph.data.max(initial=0) for graph in projected), default=0) or 1
    balanced = [
        with_data(graph, graph.data * ((1 - t) * max_weight / (graph.data.max(initial=0) or 1)))
        for graph in pixel_graphs
    ]
    return balanced + [with_data(graph, t * graph.data) for graph in projected]


def _validate_matrices(graphs: Graph, name: str) -> list[Sparse]:
    return [validate_matrix(graph, key) for key, graph in enumerate_graphs(graphs, name).items()]


def _project_to_pixels(continuity: Sparse, incidence: Sparse) -> Sparse:
    """Return H'BH, exactly symmetric. The transpose sorts the indices faster than a sort."""
    product = to_square_csr((incidence.T.tocsr() @ continuity @ incidence).T, "H'BH")
    return product if is_symmetric(product) else (product + product.T) / 2
