"""Baselines for shape selection. They get the hierarchy and the edgels that the product uses."""

import itertools

import numpy as np

from figureground.segmentation.shapes.coupled_cut import render_depth
from figureground.segmentation.shapes.poses import Poses
from figureground.segmentation.shapes.proposals import compute_region_moments, fit_moments
from figureground.segmentation.shapes.search import TemplateSearch

#: Unlike the product, the baselines are told the range of the generated shapes' radii, in pixels.
_RADII = np.geomspace(16, 66, 14)
_CELL_SIDE, _BIN_COUNT, _MAX_EDGEL_COUNT = 4, 12, 3000


def render_pose(search: TemplateSearch, pose: Poses) -> np.ndarray:
    """Return the mask of the placed template."""
    mask = np.zeros(search.superpixels.regions.shape, bool)
    window, depth = render_depth(pose, search.template, mask.shape, 0)
    mask[window] = depth > 0
    return mask


def select_by_region_scoring(search: TemplateSearch) -> np.ndarray:
    """Return the hierarchy's region that has the best IoU with the template fitted to it."""
    superpixels, template = search.superpixels, search.template
    grid = np.add.outer(*np.outer([1, 1j], np.linspace(-2, 2, 48))).ravel()
    interior = grid[template.compute_depth(grid) > 0]
    superpixel_map, areas = np.pad(superpixels.regions, 1, constant_values=-1), set()
    best_overlap, best_members = 0, np.zeros(superpixels.count, bool)
    for cut in search.cuts:
        for region, moments in enumerate(compute_region_moments(superpixels, cut)):
            if moments[0] in areas or not _RADII[0] - 3 < np.sqrt(moments[0] / np.pi) < _RADII[-1]:
                continue
            areas.add(moments[0])
            points = fit_moments(moments[None], template).transform_points(interior) + 1.5 + 1.5j
            coordinates = points.imag.astype(int), points.real.astype(int)
            pixel_index = np.ravel_multi_index(coordinates, superpixel_map.shape, mode="clip")
            is_member = np.append(cut == region, False)
            # The two areas are equal, so the IoU increases with this fraction.
            overlap = is_member[superpixel_map.take(pixel_index)].mean(axis=1).max()
            if overlap > best_overlap:
                best_overlap, best_members = overlap, is_member
    return best_members[superpixels.regions]


def select_by_hough_transform(search: TemplateSearch) -> np.ndarray:
    """Return the template at the peak of Ballard's generalized Hough transform.

    Oriented edgels vote for the centre, for each radius, rotation and aspect ratio.
    """
    template, edgels = search.template.subsample_outline(32), search.matcher.edgels
    rows = np.flatnonzero(edgels.strength > 0.3)
    rows = rows[:: len(rows) // _MAX_EDGEL_COUNT + 1]
    edgel_bins = _quantize_angles(edgels.normal[rows])
    rows_by_bin = [rows[edgel_bins == index] for index in range(_BIN_COUNT)]
    max_degrees = {"circle": 1, "ellipse": 180, "rectangle": 180, None: 360}[template.name]
    aspects = (1, 0.8, 0.63, 0.5) if template.is_stretchable else (1,)
    margin = 3 * _RADII[-1] * (1 + 1j)
    width = int(search.matcher.shape[1] + 2 * margin.real) // _CELL_SIDE + 1
    best_score, best_pose = -1, None
    for degrees, aspect in itertools.product(range(0, max_degrees, 12), aspects):
        axis = np.exp(1j * np.radians(degrees)) / np.sqrt(aspect)
        unit = Poses(np.zeros(1), np.array([axis]), np.array([aspect], float))
        voters = [
            rows_by_bin[i] for i in _quantize_angles(unit.transform_normals(template.normals)[0])
        ]
        offsets = unit.transform_points(template.points)[0].repeat(list(map(len, voters)))
        position, strength = (values[np.concatenate(voters)] for values in edgels[::2])
        for radius in _RADII:
            cells = (position + margin - radius * offsets) / _CELL_SIDE
            votes = np.bincount(
                cells.imag.astype(int) * width + cells.real.astype(int), strength, 1
            )
            if (score := votes.max() * radius / (radius + 8)) > best_score:
                row, column = divmod(votes.argmax(), width)
                centre = complex(column + 0.5, row + 0.5) * _CELL_SIDE - margin
                best_score, best_pose = (
                    score,
                    Poses(unit.centre + centre, radius * unit.axis, unit.aspect),
                )
    return render_pose(search, best_pose)


def _quantize_angles(normals: np.ndarray) -> np.ndarray:
    return np.rint(np.angle(normals) / np.pi * _BIN_COUNT).astype(int) % _BIN_COUNT
