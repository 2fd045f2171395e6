"""Lines that start with ``#`` or ``%``: comments, or edges from names such as ``% body fat``."""

import re

import numpy as np

from figureground.clustering.edge_columns import find_named_endpoints
from figureground.io.graphs.graph_file import GraphFile
from figureground.io.graphs.numeric_cells import is_number
from figureground.io.graphs.table import COMMENT_MARKERS, PLAIN_COMMENT, Table, split_lines

_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


def parse_table(file: GraphFile) -> Table:
    """Parse delimited text without its comments. Raise ``ValueError`` if a line may be either."""
    table = Table(file)
    if table.comments and (data_lines := _find_data_lines(table)):
        table = Table(file, data_lines)
    if len(table.cells):  # a spreadsheet quotes a comment that contains the delimiter
        rows = np.flatnonzero(~table.cells[:, 1:].any(axis=1))
        is_comment = table.match_cells(
            lambda x: x.startswith(COMMENT_MARKERS), table.cells[rows, 0]
        )
        if is_comment.any():
            table.drop_rows(rows[is_comment])
    return table


def _find_data_lines(table: Table) -> set[str]:
    """Return those of ``table.comments`` that are rows of the table."""
    rows = {line: _split_line(line, table.delimiter) for line in table.comments}
    rows = {line: row for line, row in rows.items() if len(row) > 1 and line[0] in COMMENT_MARKERS}
    if not rows:
        return set()
    field_counts = np.count_nonzero(table.cells, axis=1)
    min_width = field_counts[field_counts > 1].min(initial=table.cells.shape[1])
    row_shaped = [
        line
        for line, row in rows.items()
        if not len(table.cells) or min_width <= len(row) <= table.cells.shape[1]
    ]
    # In these, a word follows the marker directly, as in a hashtag.
    tagged = {line for line in rows if not PLAIN_COMMENT.match(line)}
    words = set(table.words)
    names = words.union(
        *(rows[line][1:] for line in row_shaped if line in tagged or len(rows[line][0]) > 1)
    )
    data_lines = {line for line in row_shaped if rows[line][0] in names}
    data_lines |= {line for line in tagged if len(rows[line][0]) == 1}
    data_lines |= {x for x in tagged.intersection(row_shaped) if find_named_endpoints(rows[x])}
    if _has_hashtag_names(table, [rows[line] for line in row_shaped if line in tagged]):
        data_lines |= tagged
    _reject_ambiguous_lines(table, {x: rows[x] for x in row_shaped if x not in data_lines}, words)
    return data_lines


def _reject_ambiguous_lines(table: Table, rows: dict[str, list[str]], words: set[str]) -> None:
    """Raise ``ValueError`` unless all these lines, which are shaped like edges, are comments."""
    if not rows:
        return
    has_numbered_nodes = _has_numbered_nodes(table)
    for line, row in rows.items():
        line_number = table.comments[line]
        is_opening = any(line_number < table.line_numbers[:1])
        if has_numbered_nodes:
            is_comment = not _SPREADSHEET_ERROR.fullmatch(row[0])
        elif is_opening and find_named_endpoints(table.get_row(0)):
            is_comment = True  # no edge precedes the header
        else:
            is_prose = is_opening or f"{table.delimiter} " in line
            is_comment = bool(PLAIN_COMMENT.match(line)) and _is_comment(row, words, is_prose)
        if not is_comment:
            raise ValueError(
                f"line {line_number}, {str(row)[:200]}, may be a comment or an edge; "
                "delete the comment, or put the node's name in double quotes"
            )


def _split_line(line: str, delimiter: str) -> list[str]:
    fields = [field.strip() for field in next(split_lines([line], delimiter))]
    while not fields[-1]:
        fields.pop()
    return fields


def _has_hashtag_names(table: Table, tagged_rows: list[list[str]]) -> bool:
    """Return whether a target starts with a marker too, or most sources do."""

    def is_hashtag(word: str) -> bool:
        return len(word) > 1 and word.startswith(COMMENT_MARKERS)

    return bool(tagged_rows) and bool(
        len(tagged_rows) > len(table.cells)
        or any(is_hashtag(row[1]) for row in tagged_rows)
        or table.match_cells(is_hashtag, table.cells[:, 1:2]).any()
    )


def _has_numbered_nodes(table: Table) -> bool:
    endpoints = table.cells[len(table.cells) > 1 :, :2]  # the first row may be a header
    return bool(endpoints.size and table.match_cells(is_number, endpoints).all())


def _is_comment(row: list[str], names: set[str], is_prose: bool) -> bool:
    """Return whether a plain comment that has as many fields as an edge is a comment anyway."""
    source = row[0].lstrip("#% \t")
    is_disabled_edge = row[0][0] == "#" and source in names
    if not source or is_disabled_edge or find_named_endpoints(row):
        return True
    return is_prose and row[1] not in names and not any(map(is_number, row[2:]))
