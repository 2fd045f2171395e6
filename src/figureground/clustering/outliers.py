"""The eigenvalues of a pencil that exceed those of a random graph. They bound the search."""

import numpy as np
from scipy.linalg import eigh_tridiagonal

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.pencil import Pencil


def count_outliers(pencil: Pencil, values: Array) -> int:
    """Count how many of the descending eigenvalues ``values`` are outliers.

    With M = D^(-1/2) W D^(-1/2), noise ends at twice the root mean square of M's eigenvalues.
    This adds a margin of 10%. The weights of ``pencil`` are real or imaginary.
    """
    weights = pencil.weights
    data = np.ascontiguousarray(weights.data.imag) if pencil.is_complex else weights.data
    total = _sum_normalised_squares(weights.indptr, weights.indices, data, 1 / pencil.degree)
    # The larger eigenvalues are not noise. Those of iR come in pairs of opposite sign.
    remainders = total - (1 + pencil.is_complex) * np.cumsum(values**2)
    edges = 2.2 * np.sqrt(np.maximum(remainders / len(pencil), 1e-12))
    return int(np.flatnonzero(values > edges).max(initial=-1)) + 1


def probe_outliers(pencil: Pencil, values: Array, vectors: Array) -> Array:
    """Estimate the outliers of a real pencil beyond the known eigenpairs, without solving it.

    A few Lanczos steps from one random vector give a quadrature rule for the eigenvalues. Return
    the number of eigenvalues that each outlying node of that rule represents. The length of the
    result is a lower bound on their number, and its sum is an estimate.
    """
    node_count, scale = len(pencil), pencil.degree**-0.5
    vector = np.random.default_rng(0).random(node_count) - 0.5
    vector -= vectors @ (vectors.T @ (vector / scale)) / scale
    vector /= max(np.linalg.norm(vector), 1e-6)
    previous, diagonal, off_diagonal = np.zeros(node_count), [], [0.0]
    # A clear outlier's amplitude starts at node_count^(-1/2), and grows by about e in each step.
    for _ in range(3 + int(np.log(node_count) / 2)):
        product = scale * (pencil.weights @ (scale * vector))
        diagonal.append(vector @ product)
        product -= diagonal[-1] * vector + off_diagonal[-1] * previous
        off_diagonal.append(float(np.linalg.norm(product)))
        if off_diagonal[-1] < 1e-6:
            break
        previous, vector = vector, product / off_diagonal[-1]
    nodes, rule_vectors = eigh_tridiagonal(diagonal, off_diagonal[1:-1])
    # The known vectors are approximate, so the steps can recover their eigenvalues.
    is_new = nodes < 1.01 * values.min(initial=np.inf)
    nodes, shares = nodes[is_new][::-1], rule_vectors[0, is_new][::-1] ** 2
    count = count_outliers(pencil, np.concatenate([values, nodes])) - len(values)
    multiplicities: Array = node_count * shares[: max(count, 0)]
    return multiplicities


@kernel
def _sum_normalised_squares(
    indptr: Array, indices: Array, data: Array, inverse_degrees: Array
) -> float:
    total = 0.0
    for node in range(len(inverse_degrees)):
        row_total = 0.0
        for entry in range(np.uint32(indptr[node]), np.uint32(indptr[node + 1])):
            row_total += data[entry] ** 2 * inverse_degrees[np.uint32(indices[entry])]
        total += row_total * inverse_degrees[node]
    return total
