"""Synthetic occlusion scenes with known depth order."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy import ndimage

from training.photos import Sample


def paste_object(sample: Sample, alpha: np.ndarray, pixels: np.ndarray) -> Sample:
    """Composite ``pixels`` over ``sample`` as a new region that occludes all that it overlaps."""
    mask = alpha > 0.5
    image = sample.image + alpha[..., None] * (pixels.astype(np.float32) - sample.image)
    label = len(sample.occlusion)
    occlusion = np.pad(sample.occlusion, (0, 1), constant_values=np.nan)
    occluded = np.unique(sample.regions[mask])
    occlusion[label, occluded], occlusion[occluded, label] = 1, 0
    segmentations = np.where(mask, sample.segmentations.max() + 1, sample.segmentations)
    regions = np.where(mask, label, sample.regions)
    image = image.round().astype(np.uint8)
    return Sample(image, segmentations, regions, occlusion, sample.is_upright)


def extract_textures(photos: list[Sample]) -> list[np.ndarray]:
    """Return square patches that contain no annotator's boundary."""
    textures = []
    for photo in photos:
        is_boundary = (ndimage.morphological_gradient(photo.segmentations, (1, 3, 3)) > 0).any(0)
        distance = ndimage.distance_transform_cdt(np.pad(~is_boundary, 1))[1:-1, 1:-1]
        for label in np.unique(photo.regions):
            y, x = np.unravel_index(np.argmax(distance * (photo.regions == label)), distance.shape)
            if (radius := distance[y, x] - 3) >= 24:
                textures.append(photo.image[y - radius : y + radius, x - radius : x + radius])
    return textures


def extract_cutouts(photos: list[Sample]) -> list[Image.Image]:
    """Return RGBA cut-outs of the large regions that occlude most of their neighbours."""
    cutouts = []
    for photo in photos:
        for label, box in enumerate(ndimage.find_objects(photo.regions), 1):
            occlusion = photo.occlusion[label][~np.isnan(photo.occlusion[label])]
            mask = photo.regions == label
            frame_length = mask.sum() - mask[1:-1, 1:-1].sum()
            is_in_front = len(occlusion) and occlusion.mean() > 0.75
            if is_in_front and mask.sum() > 1200 and frame_length < 20:
                alpha = mask[box].astype(np.uint8) * 255
                cutouts.append(Image.fromarray(np.dstack([photo.image[box], alpha])))
    return cutouts


def paste_random_cutout(sample: Sample, cutouts: list[Image.Image], rng: Generator) -> Sample:
    """Paste one of ``cutouts`` at a random position, scale and angle."""
    size = len(sample.image)
    cutout = cutouts[rng.integers(len(cutouts))]
    scale = min(1.2, size * rng.uniform(0.3, 0.9) / max(cutout.size))
    cutout = cutout.resize([max(2, round(length * scale)) for length in cutout.size])
    cutout = cutout.rotate(rng.normal(0, 20), Image.Resampling.BILINEAR, expand=True)
    canvas = Image.new("RGBA", (size, size))
    canvas.paste(cutout, tuple(int(rng.integers(size) - length // 2) for length in cutout.size))
    rgba = np.asarray(canvas)
    return paste_object(sample, rgba[..., 3] / np.float32(255), rgba[..., :3])


def generate_shape_scene(
    size: int, textures: list[np.ndarray], rng: Generator, is_crowded: bool = False
) -> Sample:
    """Return overlapping ellipses, polygons and blobs, either all flat or all textured."""
    is_textured, is_grey = rng.random() < 0.35 and not is_crowded, rng.random() < 0.65
    grey_levels = list(rng.permutation(np.arange(rng.integers(12), 256, 12)))

    def sample_fill() -> np.ndarray:
        if is_textured:
            texture = textures[rng.integers(len(textures))]
            return np.pad(texture, ((0, size), (0, size), (0, 0)), "reflect")[:size, :size]
        colour = grey_levels.pop() if is_grey else rng.integers(256, size=3)
        return np.full((size, size, 3), colour, np.uint8)

    labels = np.zeros((size, size), np.int16)
    sample = Sample(sample_fill(), labels[None], labels, np.full((1, 1), np.nan, np.float32))
    is_antialiased = rng.random() < 0.5
    for polygon in (_sample_crowded_layout if is_crowded else _sample_layout)(size, rng):
        canvas = Image.new("L", (2 * size, 2 * size))
        ImageDraw.Draw(canvas).polygon([tuple(point) for point in 2 * polygon], fill=255)
        alpha = np.asarray(canvas.reduce(2)) / np.float32(255)
        alpha = alpha if is_antialiased else np.float32(alpha > 0.5)
        sample = paste_object(sample, alpha, sample_fill())
    return sample


def _sample_layout(size: int, rng: Generator) -> list[np.ndarray]:
    """Return polygons from back to front: a cluster, or translated copies of one polygon."""
    radius, centre = size * rng.uniform(0.08, 0.42), rng.uniform(0.3, 0.7, 2) * size
    if rng.random() < 0.15:
        polygon = _sample_polygon(rng) * radius + centre
        shift = rng.choice([-1, 1], 2) * rng.uniform(0.1, 0.5, 2) * radius
        return [polygon + index * shift for index in range(-4, rng.integers(0, 7))]
    return [
        _sample_polygon(rng) * radius * rng.uniform(0.5, 1.2)
        + centre
        + rng.normal(0, 0.9 * radius, 2)
        for _ in range(rng.integers(2, 6 + size // radius))
    ]


def _sample_crowded_layout(size: int, rng: Generator) -> list[np.ndarray]:
    """Return polygons that cover the whole image, to maximize the number of occlusions."""
    radius = size * rng.uniform(0.11, 0.22)
    return [
        _sample_polygon(rng) * radius * rng.uniform(0.6, 1.3) + rng.uniform(0.08, 0.92, 2) * size
        for _ in range(min(20, int(0.55 * (size / radius) ** 2)))
    ]


def _sample_polygon(rng: Generator) -> np.ndarray:
    """Return the (n, 2) vertices of a random shape with a radius of about 1."""
    kind = rng.choice(["ellipse", "box", "polygon", "star", "blob"], p=[0.3, 0.25, 0.25, 0.1, 0.1])
    vertex_counts = {"box": 4, "polygon": rng.integers(3, 8), "star": rng.integers(5, 9)}
    vertex_count = vertex_counts.get(kind, 64)
    angles = (np.arange(vertex_count) + 0.5) * 2 * np.pi / vertex_count
    radii = np.ones(vertex_count)
    if kind in ("polygon", "star"):
        angles += rng.uniform(-2, 2, vertex_count) / vertex_count
    if kind == "star":
        radii = rng.uniform(0.55, 1.15, vertex_count)
    if kind == "blob":
        radii += sum(
            rng.uniform(0, 0.15) * np.cos(harmonic * angles + rng.uniform(0, 7))
            for harmonic in (2, 3, 5)
        )
    points = radii * (np.cos(angles) + 1j * rng.uniform(0.45, 1) * np.sin(angles))
    points *= np.exp(2j * np.pi * rng.random()) if rng.random() < 0.8 else 1j ** rng.integers(2)
    return np.column_stack([points.real, points.imag])
