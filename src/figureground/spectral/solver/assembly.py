"""Assembly of a pencil's terms into one ``SparseRows`` in the working precision."""

from typing import Any

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.grid import GridGraph, Stencil, get_line_weights
from figureground.spectral.pencil import Pencil
from figureground.spectral.sparse_rows import SparseRows

#: Rows are zero-padded to a multiple of this, which avoids one mispredicted branch per row.
UNROLL = 4
#: The ``columns`` of an assembled matrix may be read this far beyond any entry.
PREFETCH_DISTANCE = 64

#: A term's scaled ``even_factor`` and ``odd_factor``, and the threshold for dropping a weight.
type Transform = tuple[float, Any, float]


def assemble_rows(pencil: Pencil, scale: float, dtype: Any) -> tuple[SparseRows, Array]:
    """Return the off-diagonal part of ``scale`` times the sum of the terms, and the row sums.

    The row sums are in double precision, and include self-loops and dropped weights.
    """
    row_sums = np.zeros(len(pencil), np.result_type(dtype, float))
    # Subnormal products are a hundred times slower, and negligible.
    drop_threshold = float(np.finfo(dtype).tiny) * 1e10
    transforms = [
        (term.even_factor * scale, row_sums.dtype.type(term.odd_factor * scale), drop_threshold)
        for term in pencil.terms
    ]
    stencils = [
        term.graph.build_stencil(term.is_order)
        for term in pencil.terms
        if isinstance(term.graph, GridGraph)
    ]
    if len(stencils) == len(transforms):
        return _sum_grids(stencils, transforms, dtype, row_sums), row_sums
    matrices = [SparseRows.from_csr(term.to_raw_matrix()) for term in pencil.terms]
    return _sum_matrices(matrices, transforms, dtype, row_sums), row_sums


def _sum_grids(
    stencils: list[Stencil], transforms: list[Transform], dtype: Any, row_sums: Array
) -> SparseRows:
    """Every row gets an entry for every offset; edges that leave the grid have zero weight."""
    node_count = len(row_sums)
    offsets = np.unique(np.concatenate([stencil.flat_offsets for stencil in stencils]))
    padded_offsets = np.append(offsets, np.zeros(-len(offsets) % UNROLL, int))
    weights = np.empty((node_count, len(padded_offsets)), dtype)
    for stencil, transform in zip(stencils, transforms, strict=True):
        slots, overwrite = np.searchsorted(offsets, stencil.flat_offsets), stencil is stencils[0]
        map_row_ranges(
            _add_grid_lines, len(stencil.in_bounds), weights.size, stencil, transform, slots,
            overwrite, weights, row_sums,
        )  # fmt: skip
    # Rows near either end need separate patterns, in which no column index is out of bounds.
    first_rows = np.unique(np.append(0, -offsets % node_count))
    targets = first_rows[:, None] + padded_offsets
    in_bounds = (targets >= 0) & (targets < node_count)
    patterns = np.where(in_bounds, padded_offsets, 0).astype(np.uint32)
    indptr = np.arange(0, weights.size + 1, len(padded_offsets), dtype=np.uint64)
    pattern_starts = indptr[: len(first_rows)].repeat(np.diff(first_rows, append=node_count))
    return SparseRows(indptr[:-1], indptr[1:], weights.ravel(), patterns.ravel(), pattern_starts)


def _sum_matrices(
    matrices: list[SparseRows], transforms: list[Transform], dtype: Any, row_sums: Array
) -> SparseRows:
    lengths = np.sum([rows.end - rows.begin for rows in matrices], axis=0, dtype=np.int64)
    indptr = np.append(0, (lengths + -lengths % UNROLL).cumsum()).view(np.uint64)
    node_count, begin, capacity = len(row_sums), indptr[:-1], int(indptr[-1])
    columns = np.empty(capacity + PREFETCH_DISTANCE, np.uint32)
    out = SparseRows(begin, begin.copy(), np.empty(capacity, dtype), columns)
    # The first term needs no merging, so start with the largest.
    terms = sorted(zip(matrices, transforms, strict=True), key=lambda term: -len(term[0].weights))
    for rows, transform in terms:
        work = len(rows.weights)
        map_row_ranges(
            _add_matrix_rows, node_count, work, rows, transform, out, row_sums, row_offsets=begin
        )
    if (out.end - begin).sum() + UNROLL * node_count < 0.9 * capacity:
        map_row_ranges(_pack_rows, node_count, capacity, out, row_offsets=begin)
    return out


@kernel
def _transform_entry(entry: Any, transform: Transform) -> tuple[Any, bool]:
    """Return the entry's contribution, and whether it exceeds the drop threshold."""
    even_factor, odd_factor, drop_threshold = transform
    weight = even_factor * abs(entry.real) + odd_factor * entry
    return weight, abs(weight.real) + abs(weight.imag) > drop_threshold


@kernel
def _add_grid_lines(
    start: int, stop: int, stencil: Stencil, transform: Transform, slots: Array, overwrite: bool,
    weights: Array, row_sums: Array,
) -> None:  # fmt: skip
    """Read each map along a line, which vectorises, and transpose the tile while it is cached."""
    tile = np.empty((weights.shape[1], stencil.width), weights.dtype)
    for line in range(start, stop):
        tile[:] = 0
        for tap in range(len(slots)):
            first_pixel, entries = get_line_weights(stencil, line, tap)
            line_sums = row_sums[first_pixel:]
            tile_row = tile[slots[tap], first_pixel - line * stencil.width :]
            sign = stencil.signs[tap]
            for x in range(len(entries)):
                weight, is_kept = _transform_entry(sign * entries[x], transform)
                line_sums[x] += weight
                tile_row[x] = weight if is_kept else 0
        rows = weights[line * stencil.width :]
        for x in range(tile.shape[1]):
            for slot in range(len(tile)):
                rows[x, slot] = tile[slot, x] if overwrite else rows[x, slot] + tile[slot, x]


@kernel
def _add_matrix_rows(
    start: int, stop: int, source: SparseRows, transform: Transform, out: SparseRows,
    row_sums: Array,
) -> None:  # fmt: skip
    """Merge ``source`` into ``out``: add to the existing entries, and append the new ones."""
    column_slots = np.zeros(len(row_sums), np.uint32)
    for row in range(start, stop):
        if source.begin[row] == source.end[row]:
            continue
        begin = np.int64(out.begin[row])
        end = old_end = np.int64(out.end[row])
        for old_entry in range(begin, old_end):
            column_slots[out.columns[np.uint64(old_entry)]] = old_entry - begin
        row_sum = row_sums[row]
        for entry in range(source.begin[row], source.end[row]):
            column, slot = source.columns[entry], np.uint64(end)
            weight, is_kept = _transform_entry(source.weights[entry], transform)
            row_sum += weight
            if old_end > begin:
                candidate = np.uint64(min(begin + column_slots[column], old_end - 1))
                if out.columns[candidate] == column:
                    out.weights[candidate] += weight if is_kept else 0
                    continue
            out.columns[slot], out.weights[slot] = column, weight
            end += is_kept & (column != row)
        out.end[row], row_sums[row] = end, row_sum
        for padding in range(end, end + (begin - end) % UNROLL):
            out.columns[np.uint64(padding)], out.weights[np.uint64(padding)] = row, 0


@kernel
def _pack_rows(start: int, stop: int, rows: SparseRows) -> None:
    """Make the rows contiguous, so that hardware prefetching reads no unused capacity."""
    next_slot = np.int64(rows.begin[start])
    for row in range(start, stop):
        begin, length = np.int64(rows.begin[row]), np.int64(rows.end[row] - rows.begin[row])
        rows.begin[row], rows.end[row] = next_slot, next_slot + length
        for entry in range(begin, begin + length + -length % UNROLL):
            source, target = np.uint64(entry), np.uint64(next_slot)
            rows.columns[target] = rows.columns[source]
            rows.weights[target] = rows.weights[source]
            next_slot += 1
