"""The result of a solve, and the phase convention of its vectors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.threads import map_row_ranges

type Method = Literal["dense", "filter", "multigrid", "forest", "local", "shift_invert"]


@dataclass(frozen=True, eq=False)
class Embedding:
    """The leading eigenpairs of a pencil (A, D).

    Attributes
    ----------
    values : (n_vectors,) float64
        The eigenvalues, descending.
    vectors : (nodes, n_vectors) float64 or complex128
        D-orthonormal. A fixed weighted sum of each vector is real and positive.
    residuals : (n_vectors,)
        The 2-norm of D^(-1/2) (A v - value D v) for each pair.
    method : str
        The method that converged.
    steps : int
        The number of sparse products for "filter", of iterations on the whole graph for
        "multigrid", "forest" and "shift_invert", and of subgraphs solved for "local"; 0 for
        "dense".
    """

    values: Array
    vectors: Array
    residuals: Array
    method: Method
    steps: int


def normalize_phase(vectors: Array, degree: Array, scale: float = 1.0) -> Array:
    """Return ``scale * vectors``, each rotated so that a fixed weighted sum is real and positive.

    The weights are quasi-random, so a symmetric graph causes no ties, as it would for a convention
    that is based on the largest entry.
    """
    indices = np.arange(len(degree))
    golden_steps = indices * 0.6180339887
    weights = 1 / (1 + indices * (3 / len(degree))) + 0.1 * (golden_steps - np.floor(golden_steps))
    sums = (weights * (degree / degree.max())).astype(vectors.real.dtype) @ vectors
    rotations = np.where(sums == 0, 1, np.sign(sums).conj()) * np.float64(scale)
    out = np.empty(vectors.shape, rotations.dtype)

    def rotate_rows(start: int, stop: int) -> None:
        np.multiply(vectors[start:stop], rotations, out=out[start:stop])

    map_row_ranges(rotate_rows, len(out), out.size)
    return out
