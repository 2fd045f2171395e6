"""Compute and plot the results of the two papers."""

import io
from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from figureground.api.segment import segment
from figureground.api.shape import select_shape
from figureground.papers import scenes
from figureground.papers.junction_graphs import build_junction_graphs
from figureground.plot import charts
from figureground.runtime.arrays import Array
from figureground.segmentation.shapes.dual_graphs import dual_graphs
from figureground.spectral.angular import LAYER_ANGLE
from figureground.spectral.edgels import DIFFERENCES
from figureground.spectral.solver.embed import embed


def render_all_figures() -> dict[str, bytes]:
    """Return the content of each PNG file, by file name."""
    with rc_context({"axes.titlesize": 10}):
        figures = {
            "five-nodes": _plot_five_nodes(),
            "attraction-and-repulsion": _plot_attraction_and_repulsion(),
            "depth-order": _plot_depth_order(),
            "incoherent-ground": _plot_incoherent_ground(),
            "figure-7": _plot_coupling_sweep(scenes.shoe_and_rectangle()[0], (0, 0.1, 0.6, 1)),
            "figure-8": _plot_coupling_sweep(scenes.two_part_figure()[0], (0, 0.1, 0.15, 0.6)),
            "figure-9": _plot_coupling_sweep(
                scenes.two_bars()[0], (0, 0.1, 0.6, 0.8), DIFFERENCES[:1], "vertical"
            ),
        }
    files = {}
    for name, figure in figures.items():
        figure.savefig(content := io.BytesIO(), format="png", dpi=80)
        files[f"{name}.png"] = content.getvalue()
    return files


def _plot_five_nodes() -> Figure:
    attraction, order = scenes.five_nodes()
    figure, axes = charts.create_panels(3)
    charts.draw_image(axes[0], attraction, "A", cmap="RdBu_r", vmin=-1, vmax=1)
    charts.draw_image(axes[1], order, "R", cmap="RdBu_r")
    result = embed(attraction, 1, order)
    charts.phase_plane(result.vectors, axes=axes[2])
    axes[2].set_title(f"Phase plane, λ = {result.values[0]:.4f}")
    return figure


def _plot_attraction_and_repulsion() -> Figure:
    image, objects = scenes.stacked_squares(2)
    attraction, order = build_junction_graphs(image)
    figure, axes = charts.create_panels(6)
    charts.draw_image(axes[0], image, "Image", cmap="gray")
    charts.pixel_links(attraction, order, image.shape, (25, 38), axes[1:3])
    # The junctions span a degenerate eigenspace. Projecting a constant vector fixes the basis.
    junction_vectors = embed(0 * attraction, 2, order, LAYER_ANGLE).vectors
    repulsion_vector = junction_vectors @ junction_vectors.conj().sum(axis=0)
    combined_vector = embed(attraction, 1, order, LAYER_ANGLE).vectors
    charts.draw_vector(axes[3], repulsion_vector.reshape(image.shape), "Phase from R alone")
    charts.draw_vector(axes[4], combined_vector.reshape(image.shape), "Phase from A and R")
    charts.phase_plane(combined_vector, objects, axes[5])
    return figure


def _plot_depth_order() -> Figure:
    image, objects = scenes.stacked_squares(4)
    attraction, order = build_junction_graphs(image)
    vector = embed(attraction, 1, order / 20, LAYER_ANGLE).vectors
    figure, axes = charts.create_panels(4)
    charts.draw_image(axes[0], image, "Image", cmap="gray")
    charts.draw_vector(axes[1], vector.reshape(image.shape), "Phase from junctions alone")
    charts.phase_plane(vector, objects, axes[2])
    charts.layers(segment(image, cues="classic"), axes[3])
    axes[3].set_title("Layers, with every cue")
    return figure


def _plot_incoherent_ground() -> Figure:
    image, objects = scenes.incoherent_ground()
    attraction, order = build_junction_graphs(image)
    vector = embed(attraction, 1, order, LAYER_ANGLE).vectors
    figure, axes = charts.create_panels(4)
    charts.draw_image(axes[0], image, "Image", cmap="gray", vmin=0, vmax=1)
    second_vector = embed(attraction, 2).vectors[:, 1]
    charts.draw_vector(axes[1], second_vector.reshape(image.shape), "A alone: second vector")
    charts.draw_vector(axes[2], vector.reshape(image.shape), "Phase from A and R")
    charts.phase_plane(vector, objects, axes[3])
    return figure


def _plot_coupling_sweep(
    image: Array,
    couplings: Sequence[float],
    kernels: Sequence[ArrayLike] | None = None,
    orientation: str | None = None,
) -> Figure:
    figure, axes = charts.create_panels(len(couplings) + 2)
    embeddings = {t: embed(dual_graphs(image, t, kernels), 1 if t else 2) for t in couplings}
    charts.sweep(image, embeddings, axes[:-1])
    charts.draw_image(
        axes[-1], select_shape(image, orientation=orientation), "Selected shape", cmap="gray"
    )
    return figure
