"""A figure of a network's clusters and their order."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from figureground.runtime.arrays import Array
from figureground.spectral.contraction import contract_matrix
from figureground.spectral.matrices import Graph, Sparse, to_square_csr

_MAX_MATRIX_SIZE, _MAX_LABELLED_CLUSTERS, _MAX_LABELLED_NODES, _MAX_DRAWN_EDGES = 300, 12, 40, 150


def plot_clusters(
    weights: Graph, labels: ArrayLike, phase: ArrayLike | None = None, names: Sequence[str] = ()
) -> Figure:
    """Plot the (nodes, nodes) ``weights`` sorted by cluster, beside the graph of the clusters.

    Positive weights are blue and negative ones red. With each node's ``phase``, the front is at the
    top and arrows show the net flows. ``names`` label up to three members of each cluster.
    """
    matrix, labels = to_square_csr(weights, "weights"), np.asarray(labels)
    is_ordered = phase is not None and bool(np.any(phase))
    priority = np.asarray(phase) if is_ordered else abs(matrix).sum(axis=1)
    order = np.lexsort((-priority, -labels if is_ordered else labels))
    figure = Figure((11, 5.5), layout="constrained")
    _draw_sorted_matrix(figure.add_subplot(121), matrix, labels, order, names)
    sizes, captions = np.bincount(labels), []
    for cluster, size in enumerate(sizes.tolist()):
        members = order[labels[order] == cluster][:3]
        examples = [_truncate_name(names[node]) for node in members if names]
        captions.append(
            f"{size:,} nodes\n" + ", ".join(examples) + ", ..." * (0 < len(examples) < size)
        )
    cluster_weights = contract_matrix(matrix, labels).toarray()
    _draw_cluster_graph(figure.add_subplot(122), cluster_weights, sizes, captions, is_ordered)
    return figure


def _truncate_name(name: str) -> str:
    return name if len(name) <= 14 else name[:13] + "\N{HORIZONTAL ELLIPSIS}"


def _draw_sorted_matrix(
    axes: Axes, matrix: Sparse, labels: Array, order: Array, names: Sequence[str]
) -> None:
    node_count = len(order)
    bins = np.argsort(order) * min(node_count, _MAX_MATRIX_SIZE) // node_count
    image = contract_matrix(matrix, bins).toarray()
    limit = 1.2 * (np.quantile(abs(image[image != 0]), 0.9) if image.any() else 1)
    axes.imshow(image, "RdBu", vmin=-limit, vmax=limit, extent=(0, node_count, node_count, 0))
    boundaries = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
    if len(boundaries) > 2 * _MAX_LABELLED_CLUSTERS:
        boundaries = boundaries[:0]
    for boundary in boundaries[1:-1]:
        axes.axhline(boundary, color="0.3", linewidth=0.5)
        axes.axvline(boundary, color="0.3", linewidth=0.5)
    ticks, tick_labels = (boundaries[1:] + boundaries[:-1]) / 2, labels[order][boundaries[:-1]]
    axes.set_xticks(ticks, tick_labels)
    if names and node_count <= _MAX_LABELLED_NODES:
        row_names = [_truncate_name(names[node]) for node in order]
        axes.set_yticks(np.arange(node_count) + 0.5, row_names, fontsize=7, parse_math=False)
    else:
        axes.set_yticks(ticks, tick_labels)
    axes.tick_params(length=0)
    axes.set(title="Weights from row to column, sorted by cluster")


def _draw_cluster_graph(
    axes: Axes, weights: Array, sizes: Array, captions: list[str], is_ordered: bool
) -> None:
    """Draw the clusters in a column from back to front if ``is_ordered``, or else on a circle."""
    count = len(sizes)
    if is_ordered:
        centres = np.column_stack([np.zeros(count), np.linspace(-1.2, 1.2, count) * (count > 1)])
    else:
        angles = np.pi / 2 - 2 * np.pi * np.arange(count) / count
        centres = np.column_stack([np.cos(angles), np.sin(angles)]) * (count > 1)
    diameters = min(44, 260 / count ** (1 if is_ordered else 0.8)) * (sizes / sizes.max()) ** 0.35
    _draw_cluster_edges(axes, weights, centres, diameters, is_ordered)
    colours = colormaps["Set3"](np.arange(count) % 12)
    axes.scatter(
        centres[:, 0], centres[:, 1], diameters**2, colours, edgecolors="0.3", linewidths=0.5,
        zorder=2,
    )  # fmt: skip
    for cluster, (x, y) in enumerate(centres if count <= _MAX_LABELLED_CLUSTERS else ()):
        axes.text(x, y, str(cluster), ha="center", va="center")
        margin = diameters[cluster] / 2 + 4
        if is_ordered:
            offset, horizontal, vertical = (28, 0), "left", "center"
        elif y >= 0:
            offset, horizontal, vertical = (0, margin), "center", "bottom"
        else:
            offset, horizontal, vertical = (0, -margin), "center", "top"
        axes.annotate(
            captions[cluster], (x, y), offset, textcoords="offset points", fontsize=8,
            parse_math=False, bbox={"color": "white", "alpha": 0.7, "pad": 1}, ha=horizontal,
            va=vertical,
        )  # fmt: skip
    title = "Net flows, front at the top" if is_ordered else "Weights between clusters"
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), aspect=1, title=title)
    axes.set_axis_off()


def _draw_cluster_edges(
    axes: Axes, weights: Array, centres: Array, diameters: Array, is_ordered: bool
) -> None:
    """Red is a flow against the order if ``is_ordered``, or else a negative weight."""
    count = len(centres)
    values = np.maximum(weights - weights.T, 0) if is_ordered else np.triu(weights + weights.T, 1)
    strengths = abs(values) / (abs(values).max() or 1)
    for flat_index in np.argsort(strengths, axis=None)[-_MAX_DRAWN_EDGES:]:
        source, target = divmod(int(flat_index), count)
        if strengths[source, target] <= 0.1:
            continue
        is_red = source < target if is_ordered else values[source, target] < 0
        style = {
            "arrowstyle": "-|>" if is_ordered else "-", "color": "C3" if is_red else "C0",
            "linewidth": 0.3 + min(2.5, 30 / count) * strengths[source, target], "alpha": 0.6,
            "shrinkA": diameters[source] / 2, "shrinkB": diameters[target] / 2,
            "connectionstyle": f"arc3,rad={np.sign(source - target) * 0.5 * is_ordered}",
        }  # fmt: skip
        axes.annotate("", centres[target], centres[source], arrowprops=style, zorder=1)
