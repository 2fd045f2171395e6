"""Initial poses of a template, from regions, from pairs of edgels and from other poses."""

import numpy as np
from scipy import ndimage

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.shapes.matching import EdgelMatcher
from figureground.segmentation.shapes.poses import Poses
from figureground.segmentation.shapes.template import Template
from figureground.spectral.pairs import average_by_group

#: Shapes of a smaller radius, in pixels at the working size, are not searched for.
MIN_RADIUS = 3.5
_ROTATION_COUNT = 36

_ASPECTS = 0.8 ** np.arange(8)
_ANGLE_BIN_COUNT = 18
#: The strongest edgel in each square of this side is an anchor, unless it is too weak.
_ANCHOR_SPACING, _MIN_ANCHOR_STRENGTH = 4, 0.2
#: Each trial links one anchor to several partners, tests several poses for each, and keeps one.
_PARTNERS_PER_TRIAL = 16
#: The number of poses of all trials.
_POSE_COUNT = 256_000
_STRETCH_FACTORS = 1.05 ** np.r_[-22:-2, 3:23]


def propose_region_poses(
    superpixels: RegionAdjacency, cuts: list[Array], matcher: EdgelMatcher, template: Template
) -> Poses:
    """Fit ``template`` to each region of ``cuts`` by moments, at its best supported rotation."""
    moments = np.unique(
        np.vstack([compute_region_moments(superpixels, cut) for cut in cuts]), axis=0
    )
    poses = fit_moments(moments[moments[:, 0] >= np.pi * MIN_RADIUS**2], template)
    return _select_best_poses(poses, _ROTATION_COUNT, 1, matcher, template.subsample_outline(24))


def compute_region_moments(superpixels: RegionAdjacency, groups: Array) -> Array:
    """Return rows of (area, mean x, mean y, variance of x, variance of y, covariance)."""
    (y, x), size = superpixels.extents[0].T, superpixels.size
    products = np.column_stack([x, y, x * x + size / 12, y * y + size / 12, x * y])
    x, y, xx, yy, xy = average_by_group(groups, products, size).T
    return np.column_stack([np.bincount(groups, size), x, y, xx - x * x, yy - y * y, xy - x * y])


def fit_moments(moments: Array, template: Template) -> Poses:
    """Return, for each row of ``moments`` in turn, one pose at each of evenly spaced angles."""
    area, x, y, xx, yy, xy = moments.T[..., None]
    elongation = xx - yy + 2j * xy
    angles = np.angle(elongation) / 2 + 2 * np.pi * np.arange(_ROTATION_COUNT) / _ROTATION_COUNT
    excess = (elongation * np.exp(-2j * angles)).real * template.is_stretchable
    aspect = np.sqrt((xx + yy - excess) / (xx + yy + excess))
    axis = np.sqrt(area / np.pi / aspect) * np.exp(1j * angles)
    return Poses((x + 1j * y).repeat(_ROTATION_COUNT), axis.ravel(), aspect.ravel())


def propose_edgel_pair_poses(matcher: EdgelMatcher, template: Template) -> Poses:
    """Return, for each trial, the best supported pose whose outline passes through its anchor.

    Two edgels are linked if two outline points make the same angles with the line that joins
    them. Those angles do not depend on the pose, and the two correspondences determine it.
    """
    rng = np.random.default_rng(0)
    poses_per_pair = 2 if template.name == "circle" else 8  # a circle's are nearly equal
    trial_count = _POSE_COUNT // (_PARTNERS_PER_TRIAL * poses_per_pair)
    anchors, partners = _sample_edgel_pairs(matcher, trial_count, rng)
    position, normal = matcher.edgels.position, matcher.edgels.normal
    chords = position[partners] - position[anchors]
    edgel_keys = _compute_pair_keys(chords, normal[anchors], normal[partners])
    keys, starts, template_chords, aspects = _tabulate_template_pairs(template)
    bounds = np.searchsorted(keys, np.arange(_ANGLE_BIN_COUNT**2 + 1))
    fractions = rng.random((*partners.shape, 1)) + np.arange(poses_per_pair)
    counts = np.diff(bounds)[edgel_keys][..., None] / poses_per_pair
    entries = (
        (bounds[edgel_keys][..., None] + fractions * counts).astype(int).clip(0, len(keys) - 1)
    )
    axis = chords[..., None] * (1 / template_chords)[entries]
    centre = position[anchors][..., None] - axis * starts[entries]
    poses = Poses(centre.ravel(), axis.ravel(), aspects[entries].ravel())
    group_size = _PARTNERS_PER_TRIAL * poses_per_pair
    for point_count, kept_count in (6, group_size // 6), (24, 1):
        poses = _select_best_poses(
            poses, group_size, kept_count, matcher, template.subsample_outline(point_count)
        )
        group_size = kept_count
    return poses


def propose_stretched_poses(poses: Poses, matcher: EdgelMatcher, template: Template) -> Poses:
    """Move each of the four sides of each pose in turn, to its best supported other position."""
    # (side, factor): the direction in which the side moves, and the new length along that axis.
    direction, factor = np.broadcast_arrays(1j ** np.arange(4)[:, None], _STRETCH_FACTORS)
    shift = (direction * (factor - 1) * template.extent.real / 2).ravel()
    first, second = (
        np.where(abs(part) > 0.5, factor, 1).ravel() for part in (direction.real, direction.imag)
    )
    stretched = Poses(
        poses.transform_points(shift).ravel(),
        np.outer(poses.axis, first).ravel(),
        np.outer(poses.aspect, second / first).ravel(),
    )
    return _select_best_poses(
        stretched, len(_STRETCH_FACTORS) // 2, 1, matcher, template.subsample_outline(32), 1
    )


def _select_best_poses(
    poses: Poses,
    group_size: int,
    kept_count: int,
    matcher: EdgelMatcher,
    template: Template,
    slack: float = 2,
) -> Poses:
    """Return the ``kept_count`` best supported poses of each ``group_size`` consecutive ones."""
    weight = matcher.match_outlines(poses, template, slack).weight
    support = np.einsum("ij->i", weight) * (1 - MIN_RADIUS / (poses.radius + 0.1))
    best = np.argpartition(-support.reshape(-1, group_size), kept_count - 1)[:, :kept_count]
    return poses[(best + group_size * np.arange(len(best))[:, None]).ravel()]


def _sample_edgel_pairs(
    matcher: EdgelMatcher, trial_count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the edgel indices of the anchors, (n, 1), and of their partners, (n, m).

    A partner is the anchor nearest to a random point at a log-uniform distance, so that small
    and large shapes are equally likely to be sampled.
    """
    position, strength = matcher.edgels.position / _ANCHOR_SPACING, matcher.edgels.strength
    cell_edgel = np.full(np.array(matcher.shape) // _ANCHOR_SPACING + 1, -1)
    order = np.argsort(strength, kind="stable")[np.sort(strength) >= _MIN_ANCHOR_STRENGTH]
    cell_edgel[position.imag[order].astype(int), position.real[order].astype(int)] = order
    anchors = cell_edgel[cell_edgel >= 0]
    if not len(anchors):
        return anchors[:, None], np.empty((0, _PARTNERS_PER_TRIAL), int)
    nearest = ndimage.distance_transform_edt(cell_edgel < 0, None, False, True)
    # Stratified sampling keeps the anchors in raster order, which suits the CPU cache.
    cumulative = np.cumsum(strength[anchors] ** 2)
    trial_count = min(trial_count, 10 * len(anchors))
    anchors = anchors[cumulative.searchsorted(np.linspace(0, cumulative[-1], trial_count)), None]
    size = trial_count, _PARTNERS_PER_TRIAL
    # Each trial covers half of the range, so that small shapes do not compete with large ones.
    fraction = (rng.random(size) + np.arange(trial_count)[:, None] % 3 / 2) / 2
    log_distance = np.log(2) + fraction * np.log(max(0.4 * min(cell_edgel.shape), 2))
    targets = position[anchors] + np.exp(log_distance + 2j * np.pi * rng.random(size))
    coordinates = targets.imag.astype(int), targets.real.astype(int)
    cells = np.ravel_multi_index(coordinates, cell_edgel.shape, mode="clip")
    return anchors, cell_edgel[tuple(nearest)].take(cells)


def _tabulate_template_pairs(template: Template) -> tuple[Array, ...]:
    """Return each distant pair's key, first point, chord and aspect, in the order of the keys."""
    aspects = _ASPECTS if template.is_stretchable else np.ones(1)
    variants = Poses(np.zeros(len(aspects)), np.ones(len(aspects)), aspects)
    points = variants.transform_points(template.points)
    normals = variants.transform_normals(template.normals)
    chords = points[:, None] - points[..., None]
    variant, first, second = np.nonzero(abs(chords) > variants.radius[:, None, None])
    chords = chords[variant, first, second]
    keys = _compute_pair_keys(chords, normals[variant, first], normals[variant, second])
    order = np.argsort(keys, kind="stable")
    return keys[order], points[variant, first][order], chords[order], aspects[variant][order]


def _compute_pair_keys(chords: Array, first_normals: Array, second_normals: Array) -> Array:
    """Quantize the angles, modulo pi, between each chord and the normals at its ends."""
    first, second = (
        np.rint(np.angle(normals * chords.conj()) * (_ANGLE_BIN_COUNT / np.pi)).astype(np.int16)
        % _ANGLE_BIN_COUNT
        for normals in (first_normals, second_normals)
    )
    keys: Array = first * _ANGLE_BIN_COUNT + second
    return keys
