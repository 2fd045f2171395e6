"""Confidence scores: the IoU that a mask can expect, given the cues' own probabilities."""

import numpy as np

from figureground.models.config import ConfidenceWeights
from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency


def compute_expected_iou(mask: Array, probability: Array, area: Array) -> float:
    """Return the expected IoU of ``mask``. Each argument has one value per region."""
    # The smoothing term gives an empty mask a high score if every probability is low.
    smoothing = 0.02 * area.sum() * (not mask.any())
    intersection, union = area @ (mask * probability), area @ np.maximum(mask, probability)
    return float((intersection + smoothing) / (union + smoothing))


def compute_figure_confidence(
    superpixels: RegionAdjacency,
    figure: Array,
    probability: Array,
    weights: ConfidenceWeights | None,
) -> float:
    """Return ``Scene.confidence``. ``figure`` and ``probability`` have a value per superpixel.

    The object networks are overconfident, so for them ``weights`` predict the error from more
    signs: an outline that the probability does not follow, and a long or ragged one.
    """
    area = superpixels.size
    expected_iou = compute_expected_iou(figure, probability, area)
    is_outline = figure[superpixels.pairs[:, 0]] != figure[superpixels.pairs[:, 1]]
    if weights is None or not is_outline.any():
        return expected_iou
    lengths, figure_area = superpixels.length[is_outline], area @ figure
    steps = abs(np.subtract(*probability[superpixels.pairs[is_outline].T]))
    signs = ConfidenceWeights(
        bias=np.e,
        expected_error=1 - expected_iou,
        interior_doubt=1 - area @ (figure * probability) / figure_area,
        outline_doubt=1 - lengths @ steps / lengths.sum(),
        outline_length=lengths.sum() / np.sqrt(figure_area),
    )
    error = np.exp(np.log(np.maximum(signs, 1e-4)) @ weights)
    return float(1 / (1 + error))
