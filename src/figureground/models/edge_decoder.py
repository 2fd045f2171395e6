"""The edge decoder, a network that predicts alpha near a mask's outline. See docs/cutouts.md."""

import numpy as np

from figureground.imaging.colour_histograms import compute_colour_evidence
from figureground.imaging.matting.alpha import AlphaEstimates
from figureground.imaging.matting.band import BAND_RADIUS, Band
from figureground.models.sessions import get_inference_thread_count
from figureground.models.store import Models
from figureground.models.tiling import OutputSpec, predict_tiled
from figureground.runtime.arrays import Array

#: RGB, the mask, the three ``AlphaEstimates``, the signed distance, whether the mask is exact,
#: and the evidence of the colour histograms.
INPUT_CHANNEL_COUNT = 10
_TILE_MARGIN = 32


def stack_edge_inputs(
    rgb: Array, mask: Array, band: Band, estimates: AlphaEstimates, exact_probability: float
) -> Array:
    """Return the network's float32 channels, all in [0, 1]. ``rgb`` is (3, H, W) in [0, 1]."""
    inputs = np.empty((INPUT_CHANNEL_COUNT, *mask.shape), np.float32)
    inputs[:3], inputs[3:], inputs[6], inputs[8] = rgb, mask, 0, exact_probability
    inputs[4:8, band.rows, band.columns] = *estimates, 0.5 + band.distance / (2 * BAND_RADIUS + 1)
    evidence = compute_colour_evidence(inputs[:3], mask, band.rows, band.columns)
    inputs[9, band.rows, band.columns] = evidence
    return inputs


def predict_edge_alpha(models: Models, inputs: Array, band: Band) -> Array:
    """Return the (n,) alpha of the non-empty ``band``, from ``stack_edge_inputs``."""
    session = models.load_session("edges", get_inference_thread_count())
    top, left = (max(axis.min() - BAND_RADIUS, 0) for axis in (band.rows, band.columns))
    bottom, right = (axis.max() + BAND_RADIUS for axis in (band.rows, band.columns))
    (alpha,) = predict_tiled(
        lambda pixels: session.run(None, {"pixels": pixels}),
        inputs[None, :, top:bottom, left:right],
        [OutputSpec(1, 1)],
        margin=_TILE_MARGIN,
        padding_mode="symmetric",
        parallel=False,
    )
    return np.asarray(alpha[0, 0, band.rows - top, band.columns - left].clip(0, 1))
