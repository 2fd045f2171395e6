"""Exports for image editors: an OpenRaster file with the photo in layers, and a depth map."""

import io
import zipfile
from functools import partial
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from scipy import ndimage

from figureground.io.images.png import encode_png
from figureground.pipeline.scene import Scene
from figureground.runtime.arrays import Array, map_labels_to_values
from figureground.runtime.threads import run_parallel

_THUMBNAIL_SIDE = 256


def encode_openraster(scene: Scene, rgba: Array, icc_profile: bytes | None) -> bytes:
    """Write one layer per object, and one per depth of the background.

    The layers partition the pixels, so flattening them reproduces ``rgba`` exactly.
    """
    height, width = scene.atoms.shape
    if rgba.shape[:2] != (height, width):
        raise ValueError(f"image has shape {rgba.shape[:2]}; expected {(height, width)}")
    root = ElementTree.Element("image", version="0.0.5", w=str(width), h=str(height))
    stack = ElementTree.SubElement(root, "stack")
    layer_map, layer_names = _assign_editor_layers(scene)

    def encode_layer(label: int, box: tuple[slice, ...]) -> bytes:
        packed = rgba.view(f"u{4 * rgba.itemsize}")  # one integer per pixel
        pixels = packed[box] * (layer_map[box] == label)[..., None]
        return encode_png(pixels.view(rgba.dtype), icc_profile)

    encoders = {"mergedimage.png": partial(encode_png, rgba, icc_profile)}
    for label, box in reversed(list(enumerate(ndimage.find_objects(layer_map), 1))):  # front first
        if box:
            member = f"data/{label}.png"
            encoders[member] = partial(encode_layer, label, box)
            origin = {"x": str(box[1].start), "y": str(box[0].start)}
            ElementTree.SubElement(stack, "layer", origin, name=layer_names[label - 1], src=member)
    encoders["Thumbnails/thumbnail.png"] = partial(_encode_thumbnail, rgba)
    members = dict(zip(encoders, run_parallel(*encoders.values()), strict=True))
    members["stack.xml"] = ElementTree.tostring(root, "UTF-8", xml_declaration=True)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in ({"mimetype": b"image/openraster"} | members).items():
            archive.writestr(zipfile.ZipInfo(name), content)  # a fixed timestamp, for determinism
    return buffer.getvalue()


def compute_depth_map(scene: Scene) -> Array:
    """Scale the phase to uint16: 0 at the back and outside the mask, 65535 in front."""
    normalized = (scene.atom_phase - scene.atom_phase.min()) / (np.ptp(scene.atom_phase) or 1)
    return map_labels_to_values(
        np.rint(normalized * np.float64(65535)).astype(np.uint16), scene.atoms
    )


def _assign_editor_layers(scene: Scene) -> tuple[Array, list[str]]:
    """Return each pixel's OpenRaster layer, from 1 at the back, and the layers' names."""
    # Within a depth layer, the background sorts first and the most prominent object last.
    stride = len(scene.object_confidence) + 1
    keys = scene.layers * stride + np.where(scene.objects > 0, stride - scene.objects, 0) + 1
    keys[(scene.atoms < 0) & (scene.objects == 0)] = 0
    is_used = np.bincount(keys.ravel()) > 0
    is_used[0] = True
    names = ["Outside the mask"]
    for key in np.flatnonzero(is_used)[1:].tolist():
        layer, rank = divmod(key - 1, stride)
        names.append(f"Object {stride - rank}" if rank else f"Ground {layer}")
    return np.cumsum(is_used, dtype=np.int32)[keys], names


def _encode_thumbnail(rgba: Array) -> bytes:
    image = Image.fromarray(rgba if rgba.dtype == np.uint8 else (rgba >> 8).astype(np.uint8))
    longest_side = max(_THUMBNAIL_SIDE, *image.size)
    size = [max(1, side * _THUMBNAIL_SIDE // longest_side) for side in image.size]
    return encode_png(np.asarray(image.resize(size, reducing_gap=2)))
