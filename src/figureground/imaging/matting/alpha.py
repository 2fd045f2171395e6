"""Estimation of alpha for the pixels of the band."""

from typing import NamedTuple

import numpy as np

from figureground.imaging.matting.band import BAND_RADIUS, Band
from figureground.imaging.matting.colours import compute_colour_moments, estimate_mixtures
from figureground.imaging.matting.laplacian import solve_matting_system
from figureground.imaging.matting.parameters import MattingParameters
from figureground.runtime.arrays import Array


class AlphaEstimates(NamedTuple):
    """Each is (n,) float32 in [0, 1], with a value for each pixel of the band."""

    regularized: Array  #: the solution under the matting Laplacian
    colour_based: Array  #: from the pixel's colour alone
    colour_reliability: Array  #: of ``colour_based``; 0 where both sides have the same colours


def estimate_alpha(band: Band, colours: Array, parameters: MattingParameters) -> AlphaEstimates:
    """Estimate alpha from the band's (n, 3) ``colours`` in [0, 1].

    The prior is a weighted mean of the mask and a colour-based alpha. The matting Laplacian
    regularizes it.
    """
    inside, distance = band.distance > 0, abs(band.distance)
    sample_weight = distance**parameters.sample_weight_exponent
    foreground_moments = compute_colour_moments(band, colours, sample_weight * inside)
    background_moments = compute_colour_moments(band, colours, sample_weight * ~inside)
    colour_alpha, foreground_variance, background_variance, residual = estimate_mixtures(
        band, colours, foreground_moments, background_moments, parameters.noise_sigma
    )
    colour_alpha = _stretch_alpha(colour_alpha, parameters.colour_margin)
    variance = foreground_variance + background_variance
    variance *= 1 + parameters.residual_weight * residual
    colour_weight = parameters.colour_weight / (variance + parameters.variance_floor)

    side_variance = np.where(inside, foreground_variance, background_variance)
    ambiguity = np.minimum(side_variance, 100) ** parameters.ambiguity_exponent
    mask_weight = parameters.mask_weight + parameters.ambiguity_weight * ambiguity
    mask_weight *= distance**parameters.distance_exponent
    # The mask dominates at the band's outer limit, so alpha is continuous there.
    mask_weight /= 1 - distance / (BAND_RADIUS + 1)

    weight = colour_weight + mask_weight
    prior = (colour_weight * colour_alpha + mask_weight * inside) / weight
    alpha = solve_matting_system(prior, weight, colours, band.windows, parameters.laplacian_ridge)
    reliability = 1 / (1 + 4 * np.sqrt(variance))
    return AlphaEstimates(_stretch_alpha(alpha, parameters.alpha_margin), colour_alpha, reliability)


def _stretch_alpha(alpha: Array, margin: float) -> Array:
    """Map [margin, 1 - margin] linearly to [0, 1], and clip."""
    clipped: Array = np.clip((alpha - margin) / (1 - 2 * margin), 0, 1)
    return clipped
