"""Generated drawings: shapes, cartoons, logos, handwriting, documents, charts and patterns."""

from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.scenes import generate_overlapping_shapes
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
from training.routing.effects import (
    add_noise,
    compute_radius,
    frame_image,
    sample_shape,
    shade_image,
    zoom_image,
)

_FONT_NAMES = (
    *("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSerif-BoldItalic", "DejaVuSansMono"),
    *("STIXGeneral", "STIXGeneralItalic", "STIXGeneralBol"),
)
_LETTERS = list("eeeeetttaaaooiinnsshhrrdlcumwfgypbvkTAISWRGO0123       ")


def generate_drawing(silhouette: np.ndarray, rng: Rng) -> np.ndarray:
    """Return a digital or scanned drawing. ``silhouette`` is a 0/1 mask that it may use."""
    shape = sample_shape(rng)
    paper = (
        rng.uniform(225, 255) + rng.normal(0, 4, 3) if rng.random() < 0.5 else sample_colour(rng)
    )
    canvas = np.uint8(fill_colour(shape, paper.clip(0, 255)))
    kind = rng.choice(list(_KINDS), p=[weight for weight, _ in _KINDS.values()])
    for draw in _KINDS[kind][1]:
        draw(canvas, paper, rng)
    if kind == "silhouette":
        _draw_silhouette(canvas, paper, silhouette, rng)
    image = np.float32(canvas)
    if rng.random() < 0.05:  # pixel art
        zoom = rng.integers(3, 12)
        image = zoom_image(image, 1 / zoom).repeat(zoom, axis=0).repeat(zoom, axis=1)
    if rng.random() < 0.55:
        image = blur_image(image, rng.uniform(0.3, 1.2))
    if rng.random() < (0.5 if kind in ("handwriting", "document") else 0.12):  # a scan
        image = add_noise(shade_image(image, rng.uniform(0, 0.4), rng), rng.uniform(1, 5), rng)
    if kind == "shapes" and rng.random() < 0.5:
        image = add_noise(image, np.ptp(image) * sample_log_uniform(0.005, 0.25, rng), rng)
    return image


def generate_overlaps(rng: Rng) -> np.ndarray:
    """Return a few overlapping shapes: grey and noisy, or filled with colour gradients."""
    # The tests and benchmarks use seeds below 1000.
    grey, labels = generate_overlapping_shapes(int(rng.integers(1000, 10**9)), grazing=True)
    if rng.random() < 0.65:
        return cv2.merge([np.float32(255 * grey)] * 3)
    y, x = np.indices(labels.shape)[..., None] / len(labels) - 0.5
    colours, slopes = (
        np.array([sample_colour(rng) for _ in range(6)]),
        rng.normal(0, 150, (2, 6, 3)),
    )
    slopes[:, 0] *= rng.choice([0, 0.2])
    image = colours[labels] + y * slopes[0, labels] + x * slopes[1, labels]
    return zoom_image(np.float32(image.clip(0, 255)), rng.uniform(0.8, 1.5))


def _sample_ink(paper: np.ndarray, rng: Rng) -> list[float]:
    """Return a colour whose luminance differs visibly from that of ``paper``."""
    while abs(((colour := sample_colour(rng)) - paper) @ (0.3, 0.59, 0.11)) < 35:
        pass
    return colour.tolist()


def _sample_outline(shape: Shape, radius: float, spread: float, rng: Rng) -> np.ndarray:
    """Return (x, y) vertices of a disc, a box or a blob."""
    angles = np.linspace(0, 2 * np.pi, 64)
    vertices = (
        np.column_stack([np.cos(angles), np.sin(angles)]),
        np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * rng.uniform(0.3, 1, 2),
        sample_polygon(rng),
    )[rng.choice(3, p=[0.3, 0.25, 0.45])]
    centre = (0.5 + rng.uniform(-spread, spread, 2)) * shape[::-1]
    return np.int32(vertices * radius * min(shape) + centre)


def _draw_shapes(canvas: np.ndarray, paper: np.ndarray, rng: Rng) -> None:
    """Draw a few flat shapes, sometimes of one colour, with holes, or on a second background."""
    colour, is_monochrome = _sample_ink(paper, rng), rng.random() < 0.3
    line_type, shape = rng.choice([cv2.LINE_8, cv2.LINE_AA]), canvas.shape[:2]
    if rng.random() < 0.12:
        cv2.fillPoly(canvas, [_sample_outline(shape, 0.8, 0.6, rng)], _sample_ink(paper, rng))
    radius = rng.uniform(0.08, 0.35) if rng.random() < 0.85 else rng.uniform(0.015, 0.08)
    for _ in range(rng.integers(1, 5 if is_monochrome else 12)):
        outline = _sample_outline(shape, radius * rng.uniform(0.5, 1.2), 0.36, rng)
        fill = colour if is_monochrome else _sample_ink(paper, rng)
        cv2.fillPoly(canvas, [outline], fill, line_type)
        if rng.random() < 0.12:
            hole = outline + (outline.mean(axis=0) - outline) * rng.uniform(0.15, 0.6)
            cv2.fillPoly(canvas, [np.int32(hole)], paper.tolist(), line_type)


def _draw_cartoon(canvas: np.ndarray, paper: np.ndarray, rng: Rng) -> None:
    """Draw a cluster of outlined parts, from large to small. Line art has no fill colours."""
    ink, width, shape = _sample_ink(paper, rng), int(rng.integers(0, 6)), canvas.shape[:2]
    palette = [paper.tolist()] + [
        _sample_ink(paper, rng) for _ in range(rng.integers(not width, 7))
    ]
    spread = rng.uniform(0.15, 0.42)
    for radius in np.sort(np.exp(rng.uniform(-3.7, -1.3, rng.integers(6, 30))))[::-1]:
        outline = _sample_outline(shape, radius, spread, rng)
        cv2.fillPoly(canvas, [outline], palette[rng.integers(len(palette))], cv2.LINE_AA)
        if width:
            cv2.polylines(canvas, [outline], True, ink, width, cv2.LINE_AA)


def _draw_silhouette(canvas: np.ndarray, paper: np.ndarray, mask: np.ndarray, rng: Rng) -> None:
    shape = canvas.shape[:2]
    mask = cv2.resize(np.uint8(255 * mask), shape[::-1]) > 127
    parts = np.zeros_like(canvas) + np.uint8(_sample_ink(paper, rng))
    if rng.random() < 0.6:
        _draw_cartoon(parts, parts[0, 0].astype(float), rng)
    canvas[mask] = parts[mask]
    if rng.random() < 0.4:
        contours = cv2.findContours(np.uint8(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.polylines(canvas, contours, True, _sample_ink(paper, rng), int(rng.integers(1, 5)))


def _draw_handwriting(canvas: np.ndarray, paper: np.ndarray, rng: Rng) -> None:
    """Draw lines of looping strokes."""
    (height, width), ink = canvas.shape[:2], _sample_ink(paper, rng)
    line_count, thickness = rng.choice([1, 1, 1, 2, 4, 8]), int(rng.integers(1, 5))
    for line in range(line_count):
        start, stop = rng.uniform(0.03, 0.3), rng.uniform(0.6, 0.97)
        angle = np.linspace(0, 2 * np.pi * rng.uniform(2, 9) * line_count**0.6, 500)
        jitter = rng.choice([0.05, 0.6]) * generate_noise((500, 2), 500 / angle[-1] * 2, rng)[:, 0]
        size = height / line_count * rng.uniform(0.1, 0.28)
        x = np.linspace(start, stop, 500) * width + rng.uniform(0.2, 0.9) * size * np.cos(angle)
        y = (line + 0.5) * height / line_count + size * (1 + jitter) * np.sin(angle + jitter)
        strokes = np.array_split(np.int32(16 * np.column_stack([x, y])), rng.integers(1, 6))
        cv2.polylines(
            canvas, [stroke[20:] for stroke in strokes], False, ink, thickness, cv2.LINE_AA, 4
        )


@cache
def _load_font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"{name}.ttf"), size)


def _draw_text(
    canvas: np.ndarray, ink: list[float], size: float, rows: list[float], rng: Rng
) -> None:
    """Draw one line of random words at each of ``rows``, as shifts of one rendered line."""
    font, width = _load_font(rng.choice(_FONT_NAMES), max(7, round(size))), canvas.shape[1]
    strip = Image.new("L", (2 * width, round(1.3 * font.size)))
    text = "".join(rng.choice(_LETTERS, int(4 * width / font.size) + 2))
    ImageDraw.Draw(strip).text((0, 0), text, 255, font)
    alpha, margin = np.zeros(canvas.shape[:2], np.float32), int(width * rng.uniform(0.02, 0.2))
    for row in map(int, rows):
        target = alpha[
            row : row + strip.height, margin : int(width * (1 - rng.random() ** 3 / 2)) - margin
        ]
        target[:] = (
            np.asarray(strip)[: len(target), rng.integers(width) :][:, : target.shape[1]] / 255
        )
    canvas[:] = composite_over(fill_colour(alpha.shape, ink), alpha, np.float32(canvas))


def _draw_document(canvas: np.ndarray, paper: np.ndarray, rng: Rng) -> None:
    size, height = sample_log_uniform(7, 30, rng), len(canvas)
    rows = np.arange(height * 0.05, height * rng.uniform(0.5, 0.95), size * rng.uniform(1.3, 2))
    _draw_text(canvas, _sample_ink(paper, rng), size, list(rows), rng)


def _draw_wordmark(canvas: np.ndarray, paper: np.ndarray, rng: Rng) -> None:
    size, row = len(canvas) * rng.uniform(0.06, 0.4), len(canvas) * rng.uniform(0.2, 0.6)
    _draw_text(canvas, _sample_ink(paper, rng), size, [row], rng)


def _draw_chart(canvas: np.ndarray, paper: np.ndarray, rng: Rng) -> None:
    """Draw axes with bars, curves or a diagram of linked nodes."""
    size, ink = np.array(canvas.shape[1::-1]), _sample_ink(paper, rng)
    cv2.rectangle(canvas, np.int32(size * 0.1), np.int32(size * 0.88), ink)
    for _ in range(rng.integers(1, 4)):
        count, colour, style = rng.integers(4, 30), _sample_ink(paper, rng), rng.integers(3)
        values = 0.5 + 0.08 * rng.normal(size=count).cumsum().clip(-4, 4)
        points = np.int32(size * np.column_stack([np.linspace(0.14, 0.82, count), values]))
        if style:
            cv2.polylines(canvas, [points], False, colour, int(rng.integers(1, 3)), cv2.LINE_AA)
        for point in points:
            if style == 0:
                corner = np.int32((point[0] + 0.5 * size[0] / count, 0.88 * size[1]))
                cv2.rectangle(canvas, point, corner, colour, -1)
            elif style == 1:
                cv2.circle(canvas, point, 3, colour, -1, cv2.LINE_AA)
    _draw_text(canvas, ink, 10, [0.02 * size[1], 0.9 * size[1]], rng)


def _draw_pattern(canvas: np.ndarray, paper: np.ndarray, rng: Rng) -> None:
    """Draw a checkerboard, a grid, stripes or a random block code."""
    y, x = np.int32(np.indices(canvas.shape[:2]) / sample_log_uniform(2, 20, rng)) + rng.integers(5)
    patterns = (
        lambda: (y // 5 + x // 5) % 2 == 0,
        lambda: (y % 5 == 0) | (x % 5 == 0),
        lambda: (x, y, x + y)[rng.integers(3)] % 8 < 4,
        lambda: (rng.random((y.max() + 1, x.max() + 1)) < 0.5)[y // 2, x // 2],
    )
    canvas[patterns[rng.integers(4)]()] = _sample_ink(paper, rng)


def generate_mark(rng: Rng) -> np.ndarray:
    """Return one small mark in noise, which must not be classified as blank."""
    shape, paper = sample_shape(rng), sample_colour(rng)
    canvas, ink = np.uint8(fill_colour(shape, paper)), _sample_ink(paper, rng)
    outline = _sample_outline(shape, rng.uniform(4, 12) / min(shape), 0.42, rng)
    image = np.float32(cv2.fillPoly(canvas, [outline], ink))
    return add_noise(image, abs(np.mean(ink - paper)) * rng.uniform(0.01, 0.15), rng)


def generate_panel(rng: Rng) -> np.ndarray:
    """Return a large flat box or disc. Unlike a padded blank, its surround is equally noisy."""
    shape, paper = np.int32(sample_shape(rng)) // rng.choice([1, 2, 4]), sample_colour(rng)
    image, ink = fill_colour(shape, paper), _sample_ink(paper, rng)
    if rng.random() < 0.2:
        image[compute_radius(shape, rng) < rng.uniform(0.7, 1.1)] = ink
    else:
        margins = rng.uniform(0.03, 0.4, 2) * np.ones((2, 1))
        if rng.random() < 0.5:
            margins = rng.uniform(0.05, 0.5, (2, 2)) * rng.permutation(
                np.arange(4) <= rng.integers(4)
            ).reshape(2, 2)
        (top, left), (bottom, right) = np.int32(margins * shape)
        image[top : shape[0] - bottom, left : shape[1] - right] = ink
    return add_noise(image, np.ptp(image) * rng.choice([0, 0, 0.1]) * rng.random(), rng)


def generate_blank(rng: Rng) -> np.ndarray:
    """Return a wall, a sheet of paper or an empty field: illumination and noise alone."""
    image = fill_colour(sample_shape(rng), sample_colour(rng).clip(8, 250))
    if rng.random() < 0.7:
        image = shade_image(image, sample_log_uniform(0.01, 0.7, rng), rng)
    if rng.random() < 0.12:
        image = zoom_image(image, rng.uniform(2, 4))
    if rng.random() < 0.75:
        image = add_noise(image, sigma := sample_log_uniform(0.3, 25, rng), rng)
        if sigma > 3:  # only its noise distinguishes a padded field from a drawn rectangle
            image = frame_image(image, rng)
    if rng.random() < 0.06:  # hot pixels
        image[tuple(rng.integers(image.shape[:2], size=(rng.integers(1, 20), 2)).T)] = 255
    return image


#: Each kind's probability, and the functions that draw it.
_KINDS = {
    "shapes": (0.32, [_draw_shapes]),
    "cartoon": (0.15, [_draw_cartoon]),
    "silhouette": (0.1, []),
    "logo": (0.08, [_draw_shapes, _draw_wordmark]),
    "wordmark": (0.05, [_draw_wordmark]),
    "handwriting": (0.11, [_draw_handwriting]),
    "document": (0.09, [_draw_document]),
    "chart": (0.05, [_draw_chart]),
    "pattern": (0.05, [_draw_pattern]),
}
