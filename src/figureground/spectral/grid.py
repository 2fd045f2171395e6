"""Graphs on a regular grid: one weight map for each neighbour offset."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from figureground.runtime.arrays import Array, Shape, require_finite, validate_numeric_array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges


class Stencil(NamedTuple):
    """A grid's offsets in both directions (the taps), sorted by flat offset.

    Kernels process it line by line, where a line runs along the last axis.
    """

    weights: Array  #: all weight maps, flattened
    width: int  #: the number of pixels in a line
    in_bounds: Array  #: (lines, taps): whether the tap's target line is inside the grid
    x_offsets: Array  #: (taps,): the offset along the line
    flat_offsets: Array  #: (taps,): the offset in the flattened grid
    weight_offsets: Array  #: (taps,): pixel p has the weights signs * weights[p + weight_offsets]
    signs: Array


@dataclass(frozen=True, init=False, eq=False)
class GridGraph:
    """A graph whose nodes are the pixels or voxels of a grid, in row-major order.

    Parameters
    ----------
    weights : (n_offsets, *shape)
        One map for each offset.
    offsets : (n_offsets, len(shape))
        Integers; give only one of each opposite pair.

    Notes
    -----
    ``weights[k][p]`` is the weight of the undirected edge between pixels ``p`` and
    ``p + offsets[k]``. Edges that leave the grid are ignored. If the graph is passed as an
    ``order``, a positive weight puts ``p`` in front of ``p + offsets[k]``.

    >>> GridGraph([[[2.0, 3.0, 9.0]]], [(0, 1)]).to_sparse().toarray()
    array([[0., 2., 0.],
           [2., 0., 3.],
           [0., 3., 0.]])
    """

    weights: Array
    offsets: Array

    def __init__(self, weights: ArrayLike, offsets: ArrayLike) -> None:
        maps, offsets = (
            validate_numeric_array(weights, "weights"),
            validate_numeric_array(offsets, "offsets"),
        )
        if maps.ndim < 2 or offsets.shape != (len(maps), maps.ndim - 1):
            raise ValueError(
                f"weights of shape {maps.shape} do not match offsets of shape {offsets.shape}; "
                "expected (n_offsets, *shape) and (n_offsets, len(shape))"
            )
        if (is_invalid := (offsets % 1).any(axis=1) | ~offsets.any(axis=1)).any():
            index = is_invalid.argmax()
            raise ValueError(
                f"offsets[{index}] must be a non-zero integer vector; got {offsets[index].tolist()}"
            )
        require_finite(maps, "weights")
        dtype = np.float32 if maps.dtype == np.float32 else np.float64
        object.__setattr__(self, "weights", np.ascontiguousarray(maps, dtype))
        object.__setattr__(self, "offsets", offsets.astype(np.int64))

    @property
    def shape(self) -> Shape:
        """The shape of the grid."""
        return self.weights.shape[1:]

    def to_sparse(self, skew: bool = False) -> csr_array:
        """Return the (nodes, nodes) matrix: symmetric or, if ``skew``, skew-symmetric."""
        node_count, stencil = math.prod(self.shape), self.build_stencil(skew)
        line_lengths = stencil.in_bounds @ (stencil.width - abs(stencil.x_offsets))
        if (entry_count := int(line_lengths.sum())) >= 2**31:
            raise ValueError(f"the graph has {entry_count:,} entries; the limit is {2**31 - 1:,}")
        indptr = np.zeros(node_count + 1, np.int32)
        indices, data = np.empty(entry_count, np.int32), np.empty(entry_count)
        starts = line_lengths.cumsum() - line_lengths
        map_row_ranges(
            _fill_csr_lines, len(starts), entry_count, stencil, starts, indptr, indices, data
        )
        return csr_array((data, indices, indptr), shape=(node_count, node_count))

    def build_stencil(self, skew: bool = False) -> Stencil:
        """Return the representation that the kernels read."""
        node_count, shape = math.prod(self.shape), self.shape
        map_indices = np.flatnonzero((abs(self.offsets) < shape).all(axis=1))
        offsets = np.concatenate([self.offsets[map_indices], -self.offsets[map_indices]])
        flat_offsets = offsets @ [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        order = np.argsort(flat_offsets, kind="stable")
        offsets, flat_offsets = offsets[order], flat_offsets[order]
        # A backward tap reads its weight at the neighbour, in the map of the forward offset.
        is_backward = order >= len(map_indices)
        map_starts = np.tile(map_indices, 2)[order] * node_count
        line_coordinates = np.indices(shape[:-1]).reshape(len(shape) - 1, node_count // shape[-1])
        in_bounds = np.ones((line_coordinates.shape[1], len(offsets)), bool)
        for axis, coordinates in enumerate(line_coordinates):
            targets = coordinates[:, None] + offsets[:, axis]
            in_bounds &= (targets >= 0) & (targets < shape[axis])
        return Stencil(
            weights=self.weights.ravel(),
            width=shape[-1],
            in_bounds=in_bounds,
            x_offsets=offsets[:, -1].copy(),
            flat_offsets=flat_offsets,
            weight_offsets=map_starts + np.where(is_backward, flat_offsets, 0),
            signs=np.where(skew & is_backward, -1.0, 1.0),
        )


def compute_row_sums(stencil: Stencil) -> tuple[Array, Array]:
    """Return each pixel's sum of the magnitudes of all its weights, and of its negative weights."""
    line_count = len(stencil.in_bounds)
    degree, repulsion = np.empty((2, line_count * stencil.width))
    work = degree.size * len(stencil.flat_offsets)
    map_row_ranges(_sum_lines, line_count, work, stencil, degree, repulsion)
    return degree, repulsion


@kernel
def get_line_weights(stencil: Stencil, line: int, tap: int) -> tuple[int, Array]:
    """Return the first pixel of ``line`` that has an edge by ``tap``, and those edges' weights."""
    first_pixel = line * stencil.width + max(-stencil.x_offsets[tap], 0)
    length = stencil.width - abs(stencil.x_offsets[tap]) if stencil.in_bounds[line, tap] else 0
    first_weight = first_pixel + stencil.weight_offsets[tap]
    return first_pixel, stencil.weights[first_weight : first_weight + length]


@kernel
def _sum_lines(start: int, stop: int, stencil: Stencil, degree: Array, repulsion: Array) -> None:
    for line in range(start, stop):
        degree[line * stencil.width : (line + 1) * stencil.width] = 0
        repulsion[line * stencil.width : (line + 1) * stencil.width] = 0
        for tap in range(len(stencil.flat_offsets)):
            first_pixel, weights = get_line_weights(stencil, line, tap)
            line_degree, line_repulsion = degree[first_pixel:], repulsion[first_pixel:]
            sign = stencil.signs[tap]
            for x in range(len(weights)):
                line_degree[x] += abs(weights[x])
                line_repulsion[x] += max(-sign * weights[x], 0.0)


@kernel
def _fill_csr_lines(
    start: int, stop: int, stencil: Stencil, line_starts: Array, indptr: Array, indices: Array,
    data: Array,
) -> None:  # fmt: skip
    weights, width, in_bounds, x_offsets, flat_offsets, weight_offsets, signs = stencil
    for line in range(start, stop):
        slot = line_starts[line]
        for x in range(width):
            node = line * width + x
            for tap in range(len(flat_offsets)):
                if in_bounds[line, tap] and np.uint64(x + x_offsets[tap]) < np.uint64(width):
                    indices[np.uint64(slot)] = node + flat_offsets[tap]
                    weight = weights[np.uint64(node + weight_offsets[tap])]
                    data[np.uint64(slot)] = signs[tap] * weight
                    slot += 1
            indptr[node + 1] = slot
