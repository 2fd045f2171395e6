"""Refine a rough mask at pixel level, with a second pass zoomed on its subject."""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from figureground.models.refiner import predict_crop_probability
from figureground.models.store import Models
from figureground.runtime.arrays import Array
from figureground.spectral.connectivity import label_connected_regions

#: The crop's margin around the mask: a fraction of the mask's size, plus some pixels.
_RELATIVE_MARGIN, _MIN_MARGIN = 0.14, 8
#: A change that holds a square of this side, in the refiner's pixels, adds or removes a part.
_PART_SIDE = 31
#: A square of this side around each locked pixel is kept too, so that its outline stays.
_LOCK_SIDE = 5


def refine_mask(
    models: Models, rgba: Array, mask: Array, use_backbone: bool, locked: Array | None
) -> Array:
    """Return a bool mask of the subject that the non-empty ``mask`` covers roughly.

    The ``locked`` pixels, which a user corrected, do not change. If they are unknown, only narrow
    areas change.
    """
    window = _find_crop_window(mask)
    crop = rgba[window]
    if crop.dtype != np.uint8:  # relative to the maximum, so that 12 bits in 16 are not dark
        crop = crop * np.float32(255 / max(crop[..., :3].max(), 1))
    guide = np.empty(crop.shape, np.uint8)
    guide[..., :3], guide[..., 3] = crop[..., :3], mask[window] * np.uint8(255)
    image = Image.frombytes("RGBX", (guide.shape[1], guide.shape[0]), guide.data)
    probability, crop_mask = predict_crop_probability(models, image, use_backbone)
    if locked is None:
        cores = ndimage.minimum_filter((probability > 0.5) != (crop_mask > 0.5), _PART_SIDE)
        probability = np.where(
            ndimage.maximum_filter(cores, 2 * _PART_SIDE), crop_mask, probability
        )
    elif locked[window].any():
        size = probability.shape[::-1]
        cores = (
            np.asarray(
                Image.fromarray(np.float32(locked[window])).resize(size, Image.Resampling.BOX)
            )
            > 0
        )
        probability = np.where(ndimage.maximum_filter(cores, _LOCK_SIDE), crop_mask, probability)
    # Parts that do not touch the mask belong to the background.
    labels = label_connected_regions((probability > 0.5).astype(np.int32))
    probability *= np.isin(labels, labels[crop_mask > 0.5]) | (probability <= 0.5)
    resized = Image.fromarray(probability).resize(image.size, Image.Resampling.BILINEAR)
    refined = np.zeros_like(mask)
    refined[window] = np.asarray(resized) > 0.5
    return refined if refined.any() else mask


def _find_crop_window(mask: Array) -> tuple[slice, ...]:
    extents = [np.flatnonzero(mask.any(axis=axis))[[0, -1]] + [0, 1] for axis in (1, 0)]
    size = math.sqrt(math.prod(stop - start for start, stop in extents))
    margin = round(_RELATIVE_MARGIN * size) + _MIN_MARGIN
    return tuple(slice(max(start - margin, 0), stop + margin) for start, stop in extents)
