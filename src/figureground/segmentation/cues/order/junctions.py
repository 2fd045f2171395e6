"""T-junctions: the region whose outline continues through a junction is in front."""

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.spectral.contraction import list_group_members
from figureground.spectral.pairs import find_pairs, sum_by_group

#: Pixel edges closer than this to a junction are distorted by blur.
_MIN_ARM_DISTANCE = 1
#: Arm directions are fitted at each radius: small radii avoid corners, large radii resist noise.
_FIT_RADII = (5, 9, 14)
#: The standard deviation of an occluding outline's angle from straight, in radians.
_ANGLE_STD = 0.3


def compute_junction_votes(adjacency: RegionAdjacency) -> Array:
    """At each junction, vote for the occluder over both regions beside the stem. 2-D only."""
    if adjacency.regions.ndim != 2:
        return np.zeros(len(adjacency.pairs))
    positions, regions = find_junctions(adjacency)
    # Arm k is the border that does not touch region k. It is the stem if region k occludes.
    arms = find_pairs(adjacency.pairs, regions[:, [1, 0, 0]], regions[:, [2, 2, 1]])
    arm_index, offsets = _collect_arm_points(adjacency, positions.repeat(3, axis=0), arms.ravel())
    stem_probability = np.zeros(arms.shape)
    for radius in _FIT_RADII:
        index_within_radius = np.where(abs(offsets) <= radius, arm_index, -1)
        directions = _fit_arm_directions(index_within_radius, offsets, arms.size).reshape(-1, 3)
        previous_arm, next_arm = np.roll(directions, 1, axis=1), np.roll(directions, -1, axis=1)
        straightness = np.exp(-0.5 * (np.angle(-previous_arm * next_arm.conj()) / _ANGLE_STD) ** 2)
        straightness *= (directions != 0).all(axis=1, keepdims=True)
        normalizer = straightness.sum(axis=1, keepdims=True) + 0.15
        stem_probability += straightness / normalizer / len(_FIT_RADII)
    arm_votes = stem_probability[:, [1, 0, 0]] - stem_probability[:, [2, 2, 1]]
    votes: Array = np.tanh(np.bincount(arms.ravel(), arm_votes.ravel(), len(adjacency.pairs)))
    return votes


def find_junctions(adjacency: RegionAdjacency) -> tuple[Array, Array]:
    """Return the (n, 2) pixel corners where three regions meet, and their (n, 3) sorted labels."""
    labels = adjacency.regions
    rows, columns = np.divmod(adjacency.before, labels.shape[1])
    is_interior = (rows < labels.shape[0] - 1) & (columns < labels.shape[1] - 1)
    rows, columns = np.divmod(np.unique(adjacency.before[is_interior]), labels.shape[1])
    ring = labels[rows[:, None] + [0, 0, 1, 1], columns[:, None] + [0, 1, 1, 0]]
    is_change = ring != np.roll(ring, 1, axis=1)
    is_junction = (is_change.sum(axis=1) == 3) & (ring.min(axis=1) >= 0)
    regions = np.sort(ring[is_junction][is_change[is_junction]].reshape(-1, 3), axis=1)
    positions = np.column_stack([rows[is_junction], columns[is_junction]]) + 0.5
    return positions, regions.astype(np.int64)


def mask_junction_neighbourhoods(adjacency: RegionAdjacency) -> Array:
    """Return a mask of the 6x6 pixels around each junction; all False for a volume."""
    mask = np.zeros(adjacency.regions.shape, bool)
    if mask.ndim == 2:
        top_left = (find_junctions(adjacency)[0] - 2.5).astype(int)
        pixels = top_left[:, None] + np.argwhere(np.ones((6, 6)))
        mask[tuple(pixels.clip(0, np.array(mask.shape) - 1).T)] = True
    return mask


def _collect_arm_points(
    adjacency: RegionAdjacency, origins: Array, arms: Array
) -> tuple[Array, Array]:
    """Return each nearby pixel edge's index into ``arms``, and its complex junction offset."""
    starts, members = (array.astype(int) for array in list_group_members(adjacency.border))
    lengths = np.diff(starts)[arms]
    arm_index = np.repeat(np.arange(len(arms)), lengths)
    rank = np.arange(len(arm_index)) - (lengths.cumsum() - lengths)[arm_index]
    edges = members[starts[arms][arm_index] + rank]
    offsets = (adjacency.edge_positions @ [1, 1j])[edges] - (origins @ [1, 1j])[arm_index]
    is_in_range = (abs(offsets) >= _MIN_ARM_DISTANCE) & (abs(offsets) <= _FIT_RADII[-1])
    return arm_index[is_in_range], offsets[is_in_range]


def _fit_arm_directions(arm_index: Array, offsets: Array, arm_count: int) -> Array:
    """Return each arm's direction as the covariance of its offsets z with their distances |z|.

    That is sum(z |z|) - sum(z) mean(|z|), which is insensitive to the junction's exact position.
    """
    distance = abs(offsets)
    # The last term packs the distance (real part) and a count of 1 (imaginary part).
    terms = np.column_stack([offsets * distance, offsets, distance + 1j])
    moment, offset_sum, packed = (
        sum_by_group(arm_index, terms.view(float), arm_count).view(complex).T
    )
    directions: Array = moment - offset_sum * (packed.real / np.maximum(packed.imag, 1) - 0.1)
    return directions
