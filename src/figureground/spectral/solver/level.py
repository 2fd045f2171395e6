"""A pencil (A, D) as a linear operator on blocks, which are (nodes, width) arrays.

The solver works on L = D - A with the mass matrix D. Its eigenvalues, the gaps, are 1 minus those
of the pencil, so the smallest are requested. With edge weights w,

    (L x)[j] = remainder[j] x[j] + sum over k of w[j, k] (x[j] - x[k]).

This form has no cancellation for a smooth x, so single precision resolves gaps of 1e-9.
"""

from functools import cached_property
from typing import Any

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.contraction import contract_rows
from figureground.spectral.pencil import Pencil
from figureground.spectral.solver import kernels
from figureground.spectral.solver.assembly import PREFETCH_DISTANCE, assemble_rows
from figureground.spectral.solver.row_statistics import (
    compute_gershgorin_bounds,
    sample_entries,
    summarise_rows,
)
from figureground.spectral.solver.simd import choose_span

_BLOCK_WIDTHS = (4, 8, 16, 24)
#: A block of up to this many elements is assumed to fit in the last-level cache.
_MAX_CACHED_ELEMENTS = 2**21
_NO_GROUPS = np.empty(0, np.uint32)


def compute_block_width(vector_count: int, node_count: int) -> int:
    """Return ``vector_count`` plus the guard vectors, rounded up to whole SIMD registers."""
    # Guard vectors cost almost nothing while the block fits in the cache.
    min_width = vector_count + max(2 if node_count > 30_000 else 4, vector_count // 3)
    return next((width for width in _BLOCK_WIDTHS if width >= min_width), -(-min_width // 24) * 24)


class Level:
    """One multigrid level: a pencil times ``scale``, by default 1 / the largest degree."""

    def __init__(self, pencil: Pencil, dtype: Any, width: int, scale: float | None = None) -> None:
        self.node_count, self.dtype, self.width = len(pencil), np.dtype(dtype), width
        self.scale = scale = scale or 1 / pencil.degree.max()
        self.real_dtype, self.double_dtype = np.finfo(dtype).dtype, np.result_type(dtype, float)
        self.is_double = self.dtype == self.double_dtype
        # Most kernels have up to five SIMD values live at once; ``accumulate_grams`` has ten.
        max_span, itemsize = min(width, _BLOCK_WIDTHS[-1]), self.dtype.itemsize
        self.span = choose_span(max_span, itemsize, 5)
        self._gram_span = choose_span(max_span, itemsize, 10)
        self._multipass_width = width if width > len(self.span) else None
        self.rows, weight_sums = assemble_rows(pencil, scale, self.dtype)
        #: The cumulative row lengths, from 0.
        self.row_offsets = np.zeros(self.node_count + 1, np.uint64)
        np.cumsum(self.rows.end - self.rows.begin, out=self.row_offsets[1:])
        #: The cost of one matvec, in entries.
        self.work = int(self.row_offsets[-1]) + 8 * self.node_count
        mass, attraction = pencil.degree * scale, (pencil.degree - pencil.repulsion) * scale
        self.mass = mass.astype(self.real_dtype)
        self.inverse_mass = (1 / mass).astype(self.real_dtype)
        # The row sums of L, which are exactly zero in rows whose weights are all positive.
        row_sums = attraction - weight_sums
        row_sums = np.where(abs(row_sums) > 1e-14 * mass, row_sums, 0)
        # ``radius`` is each row's Gershgorin radius: the sum of its off-diagonal magnitudes.
        real_sums, self.radius, self.max_magnitude = summarise_rows(
            self.rows, self.row_offsets, self.real_dtype
        )
        self.diagonal = row_sums.real + real_sums  #: the diagonal of L
        # If the order far exceeds a node's degree, differences would increase the rounding error.
        use_differences = self.radius < 4 * mass
        self._use_differences = use_differences.astype(self.real_dtype)
        self.remainder = np.where(use_differences, row_sums, self.diagonal).astype(dtype)
        #: Bounds on every gap.
        self.lower_bound, self.upper_bound = compute_gershgorin_bounds(
            self.rows, self.row_offsets, self.diagonal, self.radius, mass
        )
        # Prefetching helps only with random access to a block that exceeds the cache.
        should_prefetch = self.node_count * width > _MAX_CACHED_ELEMENTS and not pencil.is_banded
        self._prefetch_columns = self.rows.columns[PREFETCH_DISTANCE:] if should_prefetch else None
        self.empty_block = np.empty((0, width), dtype)
        self._empty_row_scale = np.empty(0, self.real_dtype)

    @cached_property
    def edge_sample(self) -> tuple[Array, Array, Array]:
        """The rows and columns of a sample of edges, and their magnitudes over the row's mass."""
        rows, columns, magnitudes = sample_entries(self.rows, self.row_offsets)
        return rows, columns, magnitudes * self.inverse_mass[rows]

    def build_coarse_pencil(
        self, groups: Array, members: tuple[Array, Array], rotations: Array | None
    ) -> Pencil:
        """Return the Galerkin projection on vectors of the form ``rotations * coarse[groups]``.

        ``members`` comes from ``list_group_members``. The result includes this level's ``scale``.
        """
        weights = contract_rows(self.rows, self.work, groups, *members, rotations)
        # The rounding error in the moduli of the rotations would exceed a small gap.
        squared_moduli = 1 if rotations is None else abs(rotations.astype(complex)) ** 2
        mass = np.bincount(groups, self.mass)
        repulsion = mass - np.bincount(groups, squared_moduli * self.diagonal)
        return Pencil.from_matrix(weights, mass, repulsion)

    def allocate_block(self) -> Array:
        """Return an uninitialised block that is aligned to a cache line."""
        byte_count = self.node_count * self.width * self.dtype.itemsize
        buffer: Array = np.empty(byte_count + 64, np.uint8)
        aligned = buffer[-buffer.ctypes.data % 64 :][:byte_count]
        return np.asarray(aligned.view(self.dtype).reshape(self.node_count, -1))

    def apply_operator(
        self, x: Array, out: Array, shift: Array | float = 0.0, rhs: Array | None = None,
        row_scale: Array | None = None, x_factor: float = 0.0, out_factor: float = 0.0,
        gain: float = 1.0,
    ) -> Array:  # fmt: skip
        """Compute out = x_factor x + out_factor out + gain row_scale ((L - shift D) x - rhs)."""
        shifts = np.empty((1, self.width), self.dtype)
        shifts.view(self.real_dtype).reshape(self.width, -1).T[:] = shift
        map_row_ranges(
            kernels.apply_operator, self.node_count, self.work, self.span, self._multipass_width,
            self._prefetch_columns, self.rows, self._use_differences, self.remainder, self.mass,
            shifts, x, self.empty_block if rhs is None else rhs,
            self._empty_row_scale if row_scale is None else row_scale, x_factor, out_factor, gain,
            out, row_offsets=self.row_offsets,
        )  # fmt: skip
        return out

    def scale_rows(self, row_scale: Array, x: Array, out: Array) -> Array:
        """Compute out = row_scale[:, None] * x."""
        map_row_ranges(
            kernels.interpolate_block, self.node_count, 8 * self.node_count, self.span, _NO_GROUPS,
            None, 0.0, self.empty_block, row_scale, x, out,
        )  # fmt: skip
        return out

    def compute_grams(self, left: Array, right: Array, product: Array) -> Array:
        """Return left' D right and left' product, (2, width, width), in double precision."""
        chunk_count = -(-self.node_count // kernels.CHUNK_ROWS)
        sums = np.zeros((2, chunk_count * self.width, self.width), self.dtype)
        map_row_ranges(
            kernels.accumulate_grams, chunk_count, self.node_count * self.width, self._gram_span,
            left, right, product, self.mass, *sums,
        )  # fmt: skip
        grams: Array = sums.reshape(2, chunk_count, self.width, -1).sum(1, self.double_dtype)
        return grams

    def combine_blocks(
        self, coefficients: Array, out: Array, first: Array, second: Array | None = None
    ) -> None:
        """Compute out = [first, second] @ coefficients."""
        map_row_ranges(
            kernels.combine_blocks, -(-self.node_count // 4), self.node_count * self.width,
            self.span, first, self.empty_block if second is None else second,
            np.ascontiguousarray(coefficients, self.dtype), out,
        )  # fmt: skip

    def compute_column_dots(self, left: Array, right: Array, weights: Array) -> Array:
        """Return the real part of the weighted inner product of each pair of columns."""
        chunk_count = -(-self.node_count // kernels.CHUNK_ROWS)
        sums = np.empty((chunk_count, self.width), self.dtype)
        map_row_ranges(
            kernels.compute_column_dots, chunk_count, 8 * self.node_count, self.span, left, right,
            weights, sums,
        )  # fmt: skip
        dots: Array = (sums.real + sums.imag).sum(0, float)
        return dots
