"""Photos, and composites for the kinds that resemble microscopy or drawings."""

from collections.abc import Callable

import cv2
import numpy as np

from training.rendering import (
    Rng,
    blur_image,
    composite_over,
    fill_colour,
    generate_noise,
    multiply_channels,
    sample_colour,
    sample_log_uniform,
)
from training.routing.effects import (
    compute_radius,
    convert_to_grey,
    sample_crop,
    sample_shape,
    shade_image,
    tile_randomly,
    zoom_image,
)

#: Returns a random photo, and the mask of its subject.
type SubjectSampler = Callable[[], tuple[np.ndarray, np.ndarray]]


def augment_photo(photo: np.ndarray, rng: Rng) -> np.ndarray:
    if rng.random() < 0.4:
        photo = sample_crop(photo, np.int32(photo.shape[:2] * rng.uniform(0.45, 1, 2)), rng)
    if rng.random() < 0.12:
        photo = blur_image(photo, rng.uniform(0.7, 3.5))
    if rng.random() < 0.3:
        photo = 255 * (photo / 255) ** np.float32(
            np.exp(rng.normal(0, 0.5) + rng.normal(0, 0.15, 3))
        )
    if rng.random() < 0.08:
        photo = photo[..., rng.permutation(3)]
    return 255 - photo if rng.random() < 0.04 else photo


def _score_texture(crop: np.ndarray) -> float:
    """Return the detail of the least detailed part of ``crop``, over the variation among parts."""
    grey = np.ascontiguousarray(crop[..., 1])
    detail, means = (
        cv2.resize(values, (4, 4), interpolation=cv2.INTER_AREA)
        for values in (abs(cv2.Laplacian(grey, cv2.CV_32F)), grey)
    )
    return detail.min() / (means.std() + detail.std() + 8)


def sample_texture(photo: np.ndarray, rng: Rng) -> np.ndarray:
    side = int(min(photo.shape[:2]) * rng.uniform(0.3, 0.6))
    return max((sample_crop(photo, (side, side), rng) for _ in range(8)), key=_score_texture).copy()


def generate_texture_photo(read_photo: Callable[[], np.ndarray], rng: Rng) -> np.ndarray:
    """Return a texture that fills the frame, sometimes with a disc of a second texture."""
    *_, other, texture = sorted(
        (sample_texture(read_photo(), rng) for _ in range(3)), key=_score_texture
    )
    if rng.random() < 0.55:
        return zoom_image(texture, rng.uniform(1, 2.5))
    shape = sample_shape(rng)
    image = tile_randomly(texture, shape, rng)
    if rng.random() < 0.25:
        disc = np.float32(compute_radius(shape, rng) < rng.uniform(0.3, 0.8))
        return composite_over(tile_randomly(other, shape, rng), disc, image)
    return image


def generate_isolated_subject(sample_subject: SubjectSampler, rng: Rng) -> np.ndarray:
    """Return a product on a plain backdrop, or a distant subject against the sky."""
    photo, mask = sample_subject()
    margins = np.int32(rng.random(4) * len(mask) * rng.choice([0, 0.3, 0.8]))
    photo, mask = (
        cv2.copyMakeBorder(layer, *margins, cv2.BORDER_CONSTANT) for layer in (photo, mask)
    )
    backdrop = fill_colour(mask.shape, [255] * 3 if rng.random() < 0.45 else sample_colour(rng))
    if rng.random() < 0.4:
        backdrop = shade_image(backdrop, rng.uniform(0, 0.3), rng)
    if rng.random() < 0.4:
        backdrop = _cast_shadow(backdrop, mask, rng.uniform(3, 12), rng)
    return composite_over(photo, blur_image(mask, 0.7), backdrop)


def _cast_shadow(ground: np.ndarray, mask: np.ndarray, length: float, rng: Rng) -> np.ndarray:
    shadow = np.roll(blur_image(mask, length), np.int32(rng.normal(0, length, 2)), (0, 1))
    return multiply_channels(ground, 1 - rng.uniform(0.2, 0.7) * shadow)


def generate_scattered_objects(sample_subject: SubjectSampler, rng: Rng) -> np.ndarray:
    """Return many similar small objects with sharp detail, like coins, sweets or a flock."""
    shape, (photo, mask) = sample_shape(rng), sample_subject()
    size, is_round = int(min(shape) * rng.uniform(0.07, 0.25)) + 4, rng.random() < 0.6
    ground = cv2.resize(sample_texture(sample_subject()[0], rng), shape[::-1])
    ground = cv2.addWeighted(
        ground, weight := rng.random() ** 2, fill_colour(shape, sample_colour(rng)), 1 - weight, 0
    )
    if is_round:
        photo = sample_texture(photo, rng)
        y, x = np.float32(np.indices(photo.shape[:2]) * 2 / len(photo) - 1)
        mask = np.float32(np.hypot(y, x) < 0.95)
        photo = (photo + np.float32(sample_colour(rng))) / 2
        photo = multiply_channels(photo, 1 - rng.uniform(0, 0.5) * (y + x * x))
    left, top, width, height = cv2.boundingRect(np.uint8(mask))
    sprite = np.dstack([photo, mask])[top : top + max(height, 1), left : left + max(width, 1)]
    sprites = [zoom_image(sprite, size / max(sprite.shape) * zoom) for zoom in (0.7, 0.85, 1)]
    layer, colour_spread = (
        np.zeros((shape[0] + size, shape[1] + size, 4), np.float32),
        rng.choice([0, 0.3]),
    )
    for _ in range(int(np.prod(shape) / size**2 * rng.uniform(0.15, 1.3)) + 3):
        sprite, (top, left) = sprites[rng.integers(3)], rng.integers(shape)
        target = layer[top : top + sprite.shape[0], left : left + sprite.shape[1]]
        if target[..., 3].mean() < 0.15:
            gain = np.exp(rng.normal(0, 0.1) + rng.normal(0, colour_spread, 3))
            np.copyto(target, sprite * np.append(gain, 1), "unsafe", sprite[..., 3:] > 0.5)
    layer = layer[size // 2 :, size // 2 :][: shape[0], : shape[1]]
    alpha = blur_image(layer[..., 3].copy(), 0.5).clip(0, 1)
    ground = _cast_shadow(shade_image(ground, 0.3, rng), alpha, size / 10, rng)
    return composite_over(layer[..., :3].copy(), alpha * (layer[..., 3] > 0), ground)


def generate_spotted_photo(sample_subject: SubjectSampler, rng: Rng) -> np.ndarray:
    """Return a photo with spots on its subject, like a leopard, or all over, like bokeh or snow."""
    photo, mask = sample_subject()
    period = sample_log_uniform(5, 22, rng)
    if rng.random() < 0.5:
        spots = generate_noise(mask.shape, period / 1.5, rng) > rng.uniform(0.4, 1.4)
    else:
        y, x = np.indices(mask.shape, np.float32) / period
        warp = generate_noise(mask.shape, 120, rng)
        spots = np.cos(3 * y + warp) + np.cos(3 * x + 2 * warp) > rng.uniform(0.6, 1.4)
    alpha = blur_image(np.float32(spots), 0.7) * (
        mask if rng.random() < 0.65 else rng.uniform(0.5, 1)
    )
    paint = (convert_to_grey(photo) / 400 + 0.5) * np.float32(sample_colour(rng))
    return composite_over(paint, alpha, photo)


def generate_night_sky(sample_subject: SubjectSampler, rng: Rng) -> np.ndarray:
    """Return point sources with a power law of brightness, with nebulae, galaxies or a horizon."""
    shape = sample_shape(rng)
    count = int(np.prod(shape) * sample_log_uniform(5e-4, 2e-2, rng))
    stars, warmth = (
        np.zeros((*shape, 3), np.float32),
        rng.normal(0, rng.uniform(0, 0.3), (count, 1)),
    )
    brightness = 60 * rng.random((count, 1)) ** -rng.uniform(0.6, 1)
    stars[tuple(rng.integers(shape, size=(count, 2)).T)] = brightness * np.exp(warmth * [1, 0, -1])
    image = blur_image(stars, rng.uniform(0.4, 1.1)) + rng.uniform(0, 0.5) * blur_image(stars, 3)
    if rng.random() < 0.5:
        galaxies = np.zeros((*shape, 3), np.uint8)
        for centre in rng.integers(shape[::-1], size=(int(sample_log_uniform(10, 400, rng)), 2)):
            axes = np.int32(
                min(5, rng.random() ** -0.6) * 1.5 * np.array([1, rng.uniform(0.2, 0.8)])
            )
            colour = rng.uniform(40, 250) * np.exp(rng.normal(0.1, 0.2) * np.array([1, 0, -1]))
            cv2.ellipse(galaxies, centre, axes, rng.uniform(0, 180), 0, 360, colour.tolist(), -1)
        image += blur_image(np.float32(galaxies), rng.uniform(0.7, 1.5))
    sky = fill_colour(shape, rng.uniform(2, 40) * rng.uniform([0.4, 0.5, 0.8], [1, 1, 1.8]))
    nebula = sum(generate_noise(shape, period, rng) * period / 150 for period in (150, 60, 20, 7))
    image += multiply_channels(sky, np.exp(rng.choice([0, 0.2, 0.6]) * nebula))
    if rng.random() < 0.4:
        horizon = generate_noise((2, shape[1]), rng.uniform(8, 150), rng)[0] * 0.04 + rng.uniform(
            0.6, 0.9
        )
        is_ground = np.float32(np.linspace(0, 1, shape[0])[:, None] > horizon)
        ground = cv2.resize(sample_subject()[0], shape[::-1]) * rng.uniform(0, 0.3)
        image = composite_over(ground, is_ground, image)
    return zoom_image(image, rng.choice([1, 1, 1.5, 2])).clip(0, 255)
