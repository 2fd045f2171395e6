"""The solver's inner loops. A block is (nodes, columns); ``span`` sets the columns per pass."""

from typing import Any

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.spectral.solver.assembly import UNROLL
from figureground.spectral.solver.simd import (
    Span,
    load_lanes,
    make_zero_lanes,
    prefetch_lanes,
    scale_lanes,
    store_lanes,
)
from figureground.spectral.sparse_rows import SparseRows, get_entry, get_row_range

#: Rows per partial sum, in the block's precision. Fixed, so that the thread count changes no sum.
CHUNK_ROWS = 4096
_CACHE_TILE_ROWS = 64


@kernel
def apply_operator(
    start: int, stop: int, span: Span, width: int | None, prefetch_columns: Array | None,
    rows: SparseRows, use_differences: Array, remainder: Array, mass: Array, shifts: Array,
    x: Array, rhs: Array, row_scale: Array, x_factor: float, out_factor: float, gain: float,
    out: Array,
) -> None:  # fmt: skip
    """Compute out = x_factor x + out_factor out + gain row_scale (L x - mass x shifts - rhs).

    An empty ``rhs`` is zero and an empty ``row_scale`` is one. Where ``use_differences`` is 1, L is
    applied to differences between neighbours, so that float32 resolves gaps far below its epsilon.
    ``width`` is the block's width, or None if one span covers it. ``prefetch_columns`` holds the
    row of ``x`` to prefetch at each entry. If either is None, its code is removed at compile time.
    """
    for row in range(np.uint64(start), np.uint64(stop)):
        for column in range(0, len(span) if width is None else width, len(span)):
            centre = load_lanes(x, row, column, span)
            base = scale_lanes(use_differences[row], centre)
            shifted = scale_lanes(-mass[row], centre) * load_lanes(shifts, 0, column, span)
            sums = _add_term((shifted, make_zero_lanes(x, span)), remainder[row], centre)
            entry, end, cursor = get_row_range(rows, row)
            while entry < end:
                if prefetch_columns is not None:
                    for offset in range(np.uint64(UNROLL)):
                        prefetch_lanes(x, prefetch_columns[entry + offset], column, span)
                node0, weight0 = get_entry(rows, cursor, entry)
                node1, weight1 = get_entry(rows, cursor, entry + np.uint64(1))
                node2, weight2 = get_entry(rows, cursor, entry + np.uint64(2))
                node3, weight3 = get_entry(rows, cursor, entry + np.uint64(3))
                sums = _add_term(sums, weight0, base - load_lanes(x, node0, column, span))
                sums = _add_term(sums, weight1, base - load_lanes(x, node1, column, span))
                sums = _add_term(sums, weight2, base - load_lanes(x, node2, column, span))
                sums = _add_term(sums, weight3, base - load_lanes(x, node3, column, span))
                entry += np.uint64(UNROLL)
            total = sums[0] + (scale_lanes(1j, sums[1]) if np.iscomplexobj(x) else sums[1])
            if len(rhs):
                total = total - load_lanes(rhs, row, column, span)
            factor = gain * row_scale[row] if len(row_scale) else gain
            total = scale_lanes(factor, total) + scale_lanes(x_factor, centre)
            if out_factor != 0:
                total += scale_lanes(out_factor, load_lanes(out, row, column, span))
            store_lanes(out, row, column, total)


@kernel
def _add_term(sums: tuple[Any, Any], weight: Any, lanes: Any) -> tuple[Any, Any]:
    """Add weight * lanes to a pair of independent accumulators.

    Real terms alternate between them. A complex weight adds its real part to the first and its
    imaginary part to the second, which defers the multiplication by i to the end of the row.
    """
    first, second = sums
    if np.iscomplexobj(weight):
        return first + scale_lanes(weight.real, lanes), second + scale_lanes(weight.imag, lanes)
    return second + scale_lanes(weight, lanes), first


@kernel
def restrict_block(
    start: int, stop: int, span: Span, group_starts: Array, members: Array,
    rotations: Array | None, fine: Array, out: Array,
) -> None:  # fmt: skip
    """Set each row of ``out`` to the sum of conj(rotations) * fine over that group's members."""
    for group in range(start, stop):
        for column in range(0, fine.shape[1], len(span)):
            total = make_zero_lanes(fine, span)
            for member in range(group_starts[group], group_starts[group + 1]):
                term = load_lanes(fine, members[member], column, span)
                if rotations is not None:
                    term = scale_lanes(rotations[members[member]].conjugate(), term)
                total += term
            store_lanes(out, group, column, total)


@kernel
def interpolate_block(
    start: int, stop: int, span: Span, groups: Array, rotations: Array | None, gain: float,
    coarse: Array, row_scale: Array, rhs: Array, out: Array,
) -> None:  # fmt: skip
    """Compute out = gain rotations coarse[groups] + row_scale rhs. An empty block is zero."""
    for row in range(start, stop):
        for column in range(0, out.shape[1], len(span)):
            total = make_zero_lanes(out, span)
            if len(coarse):
                total += scale_lanes(gain, load_lanes(coarse, groups[row], column, span))
                if rotations is not None:
                    total = scale_lanes(rotations[row], total)
            if len(rhs):
                total += scale_lanes(row_scale[row], load_lanes(rhs, row, column, span))
            store_lanes(out, row, column, total)


@kernel
def accumulate_grams(
    start: int, stop: int, span: Span, left: Array, right: Array, product: Array, mass: Array,
    mass_grams: Array, product_grams: Array,
) -> None:  # fmt: skip
    """Add each chunk's left' mass right and left' product to that chunk's rows of the outputs."""
    width = left.shape[1]
    for tile in range(start * CHUNK_ROWS, min(stop * CHUNK_ROWS, len(left)), _CACHE_TILE_ROWS):
        for column in range(0, width, len(span)):
            for left_column in range(0, width, 4):
                # Accumulators for four rows of mass_grams (m) and of product_grams (p).
                m0 = m1 = m2 = m3 = p0 = p1 = p2 = p3 = make_zero_lanes(left, span)
                for node in range(tile, min(tile + _CACHE_TILE_ROWS, len(left))):
                    row = np.uint64(node)
                    weighted = scale_lanes(mass[row], load_lanes(right, row, column, span))
                    applied = load_lanes(product, row, column, span)
                    a0, a1, a2, a3 = _load_four_conjugates(left, row, left_column)
                    m0, p0 = m0 + scale_lanes(a0, weighted), p0 + scale_lanes(a0, applied)
                    m1, p1 = m1 + scale_lanes(a1, weighted), p1 + scale_lanes(a1, applied)
                    m2, p2 = m2 + scale_lanes(a2, weighted), p2 + scale_lanes(a2, applied)
                    m3, p3 = m3 + scale_lanes(a3, weighted), p3 + scale_lanes(a3, applied)
                out_row = tile // CHUNK_ROWS * width + left_column
                _add_four_rows(mass_grams, out_row, column, span, m0, m1, m2, m3)
                _add_four_rows(product_grams, out_row, column, span, p0, p1, p2, p3)


@kernel
def _load_four_conjugates(block: Array, row: Any, column: int) -> Any:
    return (
        block[row, np.uint64(column)].conjugate(),
        block[row, np.uint64(column + 1)].conjugate(),
        block[row, np.uint64(column + 2)].conjugate(),
        block[row, np.uint64(column + 3)].conjugate(),
    )


@kernel
def _add_four_rows(
    out: Array, row: int, column: int, span: Span, sum0: Any, sum1: Any, sum2: Any, sum3: Any
) -> None:
    store_lanes(out, row, column, sum0 + load_lanes(out, row, column, span))
    store_lanes(out, row + 1, column, sum1 + load_lanes(out, row + 1, column, span))
    store_lanes(out, row + 2, column, sum2 + load_lanes(out, row + 2, column, span))
    store_lanes(out, row + 3, column, sum3 + load_lanes(out, row + 3, column, span))


@kernel
def combine_blocks(
    start: int, stop: int, span: Span, first: Array, second: Array, coefficients: Array, out: Array
) -> None:
    """Compute out = [first, second] @ coefficients; ``second`` is unused if those are square.

    ``start`` and ``stop`` count tiles of four rows. The last tile may repeat the last row.
    """
    width, last_row = out.shape[1], len(out) - 1
    for tile in range(start, stop):
        # Four row indices (r) and their accumulators (t).
        r0, r1 = np.uint64(4 * tile), np.uint64(min(4 * tile + 1, last_row))
        r2, r3 = np.uint64(min(4 * tile + 2, last_row)), np.uint64(min(4 * tile + 3, last_row))
        for column in range(0, width, len(span)):
            t0 = t1 = t2 = t3 = make_zero_lanes(out, span)
            for k in range(np.uint64(width)):
                row = load_lanes(coefficients, k, column, span)
                t0, t1 = t0 + scale_lanes(first[r0, k], row), t1 + scale_lanes(first[r1, k], row)
                t2, t3 = t2 + scale_lanes(first[r2, k], row), t3 + scale_lanes(first[r3, k], row)
            for k in range(np.uint64(len(coefficients) - width)):
                row = load_lanes(coefficients, np.uint64(width) + k, column, span)
                t0, t1 = t0 + scale_lanes(second[r0, k], row), t1 + scale_lanes(second[r1, k], row)
                t2, t3 = t2 + scale_lanes(second[r2, k], row), t3 + scale_lanes(second[r3, k], row)
            store_lanes(out, r0, column, t0)
            store_lanes(out, r1, column, t1)
            store_lanes(out, r2, column, t2)
            store_lanes(out, r3, column, t3)


@kernel
def compute_column_dots(
    start: int, stop: int, span: Span, left: Array, right: Array, weights: Array, out: Array
) -> None:
    """Sum weights * left * right over each chunk's rows; real and imaginary parts separately."""
    for chunk in range(start, stop):
        for column in range(0, left.shape[1], len(span)):
            total = make_zero_lanes(left, span)
            for row in range(chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, len(left))):
                weighted = scale_lanes(weights[row], load_lanes(left, row, column, span))
                total += weighted * load_lanes(right, row, column, span)
            store_lanes(out, chunk, column, total)
