"""The fitted parameters of alpha estimation. Importing this module does not import numba."""

from typing import NamedTuple


class MattingParameters(NamedTuple):
    """Distances are in pixels from the mask boundary, and colours are in [0, 1]."""

    #: A pixel's weight in the colour model of its side is its distance to this power.
    sample_weight_exponent: float
    #: The standard deviation of the noise in each colour channel.
    noise_sigma: float
    #: A colour-based alpha within this margin of 0 or 1 is clipped to that value.
    colour_margin: float
    #: The weight of the colour-based alpha is colour_weight / (variance + variance_floor).
    colour_weight: float
    #: Increases that variance for a colour that no foreground-background mixture explains.
    residual_weight: float
    variance_floor: float
    #: The weight of the mask at a distance of one pixel.
    mask_weight: float
    #: Adds ambiguity_weight * variance ** ambiguity_exponent to mask_weight, so that the mask
    #: dominates where the foreground and background colours overlap.
    ambiguity_weight: float
    ambiguity_exponent: float
    #: The weight of the mask grows with the distance to this power.
    distance_exponent: float
    #: The regularization of the matting Laplacian, which suppresses noise.
    laplacian_ridge: float
    #: A solved alpha within this margin of 0 or 1 is clipped to that value.
    alpha_margin: float
