"""Generated drawings and fields of cells, of which a mask selects some or all."""

import cv2
import numpy as np

from training.refiner.composites import Composite
from training.refiner.strands import sample_polygon
from training.rendering import (
    Rng,
    Shape,
    blur_image,
    composite_over,
    fill_colour,
    generate_noise,
    sample_colour,
    sample_log_uniform,
)


def generate_drawing(shape: Shape, rng: Rng) -> Composite:
    """Flat shapes and text: anti-aliased, aliased, or enlarged as pixel art."""
    zoom = rng.choice([0.5, 0.5, 1, 1, 1, 2, 4, 14])
    size = np.int32(np.array(shape[::-1]) / zoom)
    canvas = np.zeros((*size[::-1], 4), np.uint8)
    canvas[..., :3] = sample_colour(rng)
    outline_width = rng.choice([0, 0, max(1, round(rng.uniform(1, 6) / zoom))])
    outline_colour, shape_count = sample_colour(rng) * rng.choice([0.1, 1]), rng.integers(1, 14)
    for index in range(shape_count):
        alpha = 255 * int(index == shape_count - 1 or rng.random() < 0.7)
        centre, colour = size * rng.uniform(0.2, 0.8, 2), (*sample_colour(rng), alpha)
        polygon = [
            np.int32(sample_polygon(rng) * size * sample_log_uniform(0.04, 0.35, rng) + centre)
        ]
        if rng.random() < 0.15 and zoom <= 2:
            text = "".join(map(chr, rng.integers(48, 122, 5)))
            scale, width = rng.uniform(0.8, 3) / zoom, max(1, round(rng.uniform(1, 7) / zoom))
            glyphs = cv2.putText(
                np.zeros(size[::-1], np.uint8),
                text,
                np.int32(centre / (2, 1)),
                int(rng.integers(5)),
                scale,
                255,
                width,
            )
            canvas[glyphs > 127] = colour
            continue
        cv2.fillPoly(canvas, polygon, colour)
        if outline_width:
            cv2.polylines(canvas, polygon, True, (*outline_colour, alpha), int(outline_width))
    image, alpha = np.float32(canvas[..., :3]), canvas[..., 3] / np.float32(255)
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_NEAREST_EXACT
    if zoom > 4 and rng.random() < 0.6:  # as the library enlarges a tiny image
        interpolation = cv2.INTER_LINEAR
    layers = (
        cv2.resize(layer, shape[::-1], interpolation=interpolation) for layer in (image, alpha)
    )
    return Composite(*layers)


def generate_cells(shape: Shape, rng: Rng) -> Composite:
    """Blurred blobs of uneven brightness. Their alpha is solid, whatever the blur."""
    radius = sample_log_uniform(3, 40, rng)
    canvas, selected_fraction = np.zeros((*shape, 2), np.uint8), rng.choice([1, 1, 0.5])
    for _ in range(int(np.clip(rng.uniform(0.03, 0.2) * np.prod(shape) / radius**2, 3, 250))):
        axes = np.int32(radius * rng.uniform(0.6, 1.3, 2))
        colour = rng.uniform(90, 255), 255 * int(rng.random() < selected_fraction)
        cv2.ellipse(
            canvas,
            np.int32(rng.random(2) * shape[::-1]),
            axes,
            rng.uniform(0, 180),
            0,
            360,
            colour,
            -1,
        )
    signal = canvas[..., 0] / np.float32(255) * (1 + 0.15 * generate_noise(shape, radius / 2, rng))
    signal = blur_image(signal, radius * rng.uniform(0.03, 0.2) + 0.5).clip(0, 1)
    background = np.full(3, rng.uniform(0, 30)) if rng.random() < 0.6 else sample_colour(rng)
    colour = np.where(background < 128, rng.uniform(120, 255, 3), rng.uniform(0, 120, 3))
    image = composite_over(fill_colour(shape, colour), signal, fill_colour(shape, background))
    return Composite(image, canvas[..., 1] / np.float32(255))
