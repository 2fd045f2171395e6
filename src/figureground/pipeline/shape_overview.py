"""Render the overview of ``Shapes``: each instance outlined, with its label and score."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from figureground.imaging.resize import resize_nearest
from figureground.pipeline.shapes import Shapes
from figureground.runtime.arrays import Array

_OUTLINE_COLOUR = 255, 200, 0
_MIN_DISPLAY_SIZE, _FONT_SIZE = 600, 13


def render_shape_overview(shapes: Shapes) -> Array:
    """Return the preview, darkened outside the instances. Small instances show no score."""
    zoom = -(-_MIN_DISPLAY_SIZE // max(shapes.preview.shape[:2]))
    photo = shapes.preview.repeat(zoom, axis=0).repeat(zoom, axis=1)
    labels = resize_nearest(shapes.labels, photo.shape[:2])
    photo[labels == 0] //= 2
    photo[ndimage.morphological_gradient(labels, 3) > 0] = _OUTLINE_COLOUR
    canvas, font = Image.fromarray(photo), ImageFont.load_default(_FONT_SIZE)
    draw, scale = ImageDraw.Draw(canvas), len(photo) / len(shapes.labels)
    for index, (row, column, width, height, _) in enumerate(scale * (shapes.outlines + 0.5)):
        text = str(index + 1)
        if min(width, height) > 3 * _FONT_SIZE:
            text += f"\n{shapes.scores[index]:.2f}"
        draw.text((column, row), text, "white", font, "mm", stroke_width=2, stroke_fill="black")
    return np.asarray(canvas)
