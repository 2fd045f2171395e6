"""Reading of a whole TIFF file."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from figureground.io.images.limits import SizeLimit
from figureground.io.images.stored_image import StoredImage, apply_orientation, is_transposed
from figureground.io.images.tiff_checks import reject_short_segments
from figureground.io.images.tiff_colour import plan_conversion
from figureground.io.images.tiff_series import (
    find_main_series,
    get_axes_and_shape,
    is_mask_page,
    locate_axes,
)
from figureground.io.images.tiff_ycbcr import SubsampledArray, has_packed_chroma
from figureground.io.images.voxels import read_frame_interval, read_voxel_size
from figureground.runtime.arrays import Array


def read_tiff(path: Path, channel_axis: int | None, limit: SizeLimit) -> StoredImage:
    with tifffile.TiffFile(path) as tiff, reject_short_segments():
        stack = find_main_series(tiff, path)
        series, page = stack[0], stack[0].keyframe
        stored_axes, stored_shape = get_axes_and_shape(stack, channel_axis)
        axes = locate_axes(stored_axes, stored_shape, series)
        shape = [stored_shape[axis] for axis in axes.values()]
        spatial_shape = tuple(shape[1:] if "T" in axes else shape)
        limit.check_shape(spatial_shape, math.prod(stored_shape) // math.prod(spatial_shape))
        arrays = list(map(_read_samples, stack))
        samples = np.stack(arrays) if arrays[1:] else arrays[0][None]
        samples = np.moveaxis(samples, list(axes.values()), range(len(axes))).reshape(*shape, -1)
        no_data = _read_no_data_mask(samples, tiff, page)
        orientation, row_axis = page.tags.valueof("Orientation", 1), len(shape) - 2
        samples = apply_orientation(samples, orientation, row_axis)
        conversion = plan_conversion(
            tiff, series, samples.shape[-1], channel_axis is not None, lambda: samples
        )
        image = conversion.convert_samples(samples)
        stored_sizes, unit = read_voxel_size(tiff, series)
        interval = read_frame_interval(tiff, series) if "T" in axes else None
    if no_data is not None and no_data.any():
        no_data = apply_orientation(no_data, orientation, row_axis)
        mask = np.broadcast_to(no_data[..., None], image.pixels.shape)
        image = replace(image, pixels=np.ma.masked_array(image.pixels, mask))
    stored_names = {"I": "Z"} | ({"Y": "X", "X": "Y"} if is_transposed(orientation) else {})
    sizes = {
        name: stored_sizes[stored_name]
        for name in axes
        if (stored_name := stored_names.get(name, name)) in stored_sizes
    }
    spacing = [sizes.get(name, min(sizes.values(), default=1)) for name in axes if name != "T"]
    return replace(
        image, spacing=spacing, axes="".join(axes), voxel_size=sizes, unit=unit, interval=interval
    )


def _read_samples(series: Any) -> Array:
    if has_packed_chroma(series.keyframe):
        return SubsampledArray(series)[(slice(None),) * series.ndim]
    return np.asarray(series.asarray())


def _read_no_data_mask(samples: Array, tiff: Any, page: Any) -> Array | None:
    """Return the pixels that have GDAL's no-data value in every band, or 0 in a mask page."""
    if text := page.tags.valueof("GDAL_NODATA", "").strip():
        value = float(text.replace(",", "."))
        if math.isnan(value):
            return np.asarray(np.isnan(samples).any(axis=-1))
        # The tag stores the lowest float32 to only a few digits.
        is_marked = samples < -3.4e38 if value < -3.4e38 else samples == value
        return np.asarray(is_marked.all(axis=-1))
    for series in tiff.series:
        if is_mask_page(series.keyframe) and series.shape == samples.shape[:-1]:
            no_data: Array = series.asarray() == 0
            return None if no_data.all() else no_data
    return None
