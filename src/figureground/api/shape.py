"""``select_shape`` and ``find_shapes``: validate the arguments, and run the shape search."""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from figureground.api.segment import load_image, log_fallback_once
from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.quantize import QUANTIZATION_STEPS
from figureground.pipeline.segmenter import Segmenter
from figureground.pipeline.shapes import (
    Shapes,
    assemble_shapes,
    encode_objects,
    find_regular_instances,
    prepare_search,
)
from figureground.runtime.arrays import Array, require_positive_integer
from figureground.runtime.blas import limit_blas_threads
from figureground.segmentation.shapes.template import build_template

DEFAULT_T = 0.6
#: The default ``min_score`` if every instance is requested, and if only the best one is.
MIN_SCORE, MIN_BEST_SCORE = 0.25, 0.1
_ORIENTATION_DEGREES = {"horizontal": 0, "vertical": 90}


def select_shape(
    image: ArrayLike | str | os.PathLike[str],
    t: float = DEFAULT_T,
    orientation: str | float | None = None,
    *,
    shape: str | ArrayLike | None = None,
) -> Array:
    """Select the best instance of ``shape`` or, by default, the most regular object.

    The parameters are those of ``find_shapes``.

    Returns
    -------
    ndarray
        An (H, W) bool mask; all False if nothing resembles the shape.

    Examples
    --------
    >>> rows, columns = np.indices((60, 120))
    >>> image = np.hypot(rows - 30, columns - 30) < 20
    >>> image[10:50, 70:110] = True
    >>> select_shape(image, shape="rectangle")[30, [30, 90]]
    array([False,  True])
    """
    return find_shapes(image, shape, t=t, orientation=orientation, max_count=1).labels > 0


@limit_blas_threads()
def find_shapes(
    image: ArrayLike | str | os.PathLike[str],
    shape: str | ArrayLike | None = None,
    *,
    t: float = DEFAULT_T,
    orientation: str | float | None = None,
    min_score: float | None = None,
    max_count: int | None = None,
) -> Shapes:
    """Find every instance of ``shape``, at any position, scale and rotation, ranked by score.

    The method is Yu and Shi's "Perceiving Shapes through Region and Boundary Interaction", with
    learned contours. Where an outline is hidden, broken or illusory, the shape completes it.

    Parameters
    ----------
    image
        A path, or an array of shape (H, W) or (H, W, channels).
    shape
        "circle", "ellipse", "rectangle", or a 2-D bool template. By default, objects of any shape
        are ranked by the contrast and the smoothness of their outlines.
    t
        The weight of the boundary graph: 0 uses only regions, and 1 only boundaries.
    orientation
        Without ``shape``, prefer outlines that are "vertical", "horizontal", or at this angle in
        degrees, anticlockwise from the horizontal.
    min_score
        Omit instances with a lower score. By default 0.25, or 0.1 if ``max_count`` is 1; without
        ``shape``, 0.
    max_count
        Return at most this many instances.

    Returns
    -------
    Shapes
        With ``labels`` (H, W), ``scores`` and ``table()``.
    """
    if min_score is None:
        min_score = 0 if shape is None else MIN_BEST_SCORE if max_count == 1 else MIN_SCORE
    for name, value in {"t": t, "min_score": min_score}.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} must be between 0 and 1; got {value}")
    if max_count is not None:
        require_positive_integer(max_count, "max_count")
    if shape is not None and orientation is not None:
        raise ValueError("pass shape or orientation, not both: a shape is found at any rotation")
    angle = None if orientation is None else _parse_orientation(orientation)
    template = None if shape is None else build_template(shape)
    normalized, segmenter = load_image(image, None, None, None, False), Segmenter.from_models()
    opaque_image = _convert_to_opaque_photo(normalized)
    if template:
        features = segmenter.encode_image(opaque_image, "learned")
        search = prepare_search(segmenter, features, template)
        instances = search.find_instances(t, min_score, max_count)
    else:
        features = encode_objects(segmenter, opaque_image)
        if features.routing.used_fallback:
            log_fallback_once(features.routing.fallback_reason)
        regions = find_regular_instances(segmenter, features, t, angle)
        instances = islice((region for region in regions if region.score > min_score), max_count)
    return assemble_shapes(list(instances), features, normalized.mask)


def _convert_to_opaque_photo(image: NormalizedImage) -> NormalizedImage:
    """Keep at most three channels, and fill masked pixels so that the mask's edge is a contour."""
    if len(image.shape) != 2:
        raise ValueError(
            f"image must be 2-D for shape selection; got a volume of shape {image.shape}"
        )
    pixels = image.quantized
    if not image.is_photo:
        pixels = pixels.take(np.arange(3), axis=-1, mode="wrap")
    if image.mask is not None:
        fill_value = QUANTIZATION_STEPS // 2 * (-1 if pixels[image.mask].mean() > 0 else 1)
        pixels = np.where(image.mask[..., None], pixels, np.int16(fill_value))
    return replace(image, quantized=pixels, mask=None, is_photo=True, has_transparency=False)


def _parse_orientation(orientation: str | float) -> float:
    """Return ``orientation`` in radians."""
    with suppress(ValueError):
        if np.isfinite(degrees := float(_ORIENTATION_DEGREES.get(str(orientation), orientation))):
            return float(np.radians(degrees))
    raise ValueError(
        f"orientation must be 'vertical', 'horizontal' or degrees; got {orientation!r}"
    )
