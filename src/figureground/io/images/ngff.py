"""Reading and writing of OME-Zarr (NGFF) 0.4 and 0.5. Requires the [zarr] extra."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from figureground.io.images.limits import check_stored_size, require_bytes
from figureground.runtime.arrays import Array, Shape

_MAX_CHUNK_SIDE, _MIN_CHUNK_SIDE = 512, 32
#: Pyramid levels are added until the longest side is below this.
_COARSEST_LEVEL_SIDE = 1024
#: An input array may have this many chunks, plus one for each byte that it stores.
_BASE_CHUNK_COUNT = 2**16
_AXIS_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}


@dataclass(frozen=True, eq=False)
class Axis:
    name: str  #: one of "TCZYX"
    length: int
    scale: float = 1
    unit: str | None = None
    offset: float = 0


def open_multiscale(path: Path) -> tuple[Any, list[Axis]]:
    """Return the full-resolution level as a Zarr array, and its axes."""
    import zarr

    group: Any = zarr.open(path, mode="r")
    metadata = group.attrs.get("ome", group.attrs)
    if "bioformats2raw.layout" in metadata and "0" in group and "1" not in group:
        return open_multiscale(path / "0")
    if {"plate", "well", "bioformats2raw.layout"} & metadata.keys():
        raise ValueError("it holds several images: give the directory of each, such as A/1/0 or 0")
    if not metadata.get("multiscales"):
        raise ValueError("it has no 'multiscales' metadata, so its axes are unknown")
    multiscale = metadata["multiscales"][0]
    version = multiscale.get("version", metadata.get("version", "0.4"))
    if version not in ("0.4", "0.5"):
        raise ValueError(f"its version is {version}; only 0.4 and 0.5 are supported")
    level: dict[str, Any] = next(iter(multiscale.get("datasets", ())), {})
    if "path" not in level or (array := group.get(level["path"])) is None:
        raise ValueError("the array of its full-resolution level is missing")
    _check_array_size(array, path / level["path"])
    return array, _parse_axes(multiscale, level, array.shape)


def _check_array_size(array: Any, directory: Path) -> None:
    """Reject an array that declares far more values or chunks than its files could hold."""
    for shape in (array.shape, array.chunks):
        check_stored_size(shape, _iter_file_sizes(directory))
    require_bytes(array.shape, array.nchunks - _BASE_CHUNK_COUNT, _iter_file_sizes(directory))


def _iter_file_sizes(directory: Path) -> Iterator[int]:
    for parent, _, names in os.walk(directory):
        yield from (os.path.getsize(os.path.join(parent, name)) for name in names)


def _parse_axes(multiscale: dict[str, Any], level: dict[str, Any], shape: Shape) -> list[Axis]:
    entries = multiscale.get("axes", [])
    names = list(map(_get_axis_name, entries))
    is_valid = {"Y", "X"} <= set(names) <= _AXIS_TYPES.keys()
    if not (is_valid and len(set(names)) == len(names) == len(shape)):
        raise ValueError(
            f"its {len(shape)}-D array has the axis names {[axis.get('name') for axis in entries]}"
            "; expected y and x, and any of t, c and z"
        )
    scale, offset = np.ones(len(shape)), np.zeros(len(shape))
    for owner in (level, multiscale):
        for transform in owner.get("coordinateTransformations", ()):
            scale = scale * transform.get("scale", 1)
            offset = offset * transform.get("scale", 1) + transform.get("translation", 0)
    if not (np.isfinite(scale) & (scale > 0)).all():
        raise ValueError(f"its scale must be positive, not {scale.tolist()}")
    units = (axis.get("unit") for axis in entries)
    return list(map(Axis, names, shape, scale.tolist(), units, offset.tolist(), strict=True))


def _get_axis_name(entry: dict[str, str]) -> str:
    name_by_type = {"time": "T", "channel": "C"}.get(entry.get("type", ""))
    return name_by_type or entry.get("name", "").upper()


def create_labels(path: Path, axes: list[Axis], tile_shape: dict[str, int]) -> None:
    """Create an empty label pyramid in which no chunk spans two tiles of ``tile_shape``."""
    import zarr

    group, datasets = zarr.open_group(path, mode="w", zarr_format=2), []
    longest_side = max(axis.length for axis in axes if axis.name in "YX")
    max_factor = min(
        longest_side / _COARSEST_LEVEL_SIDE * 2,
        min(tile_shape["Y"], tile_shape["X"]) / _MIN_CHUNK_SIDE,
    )
    for level in range(1 + int(math.log2(max(max_factor, 1)))):
        factors = {axis: 2**level if axis.name in "YX" else 1 for axis in axes}
        group.create_array(
            str(level),
            shape=[math.ceil(axis.length / factors[axis]) for axis in axes],
            chunks=tuple(
                min(_MAX_CHUNK_SIDE, tile_shape.get(axis.name, 1) // factors[axis]) for axis in axes
            ),
            dtype=np.uint32,
            fill_value=0,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        transforms = [
            {"type": "scale", "scale": [axis.scale * factors[axis] for axis in axes]},
            {"type": "translation", "translation": [axis.offset for axis in axes]},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": transforms})
    entries = [
        {"name": axis.name.lower(), "type": _AXIS_TYPES[axis.name]}
        | ({"unit": axis.unit} if axis.unit else {})
        for axis in axes
    ]
    multiscale: Any = {"version": "0.4", "name": "objects", "axes": entries, "datasets": datasets}
    group.attrs.update({"multiscales": [multiscale], "image-label": {"version": "0.4"}})


def write_labels(path: Path, axis_names: str, origin: Shape, labels: Array) -> None:
    """Write one tile at ``origin`` to every level. Level n keeps every 2**n-th row and column."""
    import zarr

    for level, array in zarr.open_group(path, mode="r+", zarr_format=2).arrays():
        factors = [2 ** int(level) if name in "YX" else 1 for name in axis_names]
        subsampled = labels[tuple(slice(None, None, factor) for factor in factors)]
        starts = np.floor_divide(origin, factors)
        stops = starts + subsampled.shape
        array[tuple(map(slice, starts.tolist(), stops.tolist(), strict=True))] = subsampled
