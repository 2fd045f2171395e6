"""Limits on the size that an image file declares, checked before any pixel is decoded."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from figureground.runtime.arrays import Shape
from figureground.runtime.limits import check_image_size

#: The limits for an image that is read in windows. Values are counted over all axes.
MAX_SLIDE_VALUE_COUNT, MAX_FRAME_COUNT = 10**12, 100_000
#: A file may declare the first number of values, plus the second for each byte that it stores.
_BASE_VALUE_COUNT, _MAX_VALUES_PER_BYTE = 2**26, 100_000


@dataclass(frozen=True)
class SizeLimit:
    """The limit for an image that is read whole."""

    full_size: bool = False  #: whether the memory estimate is for segmenting at full size
    #: For a mask, seeds or nearness: the pixel count of the image that it belongs to.
    image_pixel_count: int | None = None

    def check_shape(self, shape: Shape, channel_count: int) -> None:
        """Raise ValueError if an image of the spatial ``shape`` exceeds the limit."""
        check_image_size(shape, channel_count, self.full_size)
        # A smaller mismatch is cheap to decode, and is then reported with both shapes.
        if self.image_pixel_count and math.prod(shape) > max(self.image_pixel_count, 2**24):
            raise ValueError(
                f"it has shape {shape}, but the image has only {self.image_pixel_count:,} pixels"
            )


def check_stored_size(shape: Shape, file_sizes: Iterable[int]) -> None:
    """Raise ValueError if files of ``file_sizes`` bytes are too small for an array of ``shape``.

    ``file_sizes`` is consumed only as far as necessary.
    """
    excess_count = math.prod(shape) - _BASE_VALUE_COUNT
    require_bytes(shape, -(-excess_count // _MAX_VALUES_PER_BYTE), file_sizes)


def require_bytes(shape: Shape, min_byte_count: int, file_sizes: Iterable[int]) -> None:
    """Raise ValueError, naming the declared ``shape``, unless the sizes sum to the minimum."""
    byte_count = 0
    for byte_count in accumulate(file_sizes, initial=0):
        if byte_count >= min_byte_count:
            return
    raise ValueError(
        f"it declares shape {shape}, which requires at least {min_byte_count:,} bytes, "
        f"but stores only {byte_count:,}: it is truncated or corrupt"
    )


def check_slide_size(shape: Shape, frame_count: int) -> None:
    """Raise ValueError if an array of ``shape`` is too large to be read even in windows."""
    if not 0 < math.prod(shape) <= MAX_SLIDE_VALUE_COUNT:
        raise ValueError(
            f"its shape is {shape}; expected 1 to {MAX_SLIDE_VALUE_COUNT:,} values in total"
        )
    if frame_count > MAX_FRAME_COUNT:
        raise ValueError(f"it has {frame_count:,} time points; the limit is {MAX_FRAME_COUNT:,}")
