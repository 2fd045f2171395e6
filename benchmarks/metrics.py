"""Metrics of segmentation, depth order and interactive selection."""

import numpy as np
from scipy import ndimage
from skimage.morphology import thin

from benchmarks.datasets import load_ownership_pairs

THRESHOLDS = np.arange(1, 23) * 0.04
#: Marks the pixels of an object label map that are excluded from scoring.
IGNORED_LABEL = 255


def count_boundary_matches(predicted: np.ndarray, annotations: list[np.ndarray]) -> np.ndarray:
    """Count matched and total pixels of the ``annotations``, then of the thinned ``predicted``."""
    import higra  # imported late: it lacks wheels for some platforms, and only this needs it

    predicted = thin(predicted)
    is_matched, recalled_count = np.zeros(predicted.size, bool), 0
    for annotation in annotations if predicted.any() else []:
        matched_pixels, _ = higra.match_pixels_image_2d(predicted, annotation, 0.0075, "relative")
        is_matched[matched_pixels] = True
        recalled_count += len(matched_pixels)
    true_count = sum(map(np.sum, annotations))
    return np.array([recalled_count, true_count, is_matched.sum(), predicted.sum()])


def compute_f_measure(counts: np.ndarray) -> np.ndarray:
    """``counts`` holds results of ``count_boundary_matches`` on its last axis."""
    recall = counts[..., 0] / counts[..., 1]
    precision = counts[..., 2] / np.maximum(counts[..., 3], 1)
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)


def compute_region_scores(labels: np.ndarray, segmentations: list[np.ndarray]) -> np.ndarray:
    """Return the mean covering, Rand index and variation of information, and the annotator count.

    ``pool_region_scores`` needs the count, because covering is pooled over all annotators.
    """
    scores = [
        score_contingency_table(build_contingency_table(labels, truth, int(truth.max()) + 1))
        for truth in segmentations
    ]
    return np.append(np.mean(scores, axis=0), len(segmentations))


def build_contingency_table(
    predicted: np.ndarray, truth: np.ndarray, column_count: int = IGNORED_LABEL + 1
) -> np.ndarray:
    """Count the pixels of each (predicted label, true label)."""
    flat_index = predicted.ravel().astype(np.int64) * column_count + truth.ravel()
    counts = np.bincount(flat_index, minlength=(int(predicted.max()) + 1) * column_count)
    return counts.reshape(-1, column_count)


def score_contingency_table(table: np.ndarray) -> tuple[float, float, float]:
    """Return the covering, the Rand index and the variation of information in bits."""
    total, predicted_areas, true_areas = table.sum(), table.sum(1), table.sum(0)
    iou = table / np.maximum(predicted_areas[:, None] + true_areas - table, 1)
    squared_areas = predicted_areas @ predicted_areas + true_areas @ true_areas
    disagreement_count = squared_areas / 2 - (table**2).sum()

    def compute_entropy(counts: np.ndarray) -> float:
        probabilities = counts[counts > 0] / total
        return -probabilities @ np.log2(probabilities)

    return (
        true_areas @ iou.max(0) / total,
        1 - disagreement_count / (total * (total - 1) / 2),
        2 * compute_entropy(table) - compute_entropy(predicted_areas) - compute_entropy(true_areas),
    )


def pool_region_scores(scores: np.ndarray) -> np.ndarray:
    """Pool each photo's ``compute_region_scores`` into a dataset's covering, Rand index and VI."""
    covering = (scores[..., 0] * scores[..., 3]).sum(0) / scores[..., 3].sum(0)
    return np.stack([covering, scores[..., 1].mean(0), scores[..., 2].mean(0)], axis=-1)


def compute_order_accuracy(front_values: np.ndarray, back_values: np.ndarray) -> float:
    """Return the fraction of pairs whose front value is the larger; a tie counts as half."""
    return float(np.mean(np.sign(front_values - back_values)) + 1) / 2


def compute_ownership_accuracy(phase: np.ndarray, bsds_directory, name: str) -> float:
    """Compare the regions' median ``phase`` across the labelled contours of a BSDS photo."""
    regions, front_regions, back_regions = load_ownership_pairs(bsds_directory, name)
    medians = np.zeros(regions.max() + 1)
    for region in np.unique(regions):
        medians[region] = np.median(phase[regions == region])
    return compute_order_accuracy(medians[front_regions], medians[back_regions])


def compute_stereo_order_accuracy(phase: np.ndarray, disparity: np.ndarray) -> float:
    """Score the pairs 10 pixels apart whose ``disparity`` (NaN if unknown) differs by over 5."""
    margins = []
    for predicted, truth in ((phase, disparity), (phase.T, disparity.T)):
        difference = truth[10:] - truth[:-10]
        margin = (predicted[10:] - predicted[:-10]) * np.sign(difference)
        margins.append(margin[abs(difference) > 5])
    return compute_order_accuracy(np.concatenate(margins), np.zeros(1))


def compute_scene_order_accuracy(phase: np.ndarray, distance: np.ndarray) -> float:
    """Score random pairs whose ``distance``, a half-resolution map, differs by over 15%."""
    near_index, far_index = np.random.default_rng(0).integers(distance.size, size=(2, 20_000))
    predicted, truth = phase[::2, ::2].ravel(), distance.ravel().astype(float)
    is_valid = (truth[far_index] > 1.15 * truth[near_index]) & (truth[near_index] > 0)
    return compute_order_accuracy(predicted[near_index[is_valid]], predicted[far_index[is_valid]])


def compute_iou(predicted: np.ndarray, truth: np.ndarray) -> float:
    return (predicted & truth).sum() / max((predicted | truth).sum(), 1)


def count_object_matches(table: np.ndarray, min_iou: float = 0.5) -> np.ndarray:
    """Count the matched, true and predicted objects that cover over 1% of the image."""
    min_area, scored = 0.01 * table.sum(), table[:, :IGNORED_LABEL]
    predicted_areas, true_areas = scored.sum(1)[1:], scored.sum(0)[1:]
    intersection = scored[1:, 1:]
    is_match = intersection > min_iou * (predicted_areas[:, None] + true_areas - intersection)
    is_match = is_match[predicted_areas > min_area][:, true_areas > min_area]
    return np.array([is_match.sum(), *is_match.shape[::-1]])


def compute_pooled_f1(counts: np.ndarray) -> float:
    """``counts`` holds one result of ``count_object_matches`` per image."""
    matched_count, true_count, predicted_count = np.sum(counts, axis=0)
    return 2 * matched_count / (true_count + predicted_count)


def extract_large_objects(truth: np.ndarray) -> list[np.ndarray]:
    """Return a mask for each object that covers over 1% of the image."""
    areas = np.bincount(truth.ravel())[:IGNORED_LABEL]
    return [truth == label for label in np.flatnonzero(areas > 0.01 * truth.size) if label]


def compute_bounding_box(mask: np.ndarray) -> tuple[int, ...]:
    """Return (top, left, bottom, right), with exclusive ends."""
    (slices,) = ndimage.find_objects(mask.astype(np.uint8))
    return *(extent.start for extent in slices), *(extent.stop for extent in slices)


def find_interior_point(mask: np.ndarray) -> tuple[int, int]:
    """Return the pixel of ``mask`` that is farthest from its boundary."""
    top, left, bottom, right = compute_bounding_box(mask)
    distance = ndimage.distance_transform_edt(np.pad(mask[top:bottom, left:right], 1))
    row, column = np.unravel_index(distance.argmax(), distance.shape)
    return int(top + row - 1), int(left + column - 1)


def simulate_clicks(
    select, mask: np.ndarray, is_scored: np.ndarray, click_count: int
) -> list[float]:
    """Return the IoU after each corrective click. ``select(include, exclude)`` returns a mask."""
    predicted, include, exclude, scores = np.zeros_like(mask), [], [], []
    for _ in range(click_count):
        if (error := (predicted != mask) & is_scored).any():
            point = find_interior_point(error)
            (include if mask[point] else exclude).append(point)
            predicted = select(include, exclude)
        scores.append(compute_iou(predicted & is_scored, mask))
    return scores
