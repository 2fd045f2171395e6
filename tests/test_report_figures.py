"""Coupled region and boundary graphs reproduce Figures 4 to 9 of Yu and Shi's report."""

import numpy as np
import pytest
from scipy import ndimage

import figureground as fg
from benchmarks.metrics import compute_iou
from figureground.papers.scenes import shoe_and_rectangle, two_bars, two_part_figure

edgels = fg.edgels
parametrize_sizes = pytest.mark.parametrize(
    ("side", "seed"), [(32, 0), (41, 1), (48, 2), (57, 3), (64, 4)]
)


def solve_eigenvector(image, t, kernels=None):
    return (
        fg.embed(fg.dual_graphs(image, t, kernels), 1 if t else 2)
        .vectors[:, -1]
        .reshape(image.shape)
    )


def compute_best_iou(values, target):
    hits = [np.cumsum(target.ravel()[np.argsort(sign * values, axis=None)]) for sign in (1, -1)]
    return max((hit / (target.sum() + np.arange(1, hit.size + 1) - hit)).max() for hit in hits)


def compute_energy_fraction(values, target):
    squares = (values - np.median(values)) ** 2
    return squares[ndimage.distance_transform_edt(~target) <= 3].sum() / squares.sum()


def compute_split_ratio(values, parts):
    ground, left, right = (values[parts == part].mean() for part in range(3))
    return abs(left - right) / abs((left + right) / 2 - ground)


def test_figures_4_and_6():
    incidence = edgels.incidence((2, 4), edgels.LINE_SITES[1]).toarray()[:4]
    np.testing.assert_array_equal(incidence, np.hstack([-np.eye(4), np.eye(4)]))
    crossing = edgels.edgel_labels([[1, 1, 1, 2], [1, 2, 2, 1]], edgels.LINE_SITES[1])[:, 0]
    np.testing.assert_array_equal(crossing, [[0, -1, -1, 1], [0, 1, 1, -1]])
    edgel_weights = np.add.outer(np.arange(4.0), np.arange(4))
    region, boundary = edgels.couple(np.ones((8, 8)), edgel_weights, [incidence], 0.25)
    np.testing.assert_allclose(
        boundary.toarray(),
        0.25 * np.block([[edgel_weights, -edgel_weights], [-edgel_weights, edgel_weights]]),
    )
    np.testing.assert_allclose(region.toarray(), 0.75 * edgel_weights.max())


@pytest.mark.parametrize("kernel", edgels.DIFFERENCES + edgels.PREWITT)
def test_incidence_is_correlation_inside_the_frame(kernel):
    image = np.random.default_rng(0).random((6, 9))
    expected = np.pad(ndimage.correlate(image, np.array(kernel))[1:-1, 1:-1], 1)
    np.testing.assert_allclose(
        edgels.incidence(image.shape, kernel) @ image.ravel(), expected.ravel(), atol=1e-12
    )


def test_several_graphs_of_each_kind():
    incidences = [edgels.incidence((3, 3), kernel) for kernel in edgels.LINE_SITES]
    assert len(edgels.couple([np.eye(9)] * 2, [np.ones((9, 9))] * 3, incidences, 0.5)) == 2 + 3 * 2


@parametrize_sizes
def test_figure_7(side, seed):
    image, objects = shoe_and_rectangle(side, seed)
    rectangle = objects == 2
    assert (
        min(compute_best_iou(solve_eigenvector(image, t), objects == 1) for t in (0, 0.1)) >= 0.95
    )
    for variant in (image, shoe_and_rectangle(side, seed, (0.4, 0.2))[0]):
        assert compute_best_iou(eigenvector := solve_eigenvector(variant, 0.6), rectangle) >= 0.95
        assert compute_energy_fraction(eigenvector, rectangle) >= 0.8
    assert (
        compute_energy_fraction(
            solve_eigenvector(image, 1), rectangle ^ ndimage.binary_erosion(rectangle)
        )
        >= 0.95
    )
    assert compute_iou(fg.select_shape(image), rectangle) >= 0.9


@parametrize_sizes
def test_figure_8(side, seed):
    image, parts = two_part_figure(side, seed)
    assert compute_best_iou(uncoupled := solve_eigenvector(image, 0), parts > 0) <= 0.5
    assert compute_split_ratio(uncoupled, parts) >= 5
    assert compute_best_iou(coupled := solve_eigenvector(image, 0.15), parts > 0) >= 0.95
    assert compute_split_ratio(coupled, parts) <= 0.6
    straight, halves = two_part_figure(side, seed, zigzag=False)
    assert compute_split_ratio(solve_eigenvector(straight, 0.15), halves) >= 5
    assert compute_iou(fg.select_shape(image), parts > 0) >= 0.9


@parametrize_sizes
def test_figure_9(side, seed):
    image, bars = two_bars(side, seed)
    vertical_kernels = edgels.DIFFERENCES[:1]
    assert compute_best_iou(solve_eigenvector(image, 0.1, vertical_kernels), bars == 1) >= 0.95
    for t in (0.6, 0.8):
        assert (
            compute_best_iou(
                eigenvector := solve_eigenvector(image, t, vertical_kernels), bars == 2
            )
            >= 0.95
        )
        assert compute_energy_fraction(eigenvector, bars == 2) >= 0.75
    assert compute_energy_fraction(solve_eigenvector(image, 0.6), bars == 2) <= 0.1
    assert compute_iou(fg.select_shape(image, orientation="vertical"), bars == 2) >= 0.9
    assert compute_iou(fg.select_shape(image.T, orientation="horizontal"), bars.T == 2) >= 0.9


def test_uniform_image_has_no_shape():
    assert not fg.select_shape(np.ones((20, 20))).any()


def test_invalid_options_are_rejected():
    with pytest.raises(ValueError, match="t must be between"):
        fg.dual_graphs(np.eye(9), 1.5)
    with pytest.raises(ValueError, match="orientation"):
        fg.select_shape(np.eye(9), orientation="up")
