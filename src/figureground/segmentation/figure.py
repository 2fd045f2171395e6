"""Figure-ground separation: each region's phase relative to an extra background node."""

import numpy as np

from figureground.models.config import FigureParameters
from figureground.runtime.arrays import Array, sigmoid
from figureground.segmentation.regions import Regions
from figureground.spectral.angular import PhaseConstraints, solve_phase_constraints


def solve_foreground_scores(regions: Regions, logits: Array, parameters: FigureParameters) -> Array:
    """Return one score per region, from about 0 (background) to about 1 (foreground).

    A link to the background node constrains each region's phase offset to ``sigmoid(logits)``.
    Attraction across weak borders makes uncertain regions follow their neighbours.
    """
    region_count = len(regions)
    # A border is weighted as a strip whose width grows with the image, up to the working size.
    image_side = regions.size.sum() ** (1 / regions.superpixels.regions.ndim)
    strip_width = parameters.attraction * min(image_side, 500)
    border_weights = strip_width * regions.length * (1 - regions.strength) ** 8 + 1e-6
    border_links = PhaseConstraints(regions.pairs, border_weights, np.zeros(len(border_weights)))
    certainty = np.minimum(abs(logits), 30) + parameters.min_link_weight
    pairs = np.column_stack([np.arange(region_count), np.full(region_count, region_count)])
    background_links = PhaseConstraints(pairs, regions.size * certainty, sigmoid(logits))
    constraints = PhaseConstraints.from_parts(border_links, background_links)
    phase = solve_phase_constraints(region_count + 1, constraints)[0]
    return np.asarray(phase[:-1] - phase[-1])
