"""Square training windows along an outline."""

from collections.abc import Iterator

import numpy as np

from training.rendering import Rng


def sample_edge_windows(
    layers: np.ndarray, labels: np.ndarray, side: int, count: int, rng: Rng
) -> Iterator[np.ndarray]:
    """Yield flipped windows of ``layers`` (channels, H, W), mostly where ``labels`` changes."""
    edge_pixels = np.argwhere(labels[4::4, ::4] != labels[:-4:4, ::4]) * 4
    for _ in range(count):
        is_on_edge = len(edge_pixels) and rng.random() < 0.93
        centre = rng.choice(edge_pixels) if is_on_edge else rng.integers(labels.shape)
        corner = centre + rng.integers(-side // 3, side // 3, 2) - side // 2
        top, left = corner.clip(0, np.subtract(labels.shape, side))
        window = layers[:, top : top + side, left : left + side][..., :: rng.choice([1, -1])]
        yield np.ascontiguousarray(
            window.transpose(0, 2, 1) if rng.random() < 0.3 else window, np.float32
        )
