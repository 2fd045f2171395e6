"""A TIFF file as an array that decodes on access, with axes as OME-Zarr describes them."""

from pathlib import Path
from typing import Any

import tifffile

from figureground.io.images.ngff import Axis
from figureground.io.images.tiff_series import (
    count_pixels,
    find_main_series,
    get_axes_and_shape,
    list_series,
    locate_axes,
)
from figureground.io.images.tiff_ycbcr import SubsampledArray, has_packed_chroma
from figureground.io.images.voxels import read_frame_interval, read_voxel_size
from figureground.runtime.errors import wrap_read_errors


def open_tiff_array(tiff: Any, path: Path, channel_axis: int | None) -> tuple[Any, list[Axis], Any]:
    """Return the unconverted samples of the full-resolution level, their axes, and the series."""
    import zarr

    series, *other_series = find_main_series(tiff, path)
    orientation = series.keyframe.tags.valueof("Orientation", 1)
    if other_series or orientation != 1:
        raise ValueError(
            f"tiled processing requires 1 series with orientation 1; got {len(other_series) + 1} "
            f"with orientation {orientation:d}: save it as OME-TIFF"
        )
    axes = _describe_axes(tiff, series, channel_axis)
    if has_packed_chroma(series.keyframe):
        return SubsampledArray(series), axes, series
    return zarr.open_array(series.aszarr(level=0), mode="r"), axes, series


def _describe_axes(tiff: Any, series: Any, channel_axis: int | None) -> list[Axis]:
    stored_axes, shape = get_axes_and_shape([series], channel_axis)
    names = {axis - 1: name for name, axis in locate_axes(stored_axes, shape, series).items()}
    sizes, unit = read_voxel_size(tiff, series)
    unit, axes = "micrometer" if unit == "µm" else unit, []
    for axis, length in enumerate(series.shape):
        name = names.get(axis, "C").replace("I", "Z")
        if name == "T" and (interval := read_frame_interval(tiff, series)):
            axes.append(Axis(name, length, interval, "second"))
        elif name in "ZYX":
            size = sizes.get(name, min(sizes.values(), default=1))
            axes.append(Axis(name, length, size, unit if name in sizes else None))
        else:
            axes.append(Axis(name, length))
    return axes


def read_tiff_extent(path: Path) -> tuple[int, bool]:
    """Return the pixel count of the file's largest series, and whether that series is tiled."""
    with wrap_read_errors(path, "an image"), tifffile.TiffFile(path) as tiff:
        extents = ((count_pixels(series), series.keyframe.is_tiled) for series in list_series(tiff))
        return max(extents, default=(0, False))
