"""The mask classifier, a network that tells how accurate a mask's outline is."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from figureground.models.store import Models
from figureground.runtime.arrays import Array

PATCH_SIDE = 20
_PATCH_COUNT = 128


class MaskAccuracy(NamedTuple):
    """The probabilities of the three classes."""

    exact: float  #: the true alpha is over one half exactly where the mask is set
    close: float  #: within a pixel or two, as a person or the refiner draws it
    rough: float  #: made of superpixels, or further off


def extract_outline_patches(image: Array, mask: Array, count: int) -> Array:
    """Return up to ``count`` float32 patches, spread evenly over the outline of the bool ``mask``.

    Their channels are the first three of the (H, W, channels) ``image``, scaled to a maximum of 1,
    and the mask.
    """
    is_outline = np.zeros_like(mask)
    is_outline[1:] = mask[1:] != mask[:-1]
    is_outline[:, 1:] |= mask[:, 1:] != mask[:, :-1]
    indices = np.flatnonzero(is_outline)
    centres = np.unravel_index(indices[:: len(indices) // count + 1], mask.shape)
    rows, columns = (
        (centre[:, None] + np.arange(PATCH_SIDE) - PATCH_SIDE // 2).clip(0, side - 1)
        for centre, side in zip(centres, mask.shape, strict=True)
    )
    window = rows[:, :, None], columns[:, None]
    rgb = np.moveaxis(image[window][..., :3], -1, 1).astype(np.float32)
    return np.concatenate([rgb / rgb.max(initial=1e-6), mask[window][:, None]], axis=1)


def predict_mask_accuracy(models: Models, image: Array, mask: Array) -> MaskAccuracy:
    """Classify ``mask``. One without an outline is exact."""
    if not len(patches := extract_outline_patches(image, mask, _PATCH_COUNT)):
        return MaskAccuracy(1, 0, 0)
    (logits,) = models.load_session("masks").run(None, {"pixels": patches[None]})
    return MaskAccuracy(*softmax(logits[0]).tolist())
