"""Detection of image files and their formats, without importing a decoder."""

import os
import re
from pathlib import Path

_SIGNATURES = {
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "npy": rb"\x93NUMPY",
    "heif": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1(?!.*avi[fs]))",
    "avif": rb"....ftyp(avi[fs]|m[is]f1)",
    "netpbm": rb"P[1-6]\s+[#\d]",
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "jpeg 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM....\0\0\0\0",
}
#: A file with one of these suffixes counts as an image even if its signature is corrupt.
_SUFFIXES = (
    ".jpg .jpeg .jpe .jfif .png .webp .bmp .gif .ppm .pgm .pbm .pnm .tif .tiff .btf .svs .lsm .npy "
    ".heic .heif .hif .avif .jp2 .tga"
)
CAMERA_RAW_MESSAGE = (
    "camera raw files are not supported: develop it to TIFF or JPEG, for example with darktable"
)
_CONVERSION_HINTS = {
    ".arw .cr2 .cr3 .crw .dng .nef .nrw .orf .pef .raf .rw2 .srw": CAMERA_RAW_MESSAGE,
    ".czi .dv .ims .lif .mrc .nd2 .oib .oir .vsi .zvi": (
        "this microscope format is not supported: export it as OME-TIFF, "
        "for example with Fiji's Bio-Formats"
    ),
    ".dcm .nii .nrrd .mha": (
        "this medical format is not supported: export it as TIFF, for example with Fiji"
    ),
    ".exr .hdr .jxl .xcf": (
        "this format is not supported: export it as TIFF or PNG, for example with GIMP"
    ),
}


def is_zarr(path: Path) -> bool:
    metadata_paths = (path / name for name in ("zarr.json", ".zgroup", ".zarray", ".zattrs"))
    return os.path.isdir(path) and (
        path.suffix.lower() == ".zarr" or any(map(os.path.exists, metadata_paths))
    )


def detect_format(path: Path) -> str | None:
    """Return the name of the format whose signature ``path`` starts with, "zarr", or None."""
    if is_zarr(path):
        return "zarr"
    with path.open("rb") as file:
        header = file.read(40)
    matches = (name for name, pattern in _SIGNATURES.items() if re.match(pattern, header, re.S))
    return next(matches, None)


def get_conversion_hint(path: Path) -> str | None:
    """Return conversion advice if the suffix of ``path`` is that of an unsupported format."""
    suffix = path.suffix.lower()
    hints = (hint for suffixes, hint in _CONVERSION_HINTS.items() if suffix in suffixes.split())
    return next(hints, None)


def is_image(path: Path) -> bool:
    """Return whether ``path`` has an image's suffix or signature, even an unsupported one."""
    if path.suffix.lower() in _SUFFIXES.split() or get_conversion_hint(path):
        return True
    return path.is_file() and detect_format(path) is not None
