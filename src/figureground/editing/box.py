"""The input of the perceptron that predicts whether each region is part of a box's subject.

The weights depend on the order of the columns. Logarithms, roots and factors only scale each to a
range of about 1.
"""

import numpy as np

from figureground.editing.graph import SceneGraph, sample_by_weight, stack_features
from figureground.runtime.arrays import Array
from figureground.segmentation.regions import Regions
from figureground.spectral.pairs import (
    average_by_group,
    compute_squared_distances,
    find_first_members,
)

#: A box may enclose something that the default cut does not separate, so the cut is this fine.
_MIN_REGION_COUNT = 1400
#: The number of regions, sampled by area, that represent the inside of a box; and its surround.
_SAMPLE_COUNT = 64


class BoxGraph:
    """The regions from which a box selects. Arrays have a value or a row for each region."""

    def __init__(self, scene: SceneGraph) -> None:
        cut = scene.tree.cut(max(scene.regions.max() + 1, _MIN_REGION_COUNT))
        # With seeds, an object's outline need not follow the tree.
        region = np.unique(cut.astype(np.int64) << 32 | scene.objects, return_inverse=True)[1]
        self.regions = Regions.from_superpixels(
            scene.superpixels, region.astype(np.int32), scene.merge_heights
        )
        representatives = find_first_members(region)
        self._is_object = scene.objects[representatives] > 0
        self._instances = np.unique(scene.instances[representatives], return_inverse=True)[1]
        self._embeddings, self._colours, self._phase, self._figure_score = (
            self.regions.compute_means(values).astype(np.float32)
            for values in (scene.embeddings, scene.colours, scene.phase, scene.figure_score)
        )

    def compute_features(self, box: Array) -> Array:
        """Return a float32 matrix with a row for each region. ``box`` is (2 corners, axes)."""
        regions, instances, sides = self.regions, self._instances, box[1] - box[0]
        centroids, starts, stops = regions.superpixels.extents
        overlap = (np.minimum(stops, box[1]) - np.maximum(starts, box[0])).clip(0)
        inside_fraction = regions.compute_means((overlap / (stops - starts)).prod(axis=1))
        # Positions run from -1 to 1 inside the box, and areas are relative to the box's area.
        position = regions.compute_means(2 * (centroids + 0.5 - box[0]) / sides - 1)
        radius = abs(position).max(axis=1)
        inner_area = regions.size * inside_fraction / sides.prod()
        outer_area = regions.size * (1 - inside_fraction) / sides.prod() / (1 + (radius / 2) ** 4)
        inner, outer = (sample_by_weight(area, _SAMPLE_COUNT) for area in (inner_area, outer_area))

        # (regions, samples) similarities give the similar area inside the box and around it.
        distances = [self._compute_embedding_distances(samples) for samples in (inner, outer)]
        inner_similarity, outer_similarity = (
            1 / (1 + np.exp(np.minimum(distance, 20) - 3)) for distance in distances
        )
        similar_inside = inner_similarity.mean(axis=1) * inner_area.sum()
        similar_outside = outer_similarity.mean(axis=1) * outer_area.sum()
        colour_inside = self._compute_colour_density(inner) * inner_area.sum()
        colour_outside = self._compute_colour_density(outer) * outer_area.sum()

        # A sample fits the box if the regions similar to it reach every side and stop there.
        side_proximity = np.hstack([position[inner], -position[inner]]).clip(0, 1)
        coverage = (inner_similarity[inner, :, None] * side_proximity).max(axis=1).mean(axis=1)
        containment = (similar_inside / (similar_inside + 2 * similar_outside + 0.05))[inner]
        fit = coverage**2 * containment
        best_weights = (fit / (fit.max() + 1e-9)) ** 8  # a soft argmax
        best_weights /= best_weights.sum() + 1e-9
        best_similarity = inner_similarity @ best_weights
        # Contained samples that differ from the best fit indicate a second object in the box.
        residual = (1 - best_similarity[inner]) * containment**2
        area_fraction = regions.size / regions.size.sum()
        box_iou = self._compute_box_ious(box)[instances]
        columns = [
            self._is_object,
            self._figure_score,
            np.log(area_fraction * 1000 + 0.01) / 3,
            np.sqrt(np.bincount(instances, area_fraction))[instances],
            self._embeddings.size > 0,
            self._average_neighbours(inside_fraction),
            inner_similarity @ residual / _SAMPLE_COUNT * 4,
            best_similarity[inner].mean(),
            np.tanh(3 * (self._phase - self._phase[outer].mean())),
            np.tanh(3 * (self._phase - self._phase[inner] @ best_weights)),
            np.log(distances[0] @ best_weights + 0.3) / 2,
            inside_fraction,
            np.minimum(radius, 2),
            np.minimum(np.linalg.norm(position, axis=1) / np.sqrt(len(sides)), 2),
            np.sqrt(similar_inside),
            np.log((similar_inside + 0.01) / (similar_outside + 0.01)) / 2,
            np.sqrt(colour_inside),
            np.log((colour_inside + 0.01) / (colour_outside + 0.01)) / 2,
            best_similarity,
            fit.max(),
            average_by_group(instances, inside_fraction, regions.size)[instances],
            box_iou,
            (box_iou / (box_iou.max() + 1e-9)) ** 4,
        ]
        return stack_features(columns, len(regions))

    def _compute_embedding_distances(self, samples: Array) -> Array:
        """Return squared distances, (regions, samples). With no embedding, compare instances."""
        if not self._embeddings.size:
            return np.asarray(12.0 * (self._instances[:, None] != self._instances[samples]))
        return compute_squared_distances(self._embeddings, self._embeddings[samples])

    def _compute_colour_density(self, samples: Array) -> Array:
        """Return a kernel density estimate of each region's colour among ``samples``."""
        distances = compute_squared_distances(self._colours, self._colours[samples])
        return np.asarray((1 / (1 + 150 * distances) ** 2).mean(axis=1))

    def _average_neighbours(self, values: Array) -> Array:
        """Return the mean of ``values`` over each region's neighbours, by border length."""
        pairs, length = self.regions.pairs, np.tile(self.regions.length, 2)
        source, target = pairs.T.ravel(), pairs[:, ::-1].T.ravel()
        sums = np.bincount(source, length * values[target], len(values))
        return sums / (np.bincount(source, length, len(values)) + 1e-9)

    def _compute_box_ious(self, box: Array) -> Array:
        """Return the IoU of ``box`` with each instance's bounding box."""
        _, starts, stops = self.regions.superpixels.extents
        instance = self._instances[self.regions.superpixel_region]
        low, high = np.full((2, instance.max() + 1, box.shape[1]), [[[np.inf]], [[0]]])
        for axis in range(box.shape[1]):
            np.minimum.at(low[:, axis], instance, starts[:, axis].astype(float))
            np.maximum.at(high[:, axis], instance, stops[:, axis].astype(float))
        intersection = (np.minimum(high, box[1]) - np.maximum(low, box[0])).clip(0).prod(axis=1)
        union = (high - low).prod(axis=1) + (box[1] - box[0]).prod() - intersection
        return np.asarray(intersection / union)
