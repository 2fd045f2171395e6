"""Composites whose alpha is exact: subjects with hair and thin parts."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.datasets import read_array
from training.refiner.strands import add_hair, add_thin_parts, draw_curves, sample_polygon
from training.rendering import (
    Rng,
    Shape,
    blur_image,
    composite_over,
    extend_colours,
    fill_colour,
    generate_noise,
    multiply_channels,
    sample_colour,
    sample_log_uniform,
)


class Composite(NamedTuple):
    image: np.ndarray
    alpha: np.ndarray


def read_alpha(photo_path: Path) -> np.ndarray:
    return read_array(photo_path.with_suffix(".png"), "L") / np.float32(255)


class CompositeGenerator:
    def __init__(self, subjects: list[Path], backgrounds: list[Path], mattes: list[Path]) -> None:
        self.subjects, self.backgrounds, self.mattes = subjects, backgrounds, mattes

    def generate_subject(self, shape: Shape, rng: Rng) -> Composite:
        """A photographed or generated subject, often with hair or thin parts."""
        has_hair, has_thin_parts = rng.random() < 0.45, rng.random() < 0.4
        extent = rng.uniform(0.3, 0.75) if has_thin_parts else rng.uniform(0.6, 1.1)
        if rng.random() < 0.6:
            foreground, alpha = self._sample_cutout(shape, extent, 0.06, rng)
        else:
            foreground, alpha = self._generate_solid(shape, extent, rng)
        if has_hair:
            foreground, alpha = add_hair(foreground, alpha, rng)
        if has_thin_parts:
            foreground, alpha = add_thin_parts(foreground, alpha, rng)
        if rng.random() < 0.06:  # pasted without anti-aliasing
            alpha = np.float32(alpha > 0.5)
        elif rng.random() < 0.5:  # defocus, which may vary along the outline
            sigma, blur_weight = sample_log_uniform(0.45, 2.4, rng), np.ones(shape, np.float32)
            if rng.random() < 0.5:
                blur_weight = (generate_noise(shape, 200, rng) + 0.6).clip(0, 1)
            foreground = composite_over(blur_image(foreground, sigma), blur_weight, foreground)
            alpha = composite_over(blur_image(alpha, sigma), blur_weight, alpha)
        background = self._generate_background(alpha, rng)
        return Composite(composite_over(foreground, alpha, background), alpha)

    def generate_matte(self, shape: Shape, rng: Rng) -> Composite:
        """A photo with true alpha, on its own background or on another."""
        path = self.mattes[rng.integers(len(self.mattes))]
        image, alpha = read_array(path, "RGB"), read_alpha(path)
        zoom = sample_log_uniform(0.55, 1.5, rng)
        if zoom < 0.8:
            image, alpha = (blur_image(values, 0.35 / zoom) for values in (image, alpha))
        edge = np.argwhere((alpha[::4, ::4] > 0) & (alpha[::4, ::4] < 1))[:, ::-1] * 4
        centre = edge.mean(0) + (edge[rng.integers(len(edge))] - edge.mean(0)) * min(zoom - 0.5, 1)
        image, alpha = _warp_layers(
            [image, alpha], centre, zoom, rng.normal(0, 25), shape, 0, rng, cv2.BORDER_REFLECT
        )
        image = np.float32(image[..., rng.permutation(3)])
        foreground, background = (
            extend_colours(image, np.float32(a > 0.97)) for a in (alpha, 1 - alpha)
        )
        residual = image - composite_over(foreground, alpha, background)
        foreground = foreground + multiply_channels(
            residual, alpha / (alpha**2 + 0.3 * (1 - alpha) ** 2)
        )
        if rng.random() < 0.7:
            image = composite_over(foreground, alpha, self._generate_background(alpha, rng))
        return Composite(image, alpha)

    def generate_region(self, shape: Shape, rng: Rng) -> Composite:
        """A photo, and an arbitrary region whose outline follows nothing in it."""
        alpha = self._generate_solid(shape, rng.uniform(0.4, 1), rng)[1]
        return Composite(self._sample_photo_crop(self.subjects, shape, rng), alpha)

    def _sample_cutout(
        self, shape: Shape, extent: float, jitter: float, rng: Rng
    ) -> tuple[np.ndarray, np.ndarray]:
        """A labelled subject with a smoothed outline, and with its old background extended over."""
        path = self.subjects[rng.integers(len(self.subjects))]
        image, mask = read_array(path, "RGB"), read_alpha(path)
        left, top, width, height = cv2.boundingRect(np.uint8(mask))
        zoom = min(2.5, extent * min(shape[0] / (height + 1), shape[1] / (width + 1)))
        image, mask, interior = _warp_layers(
            [image, blur_image(mask, rng.uniform(0.7, 1.5)), cv2.erode(mask, np.ones((3, 3)))],
            (left + width / 2, top + height / 2), zoom, rng.normal(0, 12), shape, jitter, rng,
            cv2.BORDER_CONSTANT,
        )  # fmt: skip
        alpha = ((mask - 0.55) * 2.5 * max(zoom, 0.5) + 0.5).clip(0, 1)
        return extend_colours(np.float32(image), np.float32(interior > 0.95)), alpha

    def _generate_solid(
        self, shape: Shape, extent: float, rng: Rng
    ) -> tuple[np.ndarray, np.ndarray]:
        """Polygons with holes, filled with a photo or a shaded colour."""
        canvas = np.zeros((2 * shape[0], 2 * shape[1]), np.uint8)
        size = np.array(shape[::-1])
        for index in range(rng.integers(1, 6)):
            is_hole = index > 0 and rng.random() < 0.4
            radius = size * extent * (rng.uniform(0.08, 0.4) if is_hole else rng.uniform(0.5, 0.95))
            polygon = sample_polygon(rng) * radius + size * (
                1 + rng.normal(0, 0.25 * extent, 2) * (index > 0)
            )
            cv2.fillPoly(canvas, [np.int32(16 * polygon)], 255 * (not is_hole), cv2.LINE_AA, 4)
        alpha = cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
        if rng.random() < 0.6:
            return self._sample_photo_crop(self.subjects, shape, rng), alpha
        rim = 1 + (1 - blur_image(alpha, sample_log_uniform(1, 15, rng))) * rng.uniform(-1, 0.6)
        return multiply_channels(_generate_plain_surface(shape, 0.15, rng), rim), alpha

    def _sample_photo_crop(self, paths: list[Path], shape: Shape, rng: Rng) -> np.ndarray:
        image = read_array(paths[rng.integers(len(paths))], "RGB")
        centre = rng.uniform(0.3, 0.7, 2) * image.shape[1::-1]
        zoom, angle = sample_log_uniform(0.8, 2, rng), rng.normal(0, 15)
        return np.float32(
            _warp_layers([image], centre, zoom, angle, shape, 0, rng, cv2.BORDER_REFLECT)[0]
        )

    def _generate_background(self, alpha: np.ndarray, rng: Rng) -> np.ndarray:
        """A photo or a studio backdrop, with the subject's shadow and with objects behind it."""
        shape = alpha.shape
        if rng.random() < 0.3:
            background = _generate_plain_surface(shape, 0.05, rng)
        else:
            paths = self.subjects if rng.random() < 0.4 else self.backgrounds
            background = self._sample_photo_crop(paths, shape, rng)
        if rng.random() < 0.2:
            background = composite_over(*self._sample_cutout(shape, 0.7, 0.3, rng), background)
        if rng.random() < 0.15:
            wires = draw_curves(shape, rng)
            background = composite_over(fill_colour(shape, sample_colour(rng)), wires, background)
        if rng.random() < 0.35:
            background = blur_image(background, sample_log_uniform(0.7, 8, rng))
        if rng.random() < 0.35:
            shift = np.float32([[1, 0, rng.normal(0, 12)], [0, 1, rng.normal(8, 10)]])
            shadow = blur_image(
                cv2.warpAffine(alpha, shift, shape[::-1]), sample_log_uniform(2, 16, rng)
            )
            background = multiply_channels(background, 1 - rng.uniform(0.15, 0.7) * shadow)
        return background


def _generate_plain_surface(shape: Shape, shading: float, rng: Rng) -> np.ndarray:
    gain = 1 + 2 * shading * rng.random() ** 2 * generate_noise(shape, 250, rng)
    return multiply_channels(fill_colour(shape, sample_colour(rng)), gain).clip(0, 255)


def _warp_layers(
    layers: list[np.ndarray], centre: tuple[float, float], zoom: float, angle: float, shape: Shape,
    jitter: float, rng: Rng, border: int,
) -> list[np.ndarray]:  # fmt: skip
    """Scale and rotate about ``centre`` (x, y), which moves to near the middle of ``shape``."""
    matrix = cv2.getRotationMatrix2D(tuple(map(float, centre)), angle, zoom)
    matrix[:, 2] += rng.normal(0.5, jitter, 2) * shape[::-1] - centre
    return [cv2.warpAffine(layer, matrix, shape[::-1], borderMode=border) for layer in layers]
