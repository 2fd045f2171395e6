"""The score of a placed template, and the greedy choice of instances that share no edgels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from figureground.runtime.arrays import Array
from figureground.segmentation.shapes.matching import (
    EdgelMatcher,
    compute_jacobian,
    compute_tolerance,
)
from figureground.segmentation.shapes.poses import Poses
from figureground.segmentation.shapes.template import Template

#: The distance from the outline, in pixels, at which an edgel counts half.
_RESIDUAL_SCALE = 0.8
#: The minor radius, in pixels, at which the score is halved: small shapes often fit by chance.
_HALF_SCORE_RADIUS = 8
#: Keeps the support of an outline above zero if its edgels leave one parameter undetermined.
_INFORMATION_FLOOR = 0.3
#: Two instances cannot have a larger IoU.
_MAX_IOU = 0.5


def rank_instances(
    poses: Poses,
    template: Template,
    matcher: EdgelMatcher,
    regions: Array,
    segments: Array,
    min_score: float,
) -> Iterator[tuple[Poses, float]]:
    """Yield one pose at a time, by descending score. ``regions`` and ``segments`` are label maps.

    Each instance claims the edgels on its outline, and the others are scored again without them.
    Only a shape that is a whole segment can share edgels, as adjacent tiles do.
    """
    weight, residual = matcher.match_outlines(poses, template)
    tight_weight = weight / (1 + (residual / _RESIDUAL_SCALE) ** 2)
    weights = np.stack([tight_weight, matcher.match_outlines(poses, template, 2).weight])
    enclosure, unity = _compute_region_fit(poses, template, regions, segments)
    region_fit = enclosure * unity
    prior = poses.minor_radius / (poses.minor_radius + _HALF_SCORE_RADIUS)
    prior *= (1 - 0.6 * np.sqrt(_compute_overshoot(poses, template, matcher))) ** 0.7
    prior *= (0.3 + 0.7 * enclosure) ** 0.35
    prior *= unity**0.1 * np.sqrt(np.minimum(unity / 0.45, 1))  # two unlike parts cost little
    jacobian = _whiten_jacobian(compute_jacobian(poses, template)[..., 1:])
    arc_length = np.hypot(poses.aspect[:, None] * template.normals.real, template.normals.imag)

    def compute_scores(rows: Array) -> Array:
        """A shape must fit its edgels tightly, unless it is complete and also a whole segment."""
        tight, loose = _compute_support(weights[:, rows], arc_length[rows], jacobian[rows])
        return np.asarray(prior[rows] * np.maximum(tight, loose**3 * np.sqrt(region_fit[rows])))

    scores = compute_scores(np.arange(len(poses)))
    points, tolerance = poses.transform_points(template.points), compute_tolerance(poses)
    reach = abs(points - poses.centre[:, None]).max(axis=1) + tolerance
    while scores.max(initial=0) > min_score:
        best = int(scores.argmax())
        pose = poses[[best]]
        yield pose, float(scores[best])
        is_near = abs(poses.centre - pose.centre) < reach + reach[best]
        rows = np.flatnonzero(is_near & (scores > min_score))
        depth, interior_depth = (
            template.compute_depth(pose.invert_points(samples)) * pose.radius
            for samples in (points[rows], poses[rows].transform_points(template.interior))
        )
        weights[:, rows] *= np.where(abs(depth) < tolerance[best], region_fit[rows, None] ** 2, 1)
        area = (poses.radius[rows] / pose.radius) ** 2
        intersection = area * (interior_depth > 0).mean(axis=1)
        is_distinct = (intersection < _MAX_IOU * (1 + area - intersection)) & (rows != best)
        scores[rows] = is_distinct * compute_scores(rows)


def _whiten_jacobian(jacobian: Array) -> Array:
    """Change the parameters so that a complete outline has the identity as its information."""
    information = jacobian.mT @ jacobian + 1e-6 * np.eye(jacobian.shape[-1])
    return np.asarray(np.linalg.solve(np.linalg.cholesky(information), jacobian.mT).mT)


def _compute_support(weight: Array, arc_length: Array, jacobian: Array) -> Array:
    """Return the geometric mean of the outline's coverage and its information on the pose.

    Both are the mean weight if the edgels are evenly spread. Half of a rectangle's outline has
    more information as four corners than as two sides, which leave its size undetermined.
    """
    parameter_count = jacobian.shape[-1]
    floor = _INFORMATION_FLOOR * np.eye(parameter_count)
    determinant = np.linalg.det((jacobian.mT * weight[..., None, :]) @ jacobian + floor)
    information = (determinant ** (1 / parameter_count) - _INFORMATION_FLOOR).clip(0)
    return np.asarray(np.sqrt(information * np.vecdot(weight, arc_length) / arc_length.sum(axis=1)))


def _compute_overshoot(poses: Poses, template: Template, matcher: EdgelMatcher) -> Array:
    """Return the mean weight of the edgels that continue straight on where the outline turns."""
    points = (template.points + np.array([[0.4j], [-0.4j]]) * template.normals).ravel()
    is_off_outline = abs(template.compute_depth(points)) > 0.15
    normals = np.tile(template.normals, 2)[is_off_outline]
    tangents = replace(template, points=points[is_off_outline], normals=normals)
    weight = matcher.match_outlines(poses, tangents, 0.7).weight
    return np.asarray(weight.sum(axis=1) / max(len(normals), 1))


def _compute_region_fit(
    poses: Poses, template: Template, regions: Array, segments: Array
) -> tuple[Array, Array]:
    """Return how wholly each shape encloses its regions, and its largest segment's share of it."""
    points = poses.transform_points(template.interior) + (0.5 + 0.5j)
    coordinates = points.imag.astype(int), points.real.astype(int)
    pixel_index = np.ravel_multi_index(coordinates, regions.shape, mode="clip")
    region, segment = regions.take(pixel_index), segments.take(pixel_index)
    region_share, segment_share = (
        (labels[:, None] == labels[..., None]).sum(axis=-1, dtype=np.uint8) / len(template.interior)
        for labels in (region, segment)
    )
    inside_area = region_share * np.pi * poses.radius[:, None] ** 2
    enclosure = np.minimum(inside_area / np.bincount(regions.ravel())[region], 1)
    return enclosure.mean(axis=1), segment_share.max(axis=1)
