"""Generated scenes for shape selection: textured shapes on photos, Kanizsa's square, and plates."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks.datasets import read_array

CONDITIONS = "whole", "hidden", "erased", "two parts", "faint", "distorted"
NAMED_SHAPES = "circle", "ellipse", "rectangle"
_ROUND = np.exp(2j * np.pi * np.arange(96) / 96)
_POLYGONS = {
    "triangle": _ROUND[::32],
    "star": np.exp(2j * np.pi * np.arange(10) / 10) * np.tile([1, 0.5], 5),
    "cross": np.outer(1j ** np.arange(4), [1 - 0.35j, 1 + 0.35j, 0.35 + 0.35j]).ravel(),
    "arrow": np.array(
        [1, 0.1 + 0.8j, 0.1 + 0.35j, -1 + 0.35j, -1 - 0.35j, 0.1 - 0.35j, 0.1 - 0.8j]
    ),
}
_TEMPLATE_SHAPES = (*_POLYGONS, "blob")


class ShapeScene(NamedTuple):
    image: np.ndarray
    shape: str | np.ndarray  #: the argument for ``select_shape``
    expected: np.ndarray  #: the whole requested shape, including any hidden part


def generate_shape_scene(photo_paths: Sequence[Path], seed: int, condition: str) -> ShapeScene:
    """Draw the requested shape, altered by ``condition``, and three intact shapes of other kinds.

    Consecutive seeds request a circle, an ellipse, a rectangle and a template.
    """
    rng = np.random.default_rng(seed)
    image = read_array(photo_paths[rng.integers(len(photo_paths))], "RGB").astype(float)
    size = image.shape[:2]
    kind = (*NAMED_SHAPES, rng.choice(_TEMPLATE_SHAPES))[seed % 4]
    # A circle is an ellipse, so it cannot be a distractor for one.
    excluded = {kind, "circle"} if kind == "ellipse" else {kind}
    others = [name for name in (*NAMED_SHAPES, *_TEMPLATE_SHAPES) if name not in excluded]
    polygons = [_sample_polygon(name, rng) for name in (kind, *rng.choice(others, 3, False))]
    centres, radii = _sample_layout(size, rng)
    outlines = [
        centre + radius * np.exp(2j * np.pi * rng.random()) * polygon
        for centre, radius, polygon in zip(centres, radii, polygons, strict=True)
    ]

    def blend_texture(alpha: np.ndarray) -> None:
        image[:] += alpha[..., None] * (_sample_texture(photo_paths, size, rng) - image)

    for outline in outlines[1:]:
        blend_texture(draw_polygon(outline, size))
    if condition == "distorted":
        outlines[0] = _distort_outline(outlines[0] - centres[0], rng) + centres[0]
    alpha = draw_polygon(outlines[0], size)
    expected, positions = alpha > 0.5, _compute_positions(size)
    outline_pixels = positions[expected & ~ndimage.binary_erosion(expected)]
    gap_centre = rng.choice(outline_pixels)
    if condition == "erased":
        gap_radius = np.quantile(abs(outline_pixels - gap_centre), 0.25)
        near_gap = np.clip(1 + (gap_radius - abs(positions - gap_centre)) / 8, 0, 1)
        depth = ndimage.distance_transform_edt(expected)
        alpha = alpha * (1 - near_gap * np.clip(1.1 - depth / (0.5 * radii[0]), 0, 1))
    blend_texture(0.4 * alpha if condition == "faint" else alpha)
    if condition == "two parts":
        rotated = (positions - centres[0]) * np.exp(2j * np.pi * rng.random())
        blend_texture(alpha * (rotated.real > abs(rotated.imag % 16 - 8) - 4))
    if condition == "hidden":
        blob = _sample_polygon("blob", rng)
        offsets = outline_pixels - gap_centre
        blob_radii = abs(blob)[np.rint(np.angle(offsets) / (2 * np.pi) * len(blob)).astype(int)]
        scale = np.quantile(abs(offsets) / blob_radii, 0.25)
        blend_texture(draw_polygon(gap_centre + scale * blob, size))
    image = np.clip(image + rng.normal(0, 3, image.shape), 0, 255).astype(np.uint8)
    template = draw_polygon(50 + 50j + 40 * polygons[0], (100, 100)) > 0.5
    return ShapeScene(image, kind if kind in NAMED_SHAPES else template, expected)


def generate_kanizsa_square(
    side: int = 200, support_ratio: float = 0.5, degrees: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return four notched discs and their square. They draw ``support_ratio`` of its outline."""
    positions = (_compute_positions((side, side)) - (1 + 1j) * (side - 1) / 2) / (side / 4)
    positions *= np.exp(1j * np.radians(degrees))
    folded = abs(positions.real) + 1j * abs(positions.imag)
    square = np.maximum(folded.real, folded.imag) < 1
    return np.where((abs(folded - 1 - 1j) < support_ratio) & ~square, 0.0, 1.0), square


def draw_polygon(vertices: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return each pixel's coverage by a polygon whose ``vertices`` are column + 1j * row."""
    canvas = Image.new("L", (4 * size[1], 4 * size[0]))
    ImageDraw.Draw(canvas).polygon([(4 * z.real + 2, 4 * z.imag + 2) for z in vertices], 255)
    return np.asarray(canvas.reduce(4)) / 255


def _compute_positions(size: tuple[int, int]) -> np.ndarray:
    return np.arange(size[1]) + 1j * np.arange(size[0])[:, None]


def _sample_polygon(kind: str, rng: np.random.Generator) -> np.ndarray:
    match kind:
        case "circle":
            return 0.85 * _ROUND
        case "ellipse":
            return _ROUND.real + 1j * rng.uniform(0.45, 0.75) * _ROUND.imag
        case "rectangle":
            corner = np.exp(1j * np.arctan(rng.uniform(0.45, 1)))
            return np.array([corner, -corner.conjugate(), -corner, corner.conjugate()])
        case "blob":
            phases = np.exp(2j * np.pi * rng.random(3)) * [0.1, 0.17, 0.1]
            radius = 1 + (_ROUND[:, None] ** [2, 3, 5] @ phases).real
            return _ROUND * radius / radius.max()
        case _:
            return _POLYGONS[kind]


def _distort_outline(vertices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the distance from the origin smoothly, by up to 8%."""
    steps = np.linspace(0, len(vertices), 200)
    points = np.interp(steps, np.arange(len(vertices)), vertices, period=len(vertices))
    waves = np.cos(np.angle(points)[:, None] * [3, 5] + rng.uniform(0, 2 * np.pi, 2))
    return points * (1 + waves @ [0.05, 0.03])


def _sample_layout(
    size: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres and radii of four disjoint discs inside the frame."""
    while True:
        radii = rng.uniform(0.09, 0.22, 4) * min(size)
        rows, columns = (rng.uniform(radii + 4, length - radii - 4) for length in size)
        centres = columns + 1j * rows
        gaps = abs(centres - centres[:, None]) - radii - radii[:, None]
        if gaps[np.triu_indices(4, 1)].min() > 4:
            return centres, radii


def _sample_texture(
    photo_paths: Sequence[Path], size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Return another photo, or a random colour with stripes or with smoothed noise."""
    kind = rng.integers(3)
    if kind == 0:
        photo = Image.open(photo_paths[rng.integers(len(photo_paths))]).convert("RGB")
        return np.asarray(photo.resize(size[::-1]), float)
    if kind == 1:
        wave_vector = np.exp(2j * np.pi * rng.random()) * 2 * np.pi / rng.uniform(5, 14)
        pattern = np.sin((_compute_positions(size) * wave_vector).real)
    else:
        pattern = ndimage.gaussian_filter(rng.normal(size=size), rng.uniform(0.7, 3))
    return rng.uniform(30, 225, 3) + rng.uniform(10, 35) * (pattern / pattern.std())[..., None]


def generate_plate(
    row_count: int, column_count: int, pitch: int, is_filled: bool, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of wells, as rings or filled to random levels, and their labels."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((row_count * pitch, column_count * pitch))
    distance = np.hypot(rows % pitch - pitch / 2, columns % pitch - pitch / 2)
    well = rows // pitch * column_count + columns // pitch
    labels = np.where(distance < 0.4 * pitch, well + 1, 0)
    levels = np.append(0.8, rng.uniform(0.3, 0.7, well.max() + 1))
    image = levels[labels] if is_filled else np.where(abs(distance - 0.4 * pitch + 1) < 1, 0.3, 0.8)
    image = ndimage.gaussian_filter(np.pad(image, pitch // 2, constant_values=0.8), 0.6)
    return image + rng.normal(0, 0.02, image.shape), np.pad(labels, pitch // 2)
