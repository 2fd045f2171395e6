"""The reading of a graph as communities: positive edges inside clusters, negative ones between."""

from functools import cached_property

import numpy as np

from figureground.clustering.components import pack_components
from figureground.clustering.eigengaps import find_largest_gap, iter_eigengaps
from figureground.clustering.kmeans import run_kmeans
from figureground.clustering.merging import merge_while_shorter
from figureground.clustering.outliers import probe_outliers
from figureground.clustering.rounding import Rounder
from figureground.clustering.selection import DISTINCT_SILHOUETTE, Candidate, find_best
from figureground.clustering.spectrum import (
    MAX_NODE_VECTORS,
    STRONG_REGULARISATION,
    WEAK_REGULARISATION,
    Spectrum,
    build_regularised_pencil,
)
from figureground.runtime.arrays import Array
from figureground.spectral.matrices import Sparse
from figureground.spectral.pencil import Pencil

_INITIAL_AGGREGATE_COUNT = 1000
#: From this many nodes, a probe decides whether the search starts on aggregates.
_MIN_NODES_FOR_PROBE = 50_000
#: From this many nodes only the best rough candidate is refined, since each takes seconds.
_LARGE_NODE_COUNT = 300_000
#: If node_count * vector_count**2 exceeds this, the pencil is solved on aggregates.
_MAX_SOLVER_COST = 1e9
#: Merging starts from at most the cluster count at which node_count * count**2 reaches this.
_MAX_MERGING_COST = 1e7
#: The number of cluster counts that are refined, unless the best has a distinct silhouette.
_FINALIST_COUNT = 3


class CommunityReading:
    """Proposes partitions from the pencil (W, D). The arguments are those of ``Rounder``."""

    def __init__(self, weights: Sparse, is_mesh: bool, is_directed: bool) -> None:
        self.weights, self.is_mesh, self._node_count = weights, is_mesh, weights.shape[0]
        self._rounder = Rounder(weights, is_mesh, is_directed)
        #: The vectors on nodes of the latest proposal or search.
        self.spectrum: Spectrum | None = None

    def has_outliers(self) -> bool:
        """Return whether an eigenvalue clearly indicates communities. This needs no solve."""
        return len(self._probe_outliers()) > (0 if self._rounder.is_signed else 1)

    def propose_partition(self, cluster_count: int) -> Candidate:
        rounder = self._rounder
        vector_count = rounder.list_vector_counts(cluster_count)[0]
        vector_count = cluster_count + 2 if rounder.is_dependent else vector_count
        spectrum = self.spectrum = self._solve_spectrum(vector_count, WEAK_REGULARISATION)
        labels = None if rounder.is_signed else pack_components(self.weights, cluster_count)
        if labels is not None:
            return rounder.make_candidate(spectrum, labels)
        candidates = rounder.round_and_refine(spectrum, cluster_count)
        if rounder.should_merge(candidates[0]):
            finer = self._solve_spectrum(2 * cluster_count + 4, STRONG_REGULARISATION)
            candidates += rounder.merge_finer_partitions(finer, cluster_count)
        return _find_shortest(candidates)

    def search_partitions(self) -> list[Candidate]:
        candidates = []
        can_probe = self._node_count >= _MIN_NODES_FOR_PROBE and not self.is_mesh
        # The leading vectors converge slowly if many more have nearly the same eigenvalue.
        if can_probe and self._probe_outliers().sum() > 2 * MAX_NODE_VECTORS:
            candidates = self._search_aggregates([], 2)
        if not candidates or find_best(candidates).cluster_count <= MAX_NODE_VECTORS:
            candidates = self._search_nodes(candidates)
        # Refinement raises most scores, and those of weak clusters most. So refine the best rough
        # candidate and, unless it is distinct, the runners-up.
        rough = sorted(candidates[1:], key=lambda candidate: -candidate.score)
        if not rough or (self.is_mesh and rough[0].score <= 0):
            return candidates
        is_clear = self.is_mesh or rough[0].silhouette > DISTINCT_SILHOUETTE
        is_clear = is_clear or self._node_count >= _LARGE_NODE_COUNT
        finalists = rough[: 1 if is_clear else _FINALIST_COUNT]
        refined = {
            c.cluster_count: self._refine_partition(c.spectrum, c.cluster_count) for c in finalists
        }
        candidates = [c for c in candidates if c.cluster_count not in refined]
        if self._rounder.is_signed and self._rounder.is_modelled and self.spectrum and not is_clear:
            candidates += self._search_by_merging(self.spectrum)
        return candidates + list(refined.values())

    def _search_nodes(self, aggregate_candidates: list[Candidate]) -> list[Candidate]:
        """Return one cluster, and then rough candidates for increasing counts."""
        spectrum = self.spectrum = self._solve_spectrum(MAX_NODE_VECTORS + 1, STRONG_REGULARISATION)
        candidates = [self._round_spectrum(spectrum, 1)]
        outlier_count = MAX_NODE_VECTORS + 1 if self.is_mesh else spectrum.outlier_count
        max_count = min(MAX_NODE_VECTORS, self._node_count // (3 if self.is_mesh else 2))
        for count in range(2, max_count + 1):
            candidates.append(self._round_spectrum(spectrum, count))
            best = find_best(candidates[1:])
            # Vectors inside the noise can still be informative, so continue while they help.
            is_clear = best.silhouette > DISTINCT_SILHOUETTE and best.score > 0
            if count >= max(outlier_count, best.cluster_count + (1 if is_clear else 3)):
                return candidates
        if aggregate_candidates:
            return candidates + aggregate_candidates[1:]
        return self._search_aggregates(candidates, MAX_NODE_VECTORS)

    def _search_aggregates(self, candidates: list[Candidate], min_count: int) -> list[Candidate]:
        """Add candidates from ``min_count`` clusters, tripling the aggregates as needed."""
        pencil = candidates[0].spectrum.pencil if candidates else self._strong_pencil
        aggregate_count = _INITIAL_AGGREGATE_COUNT
        while min_count <= self._node_count // 3:
            max_count = min(aggregate_count, self._node_count // 3 + 1)
            spectrum = Spectrum.from_aggregates(pencil, max_count, aggregate_count)
            candidates = candidates or [self._round_spectrum(spectrum, 1)]
            best = find_best(candidates)
            for vector_count in iter_eigengaps(spectrum, min_count, self.is_mesh):
                counts = range(vector_count, vector_count + 1 + self._rounder.is_signed)
                latest = [self._round_spectrum(spectrum, count) for count in counts]
                candidates += latest
                best = find_best(candidates)
                is_past_best = vector_count > best.cluster_count >= max(min_count, MAX_NODE_VECTORS)
                has_gap_ahead = not self.is_mesh and vector_count < find_largest_gap(spectrum)
                if (
                    is_past_best
                    and not has_gap_ahead
                    and find_best(latest).score < 0.8 * best.score
                ):
                    return candidates
            # Too coarse: under three aggregates a cluster, or small ones that are nearly clusters.
            is_too_coarse = 3 * best.cluster_count > len(spectrum.vectors) or (
                spectrum.values[-1] > 0.7 and self._node_count < 50 * aggregate_count
            )
            if spectrum.aggregates is None or not is_too_coarse:
                break
            aggregate_count *= 3
            min_count = max(best.cluster_count, len(spectrum.values) // 3)
        return candidates

    def _search_by_merging(self, spectrum: Spectrum) -> list[Candidate]:
        """Merge too many clusters, and double their number until over a fifth of them merge.

        This finds signed clusters that are too weak for the rough candidates to indicate them.
        """
        max_count = min(self._node_count / 3, (_MAX_MERGING_COST / self._node_count) ** 0.5)
        candidates, count = list[Candidate](), min(MAX_NODE_VECTORS, self._node_count // 3)
        while count > 1:
            labels = run_kmeans(spectrum.vectors[:, : count - 1], count).labels
            labels = merge_while_shorter(self._rounder.balanced, self._rounder.model, labels)
            candidates.append(latest := self._rounder.make_candidate(spectrum, labels))
            if 2 * count > max_count or latest.cluster_count <= 0.8 * count or latest.saving <= 0:
                break
            spectrum = Spectrum.from_pencil(spectrum.pencil, count := 2 * count)
        return candidates

    def _round_spectrum(self, spectrum: Spectrum, cluster_count: int) -> Candidate:
        candidates = self._rounder.round_roughly(spectrum, cluster_count)
        return candidates[0] if len(candidates) == 1 else find_best(candidates)

    def _refine_partition(self, spectrum: Spectrum, cluster_count: int) -> Candidate:
        return _find_shortest(self._rounder.round_and_refine(spectrum, cluster_count))

    @cached_property
    def _strong_pencil(self) -> Pencil:
        return build_regularised_pencil(self._rounder.balanced, STRONG_REGULARISATION)

    def _probe_outliers(self) -> Array:
        return probe_outliers(self._strong_pencil, np.empty(0), np.empty((self._node_count, 0)))

    def _solve_spectrum(self, vector_count: int, regularisation: float) -> Spectrum:
        """Solve with ``regularisation``, and again with the strong one if a vector is localised."""
        # Regularisation would blur a manifold.
        is_manifold = self.is_mesh and np.diff(self.weights.indptr).all()
        for amount in (0 if is_manifold else regularisation, STRONG_REGULARISATION):
            pencil = build_regularised_pencil(self._rounder.balanced, amount)
            cost = self._node_count * vector_count**2
            if vector_count > 2 * MAX_NODE_VECTORS and cost > _MAX_SOLVER_COST:
                aggregate_count = max(_INITIAL_AGGREGATE_COUNT, 3 * vector_count)
                spectrum = Spectrum.from_aggregates(pencil, vector_count, aggregate_count)
            else:
                spectrum = Spectrum.from_pencil(pencil, vector_count)
            if amount == STRONG_REGULARISATION or not spectrum.is_localised():
                break
        return spectrum


def _find_shortest(candidates: list[Candidate]) -> Candidate:
    """Return the first candidate with the highest saving, which a single one need not compute."""
    return candidates[0] if len(candidates) == 1 else max(candidates, key=lambda c: c.saving)
