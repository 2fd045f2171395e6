"""Cluster a signed or directed network.

Writes node, cluster and phase as CSV, and a summary to standard error. Negative weights repel.
An edge from a to b puts a in front of b, and clusters are numbered from 0 at the back.

examples:
  figureground cluster edges.csv
  figureground cluster friends.tsv --undirected -k 4 -o clusters.csv
  figureground cluster games.csv --plot games.png
  figureground cluster ratings.csv --reverse --resolution 2 --confidence
"""

import argparse
import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

from figureground.apps.cli.common import (
    add_force_argument,
    parse_positive_integer,
    write_output_files,
)
from figureground.runtime.formatting import format_count

if TYPE_CHECKING:
    from figureground.clustering.pipeline import Clustering

_DIRECTION_DESCRIPTIONS = {
    "none": "undirected",
    "neighbours": "a nearest-neighbour graph, so direction is ignored",
    "ignored": "directed, but direction does not determine the clusters",
    "used": "directed, and direction determines the clusters",
}
_MAX_LISTED_SIZES, _MAX_LISTED_CYCLES = 12, 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "graph",
        type=Path,
        help="an edge list, an adjacency table, GraphML, GML, GEXF, Pajek, .mtx or SciPy .npz",
    )
    parser.add_argument(
        "-k",
        "--n-clusters",
        type=_parse_cluster_count,
        default="auto",
        metavar="K",
        help="the number of clusters (default: auto)",
    )
    parser.add_argument(
        "--resolution",
        type=float,
        default=1.0,
        metavar="FACTOR",
        help="a factor on the estimated number of clusters (default: 1)",
    )
    parser.add_argument(
        "--reverse",
        action="store_true",
        help="put each edge's target in front of its source, as for ratings or citations",
    )
    parser.add_argument(
        "--confidence",
        action="store_true",
        help="add a column with the probability of each node's cluster",
    )
    parser.add_argument(
        "--scores",
        action="store_true",
        help="add the score of each number of clusters tried to the summary",
    )
    parser.add_argument("--undirected", action="store_true", help="ignore the direction of edges")
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first line names the columns",
    )
    parser.add_argument(
        "--weight", metavar="NAME", help="the column or attribute that holds the weights"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument(
        "--plot",
        type=_parse_plot_path,
        metavar="FILE",
        help="plot the clusters, as .png, .svg or .pdf",
    )
    add_force_argument(parser)


def run(
    graph: Path,
    n_clusters: int | None,
    resolution: float,
    reverse: bool,
    confidence: bool,
    scores: bool,
    undirected: bool,
    header: bool | None,
    weight: str | None,
    output: Path | None,
    plot: Path | None,
    force: bool,
) -> None:
    from figureground.clustering.pipeline import cluster_network
    from figureground.io.graphs import read_graph
    from figureground.io.spreadsheet import format_csv

    node_names, weights = read_graph(graph, header=header, weight=weight)
    if undirected or reverse:
        weights = weights + weights.T if undirected else weights.T
    result = cluster_network(weights, n_clusters, resolution=resolution)
    columns = {
        "node": node_names,
        "cluster": result.labels.tolist(),
        "phase": result.phase.tolist(),
    }
    if confidence:
        columns["confidence"] = result.confidence.round(4).tolist()
    table = format_csv(tuple(columns), zip(*columns.values(), strict=True)).encode()
    files = {output: table} if output else {}
    if plot:
        files[plot] = _render_plot(result, node_names, plot.suffix[1:].lower())
    # Standard output carries either the table or the paths of the files, never both.
    with redirect_stdout(sys.stdout if output else sys.stderr):
        write_output_files(files, force)
    if not output:
        sys.stdout.buffer.write(table)
        sys.stdout.flush()
    print(_format_summary(result), file=sys.stderr)
    if scores:
        for count, score in result.scores.items():
            print(f"score of {format_count(count, 'cluster')}: {score:.4g}", file=sys.stderr)


def _format_summary(result: Clustering) -> str:
    import numpy as np

    weights, sizes = result.network.weights, np.bincount(result.labels).tolist()
    edge_count = weights.nnz // 2 if result.direction == "none" else weights.nnz
    sign_note = ", some negative" if weights.data.min(initial=0) < 0 else ""
    order_note = ", from back to front" if result.direction == "used" else ""
    size_list = ", ".join(f"{size:,}" for size in sizes[:_MAX_LISTED_SIZES])
    if len(sizes) > _MAX_LISTED_SIZES:
        size_list += ", ..."
    lines = [
        f"{len(result.labels):,} nodes and {edge_count:,} edges{sign_note}, "
        f"read as {_DIRECTION_DESCRIPTIONS[result.direction]}",
        f"{format_count(len(sizes), 'cluster')} of {size_list} nodes{order_note}",
    ]
    if isolated_count := len(result.labels) - len(result.connected_nodes):
        lines.append(f"isolated nodes: {isolated_count:,}")
    for cycle in result.cycles[:_MAX_LISTED_CYCLES]:
        lines.append("cycle of clusters: " + " > ".join(map(str, [*cycle, cycle[0]])))
    return "\n".join(lines)


def _render_plot(result: Clustering, node_names: list[str], file_format: str) -> bytes:
    from figureground.plot.network import plot_clusters

    phase = result.phase if result.direction == "used" or result.cluster_count == 1 else None
    figure = plot_clusters(result.network.weights, result.labels, phase, node_names)
    figure.savefig(buffer := io.BytesIO(), format=file_format, dpi=130)
    return buffer.getvalue()


def _parse_plot_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError(f"must end in .png, .svg or .pdf; got {text!r}")
    return Path(text)


def _parse_cluster_count(text: str) -> int | None:
    return None if text == "auto" else parse_positive_integer(text)
