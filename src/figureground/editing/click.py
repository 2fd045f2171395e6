"""One corrective click: the pixels that it can invert, as a graph, and their inversion."""

import numpy as np

from figureground.editing.graph import SceneGraph
from figureground.editing.kernels import (
    compute_path_costs,
    invert_connected_pixels,
    sum_coordinates,
)
from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import view_as_volume
from figureground.spectral.connectivity import label_components

#: A node is inverted if its probability of being incorrect exceeds this. It is above 0.5 because
#: too small a change needs only another click, whereas too large a change must be undone.
_MIN_PROBABILITY = 0.76
#: A fragment that a change would isolate joins it, if its area is below this fraction of the
#: change's area and its mean probability exceeds the second value.
_MAX_FRAGMENT_FRACTION, _MIN_FRAGMENT_PROBABILITY = 0.02, 0.1
#: If no node is probable enough, the error covers only a part of the clicked one. This times the
#: node's probability, plus the second value, is the fraction of it that is inverted.
_PARTIAL_SCALE, _MIN_PARTIAL_FRACTION = 0.7, 0.03


class Click:
    """A request to invert ``mask`` at ``point``, but at none of the pixels ``locked_points``.

    The mask splits each superpixel in two. The *nodes* are the parts that lie on the click's side
    of the mask, and are connected to it without entering a superpixel that has a locked pixel.
    """

    def __init__(self, scene: SceneGraph, mask: Array, point: Array, locked_points: Array) -> None:
        self.scene, self.mask, self.point, self.locked_points = scene, mask, point, locked_points
        superpixels, labels = scene.superpixels, scene.superpixels.regions
        #: Whether the click removes pixels from the mask.
        self.is_exclusion = bool(mask[tuple(point)])
        sums = np.zeros((superpixels.count + 1, 4))
        sum_coordinates(view_as_volume(labels), view_as_volume(mask), self.is_exclusion, sums)
        #: Each superpixel's pixel count on the click's side of the mask.
        self.same_side_size = sums[:-1, 0]
        self.locked_superpixels = labels[tuple(locked_points.T)]

        clicked = labels[tuple(point)]
        is_free = np.ones(superpixels.count, bool)
        is_free[self.locked_superpixels], is_free[clicked] = False, True
        before, after = mask.take(superpixels.before), mask.take(superpixels.after)
        is_same_side = (before == after) & (before == self.is_exclusion)
        is_open = np.zeros(len(superpixels.pairs), bool)
        is_open[superpixels.border[is_same_side]] = True
        is_open &= is_free[superpixels.pairs[:, 0]] & is_free[superpixels.pairs[:, 1]]
        components = label_components(superpixels.pairs[is_open], superpixels.count)
        is_node = components == components[clicked]
        node_index = is_node.cumsum() - 1
        #: Each node's superpixel, pixel count and centroid.
        self.nodes = np.flatnonzero(is_node)
        self.size = self.same_side_size[self.nodes].astype(np.float32)
        self.centroids = (sums[self.nodes, -labels.ndim :] / self.size[:, None]).astype(np.float32)
        self.clicked_node = int(node_index[clicked])

        borders = np.flatnonzero(is_open & is_node[superpixels.pairs[:, 0]])
        pairs = node_index[superpixels.pairs[borders]]
        sources, targets = pairs.T.ravel(), pairs[:, ::-1].T.ravel()
        order = sources.argsort(kind="stable")
        #: Each directed edge's two nodes, sorted by the first, and its border between superpixels.
        self.sources, self.targets = sources[order], targets[order]
        self.borders = np.tile(borders, 2)[order]
        self._row_starts = self.sources.searchsorted(np.arange(len(self.nodes) + 1))

    def measure_paths(self, edge_costs: Array, is_minimax: bool = False) -> Array:
        """Return each node's least sum, or least maximum, of ``edge_costs`` from the click."""
        costs = edge_costs.astype(np.float32)
        return compute_path_costs(
            self._row_starts, self.targets, costs, self.clicked_node, is_minimax
        )

    def find_connected_nodes(self, is_allowed: Array) -> Array:
        """Flag the clicked node, and the nodes that it reaches through ``is_allowed`` nodes."""
        return np.asarray(self.measure_paths(~is_allowed[self.targets], is_minimax=True) == 0)

    def correct_mask(self, probability: Array) -> Array:
        """Return the corrected mask, given each node's ``probability`` of being incorrect."""
        is_incorrect = self._select_nodes(probability)
        mask, clicked_probability = self._invert_nodes(is_incorrect), probability[self.clicked_node]
        if clicked_probability <= _MIN_PROBABILITY and is_incorrect.sum() <= 2:
            pixels = np.column_stack(
                np.unravel_index(np.flatnonzero(mask != self.mask), mask.shape)
            )
            distances = ((pixels - self.point) ** 2).sum(axis=1)
            fraction = _PARTIAL_SCALE * clicked_probability + _MIN_PARTIAL_FRACTION
            is_far = distances > np.quantile(distances, fraction)
            mask[tuple(pixels[is_far].T)] = self.is_exclusion
        return mask

    def _select_nodes(self, probability: Array) -> Array:
        is_selected = self.find_connected_nodes(probability > _MIN_PROBABILITY)
        remaining = ~(is_selected[self.sources] | is_selected[self.targets])
        pairs = np.column_stack([self.sources[remaining], self.targets[remaining]])
        fragment = label_components(pairs, len(self.nodes))
        area = np.bincount(fragment, self.size)
        is_small = area < _MAX_FRAGMENT_FRACTION * self.size[is_selected].sum()
        is_probable = (
            np.bincount(fragment, self.size * probability) > _MIN_FRAGMENT_PROBABILITY * area
        )
        return np.asarray(is_selected | (is_small & is_probable)[fragment])

    def _invert_nodes(self, is_incorrect: Array) -> Array:
        """Return the mask, inverted on the connected ``is_incorrect`` nodes around the click.

        The clicked node is always inverted. If it has locked pixels, only the pixels that are
        nearer to the click than to those are.
        """
        labels, clicked = self.scene.superpixels.regions, self.nodes[self.clicked_node]
        is_selected = np.zeros(self.scene.superpixels.count + 1, bool)
        is_selected[self.nodes[is_incorrect]] = is_selected[clicked] = True
        mask, start = self.mask.copy(), [0, *self.point.tolist()][-3:]
        invert_connected_pixels(view_as_volume(labels), is_selected, view_as_volume(mask), *start)
        if len(locked_points := self.locked_points[self.locked_superpixels == clicked]):
            from scipy.spatial import KDTree

            pixels = np.argwhere((labels == clicked) & (mask != self.mask))
            nearest = KDTree(np.vstack([self.point, locked_points])).query(pixels)[1]
            mask[tuple(pixels[nearest > 0].T)] = self.is_exclusion
        return mask
