"""The cluster counts that the gaps in a spectrum suggest."""

from collections.abc import Iterator

import numpy as np

from figureground.clustering.spectrum import Spectrum
from figureground.runtime.arrays import Array


def _compute_gaps(spectrum: Spectrum) -> Array:
    """Return the gap in log(1 - eigenvalue) after each positive eigenvalue."""
    values = spectrum.values[: np.count_nonzero(spectrum.values > 0) + 1]
    gaps: Array = np.diff(np.log(np.maximum(1 - values, 0) + 1e-7))
    return gaps


def find_largest_gap(spectrum: Spectrum) -> int:
    """Return the vector count k that maximises k times the gap after the k-th."""
    gaps = _compute_gaps(spectrum)
    return 1 + int((gaps * np.arange(1, len(gaps) + 1)).argmax())


def iter_eigengaps(spectrum: Spectrum, start: int, is_mesh: bool) -> Iterator[int]:
    """Yield, for each range [n, 1.6 n) from ``start``, the vector count k that maximises k times
    the gap after the k-th."""
    gaps = _compute_gaps(spectrum)
    while start <= len(gaps):
        stop = min(int(1.6 * start), len(gaps) + 1)
        count = start + int((gaps[start - 1 : stop - 1] * np.arange(start, stop)).argmax())
        # On a mesh any cluster of a few aggregates has a high silhouette, so require a large gap.
        if not is_mesh or 8 * count < len(spectrum.vectors) or gaps[count - 1] > 0.2:
            yield count
        start = stop
