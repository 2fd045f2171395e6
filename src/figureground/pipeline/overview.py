"""Render overview.png. This uses Pillow, which imports much faster than Matplotlib."""

from typing import Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from figureground.imaging.resize import get_middle_slice, resize_nearest
from figureground.runtime.arrays import Array, map_labels_to_values
from figureground.runtime.formatting import format_count
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.spectral.pairs import sum_by_group

_BACKGROUND_COLOUR, _TEXT_COLOUR = (250, 250, 248), (45, 45, 50)
_DEPTH_COLOURS = np.array(
    [(28, 34, 72), (52, 96, 150), (70, 168, 160), (236, 196, 96), (255, 244, 214)]
)
#: Added to grey values of at most 95, so the sum fits in uint8.
_OBJECT_TINTS = np.array(
    [(160, 90, 0), (0, 90, 160), (0, 135, 70), (155, 40, 95), (150, 140, 10), (95, 55, 160),
     (10, 145, 150), (160, 35, 15), (85, 145, 20), (140, 100, 130)], np.uint8
)  # fmt: skip
_MARGIN, _TITLE_HEIGHT, _MIN_DISPLAY_SIZE = 10, 28, 320


class OverviewSource(Protocol):
    """The fields of ``Scene`` that are rendered. ``Scene`` imports this module."""

    @property
    def atoms(self) -> Array: ...
    @property
    def atom_labels(self) -> Array: ...
    @property
    def atom_objects(self) -> Array: ...
    @property
    def atom_figure(self) -> Array: ...
    @property
    def atom_layers(self) -> Array: ...
    @property
    def atom_phase(self) -> Array: ...
    @property
    def confidence(self) -> float: ...
    @property
    def preview(self) -> Array: ...


def render_overview(scene: OverviewSource) -> Array:
    """Return an RGB grid of six panels: image, subject, objects, segments, depth and layers."""
    photo, superpixels = _upscale_preview(scene)
    adjacency = RegionAdjacency(superpixels)

    def draw_outlines(panel: Array, groups: Array, colour: tuple[int, ...]) -> Array:
        is_outline = np.not_equal(*groups[adjacency.pairs.T])[adjacency.border]
        panel[np.unravel_index(adjacency.before[is_outline], superpixels.shape)] = colour
        return panel

    _, segment_indices = np.unique(scene.atom_labels, return_inverse=True)
    with_ones = np.dstack([photo, np.ones(superpixels.shape, np.float32)])
    sums = sum_by_group(
        map_labels_to_values(segment_indices, superpixels, -1),
        with_ones,
        int(segment_indices.max()) + 1,
    )
    colours = (sums[:, :3] / sums[:, 3:].clip(1)).astype(np.uint8)
    grey = np.asarray(Image.fromarray(photo).convert("L"))[..., None] // 8 * 3
    objects = scene.atom_objects
    tints = np.where(
        objects[:, None] > 0, _OBJECT_TINTS[(objects - 1) % len(_OBJECT_TINTS)], np.uint8(20)
    )
    subject_title = "Subject" if scene.atom_figure.any() else "No subject"
    confidence_suffix = "" if np.isnan(scene.confidence) else f", confidence {scene.confidence:.2f}"
    layers = map_labels_to_values(map_depth_to_colours(scene.atom_layers), superpixels)
    panels = {
        "Image": photo,
        subject_title + confidence_suffix: np.where(
            map_labels_to_values(scene.atom_figure, superpixels)[..., None], photo, grey // 4 + 222
        ),
        format_count(int(objects.max()), "object"): draw_outlines(
            grey + map_labels_to_values(tints, superpixels), objects, _BACKGROUND_COLOUR
        ),
        format_count(len(colours), "segment"): draw_outlines(
            map_labels_to_values(colours[segment_indices], superpixels),
            segment_indices,
            _BACKGROUND_COLOUR,
        ),
        "Depth: lighter is nearer": map_labels_to_values(
            map_depth_to_colours(scene.atom_phase), superpixels
        ),
        format_count(len(np.unique(scene.atom_layers)), "layer"): draw_outlines(
            layers, objects, _TEXT_COLOUR
        ),
    }
    for panel in panels.values():
        panel[superpixels < 0] = _BACKGROUND_COLOUR
    return _compose_panels(panels)


def _upscale_preview(scene: OverviewSource) -> tuple[Array, Array]:
    """Return the preview at display size, and the superpixel map at the same size."""
    zoom = -(-_MIN_DISPLAY_SIZE // max(scene.preview.shape[:2]))
    photo = scene.preview.repeat(zoom, axis=0).repeat(zoom, axis=1)
    return photo, resize_nearest(get_middle_slice(scene.atoms), photo.shape[:2])


def map_depth_to_colours(depth: Array) -> Array:
    """Map the range of ``depth`` to RGB, from dark blue (minimum) to cream (maximum)."""
    position = (depth - depth.min()) / (np.ptp(depth) or 1) * (len(_DEPTH_COLOURS) - 1)
    stops = np.arange(len(_DEPTH_COLOURS))
    channels = [np.interp(position, stops, channel) for channel in _DEPTH_COLOURS.T]
    return np.stack(channels, -1).astype(np.uint8)


def _compose_panels(panels: dict[str, Array]) -> Array:
    height, width = next(iter(panels.values())).shape[:2]
    column_width, row_height = max(width, 190) + _MARGIN, height + _TITLE_HEIGHT
    canvas = Image.new(
        "RGB", (3 * column_width + _MARGIN, 2 * row_height + _MARGIN), _BACKGROUND_COLOUR
    )
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(15)
    for index, (title, panel) in enumerate(panels.items()):
        left, top = _MARGIN + index % 3 * column_width, index // 3 * row_height + _TITLE_HEIGHT
        draw.text((left, top - 21), title, _TEXT_COLOUR, font)
        canvas.paste(Image.fromarray(panel), (left, top))
    return np.asarray(canvas)
