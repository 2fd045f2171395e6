"""The talk's pixel graphs, with repulsion from the image's T-junctions."""

import numpy as np
from scipy.sparse import csr_array

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.cues.order.junctions import compute_junction_votes, find_junctions
from figureground.segmentation.region_affinities import MIN_ATTRACTION
from figureground.segmentation.shapes.dual_graphs import build_pixel_attraction
from figureground.spectral.connectivity import label_connected_regions
from figureground.spectral.matrices import Sparse, with_data
from figureground.spectral.pairs import build_pair_matrix

_JUNCTION_RADIUS = 4


def build_junction_graphs(image: Array) -> tuple[Sparse, Sparse]:
    """Return the attraction A and the order R of a piecewise constant grey ``image``.

    Near a junction, every pixel of the occluder repels every pixel of the two occluded regions.
    """
    attraction = build_pixel_attraction(image[..., None])
    adjacency = RegionAdjacency(label_connected_regions(np.unique(image, return_inverse=True)[1]))
    occlusion = build_pair_matrix(
        adjacency.pairs, compute_junction_votes(adjacency), adjacency.count, skew=True
    ).toarray()
    region, positions = adjacency.regions.ravel(), np.indices(image.shape).reshape(2, -1).T
    order = csr_array(attraction.shape)
    for junction, junction_regions in zip(*find_junctions(adjacency), strict=True):
        occluder = junction_regions[
            occlusion[np.ix_(junction_regions, junction_regions)].sum(axis=1).argmax()
        ]
        is_near = np.linalg.norm(positions - junction, axis=1) <= _JUNCTION_RADIUS
        front, back = (
            csr_array([is_near & side], dtype=float)
            for side in (region == occluder, region != occluder)
        )
        order += front.T @ back - back.T @ front
    return with_data(attraction, attraction.data + MIN_ATTRACTION), order
