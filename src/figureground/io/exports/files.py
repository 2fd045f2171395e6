"""Select an export format by file suffix."""

import json
import os
from pathlib import Path

from numpy.typing import ArrayLike

from figureground.imaging.rgba import convert_to_rgba
from figureground.io.exports.coco import build_coco_document
from figureground.io.exports.layers import compute_depth_map, encode_openraster
from figureground.io.exports.yolo import encode_yolo_labels
from figureground.io.images.png import encode_png
from figureground.io.images.reader import read_rgba
from figureground.pipeline.scene import Scene
from figureground.runtime.atomic import write_atomically

type ImageLike = ArrayLike | str | os.PathLike[str]


def export(scene: Scene, path: str | os.PathLike[str], image: ImageLike | None = None) -> None:
    """Write a 2-D scene in the format that the suffix of ``path`` selects.

    ``.json`` is COCO and ``.txt`` is YOLO, with one entry per object, in label order. ``.ora`` is
    OpenRaster, with the photo split into layers. ``.png`` is a 16-bit depth map, white in front.

    ``image`` is the segmented image. OpenRaster requires it, as a path or an array; COCO takes
    ``file_name`` from a path. An existing file at ``path`` is replaced.
    """
    write_atomically(Path(path), encode_export(scene, Path(path).suffix.lower(), image))


def encode_export(scene: Scene, suffix: str, image: ImageLike | None) -> bytes:
    if scene.atoms.ndim != 2:
        raise ValueError(f"an export needs a 2-D image; got shape {scene.atoms.shape}")
    match suffix:
        case ".json":
            name = Path(image).name if isinstance(image, str | os.PathLike) else ""
            document = build_coco_document(scene.objects, scene.object_confidence.tolist(), name)
            return json.dumps(document).encode()
        case ".txt":
            return encode_yolo_labels(scene.objects)
        case ".ora":
            if image is None:
                raise ValueError("image is required for .ora, which contains the photo's pixels")
            if isinstance(image, str | os.PathLike):
                return encode_openraster(scene, *read_rgba(image))
            return encode_openraster(scene, convert_to_rgba(image), None)
        case ".png":
            return encode_png(compute_depth_map(scene))
    raise ValueError(
        "path must end in .json (COCO), .txt (YOLO), .ora (OpenRaster) or .png (depth); "
        f"got {suffix!r}"
    )
