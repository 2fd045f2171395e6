"""Edge lists and adjacency tables."""

import re

import numpy as np
from scipy.sparse import csr_array

from figureground.clustering.edge_columns import SOURCE_KEYS, TARGET_KEYS, normalize_name
from figureground.io.graphs.builder import NamedGraph, build_weight_matrix
from figureground.io.graphs.comments import parse_table
from figureground.io.graphs.graph_file import GraphFile
from figureground.io.graphs.header import (
    Columns,
    extract_header,
    find_columns,
    list_opening_comments,
)
from figureground.io.graphs.numeric_cells import is_number, parse_weights
from figureground.io.graphs.table import Table
from figureground.runtime.arrays import Array, renumber_by_first_occurrence

#: For each column key, the pattern of the values that mark an edge as undirected.
_UNDIRECTED_VALUES = {"type": "undirected", "directed": "false|no|0"}
_UNDIRECTED_COMMENT = re.compile(r"\W*(undirected|sym)\b", re.IGNORECASE)


def read_delimited_text(file: GraphFile, header: bool | None, weight: str | None) -> NamedGraph:
    """Read an adjacency table or an edge list. Nodes are in order of first occurrence."""
    table = parse_table(file)
    if not len(table.cells):
        raise ValueError("it has no edges")
    if header is not False:
        if (labels := _find_adjacency_labels(table)) is not None:
            return _read_adjacency_table(table, labels)
        _reject_mismatched_labels(table)
    return _read_edge_list(table, header, weight)


def _read_edge_list(table: Table, header: bool | None, weight: str | None) -> NamedGraph:
    names = extract_header(table, header)
    if not len(table.cells):
        raise ValueError("it has a header but no edges")
    columns = find_columns(table, names, weight)
    _drop_repeated_headers(table, names, columns.endpoints)
    _validate_rows(table, len(names or table.get_row(0)), columns)
    endpoint_words = np.ascontiguousarray(table.cells[:, columns.endpoints])
    pairs = renumber_by_first_occurrence(endpoint_words)
    node_words = np.empty(pairs.max() + 1, int)
    node_words[pairs] = endpoint_words
    if columns.weight is None:
        weights = np.ones(len(pairs))
    else:
        weights = parse_weights(table, table.cells[:, columns.weight])
    matrix = build_weight_matrix(len(node_words), pairs, weights, _mark_undirected(table, names))
    return [table.words[word] for word in node_words.tolist()], matrix


def _find_adjacency_labels(table: Table) -> Array | None:
    """Return the first row's labels if the first column lists the same ones, or else None."""
    first_row, row_labels = np.trim_zeros(table.cells[0], "b"), table.cells[1:, 0]
    node_count = len(row_labels)
    # The corner cell may be empty, named or, as R writes it, omitted.
    if not 1 < node_count < table.cells.shape[1] or len(first_row) - node_count not in (0, 1):
        return None
    labels = first_row[-node_count:]
    if len(set(row_labels)) < node_count or set(row_labels) != set(labels):
        return None
    is_edge = len(first_row) == 3 and first_row[0] and is_number(table.words[first_row[2]])
    return None if is_edge else labels


def _reject_mismatched_labels(table: Table) -> None:
    """Reject what is nearly an adjacency table, such as one with a row of totals."""
    if len(table.cells) > 2 * table.cells.shape[1]:
        return
    column_labels = table.get_row(0)[1:]
    row_labels = [table.words[word] for word in table.cells[1:, 0]]
    shared = set(map(str.casefold, column_labels)) & set(map(str.casefold, row_labels))
    # pandas labels both the rows and the three columns of an edge list with numbers from 0.
    if len(shared) > 3 or sum(not is_number(label) for label in shared) > 1:
        unmatched = sorted(set(column_labels) ^ set(row_labels))[:10]
        raise ValueError(
            "it looks like an adjacency table, but its first row and first column must list each "
            f"name once; the unmatched names are {unmatched}"
        )


def _read_adjacency_table(table: Table, column_labels: Array) -> NamedGraph:
    table.drop_rows(slice(1))
    _validate_rows(table, len(column_labels) + 1, Columns([0], None))
    row_labels = table.cells[:, 0]
    column_order = np.argsort(column_labels)[np.argsort(np.argsort(row_labels))]
    cells = table.cells[:, 1 + column_order]
    np.fill_diagonal(cells, 0)  # the diagonal often holds a placeholder, such as a dash
    weights = parse_weights(table, cells)
    if not np.triu(cells).any() or not np.tril(cells).any():
        weights = weights + weights.T  # one triangle of a symmetric table
    return [table.words[word] for word in row_labels.tolist()], csr_array(weights)


def _drop_repeated_headers(table: Table, names: list[str], endpoints: list[int]) -> None:
    """Concatenated files repeat the header. Reject a different one, which may reorder columns."""
    keys = list(map(normalize_name, names))
    header_keys = SOURCE_KEYS | TARGET_KEYS | {keys[column] for column in endpoints if keys}

    def is_header_word(word: str) -> bool:
        return not word.isdigit() and normalize_name(word) in header_keys

    nodes = table.cells[:, endpoints]
    is_candidate = table.match_cells(is_header_word, nodes).all(axis=1)
    if not is_candidate.any():
        return
    is_repeat = np.zeros(len(nodes), bool)
    is_candidate &= ~np.isin(nodes, nodes[~is_candidate]).any(axis=1)
    for row in np.flatnonzero(is_candidate).tolist():
        row_keys = list(map(normalize_name, table.get_row(row)))
        is_repeat[row] = row_keys == keys
        if row and not is_repeat[row] and SOURCE_KEYS.intersection(row_keys):
            raise ValueError(
                f"{table.describe_row(row)} looks like a header, but differs from the first row; "
                "use the same columns throughout the file"
            )
    if is_repeat.all():
        raise ValueError("it has a header but no edges")
    table.drop_rows(is_repeat)


def _validate_rows(table: Table, field_count: int, columns: Columns) -> None:
    cells, (endpoints, weight) = table.cells, columns
    required = endpoints if weight is None else [*endpoints, weight]
    is_malformed = ~cells[:, required].all(axis=1) | cells[:, field_count:].any(axis=1)
    is_malformed |= table.match_cells(lambda word: "\n" in word, cells[:, endpoints]).any(axis=1)
    if is_malformed.any():
        raise ValueError(
            f"{table.describe_row(int(is_malformed.argmax()))} is malformed; "
            f"expected {field_count} non-empty fields, as in the first row"
        )


def _mark_undirected(table: Table, names: list[str]) -> Array:
    """Return a mask of the rows that an opening comment or a column declares undirected."""
    has_comment = any(map(_UNDIRECTED_COMMENT.match, list_opening_comments(table)))
    is_undirected = np.full(len(table.cells), has_comment)
    for column, name in enumerate(names):
        if pattern := _UNDIRECTED_VALUES.get(normalize_name(name)):
            match_value = re.compile(pattern, re.IGNORECASE).fullmatch
            is_undirected |= table.match_cells(match_value, table.cells[:, column])
    return is_undirected
