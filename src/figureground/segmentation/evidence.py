"""``Evidence``: the output of every cue. Later stages do not depend on which cue produced it.

A *map* covers the whole image at any resolution. *Edge maps* are one map per axis at the working
size, with a value for the pixel edge between each pixel and the next.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from figureground.runtime.arrays import Array, require_finite, validate_numeric_array
from figureground.segmentation.long_range import LongRangeAffinities
from figureground.segmentation.regions import Regions

#: ``Evidence.from_features`` keeps this many principal components.
_COMPONENT_COUNT = 16


class BoundaryMap(NamedTuple):
    """Adds ``power * log(floor + mean strength along a border)`` to that border's logit."""

    strength: Array  #: edge maps, or one map with a leading axis of length 1
    power: float = 0.0
    floor: float = 1.0
    watershed_weight: float = 0.0  #: its weight in the surface whose basins are the superpixels
    barrier_threshold: float = np.inf  #: no superpixel crosses a pixel edge of this strength


class FeatureMap(NamedTuple):
    """Adds ``power * log(floor + squared distance of the region means)`` to a border's logit."""

    vectors: Array  #: a map with channels last
    power: float
    floor: float


class OrderVotes(NamedTuple):
    """Depth order of pixel pairs. The weighted mean across a border is its occlusion logit."""

    source_index: Array  #: flat pixel indices
    target_index: Array
    logits: Array  #: that the source pixel is nearer
    weight: Array


class NearnessMap(NamedTuple):
    """Depth in layers, up to an additive constant. Larger is nearer."""

    layers: Array  #: a map, NaN where unknown
    weight: float  #: per known pixel; a pixel edge within a surface has a weight of about 1


@dataclass(frozen=True, eq=False)
class Evidence:
    """Boundaries, attraction and repulsion, depth order and foreground logits; ``+`` combines two.

    The ``from_`` methods take a map of the whole image at any resolution, with planes first for a
    volume. Cues become the graphs of "Segmentation with Pairwise Attraction and Repulsion".

    >>> total = Evidence.from_edges(np.eye(8)) + Evidence.from_features(np.ones((4, 4, 16)))
    >>> len(total.boundaries), len(total.features)
    (2, 1)
    """

    boundaries: tuple[BoundaryMap, ...] = ()
    #: Attraction within segments and repulsion between them.
    long_range: tuple[LongRangeAffinities, ...] = ()
    features: tuple[FeatureMap, ...] = ()
    #: Vector maps whose squared distance is the logit of "different objects", up to a constant.
    instance_embeddings: tuple[Array, ...] = ()
    order: tuple[OrderVotes, ...] = ()
    nearness: tuple[NearnessMap, ...] = ()
    #: Maps of the logit that a pixel lies in any object, and in the figure.
    objects: tuple[Array, ...] = ()
    figure: tuple[Array, ...] = ()
    #: Cues that are called with the draft segments and the superpixels' mean colours. They may
    #: return ``order``, ``nearness``, ``objects`` and ``figure``.
    segment_cues: tuple[Callable[[Regions, Array], Evidence], ...] = ()

    def __add__(self, other: Evidence) -> Evidence:
        if not isinstance(other, Evidence):
            return NotImplemented
        names = [field.name for field in fields(self)]
        return Evidence(**{name: getattr(self, name) + getattr(other, name) for name in names})

    def apply_segment_cues(self, segments: Regions, colours: Array) -> Evidence:
        """Return this evidence plus the results of its ``segment_cues``."""
        return sum((cue(segments, colours) for cue in self.segment_cues), self)

    def get_boundary_coefficients(self) -> Array:
        """Return (count, 2): the power and floor of each boundary map whose power is not 0."""
        rows = [(boundary.power, boundary.floor) for boundary in self.boundaries if boundary.power]
        return np.array(rows, float)

    @classmethod
    def from_edges(cls, edges: ArrayLike, weight: float = 1.0) -> Evidence:
        """Return evidence for borders where ``edges``, (rows, columns), is large.

        With ``weight=1``, the maximum of ``edges`` is sufficient for a border.
        """
        magnitude = abs(_validate_map(edges, "edges", weight))
        strength = 30 * (magnitude / (magnitude.max() or 1))[None] ** 2
        return cls(boundaries=(BoundaryMap(strength, 4 * weight, watershed_weight=0.03 * weight),))

    @classmethod
    def from_features(cls, features: ArrayLike, weight: float = 1.0) -> Evidence:
        """Return evidence that separates segments and objects whose ``features`` differ.

        ``features`` is (rows, columns, channels), at any scale. ``weight`` multiplies its effect.
        """
        vectors = _validate_map(features, "features", weight)
        centred = vectors.reshape(-1, vectors.shape[-1])
        centred = centred - centred.mean(axis=0)
        # The leading principal components preserve distances, with less time and storage.
        components = np.linalg.eigh(centred.T @ centred)[1][:, -_COMPONENT_COUNT:]
        rms_norm = np.sqrt((centred**2).sum(axis=1).mean()) or 1
        vectors = (centred @ components / rms_norm).reshape(*vectors.shape[:-1], -1)
        gradients = [_compute_gradient_norm(vectors, axis) for axis in range(vectors.ndim - 1)]
        strength = np.stack(gradients).sum(axis=0)[None]
        return cls(
            boundaries=(BoundaryMap(strength, watershed_weight=0.3 * weight),),
            features=(FeatureMap(2 * vectors, 3 * weight, 1),),
            instance_embeddings=(vectors * np.sqrt(weight),),
        )

    @classmethod
    def from_figure(cls, probability: ArrayLike, weight: float = 1.0) -> Evidence:
        """Return evidence for the figure from each pixel's ``probability`` of lying in it.

        ``probability`` is (rows, columns) in [0, 1], where 0.5 is neutral. ``weight`` multiplies
        its logit.
        """
        values = _validate_map(probability, "probability", weight)
        if values.min() < 0 or values.max() > 1:
            raise ValueError(
                f"probability must lie between 0 and 1; got {values.min()} to {values.max()}"
            )
        logits = weight * np.log((values + 1e-5) / (1 + 1e-5 - values))
        return cls(figure=(logits,)) + cls.from_features(values[..., None], weight)


def _validate_map(values: ArrayLike, name: str, weight: float) -> Any:
    if not 0 <= weight < np.inf:
        raise ValueError(f"weight must be a finite number of at least 0; got {weight}")
    array = validate_numeric_array(values, name)
    require_finite(array, name)
    return array.astype(np.float32)


def _compute_gradient_norm(vectors: Array, axis: int) -> Array:
    if vectors.shape[axis] == 1:
        return np.zeros(vectors.shape[:-1], np.float32)
    return np.asarray(np.linalg.norm(np.gradient(vectors, axis=axis), axis=-1))
