"""Every instance of a template: propose poses, refine and rank them, and cut out their masks."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from figureground.runtime.arrays import Array
from figureground.runtime.threads import run_parallel_pair
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.hierarchy import REGION_HEIGHT
from figureground.segmentation.shapes.contours import (
    Edgels,
    compute_border_strength,
    extract_border_edgels,
    extract_gradient_edgels,
)
from figureground.segmentation.shapes.coupled_cut import CoupledCut
from figureground.segmentation.shapes.instance import Instance
from figureground.segmentation.shapes.matching import EdgelMatcher
from figureground.segmentation.shapes.poses import Poses
from figureground.segmentation.shapes.proposals import (
    MIN_RADIUS,
    propose_edgel_pair_poses,
    propose_region_poses,
    propose_stretched_poses,
)
from figureground.segmentation.shapes.scoring import rank_instances
from figureground.segmentation.shapes.template import Template
from figureground.segmentation.strength import DEFAULT_HEIGHT
from figureground.segmentation.tree import MergeTree
from figureground.spectral.connectivity import label_components

#: Candidate regions come from the hierarchy at these heights, and from the contours that are
#: closed at these strengths.
_CUT_HEIGHTS, _CLOSING_STRENGTHS = (REGION_HEIGHT, DEFAULT_HEIGHT, 0.1, 0.2, 0.35, 0.7), (0.3, 0.6)
#: The number of best poses whose sides are moved.
_STRETCHED_COUNT = 50
#: The number of best poses that are refined and scored for each requested instance.
_POSES_PER_INSTANCE = 500


class TemplateSearch:
    """The stages of the search for ``template`` in one image. ``contours`` are edge maps."""

    def __init__(
        self,
        pixels: Array,
        superpixels: RegionAdjacency,
        contours: Array,
        tree: MergeTree,
        template: Template,
    ) -> None:
        self.superpixels, self.template = superpixels, template
        strength = compute_border_strength(superpixels, contours, tree)
        borders, gradient_edgels = run_parallel_pair(
            lambda: extract_border_edgels(superpixels, strength),
            lambda: extract_gradient_edgels(pixels),
        )
        edge_index, border_edgels = borders
        self._coupled_cut = CoupledCut(superpixels, edge_index, border_edgels)
        fields = zip(border_edgels, gradient_edgels, strict=True)
        self.matcher = EdgelMatcher(Edgels(*map(np.concatenate, fields)), superpixels.regions.shape)
        #: Partitions of the superpixels, whose parts are the candidate regions.
        self.cuts = [tree.cut(tree.count_regions_above(height)) for height in _CUT_HEIGHTS]
        self._partitions = [cut[superpixels.regions] for cut in self.cuts[:2]]
        self.cuts += [
            label_components(superpixels.pairs[strength < threshold], superpixels.count)
            for threshold in _CLOSING_STRENGTHS
        ]

    def find_instances(
        self, t: float, min_score: float, max_count: int | None
    ) -> Iterator[Instance]:
        """Yield at most ``max_count`` instances, by descending score."""
        poses = Poses.from_parts(self.propose_region_poses(), self.propose_edgel_pair_poses())
        for pose, score in self.rank_poses(poses, min_score, max_count):
            yield self.cut_instance(pose, score, t)

    def cut_instance(self, pose: Poses, score: float, t: float) -> Instance:
        """Solve for the mask. The worse the template fits, the further it may depart from it."""
        weight, residual = self.matcher.match_outlines(pose, self.template, 2)
        band_width = 2 + 3.5 * float(np.average(abs(residual), weights=weight + 1e-9))
        window, mask = self._coupled_cut.solve_mask(pose, self.template, band_width, t)
        return Instance(score, window, mask, pose.centre[0], *self.template.measure_pose(pose))

    def propose_edgel_pair_poses(self) -> Poses:
        return propose_edgel_pair_poses(self.matcher, self.template)

    def propose_region_poses(self) -> Poses:
        return propose_region_poses(self.superpixels, self.cuts, self.matcher, self.template)

    def rank_poses(
        self, poses: Poses, min_score: float, max_count: int | None
    ) -> Iterator[tuple[Poses, float]]:
        """Fit ``poses`` to the edgels, and yield the distinct ones by descending score."""
        best_rows = slice(max_count and max_count * _POSES_PER_INSTANCE)
        poses = self._refine_poses(self._prune_poses(poses, 2, 0.25), (2,))[best_rows]
        poses = self._refine_poses(poses, (1.5,))
        for _ in range(2 * self.template.is_stretchable):
            stretched = propose_stretched_poses(
                poses[:_STRETCHED_COUNT], self.matcher, self.template
            )
            stretched = self._refine_poses(stretched, (1.5,))
            poses = self._prune_poses(Poses.from_parts(poses, stretched))
        poses = self._refine_poses(poses[best_rows], (1, 0.7, 0.7))
        regions, segments = self._partitions
        ranked = rank_instances(poses, self.template, self.matcher, regions, segments, min_score)
        return islice(ranked, max_count)

    def _refine_poses(self, poses: Poses, slacks: tuple[float, ...]) -> Poses:
        for slack in slacks:
            poses = self.matcher.refine_poses(poses, self.template, slack)
        return self._prune_poses(poses)

    def _prune_poses(self, poses: Poses, slack: float = 1, min_weight: float = 0.22) -> Poses:
        """Return the best pose at each position and size, unless it is weak or tiny; best first."""
        poses = poses[(poses.radius > MIN_RADIUS) & (poses.minor_radius > 1.5)]
        weight = self.matcher.match_outlines(poses, self.template, slack).weight.mean(axis=1)
        support = weight * poses.radius / (poses.radius + 8)
        order = np.argsort(-support, kind="stable")
        poses = poses[order[weight[order] > min_weight]]
        cells = poses.centre.real / 3, poses.centre.imag / 3, 12 * np.log(poses.radius)
        keys = np.floor(np.column_stack(cells)) @ (1, 2**20, 2**40)
        return poses[np.sort(np.unique(keys, return_index=True)[1])]
