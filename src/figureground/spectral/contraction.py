"""Graph contraction: each group of nodes becomes one node, and edge weights are summed."""

import numpy as np
from scipy.sparse import csr_array

from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.runtime.threads import map_row_ranges
from figureground.spectral.matrices import Sparse
from figureground.spectral.sparse_rows import SparseRows, get_entry, get_row_range


def contract_matrix(matrix: Sparse, groups: Array) -> Sparse:
    """Return X'WX, where X assigns node i to ``groups[i]``. Internal edges become self-loops."""
    groups = np.ascontiguousarray(groups, np.int32).ravel()
    rows = SparseRows.from_csr(matrix)
    return contract_rows(rows, matrix.nnz, groups, *list_group_members(groups))


def contract_rows(
    rows: SparseRows,
    work: int,
    groups: Array,
    group_starts: Array,
    members: Array,
    rotations: Array | None = None,
) -> Sparse:
    """Return X'WX, where X[i, groups[i]] is ``rotations[i]``, or 1 if ``rotations`` is None.

    ``group_starts`` and ``members`` come from ``list_group_members``. ``work`` estimates the
    number of entries, and determines the thread count.
    """
    group_count = len(group_starts) - 1
    dtype_template = np.empty(0, np.result_type(rows.weights, float))
    indptr = np.zeros(group_count + 1, np.int32)
    chunks = map_row_ranges(
        _contract_groups, group_count, work, rows, groups.view(np.uint32), group_starts, members,
        rotations, dtype_template, indptr[1:], row_offsets=group_starts,
    )  # fmt: skip
    data, indices = (np.concatenate(arrays) for arrays in zip(*chunks, strict=True))
    return csr_array((data, indices, indptr.cumsum(dtype=np.int32)), shape=(group_count,) * 2)


def list_group_members(groups: Array) -> tuple[Array, Array]:
    """Return ``(starts, members)``, where group g is ``members[starts[g]:starts[g + 1]]``."""
    starts = np.zeros(groups.max(initial=-1) + 3, np.uint32)
    members = np.empty(len(groups), np.uint32)
    _sort_members(groups.astype(np.int32, copy=False).view(np.uint32), starts, members)
    return starts[:-1], members


@kernel
def _sort_members(groups: Array, starts: Array, members: Array) -> None:
    """Counting sort of the nodes by group."""
    for group in groups:
        starts[group + 2] += 1
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for node in range(len(groups)):
        members[starts[groups[node] + 1]] = node
        starts[groups[node] + 1] += 1


@kernel
def _contract_groups(
    start: int, stop: int, rows: SparseRows, groups: Array, group_starts: Array, members: Array,
    rotations: Array | None, dtype_template: Array, row_lengths: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """Return the CSR data and indices of a range of groups, and write their ``row_lengths``."""
    capacity = 1
    for member in range(group_starts[start], group_starts[stop]):
        begin, end, _ = get_row_range(rows, members[member])
        capacity += int(np.int64(end - begin))
    capacity = min(capacity, (stop - start) * len(row_lengths) + 1)
    data, indices = np.empty(capacity, dtype_template.dtype), np.empty(capacity, np.int32)
    accumulator = np.zeros(len(row_lengths), dtype_template.dtype)
    last_visitor = np.zeros(len(row_lengths), np.int32)
    entry_count = 0
    for group in range(start, stop):
        row_start = entry_count
        for member in range(group_starts[group], group_starts[group + 1]):
            node = members[member]
            begin, end, cursor = get_row_range(rows, node)
            for entry in range(begin, end):
                # Branch-free: a branch would be mispredicted at every group boundary.
                column, weight = get_entry(rows, cursor, entry)
                target_group = groups[column]
                if rotations is None:
                    accumulator[target_group] += weight
                else:
                    inverse = np.float64(1) * rotations[node].conjugate()  # in double precision
                    accumulator[target_group] += inverse * weight * rotations[column]
                indices[np.uint64(entry_count)] = target_group
                entry_count += last_visitor[target_group] != group + 1
                last_visitor[target_group] = group + 1
        for slot in range(row_start, entry_count):
            data[slot] = accumulator[indices[slot]]
            accumulator[indices[slot]] = 0
        row_lengths[group] = entry_count - row_start
    return data[:entry_count], indices[:entry_count]
