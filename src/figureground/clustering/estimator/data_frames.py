"""pandas DataFrames of edges as input. pandas is not a dependency."""

import sys
import warnings
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from figureground.clustering.edge_columns import find_named_endpoints, find_named_weights
from figureground.spectral.matrices import Sparse


def is_data_frame(data: object) -> bool:
    """Return whether ``data`` is a DataFrame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def find_edge_columns(table: Any) -> list[int]:
    """Return the indices of the source, target and any weight column, or [] for other data.

    The endpoints have names such as "source" and "target", or are the only two text columns.
    """
    if not is_data_frame(table):
        return []
    names = [str(name) for name in table.columns]
    if names == [str(name) for name in table.index]:  # an adjacency table
        return []
    numeric = [column for column, dtype in enumerate(table.dtypes) if dtype.kind in "biuf"]
    text = [column for column, dtype in enumerate(table.dtypes) if dtype.kind == "O"]
    endpoints = find_named_endpoints(names) or (text if len(text) == 2 else [])
    # Fractional values are measurements, such as the start and end of an interval.
    if not endpoints or any(
        (table.iloc[:, column].dropna() % 1).any() for column in endpoints if column in numeric
    ):
        return []
    weights = [column for column in find_named_weights(names) if column not in endpoints]
    if len(weights) > 1:
        raise ValueError(
            f"each of {[names[column] for column in weights]} may be the weight; "
            "rename one to 'weight'"
        )
    unused = [column for column in numeric if column not in endpoints]
    if not weights and names == ["0", "1", "2"]:  # read from a file with no header
        weights = unused
    if unused and not weights:
        warnings.warn(
            f"every edge has weight 1; to use one of {[names[column] for column in unused]}, "
            "rename it to 'weight'",
            stacklevel=3,
        )
    return endpoints + weights


def convert_edge_table(table: Any, columns: list[int]) -> tuple[list[Any], Sparse]:
    """Return the node names by first occurrence, and the weights. Parallel edges are summed."""
    edges = table.iloc[:, columns]
    if not len(edges):
        raise ValueError("X has no edges")
    if (is_missing := edges.isna().to_numpy()).any():
        row, column = np.argwhere(is_missing)[0]
        raise ValueError(f"X has no {edges.columns[column]!r} in row {edges.index[row]}")
    indices, names = sys.modules["pandas"].factorize(edges.iloc[:, :2].to_numpy(object).ravel())
    weights = edges.iloc[:, 2].to_numpy(float) if len(columns) > 2 else np.ones(len(edges))
    matrix = coo_array((weights, (indices[::2], indices[1::2])), shape=(len(names),) * 2)
    return names.tolist(), matrix.tocsr()
