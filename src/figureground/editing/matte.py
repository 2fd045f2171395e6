"""Turn a mask into an alpha matte: colour matting proposes alpha, and the edge decoder decides."""

import numpy as np
from scipy.ndimage import minimum_filter

from figureground.imaging.matting.alpha import estimate_alpha
from figureground.imaging.matting.band import Band, find_band
from figureground.imaging.matting.resampling import Blocks, upsample_band
from figureground.models.edge_decoder import predict_edge_alpha, stack_edge_inputs
from figureground.models.mask_classifier import predict_mask_accuracy
from figureground.models.store import Models
from figureground.runtime.arrays import Array

_MAX_NOISE = 0.2
#: The side of the square of blocks that most affects the decoder's output at its centre.
_CONTEXT_SIDE = 17


def apply_matte(
    models: Models,
    rgba: Array,
    mask: Array,
    blocks: Blocks,
    exact_probability: float,
    corrected: Array | None = None,
) -> None:
    """Multiply the alpha of ``rgba`` by the matte of ``mask`` and unmix its colours, in place.

    ``rgba`` is a C-contiguous (H, W, 4) array of uint8 or uint16, and ``mask`` is (H, W) bool.
    ``blocks`` holds both at the working resolution, where ``exact_probability`` applies. The
    ``corrected`` pixels keep the mask's value, except next to its outline.
    """
    band = find_band(blocks.mask, blocks.is_visible)
    if len(band.rows):
        colours = np.ascontiguousarray(blocks.rgb[:, band.rows, band.columns].T)
        alpha = _predict_band_alpha(models, blocks, band, colours, exact_probability)
        if corrected is not None:
            is_corrected = corrected[band.rows * blocks.size, band.columns * blocks.size]
            np.copyto(alpha, band.distance > 0, where=is_corrected & (abs(band.distance) > 2))
        mask_weight = 0.0
        if blocks.size > 1 and exact_probability > 0.5:
            mask_weight = float(predict_mask_accuracy(models, rgba, mask).exact > 0.5)
        mask = mask | upsample_band(rgba, mask, blocks, band, colours, alpha, mask_weight)
    clear_background(rgba, mask)


def _predict_band_alpha(
    models: Models, blocks: Blocks, band: Band, colours: Array, exact_probability: float
) -> Array:
    estimates, inside = estimate_alpha(band, colours, models.config.matting), band.distance > 0
    inputs = stack_edge_inputs(blocks.rgb, blocks.mask, band, estimates, exact_probability)
    alpha = predict_edge_alpha(models, inputs, band)
    # The decoder's small deviations are noise where all other evidence agrees exactly.
    is_agreed = (estimates.regularized == inside) & (estimates.colour_based == inside)
    np.copyto(alpha, inside, where=is_agreed & (abs(alpha - inside) < _MAX_NOISE))
    if not blocks.is_visible.all():  # the decoder takes transparent pixels for a black object
        is_clear = minimum_filter(blocks.is_visible, _CONTEXT_SIDE)[band.rows, band.columns]
        np.copyto(alpha, estimates.regularized, where=~is_clear)
    return alpha


def clear_background(rgba: Array, mask: Array) -> None:
    """Set all four channels to 0 outside ``mask``, and where ``rgba`` is transparent."""
    rgba.view(f"u{4 * rgba.itemsize}")[..., 0] *= mask & (rgba[..., 3] != 0)
