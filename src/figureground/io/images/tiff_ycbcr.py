"""YCbCr in TIFF files: which decoders return it, subsampled chroma, and conversion to RGB."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TIFF

from figureground.io.images.stored_image import get_full_scale, scale_to_dtype
from figureground.runtime.arrays import Array, Shape

_JPEG_2000_COMPRESSIONS = 33003, 33004, 33005, 34712
_BT601_LUMA_WEIGHTS = 0.299, 0.587, 0.114


def is_decoded_as_ycbcr(tiff: Any, series: Any) -> bool:
    """Return whether the decoded samples of ``series`` still require conversion to RGB."""
    page = series.keyframe
    # Aperio tags its YCbCr codestreams as RGB. Bio-Formats uses the same code for real RGB.
    is_aperio_ycbcr = tiff.is_svs and page.compression == COMPRESSION.APERIO_JP2000_YCBC
    if page.samplesperpixel < 3 or not (page.photometric == PHOTOMETRIC.YCBCR or is_aperio_ycbcr):
        return False
    if page.planarconfig != PLANARCONFIG.CONTIG:
        return True
    if page.compression in _JPEG_2000_COMPRESSIONS:
        return not _is_converted_by_jpeg_2000(series)
    return page.compression not in TIFF.IMAGE_COMPRESSIONS  # these codecs return RGB


def _is_converted_by_jpeg_2000(series: Any) -> bool:
    """The decoder converts to RGB only if the codestream is subsampled or declares sYCC."""
    from imagecodecs import jpeg2k_decode

    # The largest segment of a page is the least likely to be blank, and so inconclusive.
    page = next(page for page in series.pages if any(page.databytecounts))
    segment = _read_segment(page, int(np.argmax(page.databytecounts)))
    return not np.array_equal(jpeg2k_decode(segment), jpeg2k_decode(segment, keepcolorspace=True))


def convert_ycbcr(samples: Array, page: Any) -> Array:
    """Convert (..., 3) YCbCr to RGB of the same dtype, by section 21 of TIFF 6.0."""
    red_weight, green_weight, blue_weight = _get_rationals(
        page, "YCbCrCoefficients", _BT601_LUMA_WEIGHTS
    )
    maximum = 2**page.bitspersample - 1 if samples.dtype.kind == "u" else 1
    middle = (maximum + 1) / 2 if maximum > 1 else 0.5
    default_levels = (0, maximum, middle, maximum, middle, maximum)
    levels: tuple[float, ...] = default_levels
    if page.photometric == PHOTOMETRIC.YCBCR:
        levels = _get_rationals(page, "ReferenceBlackWhite", default_levels)
    black, white = np.array(levels, np.float32).reshape(3, 2).T
    coding_range = np.array([maximum, maximum - middle, maximum - middle], np.float32)
    scale = coding_range / (white - black) / get_full_scale(samples.dtype)
    luma, blue_chroma, red_chroma = np.moveaxis((samples - black) * scale, -1, 0)
    red = luma + red_chroma * (2 - 2 * red_weight)
    blue = luma + blue_chroma * (2 - 2 * blue_weight)
    green = (luma - red_weight * red - blue_weight * blue) / green_weight
    return scale_to_dtype(np.stack([red, green, blue], axis=-1), samples.dtype)


def _get_rationals(page: Any, tag_name: str, default: tuple[float, ...]) -> tuple[float, ...]:
    values = page.tags.valueof(tag_name, default)
    if len(values) == 2 * len(default):  # tifffile alternates numerators and denominators
        return tuple(a / b for a, b in itertools.batched(values, 2, strict=True))
    return tuple(values)


def has_packed_chroma(page: Any) -> bool:
    """Return whether ``page`` has subsampled chroma outside an image codec; tifffile rejects it."""
    return bool(
        page.photometric == PHOTOMETRIC.YCBCR
        and page.is_subsampled
        and page.compression not in TIFF.IMAGE_COMPRESSIONS
        and (page.axes, page.samplesperpixel, page.bitspersample) == ("YXS", 3, 8)
        and page.predictor == 1
    )


@dataclass(frozen=True, eq=False)
class SubsampledArray:
    """A series with packed chroma, as an array of full-resolution YCbCr that decodes on access."""

    series: Any

    @property
    def shape(self) -> Shape:
        return tuple(self.series.shape)

    @property
    def dtype(self) -> np.dtype[np.uint8]:
        return np.dtype(np.uint8)

    def __getitem__(self, box: tuple[slice, ...]) -> Array:
        page_indices = np.arange(len(self.series.pages)).reshape(self.shape[:-3])[box[:-3]]
        planes = [self._read_plane(int(index), *box[-3:-1]) for index in page_indices.flat]
        return np.reshape(planes, page_indices.shape + planes[0].shape)[..., box[-1]]

    def _read_plane(self, page_index: int, row_slice: slice, column_slice: slice) -> Array:
        page, keyframe = self.series.pages[page_index], self.series.keyframe
        height, width = keyframe.chunks[:2]
        rows, columns = np.arange(page.shape[0])[row_slice], np.arange(page.shape[1])[column_slice]
        plane = np.full((len(rows), len(columns), 3), (0, 128, 128), np.uint8)
        for i, j in itertools.product(np.unique(rows // height), np.unique(columns // width)):
            if page.databytecounts[index := i * keyframe.chunked[1] + j]:
                row_count = min(height, page.shape[0] - i * height)
                segment = _unpack_segment(_read_segment(page, index), keyframe, row_count, width)
                in_rows, in_columns = rows // height == i, columns // width == j
                source = np.ix_(rows[in_rows] % height, columns[in_columns] % width)
                plane[np.ix_(in_rows, in_columns)] = segment[source]
        return plane


def _unpack_segment(segment: bytes, page: Any, height: int, width: int) -> Array:
    """Decode one tile or strip, whose data units are a block of luma values, then Cb and Cr."""
    x_factor, y_factor = page.subsampling or (2, 2)
    unit_shape = math.ceil(height / y_factor), math.ceil(width / x_factor), x_factor * y_factor + 2
    if page.compression != COMPRESSION.NONE:
        max_size = 3 * (page.chunks[0] + y_factor) * (width + x_factor)
        segment = TIFF.DECOMPRESSORS[page.compression](segment, out=max_size)
    if len(segment) < (size := math.prod(unit_shape)):
        raise ValueError(f"it has a truncated tile or strip ({len(segment)} < {size} samples)")
    units = np.frombuffer(segment, np.uint8, size).reshape(unit_shape)
    chroma = units[..., -2:].repeat(y_factor, axis=0).repeat(x_factor, axis=1)
    luma = units[..., :-2].reshape(*unit_shape[:2], y_factor, x_factor).swapaxes(1, 2)
    return np.dstack([luma.reshape(chroma.shape[:2]), chroma])


def _read_segment(page: Any, index: int) -> bytes:
    file = page.parent.filehandle
    with file.lock:
        file.seek(page.dataoffsets[index])
        return bytes(file.read(page.databytecounts[index]))
