"""Variations of microscopy images, and the plain fields of discs and rods that users test with."""

import cv2
import numpy as np

from benchmarks.cell_images import generate_touching_balls
from training.rendering import (
    Rng,
    Shape,
    blur_image,
    composite_over,
    fill_colour,
    generate_noise,
    multiply_channels,
    sample_colour,
    sample_log_uniform,
)
from training.routing.effects import (
    add_noise,
    compute_radius,
    convert_to_grey,
    sample_crop,
    sample_shape,
    shade_image,
    tile_randomly,
    zoom_image,
)


def augment_field(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Randomize the magnification, stain, illumination and noise of an image of cells."""
    zoom = sample_log_uniform(0.55, 2.2, rng)
    shape = np.int32(np.maximum(np.array(sample_shape(rng)) * 1.4 / zoom, 200))
    image = np.rot90(sample_crop(image, shape, rng), rng.integers(4)).astype(np.float32, "C")
    if zoom < 1 and len(image) < 300 and rng.random() < 0.6:
        image = tile_randomly(image, shape, rng)
    image = zoom_image(image, zoom)
    if np.ptp(image[::8, ::8], axis=2).max() > 20:
        image = _change_stains(image, rng)
    else:
        image = cv2.normalize(
            image, None, rng.uniform(0, 60), rng.uniform(160, 255), cv2.NORM_MINMAX
        )
        image = _colour_field(255 * (image.clip(0) / 255) ** np.exp(rng.normal(0, 0.3)).item(), rng)
    if rng.random() < 0.2:
        image = image + rng.uniform(0.3, 1.5) * (image - blur_image(image, rng.uniform(1, 3)))
    if rng.random() < 0.35:
        image = shade_image(image, rng.uniform(0, 0.8), rng)
    return add_noise(image, np.ptp(image) * sample_log_uniform(0.002, 0.06, rng), rng)


def _change_stains(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Mix the channels of fluorescence, or the optical densities of stained tissue."""
    mixing = np.eye(3)[rng.permutation(3) if rng.random() < 0.35 else slice(None)]
    mixing = np.float32(mixing + rng.normal(0, rng.choice([0.03, 0.2]), (3, 3)))
    if np.median(image[::8, ::8]) < 70:
        return cv2.transform(image, mixing).clip(0, 255)
    density = cv2.transform(
        np.log(256 / (image.clip(0, 255) + 1)), mixing * sample_log_uniform(0.4, 1.4, rng)
    )
    if rng.random() < 0.25:  # bare glass around the section, and lumina
        field = generate_noise(image.shape[:2], len(image) * rng.uniform(0.15, 1), rng)
        density = multiply_channels(density, (30 * (field + 0.3)).clip(0, 1))
    return rng.uniform(215, 255) * np.exp(-density.clip(0))


def restain_tissue(image: np.ndarray, rng: Rng) -> np.ndarray:
    """Imitate immunohistochemistry: replace the eosin of ``image`` by brown patches."""
    original = np.float32([[0.65, 0.7, 0.29], [0.07, 0.99, 0.11]])  # haematoxylin and eosin
    amounts = cv2.transform(np.log(256 / (np.float32(image) + 1)), np.linalg.pinv(original).T)
    field = generate_noise(image.shape[:2], rng.uniform(30, 200), rng) + rng.normal(0, 0.7)
    amounts[..., 1] = amounts.sum(axis=-1) * (4 * field).clip(0.03, 1)
    stains = np.array([[0.65, 0.55, 0.25], [0.3, 0.55, 0.8]]) * rng.uniform(0.3, 1.2, (2, 1))
    return 245 * np.exp(-cv2.transform(amounts.clip(0), stains.T))


def _colour_field(grey: np.ndarray, rng: Rng) -> np.ndarray:
    """Sometimes invert or tint ``grey``, or overlay its mirror image as a second stain."""
    grey = 255 - grey if rng.random() < 0.12 else grey
    if rng.random() < 0.6:
        return grey
    if np.median(grey[::8, ::8]) > 80:
        return 255 * (grey.clip(0) / 255) ** np.float32(np.exp(rng.normal(0, 0.3, 3)))
    colours = np.float32(np.eye(3)[rng.permutation(3)] + rng.random((3, 3)) ** 4)
    return (
        grey * colours[0]
        + blur_image(cv2.flip(grey, -1), 2) * colours[1] * rng.choice([0, 0.6]).item()
    )


def _draw_blobs(shape: Shape, radius: float, rng: Rng) -> np.ndarray:
    """Return the brightness of discs, touching pairs or rods, on a jittered grid or at random."""
    length = rng.choice([0, radius * rng.uniform(1.5, 5)], p=[0.7, 0.3])
    step = min((radius + length) * sample_log_uniform(2.3, 10, rng), min(shape) / 3.2)
    centres = (np.indices(np.int32(np.divide(shape[::-1], step))).reshape(2, -1).T + 0.5) * step
    centres += rng.normal(0, step * rng.choice([0, 0.1, 0.5]), centres.shape)
    canvas, is_paired = np.zeros(shape, np.uint8), not length and rng.random() < 0.3
    dimmest, size_spread = rng.choice([255, 60]), rng.choice([0, 0.2])
    for centre in centres[:1500]:
        angle, width = rng.uniform(0, np.pi), 2 * radius * np.exp(rng.normal(0, size_spread))
        offset = (0.44 * width if is_paired else length) * np.array([np.cos(angle), np.sin(angle)])
        ends, level = np.int32([centre - offset, centre + offset]), rng.uniform(dimmest, 255)
        for start, stop in zip(ends, ends if is_paired else ends[::-1], strict=True):
            cv2.line(canvas, start, stop, level, max(2, round(width)))
    return blur_image(canvas / np.float32(255), rng.uniform(0.2, 1.6))


def generate_plain_field(rng: Rng) -> np.ndarray:
    """Return at least nine flat blobs, usually in noise."""
    shape = sample_shape(rng)
    signal = _draw_blobs(shape, sample_log_uniform(2.5, max(4, min(shape) / 16), rng), rng)
    image = cv2.merge([rng.uniform(10, 60) + 170 * signal] * 3)
    if rng.random() < 0.8:
        image = add_noise(image, sample_log_uniform(1.5, 35, rng), rng)
    image = _colour_field(255 - image if rng.random() < 0.15 else image, rng)
    return shade_image(image, rng.uniform(0, 1), rng) if rng.random() < 0.25 else image


def generate_clusters(rng: Rng) -> np.ndarray:
    """Return clusters of equally bright discs in noise."""
    radius, seed = rng.uniform(5, 14), int(rng.integers(1000, 10**9))  # tests use smaller seeds
    shape = np.int32(radius * rng.uniform(9, 18, 2))
    grey = generate_touching_balls(tuple(shape), radius, seed=seed, noise=0)[0]
    image = zoom_image(cv2.merge([50 + 150 * grey] * 3), max(1, sample_log_uniform(0.5, 4, rng)))
    if rng.random() < 0.3:
        image = tile_randomly(image, 2 * shape, rng)
    return _colour_field(add_noise(image, rng.uniform(0, 20), rng), rng)


def generate_petri_dish(table: np.ndarray, rng: Rng) -> np.ndarray:
    """Return colonies on agar in a round dish, on a plain surface or on the photo ``table``."""
    side = rng.integers(280, 560)
    shape, rim = (side, int(side * rng.choice([1, 1, 1.33]))), rng.uniform(0.8, 1)
    radius, agar = compute_radius(shape, rng), sample_colour(rng)
    if rng.random() < 0.6:  # nutrient or blood agar
        agar = rng.uniform(80, 220) * np.array(
            [1, (green := rng.uniform(0.1, 0.9)), green * rng.uniform(0.3, 0.9)]
        )
    colonies = _draw_blobs(shape, rng.uniform(2, 10), rng) ** 0.5 * (radius < 0.93 * rim)
    colour = rng.uniform(190, 255, 3) if agar.mean() < 150 else agar * rng.uniform(0.2, 0.8, 3)
    image = composite_over(fill_colour(shape, colour), colonies, fill_colour(shape, agar))
    if rng.random() < 0.5:  # lit from one side
        image = multiply_channels(
            image, 1 + rng.uniform(0, 0.4) * (colonies - np.roll(colonies, 2, 0))
        )
    surface = fill_colour(shape, sample_colour(rng))
    if rng.random() < 0.3:
        surface = (surface + convert_to_grey(cv2.resize(table, shape[::-1]))) / 2
    image = composite_over(surface, np.float32(radius > rim), image)
    for offset in rng.uniform(0, 0.06, rng.integers(1, 4)):
        image[abs(radius - rim - offset) < rng.uniform(0.003, 0.02)] = rng.uniform(40, 240)
    return add_noise(shade_image(blur_image(image, 0.8), rng.uniform(0, 0.3), rng), 2, rng)
