"""Random fields, colour extension and camera effects for generated images.

Images are float32 (rows, columns, 3) in [0, 255], and alpha is float32 in [0, 1].
"""

import cv2
import numpy as np

type Rng = np.random.Generator
type Shape = tuple[int, int]


def sample_log_uniform(low: float, high: float, rng: Rng) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def generate_noise(shape: Shape, period: float, rng: Rng, channel_count: int = 1) -> np.ndarray:
    """A smooth field of about unit variance that changes over ``period`` pixels."""
    grid_shape = [int(side / period) + 2 for side in shape]
    grid = rng.standard_normal((*grid_shape, channel_count), np.float32)
    return cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_CUBIC)


def blur_image(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; wide ones are computed at a lower resolution."""
    if sigma < 4:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    return cv2.resize(blur_image(cv2.pyrDown(image), sigma / 2), image.shape[1::-1])


def composite_over(foreground: np.ndarray, alpha: np.ndarray, background: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(foreground, background, alpha, 1 - alpha)


def multiply_channels(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return image * cv2.merge([gain] * 3)


def fill_colour(shape: Shape, colour: np.ndarray) -> np.ndarray:
    return cv2.merge([np.full(shape, value, np.float32) for value in colour])


def sample_colour(rng: Rng) -> np.ndarray:
    """Near black, near white, grey or saturated."""
    grey = rng.choice([rng.uniform(5, 50), rng.uniform(215, 255), rng.uniform(30, 230)])
    return (grey + rng.normal(0, rng.choice([2, 10, 70]), 3)).clip(0, 255)


def extend_colours(image: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Fill the pixels of zero ``weight`` from the nearest others, by a push-pull pyramid."""
    if min(weight.shape) <= 2:
        return fill_colour(weight.shape, np.tensordot(weight, image, 2) / (weight.sum() + 1e-6))
    coarse_weight = cv2.pyrDown(weight)
    coarse = cv2.pyrDown(multiply_channels(image, weight))
    coarse = multiply_channels(coarse, 1 / (coarse_weight + 1e-6))
    coarse = extend_colours(coarse, np.minimum(4 * coarse_weight, 1))
    return composite_over(image, weight, cv2.resize(coarse, weight.shape[::-1]))


def to_uint8(values: np.ndarray, scale: float = 1) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(values, 0), alpha=scale)


def apply_camera_effects(image: np.ndarray, rng: Rng, probability: float) -> np.ndarray:
    """uint8 pixels after sharpening, noise and JPEG; ``probability`` scales how often."""
    if rng.random() < 0.35 * probability:
        image = image + (image - blur_image(image, rng.uniform(0.7, 2))) * rng.uniform(0.2, 1)
    if rng.random() < probability:
        noise = rng.standard_normal(image.shape[:2], np.float32) * sample_log_uniform(0.5, 7, rng)
        image = image + cv2.merge([noise, np.roll(noise, rng.integers(2)), noise])
    pixels = to_uint8(image)
    if rng.random() < probability:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(98 - 65 * rng.random() ** 2)]
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
    return pixels
