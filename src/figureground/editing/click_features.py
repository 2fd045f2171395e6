"""The input of the perceptron that predicts whether each node of a ``Click`` is incorrect.

The weights depend on the order of the columns. Logarithms, offsets and factors only scale each to
a range of about 1. Embeddings enter through distances alone, which survive a change of basis.
"""

from typing import NamedTuple

import numpy as np

from figureground.editing.click import Click
from figureground.editing.graph import sample_by_weight, stack_features
from figureground.runtime.arrays import Array
from figureground.spectral.pairs import compute_squared_distances

#: The number of superpixels that represent the other side of the mask, or the locked pixels.
_SAMPLE_COUNT = 32

type Columns = list[Array | float]


class _Geometry(NamedTuple):
    """Distances in pixels. Each array has a value for each node."""

    click_distance: Array
    outline_distance: Array
    frame_distance: Array
    outline_cosine: Array  #: of the angle at the click between the node and the nearest outline
    click_outline_distance: float
    #: The click's distance to the mask's outline or the frame. Users click deep inside an error,
    #: so this bounds the error's half-width, and is often equal to it.
    radius: float


def compute_click_features(click: Click) -> Array:
    """Return a float32 matrix with a row for each node of ``click``."""
    geometry = _measure_geometry(click)
    columns = [
        *_describe_geometry(click, geometry),
        *_describe_figure(click),
        *_describe_groups(click, geometry.radius),
        *_describe_appearance(click, geometry),
        *_describe_other_side(click, geometry),
        *_describe_locked_pixels(click, geometry),
    ]
    return stack_features(columns, len(click.nodes))


def _measure_geometry(click: Click) -> _Geometry:
    from scipy.ndimage import distance_transform_edt

    scene, point, centroids = click.scene, click.point, click.centroids
    shape, offsets = np.array(click.mask.shape), (centroids - point).astype(np.float32)
    click_distance = np.sqrt(_sum_squares(offsets))
    # About three samples per superpixel side make the cost independent of the resolution.
    stride = max(1, round(float(scene.compute_side(scene.superpixels.size.mean())) / 3))
    origin = point % stride
    samples = click.mask[tuple(slice(start, None, stride) for start in origin)]
    is_same_side = samples == click.is_exclusion
    if is_same_side.all():
        click_outline_distance = float(scene.compute_side(scene.superpixels.size.sum()))
        outline_distance = np.full_like(click_distance, click_outline_distance)
        outline_cosine = np.zeros_like(click_distance)
    else:
        nearest = distance_transform_edt(is_same_side, return_distances=False, return_indices=True)
        positions = np.vstack([centroids, point])
        cells = np.rint((positions - origin) / stride).clip(0, np.array(samples.shape) - 1)
        to_outline = nearest[:, *cells.astype(int).T].T * stride + origin - positions
        distances = np.sqrt(_sum_squares(to_outline)).clip(0.5)
        outline_distance, click_outline_distance = distances[:-1], float(distances[-1])
        outline_cosine = offsets @ to_outline[-1] / (click_outline_distance * (click_distance + 1))

    def measure_frame_distance(positions: Array) -> Array:
        distances = np.minimum(positions + 1, shape - positions)[..., shape >= min(2, shape.max())]
        return np.asarray(distances.min(axis=-1), np.float32)

    radius = min(click_outline_distance, float(measure_frame_distance(point)))
    return _Geometry(
        click_distance, outline_distance, measure_frame_distance(centroids), outline_cosine,
        click_outline_distance, radius,
    )  # fmt: skip


def _describe_geometry(click: Click, geometry: _Geometry) -> Columns:
    scene, radius, size = click.scene, geometry.radius, click.scene.superpixels.size
    image_side, superpixel_side = scene.compute_side(size.sum()), scene.compute_side(size.mean())
    depth = np.minimum(geometry.outline_distance, geometry.frame_distance)
    mask_size = _get_mask_sizes(click).sum()
    unsplit_fraction = click.size / size[click.nodes]
    steps = np.sqrt(_sum_squares(click.centroids[click.sources] - click.centroids[click.targets]))
    narrowing = click.measure_paths((3 - depth / radius).clip(0)[click.targets], is_minimax=True)
    heights = scene.merge_heights[click.borders]
    return [
        _get_sign(click),
        mask_size == 0,
        np.sqrt(mask_size / size.sum()),
        np.log(radius / superpixel_side + 0.1),
        np.log(radius / image_side + 0.003) / 2 + 1,
        np.tanh(np.log(radius / scene.compute_side(mask_size + 1) + 0.001) / 3),
        np.log(geometry.click_outline_distance / radius) / 2,
        np.log(scene.compute_side(float(click.size.sum())) / radius + 0.1) / 2,
        np.log(depth.max() / radius + 0.1) / 2,
        unsplit_fraction[click.clicked_node],
        unsplit_fraction,
        np.log(scene.compute_side(click.size) / superpixel_side + 0.1),
        np.log(geometry.click_distance / radius + 0.2),
        np.minimum(geometry.click_distance / radius, 2),
        np.log(geometry.click_distance / image_side + 0.02) + 1,
        np.log(geometry.outline_distance / radius + 0.1),
        np.log(geometry.outline_distance / superpixel_side + 0.2) / 2,
        np.log(geometry.frame_distance / image_side + 0.01) / 2 + 1,
        geometry.outline_cosine,
        np.log(3.1 - narrowing),
        np.log(click.measure_paths(heights, is_minimax=True) + 0.02) / 2 + 1,
        np.log(click.measure_paths(heights + 0.02 * steps / superpixel_side) + 0.05) / 2,
    ]


def _describe_figure(click: Click) -> Columns:
    """Compare with the scene's own figure. Signed columns are positive where it favours change."""
    scene, sign, clicked = click.scene, _get_sign(click), click.clicked_node
    mask_sizes = _get_mask_sizes(click)
    intersection = mask_sizes @ scene.is_figure
    union = mask_sizes.sum() + scene.superpixels.size @ scene.is_figure - intersection
    score, phase = scene.figure_score[click.nodes].clip(0, 1), scene.phase[click.nodes]
    signed_score = sign * (2 * score - 1)
    signed_figure = sign * (2.0 * scene.is_figure[click.nodes] - 1)
    is_object = scene.objects[click.nodes] > 0
    return [
        intersection / (union + 1),
        signed_score[clicked],
        signed_figure[clicked],
        is_object[clicked],
        signed_score,
        signed_figure,
        is_object,
        sign * np.log((score + 0.01) / (1.01 - score)) / 4,
        np.log(abs(score - score[clicked]) + 0.02) / 2,
        np.tanh(3 * sign * (phase - phase[clicked])),
    ]


def _describe_groups(click: Click, radius: float) -> Columns:
    """Describe each node's region and instance, and how much of each is on the click's side."""
    scene, columns = click.scene, []
    for groups in (scene.regions, scene.instances):
        group = groups[click.nodes]
        group_size = np.bincount(groups, scene.superpixels.size)
        same_side_fraction = (np.bincount(groups, click.same_side_size) / group_size)[group]
        columns += [
            group == group[click.clicked_node],
            same_side_fraction,
            same_side_fraction[click.clicked_node],
            np.log(scene.compute_side(np.bincount(group, click.size))[group] / radius + 0.1) / 2,
        ]
    return columns


def _describe_appearance(click: Click, geometry: _Geometry) -> Columns:
    """Compare each node with the clicked one, and with the mean of the nodes around the click."""
    exponent = np.minimum((geometry.click_distance / (0.6 * geometry.radius + 1)) ** 2, 50)
    weights = click.size * np.exp(-exponent)
    weights[click.clicked_node] += click.size[click.clicked_node]
    weights /= weights.sum()
    columns: Columns = []
    for all_vectors, scale in _get_appearance(click):
        vectors = all_vectors[click.nodes] * scale
        to_clicked = _sum_squares(vectors - vectors[click.clicked_node])
        to_mean = _sum_squares(vectors - weights @ vectors)
        bottleneck = click.measure_paths(to_mean[click.targets], is_minimax=True)
        distances = to_clicked, to_mean, weights @ to_clicked, bottleneck
        columns += [vectors.size > 0, *(np.log(distance + 0.1) / 2 for distance in distances)]
    return columns


def _describe_other_side(click: Click, geometry: _Geometry) -> Columns:
    """Compare each node with the superpixels just across the mask's outline, near the click."""
    scene, superpixels = click.scene, click.scene.superpixels
    other_side_size = superpixels.size - click.same_side_size
    if not other_side_size.any():
        return [0.0] * 4
    length_scale = 2 * geometry.radius + scene.compute_side(superpixels.size.mean())
    proximity = np.full(superpixels.count, 1e-6)
    proximity[click.nodes] += 1 / (1 + (geometry.click_distance / length_scale) ** 4)
    neighbour_proximity = proximity[superpixels.pairs[:, ::-1].ravel()]
    proximity += np.bincount(superpixels.pairs.ravel(), neighbour_proximity, superpixels.count)
    samples = sample_by_weight(other_side_size * proximity, _SAMPLE_COUNT)
    columns = []
    for distances in _compare_with_samples(click, samples):
        columns += [distances, distances[click.clicked_node]]
    return columns


def _describe_locked_pixels(click: Click, geometry: _Geometry) -> Columns:
    if not len(click.locked_points):
        return [0.0] * 5
    rows = np.unique(sample_by_weight(np.ones(len(click.locked_points)), _SAMPLE_COUNT))
    points, samples = click.locked_points[rows], click.locked_superpixels[rows]
    distance = np.sqrt(compute_squared_distances(points, click.centroids).min(axis=0))
    return [
        1.0,
        np.tanh(np.log((distance + 1) / (geometry.click_distance + 1)) / 2),
        np.isin(click.scene.instances[click.nodes], click.scene.instances[samples]),
        *_compare_with_samples(click, samples),
    ]


def _compare_with_samples(click: Click, samples: Array) -> list[Array]:
    """Return each node's log distance to the most similar sample, in embedding and in colour."""
    distances = (
        scale**2 * compute_squared_distances(vectors[samples], vectors[click.nodes]).min(axis=0)
        for vectors, scale in _get_appearance(click)
    )
    return [np.log(distance + 0.1) / 2 for distance in distances]


def _get_appearance(click: Click) -> list[tuple[Array, float]]:
    """Return the embeddings and the colours, with factors that make their distances comparable."""
    return [(click.scene.embeddings, 1), (click.scene.colours, 10)]


def _get_mask_sizes(click: Click) -> Array:
    """Return each superpixel's pixel count inside the mask."""
    size = click.scene.superpixels.size
    return click.same_side_size if click.is_exclusion else np.asarray(size - click.same_side_size)


def _get_sign(click: Click) -> float:
    return -1.0 if click.is_exclusion else 1.0


def _sum_squares(vectors: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))
