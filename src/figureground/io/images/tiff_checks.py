"""Detection of missing data in TIFF files, which tifffile logs and replaces with zeros."""

import logging
import math
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override

import numpy as np

from figureground.io.images.limits import check_stored_size

TRUNCATED_MESSAGE = "it is truncated, or some of its planes are missing: copy it again"
MAX_PLANE_COUNT = 2**22
_logger = logging.getLogger("tifffile")
# This module rejects the damage that loses pixels. What else tifffile logs is harmless.
_logger.addHandler(logging.NullHandler())


def check_plane_count(tiff: Any) -> None:
    """Reject OME-XML that declares too many planes, before tifffile allocates a list of them."""
    if not tiff.is_ome:
        return
    plane_count = sum(
        math.prod(map(int, re.findall(r"\sSize[ZCT]\s*=\s*[\"'](\d+)", element)))
        for element in re.findall(r"<(?:\w+:)?Pixels\s[^>]*", tiff.ome_metadata)
    )
    if plane_count > MAX_PLANE_COUNT:
        raise ValueError(f"it declares {plane_count:,} planes; the limit is {MAX_PLANE_COUNT:,}")


def check_series(tiff: Any, stack: list[Any], path: Path) -> None:
    """Raise ValueError unless the file stores every page, and every tile or strip, of ``stack``.

    TIFF writers mark an empty tile or strip by a byte count of 0. Such a segment is accepted,
    with a warning if the format does not define its value, unless every segment is empty.
    """
    if not _has_all_pages(tiff, stack):
        raise ValueError(TRUNCATED_MESSAGE)
    pages, keyframe = [page for series in stack for page in series.pages], stack[0].keyframe
    file_sizes = [file.filehandle.size for file in {page.parent for page in pages}]
    check_stored_size((len(stack), *stack[0].shape) if stack[1:] else stack[0].shape, file_sizes)
    check_stored_size(keyframe.chunks, file_sizes)
    kind = "tiles" if keyframe.is_tiled else "strips"
    stored_count = sum(_count_stored_segments(page, kind, tiff.is_lsm) for page in pages)
    total_count = len(pages) * math.prod(keyframe.chunked)
    if not stored_count:
        raise ValueError(f"none of its {total_count:,} {kind} is stored: it was not fully written")
    is_sparse_format = tiff.is_svs or tiff.is_philips or "GDAL_NODATA" in keyframe.tags
    if stored_count < total_count and not is_sparse_format:
        warnings.warn(
            f"{path}: {total_count - stored_count:,} of its {total_count:,} {kind} are not "
            "stored, and are read as zeros",
            stacklevel=1,
        )


@contextmanager
def reject_short_segments() -> Iterator[None]:
    """Raise ValueError where tifffile would pad a tile or strip that decodes to too few samples."""
    _logger.addHandler(handler := _ShortSegmentHandler())
    try:
        yield
    finally:
        _logger.removeHandler(handler)


class _ShortSegmentHandler(logging.Handler):
    """Raises in the thread that decodes the segment; tifffile has no strict mode."""

    @override
    def emit(self, record: logging.LogRecord) -> None:
        if match := re.search(r"truncated (tile|strip) @.*samples\)", record.getMessage()):
            raise ValueError(f"it has a {match[0]}")


def _has_all_pages(tiff: Any, stack: list[Any]) -> bool:
    if tiff.is_imagej and stack[0].kind == "generic":
        return False  # tifffile found fewer planes than the ImageJ description declares
    if not tiff.is_scanimage:  # ScanImage pages are located by stride, not by links
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        if tiff.filehandle.read(size := struct.calcsize(tiff.tiff.offsetformat)) != bytes(size):
            return False  # the last readable page links to another
    return all(page is not None for series in stack for page in series.pages)


def _count_stored_segments(page: Any, kind: str, is_lsm: bool) -> int:
    """Validate the offsets and byte counts of ``page``, and count its non-empty segments."""
    expected_count = math.prod(page.chunked)
    offsets, byte_counts = (
        np.array(values[:expected_count], float)
        for values in (page.dataoffsets, page.databytecounts)
    )
    # One uncompressed strip may hold the whole page, whatever RowsPerStrip declares.
    is_one_strip = kind == "strips" and len(offsets) == len(byte_counts) == 1
    if is_one_strip and page.keyframe.is_contiguous and byte_counts[0] >= page.nbytes:
        offsets, byte_counts = offsets.repeat(expected_count), byte_counts.repeat(expected_count)
    if min(len(offsets), len(byte_counts)) < expected_count:
        raise ValueError(
            f"a page of shape {page.shape} requires {expected_count:,} {kind}, but lists "
            f"{len(offsets):,} offsets and {len(byte_counts):,} byte counts"
        )
    is_stored = byte_counts > 0
    if missing_count := np.count_nonzero(is_stored & (offsets == 0)):
        raise ValueError(f"the offsets of {missing_count:,} of its {kind} are missing")
    # LSM records the byte counts before compression.
    if (
        not is_lsm
        and (offsets + byte_counts)[is_stored].max(initial=0) > page.parent.filehandle.size
    ):
        raise ValueError(TRUNCATED_MESSAGE)
    return int(is_stored.sum())
