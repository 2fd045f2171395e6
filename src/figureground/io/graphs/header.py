"""The header of an edge list: whether there is one, and the role of each column."""

import re
import warnings
from typing import NamedTuple

import numpy as np

from figureground.clustering.edge_columns import (
    find_named_endpoints,
    find_named_weights,
    normalize_name,
)
from figureground.io.graphs.numeric_cells import is_number
from figureground.io.graphs.table import Table

_ROW_NUMBER_KEYS = {"id", "index", "edge", "edgeid", "row", "no", "nr"}
_MAX_TITLE_ROWS, _MAX_OPENING_LINES = 20, 100


class Columns(NamedTuple):
    """Column indices."""

    endpoints: list[int]  #: source and target
    weight: int | None


def list_opening_comments(table: Table) -> list[str]:
    """Return the comments near the top, which may name the columns or the type of graph."""
    return [text for text, number in table.comments.items() if number <= _MAX_OPENING_LINES]


def extract_header(table: Table, header: bool | None) -> list[str]:
    """Remove the header and any title above it. Return the column names, if any."""
    if header is not False:
        _drop_title(table)
    if len(first_row := table.get_row(0)) < 2:
        raise ValueError(f"{table.describe_row(0)} has one field; an edge needs two nodes")
    if header is None and not find_named_endpoints(first_row):
        for comment in list_opening_comments(table):  # NumPy and SNAP write the header as a comment
            names = comment.lstrip("#% \t").split(table.delimiter.strip() or None)
            if len(names) == len(first_row) and find_named_endpoints(names):
                return names
    if not (_has_header(table) if header is None else header):
        return []
    table.drop_rows(slice(1))
    return first_row


def find_columns(table: Table, names: list[str], weight: str | None) -> Columns:
    """Under a header, the weight is the column ``weight`` or else one with a weight's name."""
    if weight is not None and weight not in names:
        raise ValueError(f"no column is named {weight!r}; the header is {names or 'missing'}")
    if not names:
        if (field_count := len(table.get_row(0))) > 3:
            raise ValueError(
                f"{table.describe_row(0)} has {field_count:,} fields; keep source, target and "
                "weight, or name them in a header (and quote a weight that has a decimal comma)"
            )
        return Columns([0, 1], 2 if field_count == 3 else None)
    weight_columns = [names.index(weight)] if weight else find_named_weights(names)
    endpoints = find_named_endpoints(names) or _infer_endpoints(table, names, weight_columns)
    weight_columns = [column for column in weight_columns if column not in endpoints]
    if len(weight_columns) > 1:
        candidates = [names[column] for column in weight_columns]
        raise ValueError(f"each of {candidates} may be the weight; choose one with --weight")
    if weight_columns:
        return Columns(endpoints, weight_columns[0])
    if numeric_names := [
        name
        for column, (name, value) in enumerate(zip(names, table.get_row(0), strict=False))
        if normalize_name(name) and column not in endpoints and is_number(value)
    ]:
        message = f"every edge has weight 1; to use one of {numeric_names}, pass --weight"
        warnings.warn(message, stacklevel=4)
    return Columns(endpoints, None)


def _infer_endpoints(table: Table, names: list[str], weight_columns: list[int]) -> list[int]:
    """Return the first two columns, skipping one of row numbers or unrelated values."""
    keys = list(map(normalize_name, names))
    columns = [i for i, key in enumerate(keys) if not re.fullmatch(r"(unnamed\d+)?", key)]
    if len(columns) > 2:
        columns = [column for column in columns if column not in weight_columns]
    if len(columns) < 3:
        return columns if len(columns) == 2 else [0, 1]
    first, second, third = table.cells[:, columns[:3]].T
    has_row_numbers = keys[columns[0]] in _ROW_NUMBER_KEYS and np.bincount(first).max() == 1
    if np.isin(second, third).any() and (has_row_numbers or not np.isin(first, second).any()):
        return columns[1:3]
    if has_row_numbers:
        raise ValueError(f"the node columns of {names} are ambiguous; name them source and target")
    return columns[:2]


def _drop_title(table: Table) -> None:
    """Remove the rows above a header with named endpoints, unless they contain its nodes."""
    for header_index in range(min(len(table.cells), _MAX_TITLE_ROWS)):
        if endpoints := find_named_endpoints(names := table.get_row(header_index)):
            above, nodes = table.cells[:header_index], table.cells[header_index:, endpoints]
            edges = above[np.count_nonzero(above, axis=1) >= len(names)]
            if header_index and not np.isin(edges[:, endpoints], nodes).any():
                line_number = table.line_numbers[header_index]
                message = f"the lines above the header on line {line_number} are skipped as a title"
                warnings.warn(message, stacklevel=5)
                table.drop_rows(slice(header_index))
            return


def _has_header(table: Table) -> bool:
    """Return whether the first row is a header. Raise ``ValueError`` if that is ambiguous."""
    names, first_cells, body = table.get_row(0), table.cells[0], table.cells[1:]
    if not names[0] and len(names) > 2:
        return True  # the first column holds row numbers
    if len(names) == 3 and is_number(names[2]):
        return False
    body = body[~np.isin(body[:, :2], first_cells[:2]).all(axis=1)]  # skip repeated headers
    is_node = np.isin(first_cells[:2], body[:, :2])
    if find_named_endpoints(names):
        if len(names) > 2 or not is_node.all():
            return True
    elif find_named_weights(names) and len(names) > 2:
        return True
    elif not len(body) or is_node.any() or all(map(is_number, names)):
        return False
    else:
        is_numeric_column = table.match_cells(is_number, body[:50, : len(names)]).mean(axis=0) > 0.5
        is_text = [
            not is_number(x) and normalize_name(x) not in ("na", "nan", "null") for x in names
        ]
        is_column_name = is_numeric_column & np.array(is_text)
        if is_column_name[2:].any() or is_column_name[:2].all():
            return True
    raise ValueError(
        f"{table.describe_row(0)} may be a header or an edge; pass --header or --no-header"
    )
