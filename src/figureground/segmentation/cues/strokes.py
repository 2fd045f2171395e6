"""The figure of a drawing with strokes, which are too thin for the contour network to outline."""

import numpy as np

from figureground.imaging.ink import Ink, find_ink
from figureground.imaging.normalize import NormalizedImage
from figureground.runtime.arrays import Array
from figureground.segmentation.evidence import BoundaryMap, Evidence

_FIGURE_LOGIT = 25.0
#: The cue applies if strokes make up this fraction of the ink's outline.
_MIN_STROKE_FRACTION = 0.3
#: An enclosed area is a surface if this fraction of its outline has the exterior beyond it.
_MIN_EXTERIOR_FRACTION = 0.02
_MIN_HUE_SIMILARITY = 0.97
_NEIGHBOUR_SLICES = (np.s_[..., :-1, :], np.s_[..., 1:, :]), (np.s_[..., :-1], np.s_[..., 1:])


def compute_stroke_evidence(image: NormalizedImage) -> Evidence:
    """Make the ink and the surfaces that it outlines the figure, and each stroke one segment."""
    if image.has_transparency or not (ink := find_ink(image.to_float())):
        return Evidence()
    outline = ink.mask & _dilate_mask(~ink.mask)
    if (outline & ink.strokes).sum() <= _MIN_STROKE_FRACTION * outline.sum():
        return Evidence()
    hue = ink.deviation / (np.linalg.norm(ink.deviation, axis=0) + 1e-6)
    repulsion, attraction = np.zeros((2, 2, *image.shape), np.float32)
    for axis, (before, after) in enumerate(_NEIGHBOUR_SLICES):
        is_similar = (hue[before] * hue[after]).sum(axis=0) > _MIN_HUE_SIMILARITY
        is_one_stroke = ink.strokes[before] & ink.strokes[after] & is_similar
        repulsion[axis][before] = ink.mask[before] != ink.mask[after]
        attraction[axis][before] = is_one_stroke | ~(ink.mask[before] | ink.mask[after])
    figure = ink.mask | _find_outlined_surfaces(ink)
    return Evidence(
        boundaries=(
            # These add about 40 to the logit of the ink's outline, and -20 within a stroke.
            BoundaryMap(repulsion, power=60, barrier_threshold=1),
            BoundaryMap(1 - attraction, power=3, floor=1e-3),
        ),
        figure=(np.where(figure, np.float32(_FIGURE_LOGIT), np.float32(-_FIGURE_LOGIT)),),
    )


def _find_outlined_surfaces(ink: Ink) -> Array:
    """Return the paper-coloured parts of outlined figures, such as a white shirt, but no holes.

    An outline separates two surfaces. So an enclosed area is a surface if only a stroke separates
    it from the exterior, or if it carries a mark, as an eye does. This holds only where strokes are
    outlines, which is evident from a fill that they enclose; a signature's loops are holes.
    """
    from scipy import ndimage

    pieces = ndimage.label(ink.mask, np.ones((3, 3)))[0]
    areas, area_count = ndimage.label(~ink.mask)
    is_exterior = np.zeros(area_count + 1, bool)
    is_exterior[np.r_[areas[[0, -1]].ravel(), areas[:, [0, -1]].ravel()]] = True
    is_exterior[0] = False
    is_cartoon = _find_outlined_pieces(ink, pieces)
    if not is_cartoon.any():
        return np.zeros_like(ink.mask)

    def count_area_pixels(is_selected: Array) -> Array:
        return np.bincount(areas[is_selected], minlength=area_count + 1)

    border = _dilate_mask(ink.mask)
    outlined = _dilate_mask(ink.strokes & is_cartoon[pieces])
    is_near_exterior = ndimage.distance_transform_edt(~is_exterior[areas]) <= ink.max_stroke_width
    length = count_area_pixels(border)
    is_surface = count_area_pixels(outlined & is_near_exterior) > _MIN_EXTERIOR_FRACTION * length
    is_surface |= count_area_pixels(_dilate_mask(ink.mask & ~is_cartoon[pieces])) > 0
    is_surface &= (count_area_pixels(outlined) > 0.3 * length) & ~is_exterior
    return np.asarray(is_surface[areas] & ~ink.mask)


def _find_outlined_pieces(ink: Ink, pieces: Array) -> Array:
    """Return, by label of ``pieces``, whether it has a fill that strokes mostly surround."""
    from scipy import ndimage

    # The opening removes the blurred rims of strokes, which are not ridges.
    is_fill = ndimage.grey_opening(ink.mask & ~ink.strokes, 3)
    fills, fill_count = ndimage.label(is_fill)
    stroke_contact, paper_contact = (
        np.bincount(fills[_dilate_mask(neighbours)], minlength=fill_count + 1)
        for neighbours in (ink.strokes, ~ink.mask)
    )
    is_outlined = stroke_contact > 2 * paper_contact + 3 * ink.max_stroke_width
    return np.bincount(pieces[is_outlined[fills] & is_fill], minlength=pieces.max() + 1) > 0


def _dilate_mask(mask: Array) -> Array:
    """Add the four neighbours of each pixel."""
    padded = np.pad(mask, 1)
    return np.asarray(
        mask | padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]
    )
