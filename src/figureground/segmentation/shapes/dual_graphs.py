"""The dual graphs of an image: attraction between pixels, and continuity between edgels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.sparse import eye_array

from figureground.runtime.arrays import Array, require_finite, validate_numeric_array
from figureground.spectral.edgels import DIFFERENCES, couple, incidence
from figureground.spectral.grid import GridGraph
from figureground.spectral.matrices import Sparse
from figureground.spectral.offsets import get_overlap_slices, list_offsets_within
from figureground.spectral.pairs import build_pair_matrix

_OFFSETS = list_offsets_within(3)
#: Maps each common white level to the largest pixel value that is attributed to it.
_WHITE_LEVELS = {1: 2, 255: 300, 4095: 4095, 65535: 65535}


def dual_graphs(
    image: ArrayLike, t: float, kernels: Sequence[ArrayLike] | None = None
) -> list[Sparse]:
    """Build Table 1 of Yu and Shi's "Perceiving Shapes through Region and Boundary Interaction".

    Parameters
    ----------
    image
        (H, W) or (H, W, channels). Values in about [0, 1] are used unchanged; others are divided
        by their white level (255, 4095, 65535, or else their maximum).
    t
        The weight of the boundary graphs, from 0 to 1.
    kernels
        2-D incidence kernels; by default the four oriented differences.

    Returns
    -------
    list of sparse arrays
        (pixels, pixels) matrices for ``embed``, in row-major pixel order: the region graph
        (1 - t) A, then one boundary graph t H'BH per kernel. Use the second eigenvector if
        ``t`` is 0, and the first otherwise.
    """
    values = scale_to_unit_range(image)
    if kernels is None:
        kernels = DIFFERENCES
    elif len(kernels) and np.ndim(kernels[0]) == 1:
        kernels = [np.asarray(kernels)]
    incidences = [incidence(values.shape[:2], kernel) for kernel in kernels]
    return couple(build_pixel_attraction(values), build_edgel_continuity(values), incidences, t)


def scale_to_unit_range(image: ArrayLike) -> Array:
    """Validate ``image`` and return (rows, columns, channels) floats with white at 1."""
    pixels = validate_numeric_array(image, "image")
    if pixels.ndim not in (2, 3) or (pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4)):
        raise ValueError(f"image must be 2-D grey, RGB or RGBA; got shape {pixels.shape}")
    require_finite(pixels, "image")
    values = np.atleast_3d(pixels)[..., :3].astype(float)
    maximum = abs(values).max()
    white = next((level for level, limit in _WHITE_LEVELS.items() if maximum <= limit), maximum)
    return np.asarray(values / white)


def build_pixel_attraction(values: Array) -> Sparse:
    """Build A from proximity and colour similarity, with self-loops of weight 1."""
    weights = np.zeros((len(_OFFSETS), *values.shape[:2]))
    for weight, offset in zip(weights, _OFFSETS, strict=True):
        source, target = get_overlap_slices(weight.shape, offset)
        difference = values[source] - values[target]
        mean_square = np.einsum("ijk,ijk->ij", difference, difference) / values.shape[-1]
        weight[source] = np.exp(-(offset @ offset / 36 + mean_square / 0.01) / 2)
    return GridGraph(weights, _OFFSETS).to_sparse() + eye_array(weights[0].size, format="csr")


def build_edgel_continuity(values: Array) -> Sparse:
    """Build B from the proximity and collinearity of the pixels that lie on an image edge."""
    gradient_y, gradient_x = (
        ndimage.gaussian_filter(values, 1, order, mode="nearest", axes=(0, 1))
        for order in ((1, 0), (0, 1))
    )
    # Squaring a complex gradient doubles its angle, so channels of opposite contrast add up.
    squared_gradient = ((gradient_x + 1j * gradient_y) ** 2).mean(axis=-1)
    strength = np.sqrt(2 * np.pi * abs(squared_gradient))
    is_edge = (strength > 0.1) & (strength >= ndimage.maximum_filter(strength, 3) / 2)
    doubled_tangent = np.angle(-squared_gradient).ravel()
    pixel_index = np.arange(is_edge.size).reshape(is_edge.shape)
    pairs, weights = [], []
    for offset in _OFFSETS:
        source, target = get_overlap_slices(is_edge.shape, offset)
        is_pair = is_edge[source] & is_edge[target]
        pairs.append(np.column_stack([pixel_index[source][is_pair], pixel_index[target][is_pair]]))
        misalignment = 2 - np.cos(doubled_tangent[pairs[-1]] - 2 * np.arctan2(*offset)).sum(axis=1)
        weights.append(np.exp(-(offset @ offset / 100 + misalignment**2) / 2))
    # Rounding to float32 makes the float64 sums in H'BH exact, and hence H'BH symmetric.
    rounded_weights = np.concatenate(weights, dtype=np.float32).astype(float)
    return build_pair_matrix(np.concatenate(pairs), rounded_weights, pixel_index.size)
