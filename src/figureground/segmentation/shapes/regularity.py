"""Selection without a template: the foreground's regions, ranked by the coupled graphs."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.spatial import KDTree

from figureground.runtime.arrays import Array
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.analysis import Analysis
from figureground.segmentation.shapes.contours import extract_border_edgels
from figureground.segmentation.shapes.instance import Instance
from figureground.segmentation.strength import DEFAULT_HEIGHT
from figureground.spectral.connectivity import label_components
from figureground.spectral.edgels import build_incidence
from figureground.spectral.matrices import Sparse
from figureground.spectral.pairs import average_by_group, build_pair_matrix

#: The colour distance, as a fraction of the image's range, at which a border's contrast is half.
_HALF_CONTRAST = 0.1
#: Edgels are linked within this fraction of the image's side, and within at least this many pixels.
_RELATIVE_LINK_RADIUS, _MIN_LINK_RADIUS = 0.04, 4
#: The standard deviation of 2 - cos 2b_i - cos 2b_j in the report's B.
_COLLINEARITY_SIGMA = 0.15


def rank_regular_regions(
    analysis: Analysis, t: float, orientation: float | None, prefer_subject: bool
) -> Iterator[Instance]:
    """Yield disjoint segments, objects and connected groups of objects, by descending score.

    The score is (1 - t) contrast + t continuity along the outline. If ``prefer_subject``, it is
    multiplied by the IoU with the figure. ``orientation`` is in radians.
    """
    superpixels, tree = analysis.embedded.superpixels, analysis.tree
    objects = analysis.foreground.objects
    # No default segment crosses the outline of an object.
    segment = tree.cut(tree.count_regions_above(DEFAULT_HEIGHT))
    segments = superpixels.merge_regions(segment)
    if not len(segments.pairs):
        return
    segment_object = np.zeros(segments.count, int)
    segment_object[segment] = objects.labels
    is_figure = objects.is_figure[segment_object]
    candidates = _list_candidates(segments, segment_object, is_figure)

    colours = average_by_group(segment, analysis.embedded.colours, superpixels.size)
    distance = np.sqrt((np.subtract(*colours[segments.pairs.T]) ** 2).mean(axis=1))
    contrast = distance / (distance + _HALF_CONTRAST)
    differences = build_incidence(segments.pairs, segments.count) @ candidates.T
    length = segments.sum_by_border()
    scores = (1 - t) * (length * contrast @ abs(differences)) / (length @ abs(differences)).clip(1)
    scores += t * _compute_continuity(segments, candidates, orientation)
    if prefer_subject:
        figure_size = segments.size * is_figure
        union = candidates @ (segments.size - figure_size) + figure_size.sum()
        scores *= (candidates @ (figure_size + 0.05 * segments.size)) / (1.05 * union.clip(1))

    is_taken, (centroids, starts, stops) = np.zeros(segments.count, bool), segments.extents
    for row in np.argsort(-scores, kind="stable"):
        members = candidates.indices[candidates.indptr[row] : candidates.indptr[row + 1]]
        if scores[row] > 0 and not is_taken[members].any():
            is_taken[members] = True
            rows, columns = map(
                slice, starts[members].min(axis=0), stops[members].max(axis=0), strict=True
            )
            mask = np.isin(segments.regions[rows, columns], members)
            y, x = np.average(centroids[members], axis=0, weights=segments.size[members])
            size = complex(*mask.shape[::-1])
            yield Instance(float(scores[row]), (rows, columns), mask, complex(x, y), size)


def _list_candidates(segments: RegionAdjacency, segment_object: Array, is_figure: Array) -> Sparse:
    """Return a (candidates, segments) indicator matrix. Only segments of objects are members."""
    members = np.flatnonzero(segment_object)
    groupings = [np.arange(segments.count), segment_object]
    for is_included in (is_figure, segment_object > 0):
        pairs = segments.pairs[is_included[segments.pairs].all(axis=1)]
        groupings.append(label_components(pairs, segments.count))
    shape, ones = (segments.count + 1, segments.count), np.ones(len(members))
    return vstack(
        [csr_array((ones, (groups[members], members)), shape) for groups in groupings], "csr"
    )


def _compute_continuity(
    segments: RegionAdjacency, candidates: Sparse, orientation: float | None
) -> Array:
    """Return x'H'BHx for each candidate x, relative to its value if all links were collinear."""
    edgels = extract_border_edgels(segments, np.ones(len(segments.pairs)), 1)[1]
    radius = max(_RELATIVE_LINK_RADIUS * np.sqrt(segments.regions.size), _MIN_LINK_RADIUS)
    # Subsampling bounds the number of links of an edgel.
    is_kept = np.random.default_rng(0).random(len(edgels.position)) < 2 * _MIN_LINK_RADIUS / radius
    position, normal = edgels.position[is_kept], edgels.normal[is_kept]
    normal *= np.sign(np.where(segments.axis[is_kept], normal.real, normal.imag))
    links = KDTree(position[:, None].view(float)).query_pairs(radius, output_type="ndarray")
    chord, normals = np.subtract(*position[links.T]), normal[links.T]
    misalignment = 2 + np.cos(2 * np.angle(normals * chord.conj())).sum(axis=0)
    continuity = np.exp(-((misalignment / _COLLINEARITY_SIGMA) ** 2) / 2)
    if orientation is not None:
        continuity *= (normals * np.exp(1j * orientation)).imag.prod(axis=0) ** 2
    # The sign relates the directions in which two pixel edges cross the same contour.
    sign = np.sign((normals[0] * normals[1].conj()).real)
    pixels = np.column_stack([segments.before[is_kept], segments.after[is_kept]])
    crossings = build_incidence(segments.regions.take(pixels), segments.count) @ candidates.T

    def sum_links(weights: Array, values: Sparse) -> Array:
        graph = build_pair_matrix(links, weights, len(position))
        return np.asarray((values * (graph @ values)).sum(axis=0))

    link_count = sum_links(np.ones(len(links)), abs(crossings))
    return np.asarray(sum_links(sign * continuity, crossings).clip(0) / (link_count + 20))
