"""The physical voxel size and the frame interval in the metadata of microscopy TIFF files."""

import math
import re
from typing import Any
from xml.etree import ElementTree

from figureground.io.images.tiff_series import SCANNER_KINDS
from figureground.io.images.units import convert_length, convert_to_seconds

_RESOLUTION_UNITS = {2: "inch", 3: "cm"}
#: Aperio writes the micrometres per pixel with the decimal separator of the scanner's locale.
_APERIO_PIXEL_SIZE = re.compile(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+(?:[eE][-+]?\d+)?)")

#: Axis name -> (length, unit).
type Lengths = dict[str, tuple[float, str]]


def read_voxel_size(tiff: Any, series: Any) -> tuple[dict[str, float], str | None]:
    """Return the sizes along those of Z, Y and X that the file specifies, and their common unit.

    The resolution tags of a plain TIFF describe a print, and are ignored.
    """
    lengths = {
        axis: convert_length(length, unit)
        for axis, (length, unit) in _read_lengths(tiff, series).items()
        if math.isfinite(length) and length > 0
    }
    x_unit = lengths["X"][1] if "X" in lengths else ""
    # Sizes in incompatible units, such as µm and pixels, have no meaningful ratio.
    return {axis: size for axis, (size, unit) in lengths.items() if unit == x_unit}, x_unit or None


def read_frame_interval(tiff: Any, series: Any) -> float | None:
    """Return the seconds between time points, or None if the file does not specify them."""
    if series.kind == "ome":
        metadata = _get_ome_attributes(tiff, series)
        interval, unit = metadata.get("TimeIncrement", 0), metadata.get("TimeIncrementUnit", "s")
    else:
        metadata = tiff.imagej_metadata or {}
        interval, unit = metadata.get("finterval", 0), metadata.get("tunit", "s")
    return convert_to_seconds(float(interval), str(unit))


def _read_lengths(tiff: Any, series: Any) -> Lengths:
    if series.kind == "ome":
        attributes = _get_ome_attributes(tiff, series)
        return {
            axis: (float(size), attributes.get(f"PhysicalSize{axis}Unit", "µm"))
            for axis in "ZYX"
            if (size := attributes.get(f"PhysicalSize{axis}"))
        }
    if tiff.is_lsm:
        return {axis: (tiff.lsm_metadata[f"VoxelSize{axis}"], "m") for axis in "ZYX"}
    if tiff.is_imagej:
        return _read_imagej_lengths(tiff.imagej_metadata or {}, series.keyframe)
    if tiff.is_svs and (match := _APERIO_PIXEL_SIZE.search(tiff.pages.first.description)):
        return dict.fromkeys("YX", (float(match[1].replace(",", ".")), "µm"))
    if series.kind in SCANNER_KINDS and series.mpp:
        return {"Y": (series.mpp[1], "µm"), "X": (series.mpp[0], "µm")}
    return {}


def _get_ome_attributes(tiff: Any, series: Any) -> dict[str, Any]:
    """Return the attributes of the ``Pixels`` element that describes ``series``."""
    elements = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")
    return elements[min(tiff.series.index(series), len(elements) - 1)].attrib


def _read_imagej_lengths(metadata: dict[str, Any], page: Any) -> Lengths:
    """ImageJ omits a spacing of 1, and a Y or Z unit that equals the X unit."""
    x_resolution, y_resolution = page.resolution
    unit = str(metadata.get("unit", ""))
    if not unit and "ResolutionUnit" in page.tags:
        unit = _RESOLUTION_UNITS.get(page.resolutionunit, "")
    is_uncalibrated = not unit and x_resolution == y_resolution == 1 and "spacing" not in metadata
    if is_uncalibrated or not (x_resolution and y_resolution):
        return {}
    return {
        "Z": (abs(float(metadata.get("spacing", 1))), str(metadata.get("zunit", unit))),
        "Y": (1 / y_resolution, str(metadata.get("yunit", unit))),
        "X": (1 / x_resolution, unit),
    }
