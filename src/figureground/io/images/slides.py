"""Images that are read one window at a time: OME-Zarr and TIFF, behind one interface."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import ArrayLike

from figureground.imaging.normalize import validate_spacing
from figureground.io.images.limits import SizeLimit, check_slide_size
from figureground.io.images.ngff import Axis, open_multiscale
from figureground.io.images.stored_image import StoredImage
from figureground.io.images.tiff_checks import reject_short_segments
from figureground.io.images.tiff_colour import SampleConversion, plan_conversion
from figureground.io.images.tiff_windows import open_tiff_array
from figureground.io.images.units import convert_length, convert_to_seconds
from figureground.runtime.arrays import Array, Shape
from figureground.runtime.errors import wrap_read_errors

_SAMPLE_WINDOW_SIDE = 256


@dataclass(frozen=True, eq=False)
class Slide:
    """One time point of a stored image, sliced like an array of shape (*shape, channels)."""

    path: Path
    array: Any
    axes: list[Axis]  #: one for each axis of ``array``
    time: int = 0
    conversion: SampleConversion | None = None  #: from the samples of a TIFF to channels

    @property
    def spatial_axes(self) -> list[Axis]:
        """Y and X, preceded by Z if there is more than one plane."""
        return [
            axis
            for axis in self.get_label_axes()
            if axis.name in "YX" or (axis.name == "Z" and axis.length > 1)
        ]

    @property
    def frame_count(self) -> int:
        return next((axis.length for axis in self.axes if axis.name == "T"), 1)

    @cached_property
    def shape(self) -> Shape:
        channel_count = math.prod(axis.length for axis in self.axes if axis.name == "C")
        if self.conversion:
            pixel = np.zeros((1, 1, channel_count), self.array.dtype)
            channel_count = self.conversion.convert_samples(pixel).pixels.shape[-1]
        return (*(axis.length for axis in self.spatial_axes), channel_count)

    def get_label_axes(self) -> list[Axis]:
        """Return the non-channel axes, in the order T, Z, Y, X."""
        return [axis for name in "TZYX" for axis in self.axes if axis.name == name]

    def get_spacing(self) -> tuple[Array, str]:
        """Return the pixel size along each spatial axis, and the unit ("" if unknown or mixed)."""
        lengths = (convert_length(axis.scale, axis.unit or "") for axis in self.spatial_axes)
        sizes, units = zip(*lengths, strict=True)
        if not any(units):
            return np.array(sizes), "pixel" if set(sizes) == {1} else ""
        return np.array(sizes), units[0] if len(set(units)) == 1 else ""

    def with_spacing(self, spacing: ArrayLike | None) -> Slide:
        """Return a copy whose spatial axes have the unitless ``spacing``, unless that is None."""
        if spacing is None:
            return self
        sizes = validate_spacing(spacing, len(self.spatial_axes)).tolist()
        replacements = {
            axis: Axis(axis.name, axis.length, size)
            for axis, size in zip(self.spatial_axes, sizes, strict=True)
        }
        return replace(self, axes=[replacements.get(axis, axis) for axis in self.axes])

    def __getitem__(self, box: tuple[slice, ...]) -> Array:
        return self.read_window(box)[0]

    def read_window(self, box: tuple[slice, ...]) -> tuple[Array, Array | None]:
        """Return the pixels, and the mask of the opaque ones unless that is all of them.

        Transparent pixels hide arbitrary values, so they get the median of the opaque ones.
        """
        with wrap_read_errors(self.path, "an image"):
            window = self._read_samples(box)
        if window.dtype.kind not in "biuf" or not np.isfinite(window).all():
            raise ValueError(f"{self.path}: every value must be a finite real number")
        image = self.conversion.convert_samples(window) if self.conversion else StoredImage(window)
        if (opaque := image.opaque) is None or opaque.all():
            return image.pixels, None
        median = np.median(image.pixels[opaque][::7], axis=0) if opaque.any() else np.zeros(1)
        return np.where(opaque[..., None], image.pixels, median.astype(image.pixels.dtype)), opaque

    def _read_samples(self, box: tuple[slice, ...]) -> Array:
        slices = {"T": slice(self.time, self.time + 1)}
        slices |= zip((axis.name for axis in self.spatial_axes), box, strict=True)
        with reject_short_segments():
            window = self.array[tuple(slices.get(axis.name, slice(None)) for axis in self.axes)]
        window = np.moveaxis(window, list(map(self.axes.index, self.spatial_axes)), range(len(box)))
        return np.asarray(window.reshape(*window.shape[: len(box)], -1))


@contextmanager
def open_slide(path: Path, time: int = 0, channel_axis: int | None = None) -> Iterator[Slide]:
    """Open the full-resolution level. ``channel_axis`` applies to a TIFF that names no channels."""
    if not find_spec("zarr"):
        raise ValueError(
            f"{path}: OME-Zarr and tiled processing require figureground's [zarr] extra"
        )
    if path.is_dir():
        with wrap_read_errors(path, "OME-Zarr"):
            slide = Slide(path, *open_multiscale(path), time)
            check_slide_size(slide.array.shape, slide.frame_count)
        yield slide
        return
    with wrap_read_errors(path, "an image"):
        tiff = tifffile.TiffFile(path)
    with tiff:
        with wrap_read_errors(path, "an image"):
            array, axes, series = open_tiff_array(tiff, path, channel_axis)
            slide = Slide(path, array, axes)
            check_slide_size(array.shape, slide.frame_count)
            read_samples = partial(_read_sample_windows, slide)
            conversion = plan_conversion(
                tiff, series, slide.shape[-1], channel_axis is not None, read_samples
            )
        yield replace(slide, time=time, conversion=conversion)


def _read_sample_windows(slide: Slide) -> Array:
    """Return up to 3 x 3 evenly spaced windows of the middle plane, stacked on a new first axis."""
    *depth, height, width, _ = slide.shape
    slices = [[slice(length // 2, length // 2 + 1)] for length in depth]
    for length in (height, width):
        side = min(length, _SAMPLE_WINDOW_SIDE)
        starts = sorted({0, (length - side) // 2, length - side})
        slices.append([slice(start, start + side) for start in starts])
    return np.stack([slide._read_samples(box) for box in itertools.product(*slices)])


def read_zarr(path: Path, limit: SizeLimit) -> StoredImage:
    """Read all time points of an OME-Zarr image into memory."""
    with open_slide(path) as slide:
        limit.check_shape(slide.shape[:-1], slide.shape[-1] * slide.frame_count)
        box = (slice(None),) * len(slide.spatial_axes)
        frames = np.stack([replace(slide, time=time)[box] for time in range(slide.frame_count)])
    spacing, unit = slide.get_spacing()
    names = "".join(axis.name for axis in slide.spatial_axes)
    image = StoredImage(frames[0], -1, spacing.tolist(), axes=names)
    if unit not in ("", "pixel"):
        sizes = dict(zip(names, spacing.tolist(), strict=True))
        image = replace(image, voxel_size=sizes, unit=unit)
    if slide.frame_count > 1:
        time_axis = slide.get_label_axes()[0]
        interval = convert_to_seconds(time_axis.scale, time_axis.unit)
        return replace(image, pixels=frames, axes=f"T{names}", interval=interval)
    return image
