"""Conversion of TIFF samples to grey, RGB or measured channels, with alpha separated.

``plan_conversion`` makes every decision once for a file, so that any window of the image is
converted exactly as the whole image is.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from figureground.imaging.alpha import is_alpha, is_smooth
from figureground.io.images.stored_image import (
    StoredImage,
    get_full_scale,
    get_matching_profile,
    remove_premultiplication,
    scale_to_dtype,
)
from figureground.io.images.tiff_ycbcr import convert_ycbcr, is_decoded_as_ycbcr
from figureground.runtime.arrays import Array

_LAB_PHOTOMETRICS = PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB
_ALPHA_KINDS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA

type ColourTransform = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class SampleConversion:
    """A per-pixel conversion of arrays of shape (..., samples)."""

    colour_count: int  #: the number of leading samples that the photometric tag describes
    extra_indices: list[int]  #: the further samples that are kept as channels
    alpha_index: int | None
    is_premultiplied: bool
    is_palette: bool
    transform: ColourTransform | None  #: from the colour samples to grey or RGB
    icc_profile: bytes | None

    def convert_samples(self, samples: Array) -> StoredImage:
        pixels = samples[..., : self.colour_count]
        alpha = None if self.alpha_index is None else samples[..., self.alpha_index]
        if alpha is not None and self.is_premultiplied:
            pixels = remove_premultiplication(pixels, alpha).astype(samples.dtype, copy=False)
        indices = pixels[..., 0] if self.is_palette else None
        if self.transform:
            pixels = self.transform(pixels)
        if self.extra_indices:
            pixels = np.concatenate([pixels, samples[..., self.extra_indices]], axis=-1)
        if alpha is not None and alpha.dtype != pixels.dtype:
            alpha = scale_to_dtype(alpha / get_full_scale(alpha.dtype), pixels.dtype)
        profile = get_matching_profile(pixels, self.icc_profile)
        return StoredImage(pixels, -1, alpha=alpha, indices=indices, icc_profile=profile)


def plan_conversion(
    tiff: Any, series: Any, sample_count: int, keep_extra_samples: bool,
    read_samples: Callable[[], Array],
) -> SampleConversion:  # fmt: skip
    """Decide how to convert the ``sample_count`` samples of each pixel of ``series``.

    ``keep_extra_samples`` keeps the samples after RGB that are not alpha. ``read_samples`` returns
    representative (..., sample_count) pixels, and is called only if the tags are inconclusive.
    """
    page = series.keyframe
    extra_kinds = page.extrasamples if sample_count == page.samplesperpixel else ()
    colour_count = sample_count - len(extra_kinds)
    kinds = dict(enumerate(extra_kinds, colour_count))
    alpha_index = next((index for index, kind in kinds.items() if kind in _ALPHA_KINDS), None)
    is_premultiplied = alpha_index is not None and kinds[alpha_index] == EXTRASAMPLE.ASSOCALPHA
    # By default, tifffile tags the last of any four channels as unassociated alpha.
    is_default_tag = not is_premultiplied and colour_count == 3 and _is_written_by_tifffile(page)
    if (
        alpha_index is not None
        and is_default_tag
        and (keep_extra_samples or not _is_opacity(read_samples(), alpha_index))
    ):
        alpha_index, keep_extra_samples = None, True
    extra_indices = [index for index in kinds if index != alpha_index]
    # In microscopy formats, a palette or an inversion is only a display setting.
    is_measured = tiff.is_imagej or tiff.is_ome or tiff.is_lsm
    is_palette = page.photometric == PHOTOMETRIC.PALETTE and not is_measured
    if extra_indices and (is_palette or (colour_count >= 3 and not keep_extra_samples)):
        if not is_palette and np.ptp(read_samples()[..., extra_indices]):
            warnings.warn(
                f"{page.parent.filehandle.path}: only its colour channels are used; "
                "give channel_axis=-1 to use its extra channels too",
                stacklevel=1,
            )
        extra_indices = []
    transform = _choose_transform(tiff, series, colour_count, is_measured)
    return SampleConversion(
        colour_count, extra_indices, alpha_index, is_premultiplied, is_palette, transform,
        page.iccprofile,
    )  # fmt: skip


def _choose_transform(
    tiff: Any, series: Any, colour_count: int, is_measured: bool
) -> ColourTransform | None:
    page = series.keyframe
    if is_decoded_as_ycbcr(tiff, series):
        return partial(_apply_to_triples, partial(convert_ycbcr, page=page))
    if page.photometric == PHOTOMETRIC.PALETTE and not is_measured:
        return partial(_apply_palette, palette=page.colormap.T)
    if page.photometric == PHOTOMETRIC.MINISWHITE and not is_measured:
        # tifffile writes this tag for every bool array, without inverting the values.
        return None if page.dtype == bool and _is_written_by_tifffile(page) else _invert_grey
    if page.photometric == PHOTOMETRIC.SEPARATED and colour_count == 4:
        return _convert_cmyk
    if page.photometric in _LAB_PHOTOMETRICS:
        is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        if is_jpeg and page.planarconfig == PLANARCONFIG.CONTIG:
            raise ValueError("Lab colour with JPEG compression is not supported: save it as RGB")
        if colour_count == 3:
            return partial(_convert_lab, is_signed=page.photometric == PHOTOMETRIC.CIELAB)
    return None


def _is_opacity(samples: Array, index: int) -> bool:
    channel, colours = samples[..., index], np.delete(samples, index, axis=-1)
    is_full_range = channel.dtype == np.uint8 or channel.max() == get_full_scale(channel.dtype)
    return is_alpha(channel, colours) or bool(
        is_full_range and channel.any() and is_smooth(channel)
    )


def _is_written_by_tifffile(page: Any) -> bool:
    return bool(page.software.startswith("tifffile") or page.is_shaped)


def _apply_to_triples(transform: ColourTransform, samples: Array) -> Array:
    """Transform each three consecutive samples: a file may have several three-sample channels."""
    return transform(samples.reshape(*samples.shape[:-1], -1, 3)).reshape(samples.shape)


def _apply_palette(samples: Array, palette: Array) -> Array:
    return np.asarray(palette[samples[..., 0].astype(int)])


def _invert_grey(samples: Array) -> Array:
    return -samples if samples.dtype.kind == "f" else ~samples


def _convert_cmyk(samples: Array) -> Array:
    reflectance = 1 - samples / np.float32(get_full_scale(samples.dtype))
    return scale_to_dtype(reflectance[..., :3] * reflectance[..., 3:], samples.dtype)


def _convert_lab(samples: Array, is_signed: bool) -> Array:
    """Convert to sRGB. ``is_signed`` is true for CIELAB; ICCLAB offsets a* and b* by 128."""
    from imagecodecs import cms_profile, cms_transform

    lab, dtype = samples.astype(np.float32), samples.dtype
    if dtype.kind != "f":
        dtype, step = np.dtype(f"u{dtype.itemsize}"), 256 ** (dtype.itemsize - 1)
        chroma = samples[..., 1:].astype(f"i{dtype.itemsize}") if is_signed else lab[..., 1:]
        lab[..., 1:] = chroma / step - (0 if is_signed else 128)
        lab[..., 0] = samples[..., 0].astype(dtype) * (100 / get_full_scale(dtype))
    rgb = cms_transform(
        lab.reshape(-1, *lab.shape[-2:]), cms_profile("lab4"), cms_profile("srgb"),
        colorspace="lab", outcolorspace="rgb", outdtype=np.float32,
    )  # fmt: skip
    return scale_to_dtype(rgb.reshape(lab.shape).clip(0, 1), dtype)
