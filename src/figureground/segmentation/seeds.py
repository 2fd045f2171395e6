"""Seeded segmentation: propagate the labels of a user's scribbles to every superpixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from figureground.imaging.normalize import NormalizedImage, validate_pixel_map
from figureground.runtime.arrays import Array, find_first_index, require_finite
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.objects import Objects
from figureground.segmentation.tree import MergeTree
from figureground.spectral.pairs import average_by_group, build_pair_matrix
from figureground.spectral.solver.direct import build_smoother

#: Gaussian bandwidths of the appearance model. Colours are fractions of the image's range.
_COLOUR_BANDWIDTH, _EMBEDDING_BANDWIDTH = 0.03, 1.0
_CODEBOOK_SIZE = 256


class Seeds(NamedTuple):
    indices: Array  #: per pixel, an index into ``values``; 0 where unmarked
    values: Array  #: 0, followed by the user's labels in ascending order


def validate_seeds(seeds: ArrayLike, image: NormalizedImage) -> Seeds:
    labels = validate_pixel_map(seeds, "seeds", image.shape)
    require_finite(labels, "seeds")
    is_marked = labels != 0
    values = np.unique(labels[is_marked]).astype(float)
    if not len(values):
        raise ValueError("seeds has no marked pixel: every value is 0")
    if (is_invalid := (values < 0) | (values >= 2**31) | (values % 1 != 0)).any():
        raise ValueError(
            f"seeds must be whole numbers from 0 (unmarked) to {2**31 - 1}; "
            f"got {values[is_invalid][0]:g}"
        )
    if image.mask is not None and (is_outside := is_marked & ~image.mask).any():
        raise ValueError(f"seeds marks {find_first_index(is_outside)}, which is outside the mask")
    indices = np.zeros(labels.shape, np.int32)
    indices[is_marked] = np.searchsorted(values, labels[is_marked]) + 1
    return Seeds(indices, np.append(0, values).astype(np.int32))


def propagate_seeds(
    seeds: Seeds, superpixels: RegionAdjacency, tree: MergeTree, colours: Array, embedding: Array
) -> Array:
    """Return each superpixel's label, by a random walker with an appearance prior.

    ``seeds.indices`` must be constant on each of the ``superpixels``.
    """
    seed_index = superpixels.sample_region_values(seeds.indices)
    is_seeded, size = seed_index > 0, superpixels.size
    scale = np.sqrt(size.sum() / 2e5)
    heights = tree.compute_merge_heights(superpixels.pairs)
    attraction = superpixels.length / scale * (np.exp(-heights / 0.1) + 1e-4)
    data_weights = np.where(is_seeded, 1e6, 1e-5 * size / scale**2)
    graph = build_pair_matrix(superpixels.pairs, attraction, superpixels.count)
    smooth = build_smoother(graph, data_weights)
    one_hot = (seed_index[:, None] == np.arange(1, seed_index.max() + 1)).astype(float)
    appearance = np.column_stack([colours / _COLOUR_BANDWIDTH, embedding / _EMBEDDING_BANDWIDTH])
    assignments = _assign_to_codebook(appearance, size)
    histograms = assignments.T @ (one_hot * size[:, None])
    prior = assignments @ (histograms / histograms.sum(axis=0) + 1e-4)
    targets = np.where(is_seeded[:, None], one_hot, prior / prior.sum(axis=1, keepdims=True))
    return seeds.values.take(np.where(is_seeded, seed_index, smooth(targets).argmax(axis=1) + 1))


def find_seeded_objects(
    superpixels: RegionAdjacency, labels: Array, figure_scores: Array, figure_probability: Array
) -> Objects:
    """Make an object of each label whose mean figure score exceeds 0.5.

    If there are several labels, at least one is an object and at least one is background.
    """
    group = np.unique(labels, return_inverse=True)[1]
    scores = average_by_group(group, figure_scores, superpixels.size)
    probability = average_by_group(group, figure_probability, superpixels.size)
    is_figure = scores > 0.5
    if len(scores) > 1:
        # Contact with the image frame identifies the background if the scores are all similar.
        frame = superpixels.frame_length
        ranking = scores - 0.2 * np.bincount(group, frame) / (frame.sum() + 1)
        order = np.argsort(ranking, kind="stable")
        is_figure[order[0]], is_figure[order[-1]] = False, True
    # The user marked each object, so its confidence is at least 0.5.
    confidence = is_figure * (1 + probability) / 2
    return Objects.from_groups(group, superpixels.size, is_figure, confidence)


def _assign_to_codebook(vectors: Array, size: Array) -> Array:
    """Return soft assignments of ``vectors`` to a sample of them, drawn in proportion to area."""
    sample_positions = np.linspace(0, size.sum() - 1, _CODEBOOK_SIZE)
    codebook = vectors[np.searchsorted(size.cumsum(), sample_positions)]
    # Softmax of minus half the squared distance, without the term that is constant in each row.
    assignments: Array = vectors @ codebook.T
    assignments -= (codebook**2).sum(axis=1) / 2
    assignments -= assignments.max(axis=1, keepdims=True)
    np.exp(assignments, out=assignments)
    assignments /= assignments.sum(axis=1, keepdims=True)
    return assignments
