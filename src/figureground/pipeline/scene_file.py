"""Reading and writing the fields of a ``Scene`` as ``scene.npz``. See docs/files.md."""

import io
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from figureground.runtime.arrays import Array, Shape
from figureground.runtime.errors import wrap_read_errors
from figureground.runtime.limits import MAX_PIXEL_COUNT, get_available_memory
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.objects import Objects
from figureground.segmentation.tree import MergeTree

FORMAT_VERSION = 2

_VALUE_NAMES = [
    f"atom_{name}" for name in ("labels", "objects", "figure", "layers", "phase", "magnitude")
]
_MATRIX_NAMES = ["atom_vectors", "atom_identity", "atom_colours"]
#: The members that are stored exactly as the ``Scene`` fields of the same name.
_FIELD_NAMES = ["atoms", "preview", "object_confidence", *_VALUE_NAMES, *_MATRIX_NAMES]
_ADDED_IN_VERSION_2 = {
    "cues", "confidence", "object_confidence", "atom_objects", "atom_figure", *_MATRIX_NAMES
}  # fmt: skip

_MAX_COLUMN_COUNT = 1024
_MAX_PREVIEW_SIDE = 4096
_MAX_CYCLE_ENTRIES = 2**22
_MAX_ITEM_BYTES = 256  # the name of a cue is the only item that is not a number
#: Deflate cannot compress by a larger factor.
_MAX_COMPRESSION_RATIO = 1032


class _Header(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]


def encode_scene_fields(fields: Mapping[str, Any]) -> bytes:
    cycles = [label for cycle in fields["cycles"] for label in (*cycle, 0)]
    arrays = {name: fields[name] for name in _FIELD_NAMES} | {
        "cues": np.array(fields["cues"]),
        "confidence": np.array(fields["confidence"]),
        "format_version": np.array(FORMAT_VERSION),
        "links": fields["tree"].links,
        "heights": fields["tree"].heights,
        "cycles": np.array(cycles, np.int32),
    }
    buffer = io.BytesIO()
    # np.savez_compressed has no fast level, and also deflates floats and photos, to little effect.
    with zipfile.ZipFile(buffer, "w", compresslevel=1) as archive:
        for name, array in arrays.items():
            is_labels = array.dtype.kind in "ib"
            archive.compression = zipfile.ZIP_DEFLATED if is_labels else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def read_scene_fields(path: Path) -> dict[str, Any]:
    """Read the known members, after checking every header. Other members are never opened."""
    with wrap_read_errors(path, "a scene"), zipfile.ZipFile(path) as archive:
        version = _read_version(archive)
        headers = _read_valid_headers(archive, version)
        _check_total_size(headers, path.stat().st_size)
        arrays = {name: _read_array(archive, name) for name in headers}
        count = len(arrays["atom_labels"])
        # Kernels use these indices without bounds checks.
        _check_range(arrays, "atoms", -1, count - 1)
        _check_range(arrays, "links", 0, count - 1)
        if (used_count := arrays["atoms"].max() + 1) != count:
            raise ValueError(f"atoms has {used_count} superpixels; expected {count}")
        if version == 1:
            arrays |= _derive_version_2_arrays(arrays)
        _check_range(arrays, "atom_objects", 0, count)
        object_count = int(arrays["atom_objects"].max())
        if (shape := arrays["object_confidence"].shape) != (object_count,):
            raise ValueError(f"object_confidence.shape is {shape}; expected {(object_count,)}")
        cycles = np.split(arrays["cycles"], np.flatnonzero(arrays["cycles"] == 0) + 1)[:-1]
        return {name: arrays[name] for name in _FIELD_NAMES} | {
            "cues": str(arrays["cues"]),
            "tree": MergeTree(count, arrays["links"], arrays["heights"]),
            "confidence": float(arrays["confidence"]),
            "cycles": tuple(tuple(cycle[:-1].tolist()) for cycle in cycles),
        }


def _read_version(archive: zipfile.ZipFile) -> int:
    _check_header("format_version", _read_header(archive, "format_version"), np.integer, ())
    version = int(_read_array(archive, "format_version"))
    if not 1 <= version <= FORMAT_VERSION:
        raise ValueError(
            f"format_version is {version}, but this release reads 1 to {FORMAT_VERSION}; "
            "upgrade figureground"
        )
    return version


def _read_valid_headers(archive: zipfile.ZipFile, version: int) -> dict[str, _Header]:
    """Return the header of each member of this ``version``, checked against the others."""
    atoms = _read_header(archive, "atoms")
    pixel_count = math.prod(atoms.shape)
    _check_header("atoms", atoms, np.int32, atoms.shape)
    if len(atoms.shape) not in (2, 3) or not 0 < pixel_count <= MAX_PIXEL_COUNT:
        raise ValueError(
            f"atoms.shape is {atoms.shape}; expected 2 or 3 axes and 1 to "
            f"{MAX_PIXEL_COUNT:,} pixels"
        )
    labels = _read_header(archive, "atom_labels")
    _check_header("atom_labels", labels, np.integer, (range(1, pixel_count + 1),))
    (count,) = labels.shape
    heights = _read_header(archive, "heights")
    _check_header("heights", heights, np.floating, (range(count),))
    preview_side = range(1, _MAX_PREVIEW_SIDE + 1)
    schema: dict[str, tuple[type, tuple[int | range, ...]]] = {
        "links": (np.int64, (*heights.shape, 2)),
        "atom_objects": (np.integer, (count,)),
        "atom_layers": (np.integer, (count,)),
        "atom_figure": (np.bool, (count,)),
        "atom_phase": (np.floating, (count,)),
        "atom_magnitude": (np.floating, (count,)),
        "atom_vectors": (np.floating, (count, range(1, _MAX_COLUMN_COUNT + 1))),
        "atom_identity": (np.floating, (count, range(_MAX_COLUMN_COUNT + 1))),
        "atom_colours": (np.floating, (count, range(_MAX_COLUMN_COUNT + 1))),
        "object_confidence": (np.floating, (range(count + 1),)),
        "confidence": (np.floating, ()),
        "cues": (np.str_, ()),
        "cycles": (np.integer, (range(_MAX_CYCLE_ENTRIES + 1),)),
        "preview": (np.uint8, (preview_side, preview_side, 3)),
    }
    headers = {"atoms": atoms, "atom_labels": labels, "heights": heights}
    for name, (dtype, shape) in schema.items():
        if version > 1 or name not in _ADDED_IN_VERSION_2:
            headers[name] = _read_header(archive, name)
            _check_header(name, headers[name], dtype, shape)
    return headers


def _read_header(archive: zipfile.ZipFile, name: str) -> _Header:
    try:
        info = archive.getinfo(f"{name}.npy")
    except KeyError:
        raise ValueError(f"the archive has no {name}") from None
    # Other codecs and later header formats have no bound on what a small file expands to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has ZIP compression method {info.compress_type}; expected 0 or 8")
    with archive.open(info) as member:
        if (npy_version := np.lib.format.read_magic(member)) != (1, 0):
            raise ValueError(f"{name} has NPY version {npy_version}; expected (1, 0)")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    return _Header(shape, dtype)


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def _check_header(name: str, header: _Header, dtype: type, shape: tuple[int | range, ...]) -> None:
    """Each entry of ``shape`` is the expected length of an axis, or the range of valid lengths."""
    if not np.issubdtype(header.dtype, dtype) or header.dtype.itemsize > _MAX_ITEM_BYTES:
        raise ValueError(f"{name}.dtype is {header.dtype}; expected {dtype.__name__}")
    if len(header.shape) != len(shape) or not all(
        length in expected if isinstance(expected, range) else length == expected
        for length, expected in zip(header.shape, shape, strict=True)
    ):
        lengths = (f"{n.start}..{n.stop - 1}" if isinstance(n, range) else str(n) for n in shape)
        raise ValueError(f"{name}.shape is {header.shape}; expected ({', '.join(lengths)})")


def _check_total_size(headers: dict[str, _Header], file_size: int) -> None:
    size = sum(math.prod(shape) * dtype.itemsize for shape, dtype in headers.values())
    if size > _MAX_COMPRESSION_RATIO * file_size:
        raise ValueError(f"the arrays declare {size:,} bytes, but the file has only {file_size:,}")
    if size > (available := get_available_memory()):
        raise ValueError(
            f"the arrays need {size / 1e9:,.1f} GB, but this machine has "
            f"{available / 1e9:.1f} GB of memory"
        )


def _check_range(arrays: dict[str, Array], name: str, minimum: int, maximum: int) -> None:
    values = arrays[name]
    if values.size and not minimum <= values.min() <= values.max() <= maximum:
        raise ValueError(
            f"{name} has values from {values.min()} to {values.max()}; "
            f"expected {minimum} to {maximum}"
        )


def _derive_version_2_arrays(arrays: dict[str, Array]) -> dict[str, Array]:
    """In version 1 the figure is every layer above 0, and each of its segments is an object."""
    figure, superpixels = arrays["atom_layers"] > 0, RegionAdjacency(arrays["atoms"])
    segment = np.unique(arrays["atom_labels"], return_inverse=True)[1]
    is_object = np.bincount(segment, figure) > 0
    objects = Objects.from_groups(segment, superpixels.size, is_object, is_object * 1.0)
    no_columns = np.empty((superpixels.count, 0), np.float16)
    return {
        "cues": np.array("unknown"),
        "confidence": np.array(np.nan),
        "object_confidence": np.full(len(objects.confidence), np.nan, np.float32),
        "atom_objects": objects.labels,
        "atom_figure": figure,
        "atom_vectors": figure[:, None].astype(np.float16),
        "atom_identity": no_columns,
        "atom_colours": no_columns,
    }
