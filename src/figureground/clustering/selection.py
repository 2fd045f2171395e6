"""The criterion that compares partitions, across cluster counts and readings of the graph."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from figureground.clustering.block_model import BlockModel
from figureground.clustering.kmeans import assign_points, normalise_rows
from figureground.clustering.metrics import compute_degrees, compute_modularity
from figureground.clustering.mixture import Mixture
from figureground.clustering.spectrum import Spectrum
from figureground.runtime.arrays import Array

#: Only well-separated clusters exceed this silhouette.
DISTINCT_SILHOUETTE = 0.75
#: The nats per node that the block model saves on a small correlation matrix of noise, which has
#: too few points for the mixture to reject it reliably.
_DEPENDENT_NOISE_SAVING = 0.4
#: The number of nodes on which a silhouette is measured, unless there are hundreds of clusters.
SILHOUETTE_SAMPLE_SIZE = 4000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A partition that was rounded from ``spectrum``. Its score is computed on first use."""

    labels: Array
    spectrum: Spectrum
    model: BlockModel
    measure_silhouette: Callable[[], float]
    is_mesh: bool = False
    mixture: Mixture | None = None  #: only if the edges are dependent

    @cached_property
    def silhouette(self) -> float:
        return self.measure_silhouette()

    @cached_property
    def cluster_count(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def saving(self) -> float:
        """The nats saved by the block model or, if that is less, by the mixture."""
        if self.cluster_count == 1:
            return 0.0
        saving = self.model.compute_saving(self.labels)
        if not self.mixture:
            return saving
        saving -= _DEPENDENT_NOISE_SAVING * len(self.labels)
        return min(saving, self.mixture.compute_saving(self.labels))

    @cached_property
    def score(self) -> float:
        """The saving per node, times a power of the silhouette. One cluster scores 0.

        The block model takes edges to be independent, but in a sparse network they close triangles,
        so every small neighbourhood appears significant. The silhouette is high only if the
        clusters are also separate in the embedding. It counts up to ``DISTINCT_SILHOUETTE``. Its
        exponent falls from 2 in a sparse graph to 1/2 in a complete one, where no edge is absent.
        Under a mixture, which would divide any curved manifold, it is 3/4.
        """
        node_count, weights = len(self.model), self.model.rows
        if self.cluster_count == 1:
            return 0.0
        if self.is_mesh:
            # A block model would tile any mesh, even one of uniform points with this silhouette.
            uniform_silhouette = 0.62 + 0.36 / self.cluster_count + 0.3 / node_count**0.5
            modularity = compute_modularity(weights, compute_degrees(weights), self.labels)
            return float(max(modularity, 0) * (self.silhouette - uniform_silhouette))
        if (saving := self.saving / node_count) <= 0:
            return saving
        exponent = 0.75 if self.mixture else 2 - 1.5 * self.model.density
        separation = min(max(self.silhouette, 1e-3) / DISTINCT_SILHOUETTE, 1)
        return float(saving * separation**exponent)


class Reading(Protocol):
    """An interpretation of the graph, which proposes partitions from its own pencil."""

    def propose_partition(self, cluster_count: int) -> Candidate:
        """Return a partition into ``cluster_count`` clusters."""

    def search_partitions(self) -> list[Candidate]:
        """Return partitions for the plausible cluster counts."""


def select_partition(
    readings: list[Reading], cluster_count: int | None, resolution: float
) -> tuple[Candidate, list[Candidate]]:
    """Return the best candidate, and all that were compared.

    A ``resolution`` other than 1 multiplies the best cluster count. The result is the best
    candidate between that count and a further factor of 2.
    """
    if cluster_count:
        candidates = [reading.propose_partition(cluster_count) for reading in readings]
        if len(candidates) == 1:
            return candidates[0], candidates
        if (best := find_best(candidates)).score <= 0:
            # Clusters are required, so directions count even if something else explains them.
            best = max(candidates, key=lambda c: c.saving + c.model.direction_gain)
        return best, candidates
    proposals = {reading: reading.search_partitions() for reading in readings}
    candidates = [candidate for group in proposals.values() for candidate in group]
    best = find_best(candidates)
    target = int(np.clip(round(resolution * best.cluster_count), 1, len(best.labels)))
    if target == best.cluster_count:
        return best, candidates
    reading = next(reading for reading, group in proposals.items() if best in group)
    extra = reading.propose_partition(target)
    low, high = (target, 2 * target) if resolution > 1 else (target / 2, target)
    eligible = [c for c in proposals[reading] if max(low, 2) <= c.cluster_count <= high]
    return find_best([extra, *eligible]), [*candidates, extra]


def find_best(candidates: Iterable[Candidate]) -> Candidate:
    """Return the first candidate with the highest score."""
    return max(candidates, key=lambda candidate: candidate.score)


def compute_silhouette(points: Array, labels: Array, is_mesh: bool = False) -> float:
    """Return the mean silhouette of the normalised ``points`` around their clusters' centres,
    minus its standard deviation between clusters.

    The subtraction penalises a single spurious split, which hardly changes the mean.
    """
    points, sizes = normalise_rows(points), np.bincount(labels)
    sums = np.column_stack([np.bincount(labels, column) for column in points.T])
    if np.count_nonzero(sizes) < 2:
        return 0.0
    labels, _, silhouettes, _ = assign_points(points, sums[sizes > 0] / sizes[sizes > 0, None])
    sizes = np.bincount(labels)
    if not is_mesh:  # on a mesh the score's uniform silhouette includes this bias
        # Leave each point out of its own centre, or tiny clusters would all appear compact.
        inflation = (sizes / np.maximum(sizes - 1, 1))[labels]
        silhouettes = (1 - (1 - silhouettes) * inflation) * (sizes > 1)[labels]
    mean = silhouettes.mean()
    cluster_means = np.bincount(labels, silhouettes) / np.maximum(sizes, 1)
    return float(mean - np.sqrt(sizes @ (cluster_means - mean) ** 2 / len(points)))
