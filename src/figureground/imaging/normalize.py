"""Conversion of an array of any dtype, range and layout to a ``NormalizedImage``."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from figureground.imaging.alpha import is_alpha
from figureground.imaging.channels import validate_channel_index
from figureground.imaging.quantize import (
    QUANTIZATION_STEPS,
    project_principal_components,
    quantize_pixels,
)
from figureground.runtime.arrays import (
    Array,
    Shape,
    find_first_index,
    require_finite,
    validate_numeric_array,
)
from figureground.runtime.limits import check_image_size


@dataclass(frozen=True, eq=False)
class NormalizedImage:
    """A 2-D or 3-D image with its channels last and its values in a fixed range."""

    quantized: Array  #: (*shape, channels) int16, within +-QUANTIZATION_STEPS / 2
    mask: Array | None  #: (*shape,) bool, True on the pixels to segment; None if that is all
    spacing: Array  #: the pixel size along each axis, relative to the smallest
    is_photo: bool  #: whether the image is 2-D, and grey or RGB
    has_transparency: bool = False  #: whether the image's alpha excludes any pixel
    #: (original channels, channels), if ``quantized`` holds principal components.
    components: Array | None = None

    @property
    def shape(self) -> Shape:
        return self.quantized.shape[:-1]

    def to_float(self) -> Array:
        """Return float32 in [-0.5, 0.5]. Pixels outside the mask copy the nearest one inside."""
        return np.asarray(self._filled * np.float32(1 / QUANTIZATION_STEPS))

    def restore_channels(self) -> Array:
        """Return ``quantized`` in the original channels, each up to an offset."""
        if self.components is None:
            return self.quantized
        return np.asarray(self.quantized @ self.components.T.astype(np.float32))

    @cached_property
    def _filled(self) -> Array:
        if self.mask is None:
            return self.quantized
        from scipy.ndimage import distance_transform_edt

        nearest = distance_transform_edt(~self.mask, return_distances=False, return_indices=True)
        return np.asarray(self.quantized[tuple(nearest)])


def normalize_image(
    image: ArrayLike,
    channel_axis: int | None,
    spacing: ArrayLike | None,
    mask: ArrayLike | None,
    full_size: bool = False,
    opaque: Array | None = None,
    channel: int | None = None,
) -> NormalizedImage:
    """Validate and normalize ``image``, or only its ``channel`` with that index.

    The result's mask is the intersection of ``mask``, ``opaque`` (or the image's own nonzero
    alpha), and the unmasked pixels of a ``numpy.ma`` array.
    """
    array = validate_numeric_array(image, "image")
    pixels = move_channels_last(array, channel_axis, spacing)
    shape = pixels.shape[:-1]
    check_image_size(shape, pixels.shape[-1], full_size)
    if channel_axis is None and pixels.shape[-1] == 4:
        colours, fourth_channel = pixels[..., :3], pixels[..., 3]
        if is_alpha(fourth_channel, colours):
            pixels, opaque = colours, fourth_channel != 0
        elif not fourth_channel.any():  # padding, as in RGBX
            pixels = colours
    if validate_channel_index(channel, pixels.shape[-1]) is not None:
        pixels = pixels[..., channel, None]
    masks = [part for part in (validate_mask(mask, shape), opaque) if part is not None]
    if isinstance(image, np.ma.MaskedArray):
        is_masked = move_channels_last(np.ma.getmaskarray(image), channel_axis, spacing)
        masks.append(~np.asarray(is_masked.any(axis=-1)))
    mask = validate_mask(np.logical_and.reduce(masks), shape) if masks else None
    if mask is None:
        require_finite(array, "image")
    else:
        pixels = np.where(mask[..., None], pixels, pixels[find_first_index(mask)])
        require_finite(pixels if array.ndim > len(shape) else pixels[..., 0], "image")
    if pixels.shape[-1] == 3 and _is_grey(pixels):
        pixels = pixels[..., :1]
    is_photo = len(shape) == 2 and pixels.shape[-1] in (1, 3)
    components = None
    if pixels.shape[-1] not in (1, 3):
        pixels, components = project_principal_components(pixels, mask)
    pixel_size = validate_spacing(spacing, len(shape))
    return NormalizedImage(
        quantize_pixels(pixels, mask),
        mask,
        (pixel_size / pixel_size.min()).round(9),
        is_photo,
        has_transparency=opaque is not None and not opaque.all(),
        components=components,
    )


def validate_pixel_map(values: ArrayLike, name: str, shape: Shape, fill_value: float = 0) -> Array:
    """Return ``values`` as an array of ``shape``, with ``fill_value`` where ``numpy.ma`` masks."""
    array = validate_numeric_array(values, name)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but the image's shape is {shape}")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), fill_value, array)
    return array


def validate_mask(mask: ArrayLike | None, shape: Shape) -> Array | None:
    """Return ``mask`` as a bool array of ``shape``, or None if it excludes no pixel."""
    if mask is None:
        return None
    array = validate_pixel_map(mask, "mask", shape)
    require_finite(array, "mask")
    if not array.any():
        raise ValueError(
            "the mask is empty: every pixel is masked out, transparent or without data"
        )
    return None if array.all() else array != 0


def validate_spacing(spacing: ArrayLike | None, ndim: int) -> Array:
    """Return the pixel size along each of ``ndim`` axes. None means 1."""
    sizes = validate_numeric_array(1 if spacing is None else spacing, "spacing")
    sizes = sizes.astype(float).ravel()
    if len(sizes) not in (1, ndim) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(
            f"spacing must be {ndim} positive numbers, one for each axis, not {spacing!r}"
        )
    return np.broadcast_to(sizes, ndim)


def move_channels_last(image: Array, channel_axis: int | None, spacing: Any = None) -> Array:
    """Return a (*shape, channels) view. ``spacing`` tells a volume from a multichannel image."""
    if channel_axis is not None:
        if (
            not isinstance(channel_axis, int | np.integer)
            or not -image.ndim <= channel_axis < image.ndim
        ):
            raise ValueError(f"channel_axis is {channel_axis}, but the image has {image.ndim} axes")
        pixels = np.moveaxis(image, channel_axis, -1)
    elif image.ndim == 2 or (spacing is not None and np.size(spacing) == image.ndim):
        pixels = image[..., None]
    elif image.ndim == 3 and image.shape[-1] in (1, 3, 4):
        pixels = image
    elif image.ndim == 3 and spacing is not None and np.size(spacing) != 2:
        pixels = image[..., None]
    else:
        raise ValueError(
            f"the axes of an array of shape {image.shape} are ambiguous: "
            "give channel_axis if it has channels, or spacing if it is a volume"
        )
    if pixels.ndim not in (3, 4):
        raise ValueError(
            f"an image needs 2 or 3 axes besides its channels; its shape is {image.shape}"
        )
    return pixels


def _is_grey(pixels: Array) -> bool:
    """Return whether all channels are equal. A sparse sample rejects colour images early."""
    return all((sample == sample[..., :1]).all() for sample in (pixels[::16, ::16], pixels))
