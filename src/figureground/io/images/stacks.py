"""TIFF encoding of maps with their image's axes and voxel size, so that viewers overlay them."""

import io
from typing import Any

import numpy as np

from figureground.io.images.stored_image import StoredImage
from figureground.runtime.arrays import Array


def encode_tiff_stack(values: Array, image: StoredImage | None) -> bytes:
    """Encode ``values`` as an ImageJ hyperstack or, for uint32, which ImageJ lacks, as OME-TIFF."""
    import tifffile

    axes = ((image and image.axes) or "ZYX"[-values.ndim :]).replace("I", "Z")
    is_imagej = values.dtype != np.uint32
    metadata: dict[str, Any] = {"axes": axes}
    options: dict[str, Any] = {"imagej" if is_imagej else "ome": True}
    if image and image.spacing is not None:
        spacing = image.get_spacing(len(axes.lstrip("T")))
        sizes = dict(zip("XYZ", spacing[::-1].tolist(), strict=False))
        if is_imagej:
            options["resolution"] = 1 / sizes["X"], 1 / sizes["Y"]
            metadata |= {"spacing": sizes["Z"]} if "Z" in sizes else {}
            # ImageJ ignores the sizes unless there is a unit, and its description must be ASCII.
            unit = (image.unit or "pixel").replace("µ", "u")
            metadata["unit"] = unit.encode("unicode_escape").decode()
        else:
            metadata |= {f"PhysicalSize{axis}": size for axis, size in sizes.items()}
            unit = "µm" if image.unit == "µm" else "pixel"
            metadata |= {f"PhysicalSize{axis}Unit": unit for axis in sizes}
    if image and image.interval:
        metadata["finterval" if is_imagej else "TimeIncrement"] = image.interval
    tifffile.imwrite(
        buffer := io.BytesIO(), values, photometric="minisblack", compression="zlib",
        metadata=metadata, **options,
    )  # fmt: skip
    return buffer.getvalue()
