"""Synthetic cell images with their labels, and the F1 score of detected cells."""

import numpy as np
from scipy import ndimage, spatial


def compute_object_f1(predicted: np.ndarray, truth: np.ndarray) -> float:
    """Return the F1 score of two label maps, with objects matched at an IoU over 0.5."""
    predicted_areas, true_areas = np.bincount(predicted.ravel()), np.bincount(truth.ravel())
    is_overlap = (predicted > 0) & (truth > 0)
    pair_codes, intersections = np.unique(
        np.int64(predicted[is_overlap]) * len(true_areas) + truth[is_overlap], return_counts=True
    )
    predicted_labels, true_labels = np.divmod(pair_codes, len(true_areas))
    unions = predicted_areas[predicted_labels] + true_areas[true_labels] - intersections
    object_count = np.count_nonzero(predicted_areas[1:]) + np.count_nonzero(true_areas[1:])
    return float(2 * (2 * intersections > unions).sum() / object_count) if object_count else 1.0


def generate_touching_balls(
    shape: tuple[int, ...],
    radius: float = 8,
    spacing: float | tuple[float, ...] = 1,
    seed: int = 0,
    noise: float = 0.08,
) -> tuple[np.ndarray, np.ndarray]:
    """Return an image of equally bright discs or balls, mostly in contact, and their labels."""
    rng = np.random.default_rng(seed)
    extent = np.multiply(shape, spacing)
    centres = rng.uniform(radius, extent - radius, (1, len(shape)))
    for _ in range(int(extent.prod() / (2.3 * radius) ** len(shape))):
        direction = rng.normal(size=len(shape))
        direction /= np.linalg.norm(direction)
        centre = rng.choice(centres) + direction * radius * rng.uniform(1.7, 1.95)
        if rng.random() < 0.3:
            centre = rng.uniform(radius, extent - radius)
        is_inside = (centre > radius).all() and (centre < extent - radius).all()
        if is_inside and np.linalg.norm(centres - centre, axis=1).min() > 1.69 * radius:
            centres = np.vstack([centres, centre])
    positions = np.moveaxis(np.indices(shape), 0, -1) * spacing
    distance, nearest = spatial.KDTree(centres).query(positions, distance_upper_bound=1.1 * radius)
    labels = (nearest + 1) * (distance < radius * rng.uniform(0.9, 1.1, len(centres) + 1)[nearest])
    image = ndimage.gaussian_filter(np.float32(labels > 0), np.divide(0.8, spacing))
    return image + noise * rng.standard_normal(shape, np.float32), labels
