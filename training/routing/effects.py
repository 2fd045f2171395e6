"""Resizing, framing and degradation. Every image type gets them, so none identifies a type.

Images are float32 (rows, columns, 3) in [0, 255].
"""

import cv2
import numpy as np

from training.rendering import (
    Rng,
    Shape,
    blur_image,
    generate_noise,
    multiply_channels,
    sample_colour,
    sample_log_uniform,
    to_uint8,
)


def sample_shape(rng: Rng) -> Shape:
    side, aspect = (
        sample_log_uniform(130, 520, rng),
        np.exp(rng.choice([0, 0.15, 0.3]) * rng.normal()),
    )
    return round(side / aspect), round(side * aspect)


def zoom_image(image: np.ndarray, zoom: float) -> np.ndarray:
    size = [max(4, round(side * zoom)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def sample_crop(image: np.ndarray, shape: Shape, rng: Rng) -> np.ndarray:
    """Return a random crop of at most ``shape``."""
    top, left = (rng.integers(max(1, image.shape[axis] - shape[axis] + 1)) for axis in (0, 1))
    return image[top : top + shape[0], left : left + shape[1]]


def tile_randomly(image: np.ndarray, shape: Shape, rng: Rng) -> np.ndarray:
    """Fill ``shape`` with randomly placed and flipped copies of ``image``, so it has no period."""
    height, width = image.shape[:2]
    canvas = np.empty((shape[0] + 2 * height, shape[1] + 2 * width, 3), image.dtype)
    flips = [image, *(cv2.flip(image, axis) for axis in (-1, 0, 1))]
    for top in range(0, shape[0], height):
        for left in range(rng.integers(width), shape[1] + width, width):
            canvas[top : top + height, left : left + width] = flips[rng.integers(4)]
    return canvas[: shape[0], width : width + shape[1]].copy()


def compute_radius(shape: Shape, rng: Rng) -> np.ndarray:
    """Return the distance from about the centre, in units of half the shorter side."""
    y, x = (np.arange(side, dtype=np.float32) - side * rng.normal(0.5, 0.02) for side in shape)
    return np.sqrt(y[:, None] ** 2 + x**2) * np.float32(2 / min(shape))


def shade_image(image: np.ndarray, strength: float, rng: Rng) -> np.ndarray:
    """Apply uneven illumination or vignetting."""
    shape = image.shape[:2]
    if rng.random() < 0.5:
        return multiply_channels(image, 1 / (1 + strength * compute_radius(shape, rng) ** 2))
    field = generate_noise(shape, max(shape) * rng.uniform(0.6, 2), rng)
    return multiply_channels(image, np.exp(strength / 2 * field))


def convert_to_grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def add_noise(image: np.ndarray, sigma: float, rng: Rng) -> np.ndarray:
    """Add grey or coloured noise, white or slightly correlated."""
    noise = rng.standard_normal((*np.minimum(image.shape[:2], 256), 3), np.float32)
    if rng.random() < 0.25:
        noise = 2 * blur_image(noise, rng.uniform(0.5, 0.9))
    if rng.random() < 0.6:
        noise = cv2.merge([noise[..., 0]] * 3)
    if noise.shape != image.shape:
        noise = tile_randomly(noise, image.shape[:2], rng)
    return cv2.scaleAdd(noise, sigma, image)


def compress_jpeg(pixels: np.ndarray, rng: Rng) -> np.ndarray:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(97 - 72 * rng.random() ** 1.5)]
    return cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_UNCHANGED)


def annotate_image(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Sometimes add a scale bar with its caption."""
    image, (height, width) = image.copy(), image.shape[:2]
    if rng.random() < 0.1:
        colour, scale = [float(rng.choice([0, 255]))] * 3, width * rng.uniform(0.001, 0.002)
        left, top = int(width * rng.choice([0.04, 0.75])), int(height * rng.choice([0.1, 0.92]))
        overlay = cv2.putText(
            np.zeros((height, width), np.uint8),
            f"{rng.integers(500)} um",
            (left, top),
            0,
            scale,
            255,
        )
        overlay[top + 4 : top + 6 + height // 100, left : left + width // 6] = 255
        image[overlay > 127] = colour
    return image


def frame_image(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Sometimes add a round aperture or padding."""
    image, (height, width) = image.copy(), image.shape[:2]
    is_padded, is_round = rng.random() < 0.13, rng.random() < 0.04
    if is_padded and rng.random() < 0.5:  # a camera's offset, far above the padding
        image = image * rng.uniform(0.2, 0.6) + 100
    colour = [0, 0, 0] if rng.random() < 0.6 else sample_colour(rng)
    if is_round:
        image[compute_radius((height, width), rng) > rng.uniform(0.9, 1.3)] = colour
    if is_padded:
        margins = rng.random(4) ** 2 * (rng.random(4) < 0.6) * np.repeat([height, width], 2) * 0.7
        image = cv2.copyMakeBorder(image, *np.int32(margins), cv2.BORDER_CONSTANT, value=colour)
    return image


def record_image(image: np.ndarray, rng: Rng, grey_probability: float) -> np.ndarray:
    """Return the array that a user would pass: grey or RGB, uint8 or float, perhaps a JPEG."""
    image = np.ascontiguousarray(image, np.float32)
    if rng.random() < grey_probability:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if rng.random() < 0.15 and image.size < 10**6:
        return image
    pixels = to_uint8(image)
    return compress_jpeg(pixels, rng) if rng.random() < 0.4 else pixels
