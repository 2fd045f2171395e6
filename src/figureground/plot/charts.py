"""Plots of embeddings, graphs and layers.

Each public function draws on ``axes``, or on a new figure if that is None, and returns the figure.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from figureground.imaging.resize import get_middle_slice
from figureground.pipeline.overview import map_depth_to_colours
from figureground.pipeline.scene import Scene
from figureground.runtime.arrays import Array
from figureground.spectral.matrices import Graph, to_square_csr
from figureground.spectral.solver.result import Embedding

_DEPTH_COLORMAP = ListedColormap(map_depth_to_colours(np.arange(256)) / 255)


def phase_plane(
    vector: ArrayLike, groups: ArrayLike | None = None, axes: Axes | None = None
) -> Figure:
    """Plot a complex ``vector`` with one dot per node. Anticlockwise is nearer.

    The dots are coloured by ``groups`` (one number per node), or by phase if that is None.
    """
    figure, (axes,) = _get_or_create_panels(1, [axes] if axes else None)
    points = np.ravel(vector) / np.abs(vector).max()
    colours = np.angle(points) if groups is None else np.ravel(groups)
    axes.plot(np.cos(angle := np.linspace(0, 2 * np.pi)), np.sin(angle), color="0.85", zorder=0)
    axes.axhline(0, color="0.85", zorder=0)
    axes.axvline(0, color="0.85", zorder=0)
    # Thousands of nodes can coincide, so draw only the topmost dot at each position.
    indices = np.sort(len(points) - 1 - np.unique(points[::-1].round(3), return_index=True)[1])
    axes.scatter(
        points.real[indices], points.imag[indices], 40, colours[indices], cmap=_DEPTH_COLORMAP,
        vmin=colours.min(), vmax=colours.max(), edgecolors="0.3", linewidths=0.3,
    )  # fmt: skip
    axes.set_aspect(1)
    _set_title(axes, "Phase plane")
    return figure


def eigenvectors(
    embedding: Embedding, shape: tuple[int, int], axes: Sequence[Axes] | None = None
) -> Figure:
    """Plot each eigenvector as an image of ``shape``: its values if real, its phase if complex."""
    figure, axes = _get_or_create_panels(len(embedding.values), axes)
    for panel, value, vector in zip(axes, embedding.values, embedding.vectors.T, strict=True):
        draw_vector(panel, vector.reshape(shape), f"λ = {value:.4f}")
    return figure


def pixel_links(
    attraction: Graph,
    order: Graph,
    shape: tuple[int, int],
    pixel: tuple[int, int],
    axes: Sequence[Axes] | None = None,
) -> Figure:
    """Plot the edge weights of ``pixel`` (row, column) in two graphs on an image of ``shape``.

    In the ``order`` panel, ``pixel`` is in front of the red pixels and behind the blue ones.
    """
    figure, axes = _get_or_create_panels(2, axes)
    matrices = {
        "Attraction": to_square_csr(attraction, "attraction"),
        "Repulsion": to_square_csr(order, "order", skew=True),
    }
    for panel, (title, matrix) in zip(axes, matrices.items(), strict=True):
        row = matrix[[np.ravel_multi_index(pixel, shape)]].toarray().reshape(shape)
        limit = abs(row).max() or 1
        draw_image(panel, row, title, cmap="RdBu_r", vmin=-limit, vmax=limit)
        panel.plot(*pixel[::-1], "+", color="gold")
    return figure


def layers(scene: Scene, axes: Axes | None = None) -> Figure:
    """Plot a scene's layers, or those of a volume's middle slice."""
    figure, (axes,) = _get_or_create_panels(1, [axes] if axes else None)
    draw_image(
        axes, get_middle_slice(scene.layers), "Layers: lighter is nearer", cmap=_DEPTH_COLORMAP
    )
    return figure


def sweep(
    image: ArrayLike, embeddings: Mapping[float, Embedding], axes: Sequence[Axes] | None = None
) -> Figure:
    """Plot ``image``, then the last eigenvector of ``embeddings[t]`` for each t."""
    figure, axes = _get_or_create_panels(1 + len(embeddings), axes)
    pixels = np.asarray(image)
    draw_image(axes[0], pixels, "Image", cmap="gray")
    for panel, (t, embedding) in zip(axes[1:], embeddings.items(), strict=True):
        last_vector = embedding.vectors[:, -1].reshape(pixels.shape[:2])
        draw_vector(panel, last_vector, f"t = {t:g}, λ = {embedding.values[-1]:.3f}")
    return figure


def draw_vector(axes: Axes, vector: Array, title: str) -> None:
    if np.iscomplexobj(vector):
        is_negligible = abs(vector) <= 1e-9 * abs(vector).max()
        draw_image(
            axes, np.ma.masked_where(is_negligible, np.angle(vector)), title, cmap=_DEPTH_COLORMAP
        )
    else:
        centre = np.median(vector)
        limit = max(abs(vector - centre).max(), 1e-3 * abs(centre))
        draw_image(axes, vector - centre, title, cmap="RdBu_r", vmin=-limit, vmax=limit)


def draw_image(axes: Axes, image: Array, title: str, **style: Any) -> None:
    axes.imshow(image, interpolation="nearest", **style)
    _set_title(axes, title)


def _set_title(axes: Axes, title: str) -> None:
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, y=1)  # an explicit y skips Matplotlib's slow automatic placement


def create_panels(count: int) -> tuple[Figure, list[Axes]]:
    """Return a new figure and its ``count`` axes, at most six per row."""
    rows, columns = -(-count // 6), min(count, 6)
    figure = Figure((2.3 * columns, 2.5 * rows))
    # Fixed margins: a layout engine would draw everything twice.
    grid = figure.add_gridspec(
        rows, columns, left=0.02 / columns, right=1 - 0.02 / columns, bottom=0.02 / rows,
        top=1 - 0.12 / rows, wspace=0.04, hspace=0.16,
    )  # fmt: skip
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def _get_or_create_panels(count: int, axes: Sequence[Axes] | None) -> tuple[Figure, Sequence[Axes]]:
    return create_panels(count) if axes is None else (cast(Figure, axes[0].figure), axes)
