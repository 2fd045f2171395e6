"""Generated close-ups of materials, which are as stationary as microscopy but are photos."""

import cv2
import numpy as np

from training.refiner.strands import sample_polygon
from training.rendering import (
    Rng,
    Shape,
    blur_image,
    fill_colour,
    generate_noise,
    multiply_channels,
    sample_log_uniform,
)
from training.routing.effects import sample_shape, shade_image


def generate_material(rng: Rng) -> np.ndarray:
    """Return gravel, grass, masonry or a rough surface, lit from one side."""
    shape = np.maximum(sample_shape(rng), 200).tolist()
    draw = (_draw_pebbles, _draw_blades, _draw_masonry, _draw_relief)[rng.integers(4)]
    surface = draw(shape, rng)  # both the height and the brightness
    surface = (surface - surface.mean()) / (surface.std() + 1e-6)
    surface += rng.uniform(0.1, 0.6) * _draw_relief(shape, rng)
    smooth = blur_image(surface, rng.uniform(0.6, 1.5))
    slope = smooth - np.roll(smooth, (rng.integers(1, 4), rng.integers(-3, 4)), (0, 1))
    brightness = 1 + rng.uniform(0.12, 0.4) * (surface + rng.uniform(0, 1.5) * slope)
    colour = rng.uniform(70, 170) * np.exp(rng.normal(0, 0.2, 3))
    image = multiply_channels(fill_colour(shape, colour), brightness.clip(0.03))
    image += rng.uniform(0, 10) * generate_noise(shape, rng.uniform(3, 40), rng, 3)
    image = blur_image(shade_image(image, rng.uniform(0, 0.2), rng), rng.uniform(0.3, 0.9))
    return image.clip(0, 255)


def _draw_relief(shape: Shape, rng: Rng) -> np.ndarray:
    """Return fractal noise of unit variance, sometimes stretched like wood grain."""
    exponent, stretch = rng.uniform(0, 0.6), rng.choice([1, 1, 6])
    narrow = shape[0], shape[1] // stretch
    field = sum(
        generate_noise(narrow, period, rng) * period**exponent for period in (1.5, 4, 10, 30)
    )
    return cv2.resize(field / field.std(), shape[::-1])


def _draw_pebbles(shape: Shape, rng: Rng) -> np.ndarray:
    """Return a heap of stones or leaves of many sizes. Lower ones are darker."""
    canvas, radius = np.zeros(shape, np.uint8), sample_log_uniform(6, 25, rng)
    outlines, count = [sample_polygon(rng) for _ in range(12)], int(np.prod(shape) / radius**2)
    sizes, centres = (
        radius * np.exp(rng.normal(-0.2, 0.4, count)),
        rng.random((count, 2)) * shape[::-1],
    )
    for index, (size, centre) in enumerate(zip(sizes, centres, strict=True)):
        outline, level = [np.int32(outlines[index % 12] * size + centre)], 60 + 190 * index / count
        cv2.polylines(canvas, outline, True, level * 0.2, 3)
        cv2.fillPoly(canvas, outline, level * rng.uniform(0.6, 1))
    return np.float32(canvas)


def _draw_blades(shape: Shape, rng: Rng) -> np.ndarray:
    """Return grass, straw or fur."""
    canvas, length = np.zeros(shape, np.uint8), sample_log_uniform(8, 60, rng)
    count, width = min(3000, int(np.prod(shape) / length / 2)), int(rng.integers(1, 4))
    angles = rng.normal(rng.uniform(0, np.pi), rng.choice([0.2, 0.6, 3]), count)
    starts = rng.random((count, 2)) * shape[::-1]
    stops = starts + length * rng.random((count, 1)) * np.column_stack(
        [np.cos(angles), np.sin(angles)]
    )
    for start, stop, level in zip(
        np.int32(starts), np.int32(stops), 255 * rng.random(count), strict=True
    ):
        cv2.line(canvas, start, stop, level, width)
    return np.float32(canvas)


def _draw_masonry(shape: Shape, rng: Rng) -> np.ndarray:
    """Return bricks, tiles or a weave in perspective, with uneven joints."""
    y, x = np.indices(shape, np.float32) + rng.uniform(0, 1) * generate_noise(shape, 12, rng)
    distance = sample_log_uniform(5, 50, rng) * (1 + rng.uniform(0, 0.6) * y / shape[0])
    y, x = (y / distance, (x - shape[1] / 2) / distance)[:: rng.choice([-1, 1])]
    x = x / rng.uniform(1, 3.5) + rng.choice([0, 0.5]) * np.floor(y)
    is_joint = (y % 1 < (width := rng.uniform(0.08, 0.3))) | (x % 1 < width / 2)
    levels = rng.normal(0, rng.uniform(0, 0.4), (31, 31))[
        np.int32(y // 1) % 31, np.int32(x // 1) % 31
    ]
    return np.float32(np.where(is_joint, rng.choice([-1, 1]), levels))
