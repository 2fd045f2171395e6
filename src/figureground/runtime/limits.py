"""Limits on the image size, and the working size at which an image is segmented."""

import math
import os
from contextlib import suppress

from figureground.runtime.arrays import Shape
from figureground.runtime.cgroups import read_memory_limit

MAX_PIXEL_COUNT = 400_000_000

#: By dimension count: the pixel count above which an image is downscaled, and the target count.
_WORKING_SIZES = {2: (400_000, 240_000), 3: (2_200_000, 2_000_000)}
#: No axis is downscaled below this length, so that a strip or a thin stack does not collapse.
_MIN_WORKING_LENGTH = 64

#: Peak memory per input pixel, per input sample, and per pixel at the working size.
_BYTES_PER_PIXEL, _BYTES_PER_SAMPLE, _BYTES_PER_WORKING_PIXEL = 24, 8, 600


def compute_working_shape(shape: Shape, full_size: bool) -> Shape:
    """Return the shape at which an image of ``shape`` is segmented."""
    threshold, target = _WORKING_SIZES[len(shape)]
    if full_size or math.prod(shape) <= threshold:
        return shape
    lengths, remaining = list(shape), float(target)
    for rank, axis in enumerate(sorted(range(len(shape)), key=shape.__getitem__)):
        scale = (remaining / math.prod(sorted(shape)[rank:])) ** (1 / (len(shape) - rank))
        lengths[axis] = min(shape[axis], max(round(shape[axis] * scale), _MIN_WORKING_LENGTH))
        remaining /= lengths[axis]
    return tuple(lengths)


def check_image_size(shape: Shape, channel_count: int, full_size: bool) -> None:
    """Raise ``ValueError`` if an image of ``shape`` exceeds the pixel limit or the memory."""
    pixel_count = math.prod(shape)
    required_bytes = (
        pixel_count * (_BYTES_PER_PIXEL + _BYTES_PER_SAMPLE * channel_count)
        + math.prod(compute_working_shape(shape, full_size)) * _BYTES_PER_WORKING_PIXEL
    )
    estimate = (
        f"{' x '.join(map(str, shape))} is {pixel_count / 1e6:,.0f} million pixels "
        f"and needs about {required_bytes / 1e9:,.1f} GB"
    )
    if pixel_count > MAX_PIXEL_COUNT:
        raise ValueError(
            f"{estimate}; the limit is {MAX_PIXEL_COUNT // 10**6} million: crop or downscale it"
        )
    if required_bytes > (available_bytes := get_available_memory()):
        remedy = "solve at the working size, or crop it" if full_size else "crop or downscale it"
        raise ValueError(
            f"{estimate}, but this machine has {available_bytes / 1e9:.1f} GB of memory: {remedy}"
        )


def get_available_memory() -> float:
    """Return the smaller of physical memory and the cgroup limit in bytes; infinity if unknown."""
    limits = [read_memory_limit()]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    return min(limits)
