"""``cutout``: the foreground of an image as RGBA, with an alpha matte."""

import os
import warnings

import numpy as np
from numpy.typing import ArrayLike

from figureground.api.segment import segment
from figureground.imaging.normalize import validate_pixel_map
from figureground.imaging.rgba import convert_to_rgba
from figureground.io.images.reader import read_rgba
from figureground.pipeline.cutout import cut_out_mask
from figureground.pipeline.scene import Scene
from figureground.pipeline.segmenter import Segmenter
from figureground.runtime.arrays import Array, require_finite


def cutout(
    image: ArrayLike | str | os.PathLike[str],
    mask: ArrayLike | None = None,
    *,
    scene: Scene | None = None,
) -> Array:
    """Extract the foreground with an alpha matte that preserves both hair and sharp edges.

    A rough mask is refined by a second pass zoomed on it, and an exact one keeps its outline. A
    trained decoder then predicts alpha near the outline, and the background colour is removed.

    Parameters
    ----------
    image
        A path, or an array of shape (H, W) or (H, W, channels): grey or RGB, with optional alpha.
    mask
        (H, W), nonzero on the foreground. By default, the subject that ``segment`` finds.
    scene
        The result of ``segment`` for this image, if you have it. It saves computing it again.

    Returns
    -------
    (H, W, 4) RGBA, not premultiplied: uint8 for an 8-bit image, and uint16 for others. Alpha is
    at most the input alpha, and transparent pixels are black. An empty result emits a warning.

    >>> import numpy as np
    >>> image = np.full((40, 40, 3), 255, np.uint8)
    >>> image[:, :20], image[:, 20] = (200, 0, 0), (222, 102, 102)
    >>> cutout(image, image[..., 1] < 128)[20, 19:22, 3] // 25
    array([10,  6,  0], dtype=uint8)
    """
    rgba = read_rgba(image)[0] if isinstance(image, str | os.PathLike) else convert_to_rgba(image)
    if mask is None:
        scene = scene or segment(rgba)
        mask = scene.figure
    mask_array = validate_pixel_map(mask, "mask", rgba.shape[:2])
    require_finite(mask_array, "mask")
    if scene:
        rgba[validate_pixel_map(scene.atoms, "scene", rgba.shape[:2]) < 0] = 0
    cut_out_mask(Segmenter.from_models(), rgba, np.ascontiguousarray(mask_array != 0), scene)
    if not rgba[..., 3].any():
        warnings.warn("the cut-out is empty: mask selects no visible pixel", stacklevel=2)
    return rgba
