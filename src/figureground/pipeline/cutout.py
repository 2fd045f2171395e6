"""Cut a mask out of an image: refine its outline if that is rough, then matte it."""

import numpy as np

from figureground.editing.matte import apply_matte, clear_background
from figureground.editing.refinement import refine_mask
from figureground.imaging.matting.resampling import downsample_to_blocks
from figureground.imaging.normalize import normalize_image
from figureground.models import download
from figureground.models.mask_classifier import predict_mask_accuracy
from figureground.pipeline.scene import Scene
from figureground.pipeline.segmenter import Segmenter
from figureground.runtime.arrays import Array
from figureground.runtime.blas import limit_blas_threads
from figureground.segmentation.routing import ImageType, classify_image

#: A mask is refined if its probability of being rough exceeds the first value and it is made of the
#: scene's superpixels, or if that probability exceeds the second value.
_MIN_SUPERPIXEL_ROUGHNESS, _MIN_OTHER_ROUGHNESS = 0.2, 0.9
#: A mask is made of superpixels if this fraction of its outline lies on their borders.
_MIN_BORDER_FRACTION = 0.8


@limit_blas_threads()
def cut_out_mask(segmenter: Segmenter, rgba: Array, mask: Array, scene: Scene | None) -> None:
    """Replace ``rgba``, in place, with the cut-out of the bool ``mask``. Nothing is downloaded.

    ``scene`` is that of ``rgba``. If it is None and ``mask`` seems rough, it is computed, because
    the differences from its figure are a user's corrections, which refinement must keep.
    """
    models, image_type = segmenter.models, _get_image_type(segmenter, rgba, scene)
    if image_type == "cells":
        return clear_background(rgba, mask)
    is_refinable = image_type == "photo" and mask.any() and rgba[..., 3].all()
    if is_refinable and scene and scene.routing and np.array_equal(mask, scene.figure):
        locked: Array | None = np.zeros_like(mask)
    else:
        blocks = downsample_to_blocks(rgba, mask)
        accuracy = predict_mask_accuracy(models, np.moveaxis(blocks.rgb, 0, -1), blocks.mask)
        if not is_refinable or accuracy.rough < _MIN_SUPERPIXEL_ROUGHNESS:
            return apply_matte(models, rgba, mask, blocks, accuracy.exact)
        scene = scene or _segment_photo(segmenter, rgba)
        locked = mask != scene.figure if _is_made_of_superpixels(mask, scene.atoms) else None
        if locked is None and accuracy.rough < _MIN_OTHER_ROUGHNESS:
            return apply_matte(models, rgba, mask, blocks, accuracy.exact)
    use_backbone = scene.cues == "objects" and download.is_cached()
    mask = refine_mask(models, rgba, mask, use_backbone, locked)
    # A mask that lies mostly outside the figure is another selection, not a correction.
    is_correction = locked is not None and 2 * np.count_nonzero(locked & mask) < np.count_nonzero(
        mask
    )
    blocks = downsample_to_blocks(rgba, mask)
    return apply_matte(models, rgba, mask, blocks, 0, locked if is_correction else None)


def _get_image_type(segmenter: Segmenter, rgba: Array, scene: Scene | None) -> ImageType:
    if scene and scene.routing:
        return scene.routing.image_type
    if scene and scene.cues == "cells":  # a stored scene has no routing decision
        return "cells"
    return classify_image(segmenter.models, normalize_image(rgba, None, None, None))[0]


def _segment_photo(segmenter: Segmenter, rgba: Array) -> Scene:
    cues = "objects" if download.is_cached() else "learned"
    features = segmenter.encode_image(normalize_image(rgba, None, None, None), cues)
    return segmenter.segment_features(features)


def _is_made_of_superpixels(mask: Array, superpixels: Array) -> bool:
    rows, columns = np.nonzero(mask[1:] != mask[:-1])
    is_on_border = superpixels[rows, columns] != superpixels[rows + 1, columns]
    return bool(is_on_border.sum() >= _MIN_BORDER_FRACTION * len(rows))
