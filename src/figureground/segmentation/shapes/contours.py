"""Oriented edgels from the learned contours and the hierarchy, and from isolated gradients."""

from typing import NamedTuple

import numpy as np

from figureground.imaging.filters import apply_gaussian_blur
from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.tree import MergeTree

#: The contour probability at which an edgel has about half of its full strength.
_HALF_SATURATION = 0.15
_MIN_STRENGTH = 0.12
#: 3 x 3 stencils for Dx + i Dy, for Dxx + Dyy, and for Dxx - Dyy + 2i Dxy.
_DERIVATIVE_STENCILS = np.array(
    [
        [0, -0.5j, 0, -0.5, 0, 0.5, 0, 0.5j, 0],
        [0, 1, 0, 1, -4, 1, 0, 1, 0],
        [0.5j, -1, -0.5j, 1, 0, 1, -0.5j, -1, 0.5j],
    ]
)
#: A gradient's strength rises from 0 to its maximum over these multiples of the nearby gradients.
_GRADIENT_RATIOS, _MAX_GRADIENT_STRENGTH = (1.8, 3.5), 0.8


class Edgels(NamedTuple):
    position: Array  #: column + i row
    normal: Array  #: complex, of unit length; its sign is arbitrary
    strength: Array  #: in [0, 1]


def compute_border_strength(
    superpixels: RegionAdjacency, contours: Array, tree: MergeTree
) -> Array:
    """Combine the edge maps ``contours`` with merge heights, and amplify faint borders."""
    sums = superpixels.sum_by_border(superpixels.sample_edge_maps(contours))
    heights = tree.compute_merge_heights(superpixels.pairs)
    probability = 0.7 * sums / superpixels.sum_by_border() + 0.3 * heights
    return np.asarray(probability * (1 + _HALF_SATURATION) / (probability + _HALF_SATURATION))


def extract_border_edgels(
    adjacency: RegionAdjacency, border_strength: Array, sigma: float = 1.5
) -> tuple[Array, Edgels]:
    """Return the indices of the pixel edges of all but the weakest borders, and their edgels.

    Positions and normals are those of the ridges of the contour map, blurred by ``sigma``.
    """
    edge_index = np.flatnonzero((border_strength >= _MIN_STRENGTH)[adjacency.border])
    strength, shape = border_strength[adjacency.border[edge_index]], adjacency.regions.shape
    pixels = np.stack([adjacency.before[edge_index], adjacency.after[edge_index]])
    contours = np.bincount(pixels.ravel(), np.tile(strength**2, 2), adjacency.regions.size)
    blurred = apply_gaussian_blur(contours.reshape(*shape, 1), np.full(2, sigma))[..., 0]
    return edge_index, Edgels(*_locate_ridges(blurred, pixels)[:2], strength)


def extract_gradient_edgels(pixels: Array) -> Edgels:
    """Return the edges of ``pixels``, (H, W, channels), that stand out from their neighbourhood.

    The contour network takes a dense pattern, such as the wells of a plate, for one texture.
    """
    padded = np.pad(apply_gaussian_blur(pixels, np.full(2, 0.8)), [(1, 1), (1, 1), (0, 0)], "edge")
    differences = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
    squares = sum(np.einsum("ijk,ijk->ij", values, values) for values in differences)
    magnitude = np.sqrt(squares / pixels.shape[-1]) + np.float32(0.01)
    typical = np.exp(apply_gaussian_blur(np.log(magnitude)[..., None], np.full(2, 5.0)))[..., 0]
    strength = np.interp(magnitude / typical, _GRADIENT_RATIOS, (0, _MAX_GRADIENT_STRENGTH)).ravel()
    pixel_index = np.flatnonzero(strength >= _MIN_STRENGTH)
    position, normal, is_on_ridge = _locate_ridges(magnitude, pixel_index[None])
    return Edgels(position[is_on_ridge], normal[is_on_ridge], strength[pixel_index[is_on_ridge]])


def _locate_ridges(values: Array, pixel_index: Array) -> tuple[Array, Array, Array]:
    """Return the position and normal of the ridge of ``values`` at each group of pixels.

    ``pixel_index`` is (group size, groups). The third result is whether the ridge passes
    through the group; if it does not, the position is clipped.
    """
    padded, (rows, columns) = np.pad(values, 1, "edge"), np.divmod(pixel_index, values.shape[1])
    window = np.add.outer(np.arange(3) * padded.shape[1], np.arange(3)).reshape(-1, 1, 1)
    samples = padded.take(window + (rows * padded.shape[1] + columns)).sum(axis=1)
    gradient, laplacian, anisotropy = _DERIVATIVE_STENCILS @ samples
    normal = np.exp(0.5j * np.angle(-anisotropy))
    # One Newton step along the direction of greatest curvature reaches the ridge.
    curvature = (abs(anisotropy) - laplacian.real) / 2
    shift = (gradient * normal.conj()).real / curvature.clip(1e-9)
    position = (columns + 1j * rows).mean(axis=0) + shift.clip(-0.5, 0.5) * normal
    return position, normal, abs(shift) < 0.6
