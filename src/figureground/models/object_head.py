"""The object networks: a head on the backbone, and a small embedded one with the same outputs."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from figureground.imaging.normalize import NormalizedImage
from figureground.models.backbone import PATCH_SIZE
from figureground.models.orientation import encode_upright
from figureground.models.store import Models
from figureground.runtime.arrays import Array

#: A photo is resized to about this many patches.
PATCH_COUNT = 530
#: The side of a patch in the networks' "pixels" input.
PIXELS_PER_PATCH = 8


class ObjectMaps(NamedTuple):
    """Each array is (rows, columns, channels), and covers the whole image."""

    maps: Array  #: logits of the figure, of any object and of contours; then nearness in layers
    instance_embedding: Array  #: at half the resolution of ``maps``
    part_embedding: Array


def predict_objects(models: Models, image: NormalizedImage, use_backbone: bool) -> ObjectMaps:
    """Run the head on the backbone's features if ``use_backbone``, or else the embedded network."""
    levels = np.rint((image.to_float() + 0.5) * 255).astype(np.uint8)
    photo = Image.fromarray(np.broadcast_to(levels, (*image.shape, 3)))
    grid_size = choose_grid_size(photo.size, PATCH_COUNT)
    return predict_photo_objects(models, photo, grid_size, use_backbone)


def choose_grid_size(image_size: tuple[int, int], patch_count: int) -> Array:
    """Return the (columns, rows) of about ``patch_count`` patches, at an aspect ratio up to 3."""
    aspect = np.clip(image_size[0] / image_size[1], 1 / 3, 3) ** np.array([0.5, -0.5])
    return np.asarray(np.rint(patch_count**0.5 * aspect).astype(int))


def predict_photo_objects(
    models: Models, photo: Image.Image, grid_size: Array, use_backbone: bool
) -> ObjectMaps:
    """Like ``predict_objects``, for an RGB ``photo`` resized to ``grid_size`` patches."""
    photo = photo.resize(tuple(PATCH_SIZE * grid_size), Image.Resampling.BILINEAR)
    thumbnail = photo.resize(tuple(PIXELS_PER_PATCH * grid_size), Image.Resampling.BILINEAR)
    pixels = np.moveaxis(np.asarray(thumbnail, np.float32) / 255 - 0.5, -1, 0)[None]
    if use_backbone:
        turn_count, patch_features, class_features = encode_upright(
            models, np.asarray(photo, np.float32) / 255
        )
        inputs = {
            "pixels": np.rot90(pixels, turn_count, (2, 3)),
            "patches": patch_features[None],
            "whole": class_features[None],
        }
        session = models.load_session("objects", models.load_backbone().thread_count)
        outputs = [np.rot90(output, -turn_count, (2, 3)) for output in session.run(None, inputs)]
    else:
        # The embedded network is fast but noisy, so its maps are averaged over a horizontal flip.
        session = models.load_session("embedded")
        outputs = session.run(None, {"pixels": pixels})
        (flipped_maps,) = session.run(["maps"], {"pixels": pixels[..., ::-1]})
        outputs[0] = (outputs[0] + flipped_maps[..., ::-1]) / 2
    return ObjectMaps(*(np.ascontiguousarray(np.moveaxis(output[0], 0, -1)) for output in outputs))
