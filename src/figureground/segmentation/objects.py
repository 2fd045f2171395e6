"""Instance segmentation: signed cuts divide the foreground regions into objects."""

from typing import NamedTuple, Self

import numpy as np

from figureground.models.config import CutParameters, ModelConfig
from figureground.runtime.arrays import Array, sigmoid
from figureground.segmentation.agglomerate import agglomerate_regions, compute_mean_distances
from figureground.segmentation.baselines import label_attracting_components
from figureground.segmentation.confidence import compute_expected_iou
from figureground.segmentation.regions import Regions
from figureground.spectral.connectivity import label_components
from figureground.spectral.pairs import (
    RegionGraph,
    average_by_group,
    compute_squared_distances,
    find_unique_pairs,
    sum_by_group,
)
from figureground.spectral.signed_cuts import partition_signed_graph

#: This many of the largest parts are compared with each other even if they are not adjacent.
_FULLY_CONNECTED_COUNT = 80
#: Objects are added to the figure only if its expected IoU exceeds this.
_MIN_FIGURE_IOU = 0.25


class Objects(NamedTuple):
    labels: Array  #: per node: 0 for the background, or 1..m in order of prominence
    is_figure: Array  #: (m + 1,), indexed by label
    confidence: Array  #: (m,)

    @classmethod
    def from_groups(cls, group: Array, size: Array, is_figure: Array, confidence: Array) -> Self:
        """Number the groups with non-zero ``confidence``: figure first, then by area x confidence.

        ``group`` and ``size`` have one value per node; the others have one per group.
        """
        prominence = np.bincount(group, size, len(confidence)) * confidence
        kept = np.flatnonzero(prominence)
        kept = kept[np.lexsort((-prominence[kept], ~is_figure[kept]))]
        group_labels = np.zeros(len(prominence), np.int32)
        group_labels[kept] = np.arange(len(kept)) + 1
        return cls(group_labels[group], np.append(False, is_figure[kept]), confidence[kept])

    def select_nodes(self, node_indices: Array) -> Objects:
        """Return the objects of these nodes, renumbered so that no label is unused."""
        used, labels = np.unique(np.append(self.labels[node_indices], 0), return_inverse=True)
        return Objects(
            labels[:-1].astype(np.int32), self.is_figure[used], self.confidence[used[1:] - 1]
        )


def find_objects(
    regions: Regions,
    object_scores: Array,
    figure_scores: Array,
    embedding: Array,
    split_weight: float,
    config: ModelConfig,
) -> Objects:
    """Group ``regions`` into objects, given their foreground scores and instance ``embedding``.

    ``split_weight`` scales a border's logit relative to the squared distance in ``embedding``.
    """
    parameters, size = config.cuts, regions.size
    probability = np.maximum(object_scores, figure_scores).clip(0, 1)
    if not (is_foreground := probability > 0.5).any():
        return Objects(np.zeros(len(size), np.int32), np.zeros(1, bool), np.empty(0))
    vectors = embedding
    if embedding.size:
        # Regions on opposite sides of the figure's outline are unlikely to be one object.
        vectors = np.column_stack([embedding, np.sqrt(parameters.figure_weight) * figure_scores])
    group = np.zeros(len(size), np.int32)
    graph = _build_foreground_graph(regions, is_foreground, vectors, split_weight)
    group[is_foreground] = 1 + _partition_foreground(graph, size.sum(), config)

    is_figure = np.append(False, _select_figure_groups(group, figure_scores.clip(0, 1), size))
    cohesion = _compute_cohesion(group, embedding, size, parameters)
    confidence = average_by_group(group, probability, size) * cohesion
    confidence *= is_figure | (confidence > parameters.min_confidence)
    confidence[0] = 0
    return Objects.from_groups(group, size, is_figure, confidence)


def _select_figure_groups(group: Array, figure_scores: Array, size: Array) -> Array:
    """Select the groups 1.. with a mean score over 0.5, and those that raise the expected IoU."""
    area, figure_area = np.bincount(group, size), np.bincount(group, size * figure_scores)
    order = np.argsort(-figure_area[1:] / np.maximum(area[1:], 1), kind="stable") + 1
    union = figure_area.sum() + (area - figure_area)[order].cumsum()
    expected_iou = figure_area[order].cumsum() / union
    is_figure = figure_area > area / 2
    if expected_iou.max() > _MIN_FIGURE_IOU:
        is_figure[order[: expected_iou.argmax() + 1]] = True
    return is_figure[1:]


def _build_foreground_graph(
    regions: Regions, is_foreground: Array, vectors: Array, split_weight: float
) -> RegionGraph:
    """Pair sums are the border length and logit; region sums are the area and ``vectors``."""
    is_internal = is_foreground[regions.pairs].all(axis=1)
    strength = regions.strength[is_internal].clip(1e-3, 1 - 1e-3)
    length = regions.length[is_internal]
    return RegionGraph(
        (is_foreground.cumsum() - 1)[regions.pairs[is_internal]],
        np.column_stack([length, length * split_weight * np.log(strength / (1 - strength))]),
        np.column_stack([regions.size, vectors * regions.size[:, None]])[is_foreground],
    )


def _partition_foreground(graph: RegionGraph, image_area: float, config: ModelConfig) -> Array:
    """Return the object index of each node of ``graph``."""
    parameters, has_embedding = config.cuts, graph.region_sums.shape[1] > 1
    # Regions that almost certainly belong together become one node of the eigenproblems.
    premerge_height = float(sigmoid(np.array(parameters.premerge_logit)))
    part = agglomerate_regions(
        graph, lambda merged: sigmoid(_compute_split_logits(merged, parameters)), premerge_height
    ).cut(1)
    graph = graph.merge_regions(part)[0]
    size = graph.region_sums[:, 0]
    component = label_components(graph.pairs, len(size))
    if has_embedding:
        graph = _connect_largest_parts(graph)
    # An occluder may split an object in two, but parts with background between them rarely match.
    penalty = parameters.disconnection_penalty * np.not_equal(*component[graph.pairs.T])
    affinities = np.tanh(-(_compute_split_logits(graph, parameters) + penalty) / 2)
    if config.ablation == "cuts":
        group = label_attracting_components(graph.pairs, affinities, len(size))
    else:
        mass = size[graph.pairs].prod(axis=1)
        group = partition_signed_graph(graph.pairs, mass, affinities, len(size))
    if has_embedding:
        min_area = parameters.min_area_fraction * image_area
        group = _merge_small_regions(graph.merge_regions(group)[0], min_area, parameters)[group]
    return group.take(part)


def _compute_split_logits(graph: RegionGraph, parameters: CutParameters) -> Array:
    """Return the logit that each pair of ``graph`` lies in two different objects."""
    border_logits: Array = graph.pair_sums[:, 1] / np.maximum(graph.pair_sums[:, 0], 1e-9)
    if graph.region_sums.shape[1] == 1:
        return border_logits
    distances = compute_mean_distances(graph.region_sums, graph.pairs, slice(1, None))
    return np.asarray(border_logits + distances - parameters.distance_threshold)


def _connect_largest_parts(graph: RegionGraph) -> RegionGraph:
    """Add a pair, with no border, between each two of the largest nodes."""
    size = graph.region_sums[:, 0]
    largest = np.argsort(-size, kind="stable")[:_FULLY_CONNECTED_COUNT]
    extra_pairs = largest[np.column_stack(np.triu_indices(len(largest), 1))]
    source_index, target_index = np.concatenate([graph.pairs, extra_pairs]).T
    pairs, pair_index = find_unique_pairs(source_index, target_index, len(size))
    pair_sums = sum_by_group(pair_index[: len(graph.pairs)], graph.pair_sums, len(pairs))
    return RegionGraph(pairs, pair_sums, graph.region_sums)


def _merge_small_regions(graph: RegionGraph, min_area: float, parameters: CutParameters) -> Array:
    """Merge each node under ``min_area`` into its most similar neighbour; return the new labels.

    Embeddings blend along the outline between two objects, which leaves thin strips.
    """

    def compute_costs(merged: RegionGraph) -> Array:
        is_small = merged.region_sums[merged.pairs.T, 0].min(axis=0) < min_area
        logits = _compute_split_logits(merged, parameters)
        distance = np.maximum(logits + parameters.distance_threshold, 0)
        is_adjacent = merged.pair_sums[:, 0] > 0
        return np.where(is_small & is_adjacent, distance / (distance + 20), np.inf)

    return agglomerate_regions(graph, compute_costs).cut(1)


def _compute_cohesion(
    group: Array, embedding: Array, size: Array, parameters: CutParameters
) -> Array:
    """Return each group's expected IoU with the regions whose ``embedding`` is near its mean."""
    if not embedding.size:
        return np.ones(group.max() + 1)
    distances = compute_squared_distances(average_by_group(group, embedding, size), embedding)
    probabilities = sigmoid(parameters.distance_threshold - distances)
    return np.array(
        [compute_expected_iou(group == index, row, size) for index, row in enumerate(probabilities)]
    )
