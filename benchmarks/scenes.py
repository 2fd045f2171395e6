"""Synthetic scenes with known segments and depth order."""

import numpy as np
from scipy import ndimage
from skimage import draw


def render_scene(
    truth: np.ndarray, grey_levels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Fill each label with its grey level, then add slight blur and noise."""
    blurred = ndimage.gaussian_filter(grey_levels[truth], rng.uniform(0.3, 1))
    return blurred + rng.normal(0, rng.uniform(0.005, 0.03), truth.shape)


def generate_overlapping_shapes(seed: int, grazing: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return 2-5 ellipses and polygons in 100-300 pixels, and their labels; larger is nearer.

    At least a third of each shape is visible. Unless ``grazing``, adjacent shapes overlap by at
    least 5% of the smaller area and share a border of 12 pixels, because the order of two
    shapes that only touch cannot be inferred from the image.
    """
    rng = np.random.default_rng(seed)
    size, shape_count = rng.integers(100, 301), rng.integers(2, 6)
    while True:
        truth, masks = np.zeros((size, size), int), []
        for label in range(1, shape_count + 1):
            truth[_sample_shape_pixels(size, rng)] = label
            masks.append(truth == label)
        areas, overlaps = np.sum(masks, axis=(1, 2)), find_overlaps(truth)
        is_visible = (np.bincount(truth.ravel(), minlength=shape_count + 1)[1:] > areas / 3).all()
        is_unambiguous = overlaps == find_overlaps(truth, 12) and all(
            (masks[back - 1] & masks[front - 1]).sum() >= 0.05 * areas[[back - 1, front - 1]].min()
            for back, front in overlaps
        )
        if overlaps and is_visible and (grazing or is_unambiguous):
            break
    grey_levels = rng.permutation(np.linspace(0.1, 0.9, 9))[: shape_count + 1]
    grey_levels += rng.uniform(-0.01, 0.01, shape_count + 1)
    return render_scene(truth, grey_levels, rng), truth


def _sample_shape_pixels(size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    centre, radius = rng.uniform(0.25, 0.75, 2) * size, rng.uniform(0.12, 0.27) * size
    vertex_count = rng.choice([64, 64, 64, 3, 4, 5, 6])
    jitter = rng.uniform(-0.2, 0.2, vertex_count)
    angles = (np.arange(vertex_count) + jitter) * 2 * np.pi / vertex_count
    vertices = np.cos(angles) + 1j * rng.uniform(0.55, 1) * np.sin(angles)
    vertices *= radius * np.exp(2j * np.pi * rng.random())
    return draw.polygon(centre[0] + vertices.real, centre[1] + vertices.imag, (size, size))


def generate_staircase(step_count: int = 10, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return squares that each occlude a corner of the previous one, and their labels."""
    rng = np.random.default_rng(seed)
    truth = np.zeros((18 * step_count + 60,) * 2, int)
    for step in range(step_count):
        truth[15 + 18 * step :, 15 + 18 * step :][:45, :45] = step + 1
    grey_levels = rng.permutation(np.linspace(0.05, 0.95, step_count + 1))
    return render_scene(truth, grey_levels, rng), truth


def find_overlaps(truth: np.ndarray, min_border_length: int = 5) -> list[tuple[int, int]]:
    """Return (back label, front label) for the objects that share a long enough border."""
    neighbours = np.hstack([[rows[1:].ravel(), rows[:-1].ravel()] for rows in (truth, truth.T)])
    border_edges = np.sort(neighbours[:, neighbours[0] != neighbours[1]], axis=0)
    pairs, lengths = np.unique(border_edges, axis=1, return_counts=True)
    return [(back, front) for back, front in pairs.T[lengths >= min_border_length] if back > 0]


def is_fully_ordered(depth: np.ndarray, truth: np.ndarray) -> bool:
    """Return whether ``depth`` orders every overlap and puts every object before the background."""
    medians = [np.median(depth[truth == label]) for label in range(truth.max() + 1)]
    return min(medians[1:]) > medians[0] and all(
        medians[back] < medians[front] for back, front in find_overlaps(truth)
    )
