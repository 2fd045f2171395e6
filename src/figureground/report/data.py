"""Serialize a scene for the page's script.

The script works on leaves: the largest sets of superpixels that share a segment, an object and
a layer, and that no cut available on the slider splits.
"""

import base64
import math
import zlib

import numpy as np
from scipy.ndimage import distance_transform_cdt, find_objects

from figureground.pipeline.overview import map_depth_to_colours
from figureground.pipeline.scene import Scene
from figureground.runtime.arrays import Array, map_labels_to_values
from figureground.spectral.pairs import average_by_group

#: The slider's maximum exceeds the scene's segment count by this much.
_EXTRA_SEGMENT_COUNT = 300
#: Only this many objects are labelled with their number on the image.
_MAX_LABEL_COUNT = 40


def serialize_scene(scene: Scene, display_superpixels: Array) -> dict[str, object]:
    """Return JSON data. ``display_superpixels`` is the superpixel map at the display size."""
    region = scene.tree.cut(len(np.unique(scene.atom_labels)) + _EXTRA_SEGMENT_COUNT)
    attributes = {
        "region": region,
        "label": scene.atom_labels,
        "object": scene.atom_objects,
        "figure": scene.atom_figure.astype(int),
        "layer": scene.atom_layers,
    }
    keys = np.column_stack(list(attributes.values()))
    _, first_indices, leaf = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    area = np.bincount(scene.atoms.ravel() + 1)[1:]
    leaves = {name: values[first_indices] for name, values in attributes.items()} | {
        "area": np.bincount(leaf, area).astype(int),
        "phase": average_by_group(leaf, scene.atom_phase, area).astype(float).round(4),
        "magnitude": average_by_group(leaf, scene.atom_magnitude, area).astype(float).round(4),
        "colour": map_depth_to_colours(scene.atom_layers)[first_indices],
    }
    merges = region[scene.tree.links]
    leaf_map = map_labels_to_values(leaf.astype("<i4"), display_superpixels, -1)
    return {
        "shape": scene.atoms.shape,
        "height": display_superpixels.shape[0],
        "width": display_superpixels.shape[1],
        "leafMap": base64.b64encode(zlib.compress(leaf_map.tobytes())).decode(),
        "leaves": {name: values.tolist() for name, values in leaves.items()},
        "merges": merges[merges[:, 0] != merges[:, 1]].tolist(),
        "confidence": [f"{confidence:.2f}" for confidence in scene.object_confidence],
        "objectLabels": _locate_object_labels(
            map_labels_to_values(scene.atom_objects, display_superpixels)
        ),
    }


def _locate_object_labels(objects: Array) -> list[tuple[int, int, int]]:
    """Return (number, row, column) per object, at the point furthest from its boundary."""
    step, labels = math.ceil(max(objects.shape) / 400), []
    subsampled = objects[::step, ::step]
    for number, box in enumerate(find_objects(subsampled, _MAX_LABEL_COUNT), 1):
        if box:
            distance = distance_transform_cdt(np.pad(subsampled[box] == number, 1))
            maxima = np.argwhere(distance == distance.max())
            row, column = maxima[len(maxima) // 2] - 1
            labels.append(
                (number, int(row + box[0].start) * step, int(column + box[1].start) * step)
            )
    return labels
