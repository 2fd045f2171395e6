"""``read_graph``: dispatch on the file's suffix."""

import unicodedata
import warnings
from collections import defaultdict
from os import PathLike
from pathlib import Path

from figureground.io.graphs.builder import GraphBuilder, NamedGraph
from figureground.io.graphs.edge_list import read_delimited_text
from figureground.io.graphs.gml import parse_gml
from figureground.io.graphs.graph_file import GraphFile, get_format_suffix
from figureground.io.graphs.matrix_formats import read_matrix_market, read_npz
from figureground.io.graphs.pajek import parse_pajek
from figureground.io.graphs.xml_formats import parse_gexf, parse_graphml
from figureground.runtime.errors import wrap_read_errors

_FORMAT_NAMES = {
    ".npz": "a SciPy sparse matrix", ".mtx": "Matrix Market", ".mm": "Matrix Market",
    ".graphml": "GraphML", ".gexf": "GEXF", ".gml": "GML", ".net": "Pajek", ".paj": "Pajek",
}  # fmt: skip
_MATRIX_READERS = {"a SciPy sparse matrix": read_npz, "Matrix Market": read_matrix_market}
_PARSERS = {"GraphML": parse_graphml, "GEXF": parse_gexf, "GML": parse_gml, "Pajek": parse_pajek}


def read_graph(
    path: str | PathLike[str], *, header: bool | None = None, weight: str | None = None
) -> NamedGraph:
    """Read a graph file, and return ``node_names, weights``.

    Parameters
    ----------
    path
        A GraphML, GEXF, GML, Pajek, Matrix Market or SciPy ``.npz`` file. A file with any other
        suffix is an edge list or an adjacency table. All but ``.npz`` may be compressed.
    header
        Whether the first row of an edge list names its columns. Detected by default.
    weight
        The column or edge attribute that holds the weights.

    Returns
    -------
    node_names
        A list of distinct strings.
    weights
        A (nodes, nodes) CSR array: ``weights[j, k]`` is the summed weight of the edges from node j
        to node k. An undirected edge counts in both directions.

    Raises
    ------
    ValueError
        If the file is malformed, is ambiguous or exceeds a size limit.
    """
    path = Path(path)
    format_name = _FORMAT_NAMES.get(get_format_suffix(path), "an edge list")
    with wrap_read_errors(path, format_name):
        file = GraphFile(path)
        if format_name in _MATRIX_READERS:
            return _MATRIX_READERS[format_name](file)
        if format_name in _PARSERS:
            _PARSERS[format_name](file, builder := GraphBuilder(weight))
            node_names, weights = builder.build_graph()
        else:
            node_names, weights = read_delimited_text(file, header, weight)
    _warn_about_similar_names(node_names)
    return node_names, weights


def _warn_about_similar_names(node_names: list[str]) -> None:
    keys = [unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in node_names]
    if len(set(keys)) == len(keys):
        return
    names_by_key = defaultdict(list)
    for name, key in zip(node_names, keys, strict=True):
        names_by_key[key].append(name)
    groups = [" and ".join(map(repr, names)) for names in names_by_key.values() if len(names) > 1]
    remainder = f", and {len(groups) - 3:,} more" if len(groups) > 3 else ""
    warnings.warn(
        "names that differ only by case or form are separate nodes: "
        f"{'; '.join(groups[:3])}{remainder}",
        stacklevel=3,
    )
