"""The pixels and metadata of an image file, and conversions that the readers share."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from figureground.imaging.alpha import is_alpha
from figureground.imaging.normalize import move_channels_last, validate_spacing
from figureground.imaging.rgba import convert_to_rgba
from figureground.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class StoredImage:
    """An image at full bit depth, with its orientation applied.

    A ``.npy`` file has no metadata, so its ``pixels`` keep the stored layout.
    """

    pixels: Array  #: (*shape, channels), without alpha; a masked array if it has no-data pixels
    channel_axis: int | None = None
    spacing: ArrayLike | None = None  #: the pixel size along each spatial axis, for ``segment``
    alpha: Array | None = None  #: (*shape,), not premultiplied, scaled to the dtype of ``pixels``
    indices: Array | None = None  #: the palette indices of a palette image
    icc_profile: bytes | None = None  #: set only if its colour space is that of ``pixels``
    #: The names of the non-channel axes: optionally T (time), then Z or I (unnamed pages), then YX.
    axes: str | None = None
    #: The physical pixel size along each of ``axes`` for which the file specifies one.
    voxel_size: dict[str, float] = field(default_factory=dict)
    unit: str | None = None  #: of ``voxel_size``: "µm" if convertible, otherwise the file's unit
    interval: float | None = None  #: seconds between time points

    @property
    def is_time_series(self) -> bool:
        return "T" in (self.axes or "")

    @property
    def opaque(self) -> Array | None:
        """The mask of nonzero alpha, or None if there is no alpha."""
        return None if self.alpha is None else self.alpha != 0

    def split_frames(self) -> list[StoredImage]:
        """Return one image for each time point."""
        if not (self.axes and self.is_time_series):
            return [self]
        alphas = [None] * len(self.pixels) if self.alpha is None else self.alpha
        return [
            replace(self, pixels=pixels, alpha=alpha, indices=None, axes=self.axes[1:])
            for pixels, alpha in zip(self.pixels, alphas, strict=True)
        ]

    def to_rgba(self) -> Array:
        """Return a 2-D grey or RGB image as (H, W, 4) uint8 or uint16, or raise ValueError."""
        if self.channel_axis is None:
            return convert_to_rgba(self.pixels)
        pixels = move_channels_last(self.pixels, self.channel_axis)
        # An explicit channel_axis stops the reader from separating an untagged alpha channel.
        is_rgba = pixels.shape[2:] == (4,) and is_alpha(pixels[..., 3], pixels[..., :3])
        if pixels.shape[2:] not in ((1,), (3,)) and not is_rgba:
            raise ValueError(f"a cut-out needs a 2-D grey or RGB image, not shape {pixels.shape}")
        return convert_to_rgba(pixels, self.alpha)

    def get_spacing(self, ndim: int) -> Array:
        return validate_spacing(self.spacing, ndim)

    def get_spacing_unit(self) -> str:
        """Return the unit of ``spacing``: "" if the user set it, or the file omits some axes."""
        spacing = np.asarray(1 if self.spacing is None else self.spacing)
        if not self.unit:
            return "pixel" if (spacing == 1).all() else ""
        return self.unit if len(self.voxel_size) == spacing.size else ""


def apply_orientation(pixels: Array, orientation: object, row_axis: int = 0) -> Array:
    """Apply an EXIF ``orientation`` to the axes ``row_axis`` and ``row_axis + 1``."""
    if is_transposed(orientation):
        pixels = pixels.swapaxes(row_axis, row_axis + 1)
    flips = [(row_axis, (3, 4, 7, 8)), (row_axis + 1, (2, 3, 6, 7))]
    return np.flip(pixels, tuple(axis for axis, codes in flips if orientation in codes))


def is_transposed(orientation: object) -> bool:
    return orientation in (5, 6, 7, 8)


def remove_premultiplication(colours: Array, alpha: Array) -> Array:
    """Convert premultiplied ``colours`` to straight colours of the same scale."""
    fractions = colours / np.where(alpha == 0, 1, alpha).astype(np.float32)[..., None]
    return scale_to_dtype(fractions, colours.dtype)


def scale_to_dtype(fractions: Array, dtype: np.dtype[np.generic]) -> Array:
    """Scale [0, 1] to the full range of an integer ``dtype``. For floats, return ``fractions``."""
    if dtype.kind == "f":
        return fractions
    scaled: Array = np.rint(fractions.clip(0, 1) * get_full_scale(dtype))
    return scaled.astype(dtype)


def get_full_scale(dtype: np.dtype[np.generic]) -> int:
    return int(np.iinfo(dtype.name).max) if dtype.kind in "iu" else 1


def get_matching_profile(pixels: Array, profile: bytes | None) -> bytes | None:
    """Return the ICC ``profile`` if it is grey or RGB as ``pixels`` is; otherwise None."""
    colour_space = {1: b"GRAY", 3: b"RGB "}.get(pixels.shape[-1])
    return profile if profile and profile[16:20] == colour_space else None
