"""The papers' synthetic scenes. Images are returned with their object labels (background 0)."""

import numpy as np

from figureground.runtime.arrays import Array


def five_nodes() -> tuple[Array, Array]:
    """The talk's A and R: nodes 0, 1 and 2 are in front of nodes 3 and 4."""
    attraction, order = np.eye(5), np.zeros((5, 5))
    attraction[[0, 1, 1, 2, 3, 4], [1, 0, 2, 1, 4, 3]] = 1
    order[[0, 1, 2], [3, 4, 4]] = 1
    return attraction, order - order.T


def stacked_squares(count: int = 3) -> tuple[Array, Array]:
    """``count`` squares, each of which occludes a corner of the previous one."""
    objects = np.zeros((16 * count + 30,) * 2, int)
    for step in range(count):
        objects[8 + 16 * step :, 8 + 16 * step :][:30, :30] = step + 1
    return np.where(objects, 1 - objects % 2 / 2, 0), objects


def incoherent_ground() -> tuple[Array, Array]:
    """A grey square on a background that is half dark and half light."""
    objects = np.zeros((40, 40), int)
    objects[12:28, 12:28] = 1
    return np.where(objects, 0.5, np.where(np.arange(40) < 20, 0.1, 0.9)), objects


def shoe_and_rectangle(
    side: int = 48, seed: int = 0, greys: tuple[float, float] = (0.2, 0.4)
) -> tuple[Array, Array]:
    """The report's Figure 7: a strong, irregular shoe (1) and a faint rectangle (2)."""
    y, x = _make_pixel_centres(side)
    position = x - 0.27 + 1j * (y - 0.5) / 1.6
    angle = np.angle(position)
    shoe = abs(position) < 0.13 * (1 + 0.25 * np.sin(3 * angle) + 0.2 * np.cos(5 * angle))
    return _render_scene(shoe + 2 * _make_rectangle(side, 0.2, 0.8, 0.6, 0.85), greys, seed)


def two_part_figure(side: int = 48, seed: int = 0, zigzag: bool = True) -> tuple[Array, Array]:
    """Figure 8: a rectangle with one half darker (1) and one lighter (2) than the background."""
    row, column = np.indices((side, side))
    left = column < side // 2 + (abs(row % 6 - 3) - 1 if zigzag else 0)
    return _render_scene(_make_rectangle(side, 0.25, 0.75, 0.2, 0.8) * (2 - left), (0.4, 0.8), seed)


def two_bars(side: int = 48, seed: int = 0) -> tuple[Array, Array]:
    """Figure 9: a strong horizontal bar (1) and a fainter vertical one (2)."""
    bars = _make_rectangle(side, 0.7, 0.85, 0.1, 0.6) + 2 * _make_rectangle(
        side, 0.15, 0.65, 0.7, 0.85
    )
    return _render_scene(bars, (0.3, 0.8), seed)


def _make_pixel_centres(side: int) -> Array:
    return (np.indices((side, side)) + 0.5) / side


def _make_rectangle(side: int, top: float, bottom: float, left: float, right: float) -> Array:
    y, x = _make_pixel_centres(side)
    inside: Array = (top < y) & (y < bottom) & (left < x) & (x < right)
    return inside


def _render_scene(objects: Array, greys: tuple[float, float], seed: int) -> tuple[Array, Array]:
    noise = np.random.default_rng(seed).normal(0, 0.03, objects.shape)
    return np.array([0.6, *greys])[objects] + noise, objects
