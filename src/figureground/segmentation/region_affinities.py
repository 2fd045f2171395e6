"""Evidence accumulated over pairs of regions, and the signed graph built from it."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.sparse import diags_array

from figureground.models.config import MergeParameters
from figureground.runtime.arrays import Array
from figureground.runtime.compilation import kernel
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.evidence import Evidence
from figureground.spectral.pairs import build_pair_matrix, find_unique_pairs, sum_by_group
from figureground.spectral.pencil import Pencil, Term

#: Keeps the graph connected, so that no eigenvector localizes on a single region.
MIN_ATTRACTION = 1e-3


@dataclass(frozen=True, eq=False)
class RegionAffinities:
    """The pairs of regions that are adjacent or linked by a long-range affinity."""

    pairs: Array
    border_rows: Array  #: each border's row in ``pairs``
    length: Array  #: each border's length
    boundary_means: Array  #: (borders, boundary maps): each map's mean along each border
    size: Array  #: each region's pixel count
    #: (pairs, 4): sums of 1, p, (1 - p)^8 and p^4 over each pair's long-range affinities, where p
    #: is the split probability. The powers keep only confident attraction and confident repulsion.
    long_range_sums: Array

    @classmethod
    def from_evidence(cls, evidence: Evidence, adjacency: RegionAdjacency) -> RegionAffinities:
        """Accumulate ``evidence``, whose boundary maps must already be edge maps."""
        labels, long_range = adjacency.regions.ravel(), evidence.long_range
        sources = [adjacency.pairs[:, 0], *(labels.take(item.source_index) for item in long_range)]
        targets = [adjacency.pairs[:, 1], *(labels.take(item.target_index) for item in long_range)]
        source, target = (np.concatenate(ends, dtype=np.int32) for ends in (sources, targets))
        pairs, rows = find_unique_pairs(source, target, adjacency.count)
        border_rows, *long_range_rows = np.split(rows, list(accumulate(map(len, sources[:-1]))))
        sums = np.zeros((len(pairs) + 1, 4))
        for item, item_rows in zip(long_range, long_range_rows, strict=True):
            _accumulate_long_range(item_rows, item.split_probability, float(item.weight), sums)
        boundary_sums = [
            adjacency.sum_by_border(adjacency.sample_edge_maps(boundary.strength))
            for boundary in evidence.boundaries
            if boundary.power
        ]
        boundary_means = np.column_stack(boundary_sums) / adjacency.length[:, None]
        return cls(pairs, border_rows, adjacency.length, boundary_means, adjacency.size, sums[:-1])

    def build_pencil(self, local_logits: Array, parameters: MergeParameters) -> Pencil:
        """Return the pencil of attraction, within and between regions, against repulsion."""
        region_count = len(self.size)
        attraction = parameters.long_range_attraction * self.long_range_sums[:, 2]
        repulsion = parameters.long_range_repulsion * self.long_range_sums[:, 3]
        border_logits = np.minimum(local_logits + parameters.affinity_bias, 9)
        border_affinity = np.exp(-np.exp(border_logits)) + MIN_ATTRACTION
        attraction[self.border_rows] += self.length * border_affinity
        weights = np.column_stack([attraction, repulsion])
        attraction_degree, repulsion_degree = np.add(
            *(sum_by_group(end, weights, region_count) for end in self.pairs.T)
        ).T
        off_diagonal = build_pair_matrix(self.pairs, attraction - repulsion, region_count)
        off_diagonal.eliminate_zeros()
        diagonal = diags_array(self.size, format="csr")  # attraction among a region's pixels
        degree = self.size + attraction_degree + repulsion_degree
        return Pencil((Term(off_diagonal), Term(diagonal)), degree, repulsion_degree)


@kernel
def _accumulate_long_range(
    rows: Array, split_probability: Array, weight: float, sums: Array
) -> None:
    """Add to ``sums``. Its last row, index -1, collects the pairs that link no two regions."""
    for pair in range(len(rows)):
        row, probability = rows[pair], np.float64(split_probability[pair])
        sums[row, 0] += weight
        sums[row, 1] += weight * probability
        sums[row, 2] += weight * (1 - probability) ** 8
        sums[row, 3] += weight * probability**4


def compute_local_log_odds(evidence: Evidence, boundary_means: Array) -> Array:
    """Return each border's logit of separating two segments, from the boundary maps alone."""
    powers, floors = evidence.get_boundary_coefficients().T
    logits: Array = np.log(boundary_means + floors) @ powers
    return logits
