"""Selection of the main image among the series of a TIFF file, and of its axes."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

from tifffile import PHOTOMETRIC

from figureground.io.images.formats import CAMERA_RAW_MESSAGE
from figureground.io.images.tiff_checks import TRUNCATED_MESSAGE, check_plane_count, check_series
from figureground.runtime.arrays import Shape

#: The values of tifffile's ``series.kind`` for the formats of whole-slide scanners.
SCANNER_KINDS = frozenset(
    ("avs", "bif", "huron", "indica", "mikroscan", "motic", "ndpi", "philips", "qpi", "scn", "svs",
     "trestle")
)  # fmt: skip
#: The names of the photos that scanners store beside a slide. Bio-Formats appends " image".
_ASSOCIATED_IMAGE_NAME = re.compile("(thumbnail|label|macro|overview|map|probability)( image)?")
_CANON_RAW_TAG = 50752  #: marks a CR2 file's sensor data, which has no photometric tag


def list_series(tiff: Any) -> list[Any]:
    """Return the file's series, without thumbnails, masks, and a slide's label and macro photos."""
    check_plane_count(tiff)
    images = [series for series in tiff.series if not _is_auxiliary(series)]
    return images or list(tiff.series)


def find_main_series(tiff: Any, path: Path) -> list[Any]:
    """Return the largest series and those of the same shape and dtype, which form a stack.

    Raises ValueError if data is missing, and warns if the file holds other images.
    """
    images = list_series(tiff)
    if any(_is_camera_raw(series.keyframe) for series in tiff.series):
        raise ValueError(CAMERA_RAW_MESSAGE)
    if not images:
        raise ValueError(TRUNCATED_MESSAGE)
    main = max(images, key=lambda series: series.keyframe.imagewidth * series.keyframe.imagelength)
    similar = [each for each in images if (each.shape, each.dtype) == (main.shape, main.dtype)]
    stack = [main] if tiff.is_ome else similar
    check_series(tiff, stack, path)
    if len(stack) < len(images):
        warnings.warn(
            f"{path}: it holds {len(images)} separate images, and only number "
            f"{images.index(main) + 1} is read: save each to a separate file",
            stacklevel=1,
        )
    return stack


def get_axes_and_shape(stack: list[Any], channel_axis: int | None) -> tuple[list[str], Shape]:
    """Return the axis names and shape of ``stack``. The first axis, "I", indexes its series.

    ``channel_axis`` indexes the axes longer than 1, and applies if the file names no channel axis.
    """
    axes, shape = list("I" + stack[0].axes), (len(stack), *stack[0].shape)
    if channel_axis is not None and not {"S", "C"} & set(axes):
        long_axes = [axis for axis, length in enumerate(shape) if length > 1]
        if not -len(long_axes) <= channel_axis < len(long_axes):
            raise ValueError(f"channel_axis is {channel_axis}, but it has {len(long_axes)} axes")
        axes[long_axes[channel_axis]] = "C"
    return axes, shape


def locate_axes(axes: list[str], shape: Shape, series: Any) -> dict[str, int]:
    """Return name -> index for the axes T, Z or I (unnamed pages), Y and X, in that order.

    Channel axes are omitted, as are axes of length 1 other than Y and X.
    """
    located = [
        (name if name in "TZYX" else "I", axis)
        for axis, name in enumerate(axes)
        if name in "YX" or (name not in "CS" and shape[axis] > 1)
    ]
    located.sort(key=lambda item: "TZIYX".index(item[0]))
    if not re.fullmatch("T?[ZI]?YX", "".join(name for name, _ in located)):
        raise ValueError(
            f"its axes {series.axes}, of shape {series.shape}, are ambiguous: give "
            "channel_axis, or save it as an ImageJ or OME-TIFF file that names them"
        )
    return dict(located)


def count_pixels(series: Any) -> int:
    """Return the number of pixels in all planes and time points of ``series``."""
    axes = zip(series.shape, series.axes, strict=True)
    return math.prod(length for length, name in axes if name not in "CS")


def is_mask_page(page: Any) -> bool:
    return bool(page.is_mask or page.photometric == PHOTOMETRIC.MASK)


def _is_auxiliary(series: Any) -> bool:
    if series.keyframe.is_reduced or is_mask_page(series.keyframe):
        return True
    match = _ASSOCIATED_IMAGE_NAME.fullmatch(series.name.lower())
    return bool(match and (series.kind in SCANNER_KINDS or match[2]))


def _is_camera_raw(page: Any) -> bool:
    is_sensor_data = page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
    return is_sensor_data or _CANON_RAW_TAG in page.tags
