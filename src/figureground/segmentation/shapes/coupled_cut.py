"""The mask of one instance, from the region graph A coupled to its hyperedge as H'BH."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.shapes.contours import Edgels
from figureground.segmentation.shapes.instance import Window
from figureground.segmentation.shapes.poses import Poses
from figureground.segmentation.shapes.template import Template
from figureground.spectral.connectivity import label_connected_regions
from figureground.spectral.edgels import build_incidence
from figureground.spectral.pairs import build_pair_matrix
from figureground.spectral.pencil import build_pencil
from figureground.spectral.solver.embed import solve_pencil

#: The strength of the illusory edgels along the template's own outline.
_ILLUSORY_STRENGTH = 0.3
_OUTSIDE, _INSIDE = 0, 1


class CoupledCut:
    """Cuts instances out of one image's superpixels."""

    def __init__(self, superpixels: RegionAdjacency, edge_index: Array, edgels: Edgels) -> None:
        self._superpixel_map = superpixels.regions
        #: Edge maps of each edgel's normal times its strength.
        self._contours = np.zeros((2, *superpixels.regions.shape), np.complex64)
        index = superpixels.axis[edge_index], superpixels.before[edge_index]
        self._contours.reshape(2, -1)[index] = edgels.strength * edgels.normal

    def solve_mask(
        self, pose: Poses, template: Template, band_width: float, t: float
    ) -> tuple[Window, Array]:
        """Return a window of the image, and the instance's mask in it.

        The nodes are the superpixels within ``band_width`` pixels of the outline, split along it,
        and one node each for the rest of the inside and of the outside. The hyperedge b holds the
        edgels on the outline, signed by their direction. With B = bb', H'BH is (H'b)(H'b)'.
        """
        window, depth = render_depth(pose, template, self._superpixel_map.shape, band_width + 2)
        gradient_y, gradient_x = np.gradient(np.pad(depth, 1, "edge"))
        gradient = (gradient_x + 1j * gradient_y)[1:-1, 1:-1]
        slope = abs(gradient).clip(1e-9)
        # The slope converts the depth to pixels. It vanishes on the shape's medial axis.
        distance = depth / slope.clip(1 / (abs(pose.axis) * np.maximum(pose.aspect, 1)))
        is_inside, is_in_band = depth > 0, abs(distance) < band_width
        keys = np.where(is_in_band, 2 * self._superpixel_map[window] + 2, 0) + is_inside
        unique_keys, node_map = np.unique(keys, return_inverse=True)
        if len(unique_keys) < 3:
            return window, is_inside
        nodes = RegionAdjacency(node_map.astype(np.int32))

        def average_on_edges(values: Array) -> Array:
            return np.asarray((values.take(nodes.before) + values.take(nodes.after)) / 2)

        contour = nodes.sample_edge_maps(self._contours[:, window[0], window[1]])
        inward = average_on_edges(gradient / slope)
        is_illusory = is_inside.take(nodes.before) != is_inside.take(nodes.after)
        alignment = (np.exp(1j * np.angle(contour)) * inward.conj()).real ** 4
        closeness = (1 - (average_on_edges(distance) / band_width) ** 2).clip(0) ** 2
        membership = np.maximum(
            abs(contour) * alignment * closeness, _ILLUSORY_STRENGTH * is_illusory
        )
        hyperedge = membership * np.where(nodes.axis, inward.real, inward.imag)
        flux = (
            build_incidence(node_map.take([nodes.before, nodes.after]).T, nodes.count).T @ hyperedge
        )
        affinity = nodes.sum_by_border(
            (1 - abs(contour).clip(0, 1)) ** 4 * (1 - t * is_illusory) ** 4 + 1e-3
        )
        attraction = build_pair_matrix(nodes.pairs, affinity, nodes.count)
        boundary = np.outer(flux, flux) / abs(flux).sum().clip(1e-9)
        pencil = build_pencil([(1 - t + 1e-3) * attraction, (t + 1e-3) * boundary])
        # With a small t, the constant vector has the largest eigenvalue.
        vectors = solve_pencil(pencil, 2, method="dense").vectors
        projections = flux @ vectors
        is_member = (vectors * projections)[:, abs(projections).argmax()] > 0
        is_member[unique_keys <= _INSIDE] = unique_keys[unique_keys <= _INSIDE] == _INSIDE
        return window, _remove_islands(is_member[node_map], is_inside)


def render_depth(
    pose: Poses, template: Template, shape: tuple[int, ...], margin: float
) -> tuple[Window, Array]:
    """Return the window within ``margin`` pixels of the outline, and the template's depth in it."""
    outline, margin = pose.transform_points(template.points), margin + 0.2 * abs(pose.axis[0])
    rows, columns = (
        slice(max(int(values.min() - margin), 0), min(int(values.max() + margin) + 2, length))
        for values, length in zip((outline.imag, outline.real), shape, strict=True)
    )
    y, x = np.ogrid[rows, columns]
    return (rows, columns), template.compute_depth(pose.invert_points(x + 1j * y))


def _remove_islands(mask: Array, is_inside: Array) -> Array:
    """Invert each component of ``mask`` or its complement that mostly contradicts ``is_inside``."""
    component = label_connected_regions(mask.astype(np.int32))
    return np.asarray(np.bincount(component.ravel(), is_inside.ravel() - 0.5) > 0)[component]
