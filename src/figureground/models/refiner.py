"""The refiner, a network that corrects a figure's outline. See docs/cutouts.md."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from figureground.imaging.colour_histograms import compute_colour_evidence
from figureground.models.contour_network import predict_contours
from figureground.models.object_head import choose_grid_size, predict_photo_objects
from figureground.models.sessions import get_inference_thread_count
from figureground.models.store import Models
from figureground.runtime.arrays import Array, Shape, sigmoid
from figureground.runtime.threads import run_parallel_pair

#: The network sees about this many patches, each with a side of ``PIXELS_PER_PATCH``.
PATCH_COUNT, PIXELS_PER_PATCH = 784, 16
INPUT_CHANNEL_COUNT = 11
#: Dividing the head's logits by this keeps their probabilities from saturating.
_TEMPERATURE = 1 / 0.7
#: Above this, the head's logit for the figure is added to the refiner's inside the mask.
_CERTAIN_LOGIT = 2.5


class CropCues(NamedTuple):
    """What the segmentation networks predict on a crop. It does not depend on the mask."""

    object_logits: Array  #: (3, H / 4, W / 4): figure, any object, and contour
    contour_logits: Array  #: (H, W), from the contour network
    used_backbone: bool


def predict_crop_cues(models: Models, rgb: Array, use_backbone: bool) -> CropCues:
    """``rgb`` is (H, W, 3) uint8, where H and W are multiples of ``PIXELS_PER_PATCH``."""
    grid_size = np.array(rgb.shape[1::-1]) // PIXELS_PER_PATCH
    objects, contours = run_parallel_pair(
        lambda: predict_photo_objects(models, Image.fromarray(rgb), grid_size, use_backbone),
        lambda: predict_contours(models, np.moveaxis(rgb / np.float32(255) - 0.5, -1, 0), False),
    )
    return CropCues(np.moveaxis(objects.maps[..., :3], -1, 0), contours.local[0], use_backbone)


def stack_crop_inputs(rgb: Array, mask: Array, cues: CropCues) -> Array:
    """Return the network's float32 channels, all in [0, 1]. ``mask`` is (H, W) in [0, 1].

    Channels 8 and 9 are constant: the squared IoU of the mask and the head's figure, which shows
    whether both mean the same subject, and whether the backbone was used.
    """
    inputs = np.empty((INPUT_CHANNEL_COUNT, *mask.shape), np.float32)
    inputs[:3], inputs[3] = np.moveaxis(rgb, -1, 0) / np.float32(255), mask
    for channel, logits in enumerate(cues.object_logits, 4):
        inputs[channel] = sigmoid(_resize_logits(logits, mask.shape) / _TEMPERATURE)
    inputs[7] = sigmoid(cues.contour_logits)
    is_masked, is_figure = inputs[3:5, ::4, ::4] > 0.5
    inputs[8] = ((is_masked & is_figure).sum() / max((is_masked | is_figure).sum(), 1)) ** 2
    inputs[9] = cues.used_backbone
    rows, columns = np.indices(mask.shape, np.int32).reshape(2, -1)
    inputs[10].flat = compute_colour_evidence(inputs[:3], mask > 0.5, rows, columns)
    return inputs


def predict_crop_probability(
    models: Models, guide: Image.Image, use_backbone: bool
) -> tuple[Array, Array]:
    """Return the subject's probability and the input mask, both at the network's resolution.

    ``guide`` is an RGBX image whose fourth channel is the mask to refine.
    """
    # The network downsamples by 32, so each side has an even number of patches.
    size = 2 * PIXELS_PER_PATCH * choose_grid_size(guide.size, PATCH_COUNT // 4)
    pixels = np.asarray(guide.resize(tuple(size), Image.Resampling.BICUBIC, reducing_gap=2))
    rgb, mask = pixels[..., :3], pixels[..., 3] / np.float32(255)
    cues, estimate = predict_crop_cues(models, rgb, use_backbone), mask
    session = models.load_session("refiner", get_inference_thread_count())
    # The first result makes the colour histograms purer for the second.
    for _ in range(2):
        inputs = stack_crop_inputs(rgb, estimate, cues)
        logits = session.run(None, {"pixels": inputs[None]})[0][0, 0]
        estimate = logits > 0
    # Colours alone would open holes in a face or a collar that resembles the background.
    certainty = (_resize_logits(cues.object_logits[0], mask.shape) - _CERTAIN_LOGIT).clip(0)
    return sigmoid(logits + 2 * certainty * (mask > 0.5)), mask


def _resize_logits(logits: Array, shape: Shape) -> Array:
    image = Image.fromarray(logits.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))
