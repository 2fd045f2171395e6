"""Run-length encoding of label maps, from which objects are measured in time linear in the runs."""

import numpy as np

from figureground.runtime.arrays import Array, Shape

#: The columns of an int64 array of runs. ``STOP`` is exclusive, and ``PLANE`` is 0 in 2-D.
LABEL, PLANE, ROW, START, STOP = range(5)

_CHUNK_PIXEL_COUNT = 2**17


def encode_runs(labels: Array, pixels: Array, origin: Shape = (0, 0, 0)) -> tuple[Array, Array]:
    """Return the runs of the positive ``labels``, and each run's sum of every channel.

    ``pixels`` has shape (*labels.shape, channels). Coordinates are offset by ``origin``.
    """
    as_volume, width = (None,) * (3 - labels.ndim), labels.shape[-1]
    rows_per_chunk = max(1, _CHUNK_PIXEL_COUNT // width)
    runs, sums = [np.empty((0, 5), np.int64)], [np.empty((0, pixels.shape[-1]))]
    for z, (plane, values) in enumerate(zip(labels[as_volume], pixels[as_volume], strict=True)):
        for top in range(0, len(plane), rows_per_chunk):
            rows = slice(top, top + rows_per_chunk)
            if plane[rows].any():
                chunk_runs, chunk_sums = _encode_plane(plane[rows], values[rows])
                runs.append(chunk_runs + np.array([0, z, top, 0, 0]))
                sums.append(chunk_sums)
    offsets = np.array([0, *(0, *origin)[-3:], origin[-1]])
    return np.concatenate(runs) + offsets, np.concatenate(sums)


def _encode_plane(labels: Array, pixels: Array) -> tuple[Array, Array]:
    is_start = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=is_start[:, 1:])
    indices = np.flatnonzero(is_start)
    rows, starts = np.divmod(indices, labels.shape[1])
    stops = starts + np.diff(indices, append=labels.size)
    run_labels = labels[rows, starts].astype(np.int64)
    runs = np.column_stack([run_labels, np.zeros_like(rows), rows, starts, stops])
    with np.errstate(invalid="ignore", over="ignore"):  # the background may hold any value
        sums = [
            np.add.reduceat(channel.astype(float, "C").ravel(), indices)
            for channel in np.moveaxis(pixels, -1, 0)
        ]
    return runs[run_labels > 0], np.column_stack(sums)[run_labels > 0]


def find_group_bounds(keys: Array) -> Array:
    """Return the first index of each group of equal consecutive rows, followed by ``len(keys)``."""
    is_bound = np.ones(len(keys) + 1, bool)
    is_bound[1:-1] = (keys[1:] != keys[:-1]).any(axis=1)
    return np.flatnonzero(is_bound)
