"""Writers for image files that the libraries do not write in one call."""

import struct
import zlib

import imagecodecs
import numpy as np
import tifffile
import zarr
from PIL import Image

ZARR_SCALE = {"t": 3.0, "c": 1.0, "z": 1.0, "y": 0.5, "x": 0.5}


def write_ome_zarr(path, pixels, axis_names="yx", version="0.4"):
    group = zarr.open_group(path, mode="w", zarr_format=2 if version == "0.4" else 3)
    group.create_array("s0", data=pixels, chunks=[min(length, 100) for length in pixels.shape])
    axes = [
        {"name": name} | ({"unit": "micrometer"} if name in "zyx" else {}) for name in axis_names
    ]
    transforms = [
        {"type": "scale", "scale": [ZARR_SCALE.get(name, 1) for name in axis_names]},
        {"type": "translation", "translation": [7.0 * (name == "x") for name in axis_names]},
    ]
    image = {"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": transforms}]}
    if version == "0.4":
        group.attrs["multiscales"] = [image | {"version": version}]
    else:
        group.attrs["ome"] = {"version": version, "multiscales": [image]}
    return path


def write_png_header(path, width, height):
    """Write an RGB PNG that declares the given size, but stores only its first row."""
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes(1 + 3 * width)),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def replace_tags(path, **values):
    """Replace tag values of the first page. A callable receives the current value."""
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name, value in values.items():
            tag = tiff.pages[0].tags[name]
            tag.overwrite(value(tag.value) if callable(value) else value)


def convert_to_ycbcr(rgb):
    return np.asarray(Image.fromarray(rgb).convert("YCbCr"))


def iter_tiles(pixels, side):
    padded = np.pad(pixels, [(0, -length % side) for length in pixels.shape[:2]] + [(0, 0)], "edge")
    for top in range(0, len(padded), side):
        for left in range(0, padded.shape[1], side):
            yield padded[top : top + side, left : left + side].copy()


def write_svs(path, rgb, encoding="jpeg", pixel_size="0.4990"):
    """Write an Aperio slide: full resolution, thumbnail, one coarser level, label and macro."""
    compression, encode = {
        "jpeg": (7, imagecodecs.jpeg8_encode),
        "rgb": (33005, _encode_j2k),
        "ycbcr 4:4:4": (33003, lambda tile: _encode_j2k(convert_to_ycbcr(tile), mct=False)),
        "ycbcr 4:2:2": (
            33003,
            lambda tile: _encode_j2k(convert_to_ycbcr(tile), colorspace="SYCC", subsampling="422"),
        ),
    }[encoding]
    header = "Aperio Image Library v12.0.15\r\n"
    with tifffile.TiffWriter(path) as tiff:

        def write_page(data, text, **options):
            tiff.write(data, description=header + text, photometric="rgb", metadata=None, **options)

        def write_level(pixels):
            write_page(
                map(encode, iter_tiles(pixels, 64)), f"level|MPP = {pixel_size}|AppMag = 20",
                shape=pixels.shape, dtype=np.uint8, tile=(64, 64), compression=compression,
            )  # fmt: skip

        write_level(rgb)
        write_page(rgb[::8, ::8], "thumbnail")
        write_level(rgb[::4, ::4])
        write_page(np.zeros((40, 40, 3), np.uint8), "label 40x40", subfiletype=1)
        write_page(np.zeros((30, 90, 3), np.uint8), "macro 90x30", subfiletype=9)


def _encode_j2k(tile, **options):
    return imagecodecs.jpeg2k_encode(tile, codecformat="J2K", **options)


def write_subsampled_tiff(path, rgb, factors, is_tiled, is_compressed):
    """Write YCbCr in TIFF 6.0 data units, whose chroma is subsampled by (x, y) ``factors``."""
    x_factor, y_factor = factors

    def pack_segment(pixels):
        units = []
        for top in range(0, len(pixels), y_factor):
            for left in range(0, pixels.shape[1], x_factor):
                block = pixels[top : top + y_factor, left : left + x_factor]
                units += [*block[..., 0].flat, *np.rint(block[..., 1:].mean(axis=(0, 1)))]
        packed = np.array(units, np.uint8).tobytes()
        return zlib.compress(packed) if is_compressed else packed

    ycbcr = convert_to_ycbcr(rgb)
    segments = iter_tiles(ycbcr, 32) if is_tiled else np.split(ycbcr, range(32, len(ycbcr), 32))
    layout = {"tile": (32, 32)} if is_tiled else {"rowsperstrip": 32}
    # tifffile accepts encoded segments only for a compressed page without subsampling.
    tifffile.imwrite(
        path, map(pack_segment, segments), shape=rgb.shape, dtype=np.uint8, photometric="ycbcr",
        subsampling=(1, 1), compression="zlib", metadata=None, **layout,
    )  # fmt: skip
    replace_tags(path, YCbCrSubSampling=factors, Compression=8 if is_compressed else 1)
