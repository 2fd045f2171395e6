"""Redraws superpixels, objects and the hierarchy so that they follow a given figure mask."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from figureground.imaging.normalize import validate_pixel_map
from figureground.runtime.arrays import Array, Shape, require_finite
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.majority import find_majority_values
from figureground.segmentation.nearest import find_nearest_sources
from figureground.segmentation.objects import Objects
from figureground.segmentation.strength import DEFAULT_HEIGHT
from figureground.segmentation.tree import MergeTree
from figureground.spectral.connectivity import label_components, label_connected_regions

#: The fraction of an object that the mask must cover for it to join the figure, and to stay in it.
_JOIN_FRACTION, _STAY_FRACTION = 0.5, 0.1
#: The lowest border between two objects, so that no default segment crosses one.
_MIN_OUTLINE_HEIGHT = DEFAULT_HEIGHT + 0.001
#: A hole or a detached piece under this fraction of the image merges first above the default cut.
_FRAGMENT_FRACTION = 1e-3


class Reassignment(NamedTuple):
    superpixels: RegionAdjacency
    origin: Array  #: for each new superpixel, the old one whose values it takes
    tree: MergeTree
    objects: Objects


def validate_replacement(
    figure: ArrayLike, objects: ArrayLike | None, shape: Shape
) -> tuple[Array, Array | None]:
    """Return ``figure`` as a bool mask and ``objects`` as a label map, both of this ``shape``."""
    mask = validate_pixel_map(figure, "figure", shape)
    require_finite(mask, "figure")
    if objects is None:
        return mask.astype(bool, copy=False), None
    object_map = validate_pixel_map(objects, "objects", shape)
    if object_map.dtype.kind == "f" or object_map.min() < 0:
        raise ValueError(
            f"objects must hold integers of at least 0; got {object_map.dtype} "
            f"with minimum {object_map.min()}"
        )
    return mask.astype(bool, copy=False), object_map


def reassign_superpixels(
    superpixel_map: Array, tree: MergeTree, objects: Objects, mask: Array, object_map: Array | None
) -> Reassignment:
    """Split the superpixels along the bool ``mask`` and along ``object_map``, if there is one.

    A part that changes object joins the nearest superpixel of its new object, unless most of its
    default segment changes with it.
    """
    parts = _split_superpixels(superpixel_map, tree.count, mask, object_map)
    origin = parts.sample_region_values(superpixel_map)
    old_labels = objects.labels[origin]
    candidates = objects._replace(labels=old_labels)
    if object_map is not None:
        candidates = _match_objects(parts.sample_region_values(object_map), candidates, parts.size)
    labels, is_figure, confidence = _apply_mask(parts, candidates, parts.sample_region_values(mask))

    successors = find_majority_values(old_labels, candidates.labels, parts.size)
    is_moved = labels != np.where(old_labels > 0, successors[old_labels], 0)
    segment = tree.cut(tree.count_regions_above(DEFAULT_HEIGHT))[origin]
    is_majority = labels == find_majority_values(segment, labels, parts.size)[segment]
    origin = origin[find_nearest_sources(parts, labels, ~is_moved | is_majority)]

    is_joined = np.equal(*origin[parts.pairs.T]) & np.equal(*labels[parts.pairs.T])
    part_superpixel = label_components(parts.pairs[is_joined], parts.count)
    superpixels = parts.merge_regions(part_superpixel)
    first_parts = np.unique(part_superpixel, return_index=True)[1]
    origin, labels = origin[first_parts], labels[first_parts]
    is_changed = np.bincount(part_superpixel, is_moved) > 0
    return Reassignment(
        superpixels,
        origin,
        _rebuild_tree(superpixels, tree, origin, labels, is_changed),
        Objects.from_groups(labels, superpixels.size, is_figure, np.append(0, confidence)),
    )


def _split_superpixels(
    superpixel_map: Array, count: int, mask: Array, object_map: Array | None
) -> RegionAdjacency:
    """Return the connected parts on which all three maps are constant."""
    keys = superpixel_map * np.int32(2)
    keys += mask  # negative keys stay negative, and are ignored
    marks = None
    if object_map is not None:
        # Marked pixels are sorted, so mark only those that differ from a sample of the superpixel.
        samples = np.zeros(count + 1, object_map.dtype)
        samples[superpixel_map] = object_map
        differs = (samples[superpixel_map] != object_map) & (keys >= 0)
        marks = np.zeros(keys.shape, np.int32)
        marks[differs] = np.unique(object_map[differs], return_inverse=True)[1] + 1
    return RegionAdjacency(label_connected_regions(keys, marks))


def _match_objects(values: Array, old: Objects, size: Array) -> Objects:
    """Make an object of each non-zero value, with the confidence of its majority in ``old``."""
    labels = np.unique(values, return_inverse=True)[1] + int(values.min() > 0)
    matches = find_majority_values(labels, old.labels, size)
    return Objects(labels, np.zeros(len(matches), bool), np.append(1, old.confidence)[matches[1:]])


def _apply_mask(parts: RegionAdjacency, objects: Objects, in_mask: Array) -> Objects:
    """Return ``objects``, not renumbered, changed so that the figure is exactly ``in_mask``."""
    labels, count = objects.labels, len(objects.is_figure)
    area = np.bincount(labels, parts.size, count)
    covered_area = np.bincount(labels, parts.size * in_mask, count)
    is_figure = covered_area > area * np.where(objects.is_figure, _STAY_FRACTION, _JOIN_FRACTION)
    is_figure[0] = False
    if not is_figure.any():
        labels = np.where(in_mask, count, labels)
        return Objects(labels, np.append(is_figure, True), np.append(objects.confidence, 1))
    nearest = find_nearest_sources(parts, in_mask, in_mask & is_figure[labels])
    labels = np.where(~in_mask & is_figure[labels], 0, labels[nearest])
    return Objects(labels, is_figure, objects.confidence)


def _rebuild_tree(
    superpixels: RegionAdjacency, tree: MergeTree, origin: Array, labels: Array, is_changed: Array
) -> MergeTree:
    """Give each border the height of its ``origin`` pair in ``tree``, raised between objects."""
    pairs = superpixels.pairs
    heights = tree.compute_merge_heights(origin[pairs])
    is_outline = np.not_equal(*labels[pairs.T])
    heights[is_outline] = np.maximum(heights[is_outline], _MIN_OUTLINE_HEIGHT)
    # Otherwise a mask with many small holes would use up all the segments of a coarse cut.
    component = label_components(pairs[~is_outline], superpixels.count)
    is_main = component == find_majority_values(labels, component, superpixels.size)[labels]
    area = np.bincount(component, superpixels.size)[component]
    is_fragment = ~is_main & (area < _FRAGMENT_FRACTION * superpixels.size.sum())
    is_new_outline = is_outline & is_changed[pairs].any(axis=1)
    borders, sides = np.nonzero(is_new_outline[:, None] & is_fragment[pairs])
    order = np.argsort(-superpixels.length[borders], kind="stable")
    longest = np.unique(component[pairs[borders, sides]][order], return_index=True)[1]
    heights[borders[order[longest]]] = _MIN_OUTLINE_HEIGHT
    return MergeTree.from_links(superpixels.count, pairs, heights)
