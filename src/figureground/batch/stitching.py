"""Merge the objects of overlapping tiles into the objects of one image."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from figureground.batch.tiles import Tile
from figureground.imaging.measure import measure_runs
from figureground.imaging.runs import LABEL
from figureground.runtime.arrays import Array, Shape
from figureground.spectral.connectivity import label_components


def stitch_tiles(
    tiles: list[Tile], get_tile_path: Callable[[Tile], Path], spacing: Array
) -> tuple[list[Array], Array, Array]:
    """Return each tile's global labels, from 1, and each merged object's record and confidence.

    ``tiles`` are those of one time point, in row-major order. Records are as in ``measure_runs``.
    """
    offsets, edges, tile_statistics = [0], [np.empty((0, 2), int)], []
    unmatched_bands: dict[Shape, tuple[int, Array]] = {}  # their next tile is not read yet
    for tile in tiles:
        with np.load(get_tile_path(tile)) as stored:
            tile_statistics.append([stored[name] for name in ("records", "confidence")])
            for axis, step in enumerate(np.eye(len(tile.index), dtype=int)):
                if tile.index[axis]:
                    previous_offset, band = unmatched_bands.pop((axis, *(tile.index - step)))
                    pairs = _match_labels(band, stored[f"band{axis}0"])
                    edges.append(pairs.T - 1 + (previous_offset, offsets[-1]))
                if tile.index[axis] < tiles[-1].index[axis]:
                    unmatched_bands[axis, *tile.index] = offsets[-1], stored[f"band{axis}1"]
        offsets.append(offsets[-1] + len(tile_statistics[-1][0]))
    parts, confidence = map(np.concatenate, zip(*tile_statistics, strict=True))
    groups = label_components(np.concatenate(edges), len(parts))
    tile_labels, part_counts = np.split(groups + 1, offsets[1:-1]), np.bincount(groups)
    records = np.empty(len(part_counts), parts.dtype)
    records[groups] = parts
    # Perimeters and convex hulls cannot be pooled, so objects of several parts are measured again.
    is_split = part_counts > 1
    split_runs = (
        _read_runs(get_tile_path(tile), labels, is_split[labels - 1])
        for tile, labels in zip(tiles, tile_labels, strict=True)
    )
    runs, run_sums = map(np.concatenate, zip(*split_runs, strict=True))
    records[is_split] = measure_runs(runs, run_sums, spacing)
    records["label"] = np.arange(len(records)) + 1
    return tile_labels, records, np.bincount(groups, confidence * parts["area"]) / records["area"]


def _read_runs(tile_path: Path, global_labels: Array, is_selected: Array) -> tuple[Array, Array]:
    """Return the runs, with ``global_labels``, and the run sums of a tile's selected objects."""
    with np.load(tile_path) as stored:
        runs, run_sums = stored["runs"], stored["run_sums"]
    index = runs[:, LABEL] - 1
    runs[:, LABEL] = global_labels[index]
    return runs[is_selected[index]], run_sums[is_selected[index]]


def _match_labels(first: Array, second: Array) -> Array:
    """Return (2, n) label pairs of two maps that overlap in more than half of the smaller area."""
    is_shared = (first > 0) & (second > 0)
    label_pairs = np.stack([first[is_shared], second[is_shared]])
    pairs, overlaps = np.unique(label_pairs, axis=1, return_counts=True)
    areas = np.bincount(first.ravel())[pairs[0]], np.bincount(second.ravel())[pairs[1]]
    return np.asarray(pairs[:, 2 * overlaps > np.minimum(*areas)])
