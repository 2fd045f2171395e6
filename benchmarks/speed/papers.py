"""Timings of the functions from the two papers, on a thumbnail and on a full-size photo."""

import numpy as np
from scipy import ndimage, sparse

import figureground as fg
from benchmarks import baselines, problems
from benchmarks.eigen import SolverComparison
from benchmarks.speed.shared import load_photo_pair, time_baseline_on_image, time_warm_call
from figureground.segmentation.shapes.dual_graphs import (
    build_edgel_continuity,
    build_pixel_attraction,
)


def benchmark_papers(photos, scratch):
    photo = load_photo_pair(photos, scratch)[0]
    for stride in (5, 1):
        image, labels = photo.pixels[::stride, ::stride], photo.scene.labels[::stride, ::stride]
        for task, *cells in (*_benchmark_shapes(image, labels), *_benchmark_cuts(image, labels)):
            yield f"{task}: {labels.size:,} pixels", *cells


def _benchmark_shapes(image, labels):
    baseline = time_baseline_on_image(image)
    yield "select_shape", time_warm_call(fg.select_shape, image), *baseline
    yield "dual_graphs", time_warm_call(fg.dual_graphs, image, 0.5), *baseline
    kernel, (height, width) = np.array(fg.edgels.DIFFERENCES[0], float), labels.shape
    difference = sparse.diags_array([-1.0, 1.0], offsets=[-1, 1], shape=(width, width))
    identity = sparse.eye_array(height)
    baseline = "SciPy's kron", time_warm_call(sparse.kron, identity, difference, "csr")
    yield "edgels.incidence", time_warm_call(fg.edgels.incidence, labels.shape, kernel), *baseline

    def filter_one_hot():
        return ndimage.correlate(labels == np.unique(labels)[:, None, None], kernel[None], float)

    baseline = "ndimage.correlate", time_warm_call(filter_one_hot)
    yield "edgels.edgel_labels", time_warm_call(fg.edgels.edgel_labels, labels, kernel), *baseline
    attraction = build_pixel_attraction(image / 255)
    continuity = build_edgel_continuity(image / 255)
    incidences = [fg.edgels.incidence(labels.shape, taps) for taps in fg.edgels.DIFFERENCES]

    def couple_with_scipy():
        projected = ((matrix.T @ continuity @ matrix).tocsr() / 2 for matrix in incidences)
        return [attraction / 2, *projected]

    seconds = time_warm_call(fg.edgels.couple, attraction, continuity, incidences, 0.5)
    yield "edgels.couple", seconds, "SciPy's H'BH", time_warm_call(couple_with_scipy)


def _benchmark_cuts(image, labels):
    grid = problems.build_photo_graph(image, 1)
    weights, order = grid.to_sparse(), problems.build_sparse_order(grid, 1).to_sparse(skew=True)
    baseline = "a transpose", time_warm_call(weights.T.tocsr)
    yield "GridGraph.to_sparse", time_warm_call(grid.to_sparse), *baseline
    comparison = SolverComparison(weights, 1, order, weights.shape[0] ** -0.5)
    baseline_seconds = comparison.time_baseline(baselines.solve_with_shift_invert, 20)
    baseline = "one solve, by shift-invert", baseline_seconds
    yield "depth_order", time_warm_call(fg.depth_order, weights, order), *baseline

    def contract_with_scipy(groups):
        """Compute X'WX, with a symmetry check because the criteria make one too."""
        indptr = np.arange(groups.size + 1)
        one_hot = sparse.csr_array((np.ones(groups.size), groups.ravel().astype(int), indptr))
        return (weights != weights.T).nnz, one_hot.T @ weights @ one_hot

    mask = labels == 1
    for criterion, graph, groups in (
        (fg.criteria.cut, weights, mask),
        (fg.criteria.assoc, weights, mask),
        (fg.criteria.difflow, order, mask),
        (fg.criteria.ncut, weights, mask),
        (fg.criteria.nassoc, weights, mask),
        (fg.criteria.kway_cut, weights, labels),
        (fg.criteria.kway_assoc, weights, labels),
    ):
        baseline = "SciPy's W = W' and X'WX", time_warm_call(contract_with_scipy, groups)
        yield f"criteria.{criterion.__name__}", time_warm_call(criterion, graph, groups), *baseline
