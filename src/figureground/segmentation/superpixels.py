"""From evidence to superpixels, their signed graph and its spectral embedding."""

from dataclasses import replace
from typing import Literal

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.models.config import MergeParameters
from figureground.runtime.arrays import Array
from figureground.runtime.threads import run_parallel_pair
from figureground.runtime.timing import time_stage
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.evidence import Evidence
from figureground.segmentation.hierarchy import EmbeddedSuperpixels
from figureground.segmentation.maps import average_maps_by_region, convert_to_edge_maps
from figureground.segmentation.region_affinities import RegionAffinities, compute_local_log_odds
from figureground.segmentation.watershed import compute_watershed
from figureground.spectral.solver.embed import solve_pencil

#: The nodes of the grouping eigenproblem: superpixels, or all pixels.
type NodeType = Literal["regions", "pixels"]

_EIGENVECTOR_COUNT = 16
#: The coordinates are only one term of the border logit, so a loose tolerance is sufficient.
_TOLERANCE = 3e-2


def embed_superpixels(
    image: NormalizedImage, evidence: Evidence, parameters: MergeParameters, nodes: NodeType
) -> EmbeddedSuperpixels:
    """Oversegment ``image`` by a watershed, and solve the grouping eigenproblem."""
    with time_stage("graph"):
        boundaries = tuple(
            boundary._replace(strength=convert_to_edge_maps(boundary.strength, image.shape))
            for boundary in evidence.boundaries
        )
        evidence = replace(evidence, boundaries=boundaries)
        superpixels = RegionAdjacency(compute_watershed(boundaries, image.shape, image.mask))
        feature_maps = [features.vectors for features in evidence.features]
        affinities, means = run_parallel_pair(
            lambda: RegionAffinities.from_evidence(evidence, superpixels),
            lambda: average_maps_by_region(superpixels, image.to_float(), *feature_maps),
        )
    with time_stage("embed"):
        if nodes == "regions":
            coordinates = _compute_coordinates(evidence, affinities, parameters)
        else:
            pixels = superpixels.split_into_pixels()
            pixel_coordinates = _compute_coordinates(
                evidence, RegionAffinities.from_evidence(evidence, pixels), parameters
            )
            coordinates = superpixels.compute_region_means(pixel_coordinates[pixels.regions])
    return EmbeddedSuperpixels(superpixels, affinities, coordinates, means[0], means[1:])


def _compute_coordinates(
    evidence: Evidence, affinities: RegionAffinities, parameters: MergeParameters
) -> Array:
    """Return the eigenvectors, each divided by the root of its eigenvalue gap.

    As in commute time, the cheapest cuts give the longest distances. The last column has a mean
    square of about 1, and no column exceeds 20.
    """
    if not (parameters.embedding_step_weight or parameters.embedding_distance_weight):
        return np.empty((len(affinities.size), 0))
    border_logits = compute_local_log_odds(evidence, affinities.boundary_means)
    pencil = affinities.build_pencil(border_logits, parameters)
    embedding = solve_pencil(pencil, min(_EIGENVECTOR_COUNT, len(pencil)), _TOLERANCE)
    gaps = max(embedding.values[0], 1) - embedding.values + 1e-9
    scaled: Array = embedding.vectors * np.sqrt(pencil.degree.sum() / (gaps / gaps[-1] + 0.05))
    return scaled
