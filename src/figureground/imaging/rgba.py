"""Conversion of a 2-D image to 8-bit or 16-bit RGBA."""

import numpy as np
from numpy.typing import ArrayLike

from figureground.runtime.arrays import Array, validate_numeric_array


def convert_to_rgba(image: ArrayLike, alpha: Array | None = None) -> Array:
    """Return a new (H, W, 4) array. ``alpha`` defaults to the last of two or four channels.

    Integers that fit in 8 or 16 bits are unchanged. Floats in [0, 1] are scaled to 16 bits, and
    any other range is stretched to 16 bits. Masked and non-finite pixels become transparent.
    """
    array = validate_numeric_array(image, "image")
    colours = np.atleast_3d(array)
    if array.ndim not in (2, 3) or colours.shape[-1] > 4:
        raise ValueError(f"a cut-out needs a 2-D grey or RGB image, not shape {array.shape}")
    is_missing = np.atleast_3d(np.ma.getmask(image))
    if colours.dtype.kind == "f":
        is_missing = is_missing | ~np.isfinite(colours)
    if has_missing := is_missing.any():
        # Filling with a value that occurs in the image leaves the range unchanged.
        colours = np.where(is_missing, np.nan_to_num(colours.flat[is_missing.argmin()]), colours)
    if alpha is None and colours.shape[-1] in (2, 4):
        colours, alpha = colours[..., :-1], colours[..., -1]
    colours = _convert_to_unsigned(colours)
    full_scale = np.iinfo(colours.dtype).max
    rgba = np.full((*colours.shape[:2], 4), full_scale, colours.dtype)
    for channel in range(3):
        rgba[..., channel] = colours[..., channel % colours.shape[-1]]
    if alpha is not None:
        if alpha.dtype != rgba.dtype:
            alpha = np.rint(alpha.clip(0) * (full_scale / _infer_full_scale(alpha)))
        rgba[..., 3] = alpha
    if has_missing:
        rgba[is_missing.any(axis=-1)] = 0
    return rgba


def _infer_full_scale(values: Array) -> float:
    maximum = float(values.max())
    return next((scale for scale in (1, 255, 65535) if maximum <= scale), maximum)


def _convert_to_unsigned(values: Array) -> Array:
    """Return uint8 or uint16 in native byte order."""
    if values.dtype.name in ("uint8", "uint16"):
        return values.astype(values.dtype.name, copy=False)
    if values.dtype == bool:
        return values * np.uint8(255)
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind != "f" and low >= 0 and high <= 65535:
        return values.astype(np.uint8 if high <= 255 and values.itemsize > 2 else np.uint16)
    if low >= 0 and high <= 1:
        low, high = 0, 1
    stretched: Array = np.rint((values.astype(float) - low) * (65535 / (high - low or 1)))
    return stretched.astype(np.uint16)
