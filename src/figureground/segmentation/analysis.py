"""From evidence to the hierarchy, the figure, objects and depth, at the working size."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from figureground.models.config import MergeParameters, ModelConfig
from figureground.runtime.arrays import Array, sigmoid
from figureground.runtime.threads import run_parallel_pair
from figureground.runtime.timing import time_stage
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.baselines import score_regions_independently
from figureground.segmentation.depth import SuperpixelDepth, solve_superpixel_depth
from figureground.segmentation.evidence import Evidence
from figureground.segmentation.figure import solve_foreground_scores
from figureground.segmentation.hierarchy import EmbeddedSuperpixels, Hierarchy
from figureground.segmentation.maps import average_maps_by_region
from figureground.segmentation.objects import Objects, find_objects
from figureground.segmentation.regions import Regions
from figureground.segmentation.tree import MergeTree


class Draft(NamedTuple):
    """The hierarchy before the objects are known, with its regions and default segments."""

    hierarchy: Hierarchy
    regions: Regions
    segments: Regions


class Foreground(NamedTuple):
    """Each array has one value or row per superpixel."""

    objects: Objects
    figure_scores: Array  #: from the figure eigenvector: about 1 in the figure, and 0 elsewhere
    figure_probability: Array  #: from the cues alone
    instance_embedding: Array


def build_draft(
    evidence: Evidence, embedded: EmbeddedSuperpixels, parameters: MergeParameters
) -> Draft:
    with time_stage("hierarchy"):
        hierarchy = Hierarchy(evidence, embedded, parameters)
        return Draft(hierarchy, *hierarchy.build_region_graphs(hierarchy.build_tree()))


@dataclass(frozen=True, eq=False)
class Analysis:
    """The stages that follow the ``draft``. Each is computed on first access."""

    evidence: Evidence  #: including the results of its segment cues
    embedded: EmbeddedSuperpixels
    draft: Draft
    parameters: MergeParameters
    config: ModelConfig

    @cached_property
    def foreground(self) -> Foreground:
        with time_stage("objects"):
            return self._solve_foreground()

    @cached_property
    def tree(self) -> MergeTree:
        """The final hierarchy, in which no default segment crosses the outline of an object."""
        object_labels = self.foreground.objects.labels
        with time_stage("objects"):
            return self.draft.hierarchy.build_tree(object_labels)

    @cached_property
    def depth(self) -> SuperpixelDepth:
        tree = self.tree
        with time_stage("order"):
            regions, segments = self.draft.hierarchy.build_region_graphs(tree)
            return solve_superpixel_depth(
                self.evidence, regions, segments, self.parameters, self.config
            )

    def _solve_foreground(self) -> Foreground:
        evidence, regions = self.evidence, self.draft.regions
        superpixels, region = regions.superpixels, regions.superpixel_region
        logit_maps = evidence.figure, evidence.objects
        logits, embeddings = run_parallel_pair(
            lambda: [_sum_logits(superpixels, maps) for maps in logit_maps],
            lambda: average_maps_by_region(superpixels, *evidence.instance_embeddings),
        )
        figure_logits, object_logits = logits
        embedding = np.hstack([np.empty((superpixels.count, 0)), *embeddings])
        figure_scores = object_scores = self._score_regions(figure_logits)
        if evidence.objects:
            object_scores = self._score_regions(np.maximum(object_logits, figure_logits))
        objects = find_objects(
            regions,
            object_scores,
            figure_scores,
            regions.compute_means(embedding),
            self.parameters.object_split_weight,
            self.config,
        )
        return Foreground(
            objects.select_nodes(region), figure_scores[region], sigmoid(figure_logits), embedding
        )

    def _score_regions(self, superpixel_logits: Array) -> Array:
        logits = self.draft.regions.compute_means(superpixel_logits)
        if self.config.ablation == "figure":
            return score_regions_independently(logits)
        return solve_foreground_scores(self.draft.regions, logits, self.config.figure)


def _sum_logits(superpixels: RegionAdjacency, maps: tuple[Array, ...]) -> Array:
    """Return the sum of each superpixel's means of ``maps``, or -30 if ``maps`` is empty."""
    if not maps:
        return np.full(superpixels.count, -30.0)
    means = average_maps_by_region(superpixels, *(logits[..., None] for logits in maps))
    return np.asarray(np.hstack(means).sum(axis=1))
