"""Boundaries and affinities from colour, texture and edges, with no trained weights."""

import math

import numpy as np

from figureground.imaging.filters import apply_gaussian_blur, compute_edge_distances
from figureground.imaging.normalize import NormalizedImage
from figureground.runtime.arrays import Array
from figureground.segmentation.cues.background import compute_background_edges
from figureground.segmentation.cues.colour import (
    compute_colour_histograms,
    convert_to_opponent_channels,
)
from figureground.segmentation.cues.edges import compute_edge_maps
from figureground.segmentation.cues.intervening_contour import compute_long_range_affinities
from figureground.segmentation.cues.texture import compute_texture_histograms
from figureground.segmentation.evidence import BoundaryMap, Evidence


def compute_classic_evidence(image: NormalizedImage) -> Evidence:
    is_rgb = image.is_photo and image.quantized.shape[-1] == 3
    channels, spacing = convert_to_opponent_channels(image.to_float(), is_rgb), image.spacing
    side = math.prod(image.shape) ** (1 / len(image.shape))

    def pool_histograms(histograms: Array, sigma: float) -> tuple[Array, Array]:
        """Return the square roots of the blurred histograms, and their Hellinger gradient."""
        roots = np.sqrt(apply_gaussian_blur(histograms, sigma / spacing) + np.float32(0.002))
        return roots, sigma * compute_edge_distances(roots)

    # Both windows shrink with the image. The texture window shrinks later, to span a period.
    colour, colour_gradient = pool_histograms(
        compute_colour_histograms(channels, is_rgb), min(max(side / 65, 1), 5.5)
    )
    texture, texture_gradient = pool_histograms(
        compute_texture_histograms(channels[..., 0], spacing), min(side / 25, 5.5)
    )
    step, edge, salience = compute_edge_maps(channels, spacing)
    background_edges = compute_background_edges(channels, spacing)
    long_range = compute_long_range_affinities(
        edge * (colour_gradient + texture_gradient + 0.1),
        np.concatenate([colour, texture], -1),
        4 if side > 64 else 2,
    )
    return Evidence(
        boundaries=(
            BoundaryMap(step, watershed_weight=1),
            BoundaryMap(edge, power=1.5, floor=0.1),
            BoundaryMap(salience, power=0.26),
            BoundaryMap(colour_gradient, power=0.6, floor=0.1, watershed_weight=0.2),
            BoundaryMap(texture_gradient, power=0.6, floor=0.1, watershed_weight=0.2),
            BoundaryMap(8 * background_edges, power=0.8, watershed_weight=0.3 / 8),
        ),
        long_range=(long_range,),
    )
