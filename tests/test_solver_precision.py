"""Pencils whose scale, or whose gaps (1 - eigenvalue), are at the limits of floating point."""

import numpy as np
import pytest
from scipy import sparse
from solver_checks import build_photo_weights, check_embedding, sample_order

import figureground as fg

AXIS_OFFSETS = [(0, 1), (1, 0)]


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30, 1e200])
def test_extreme_overall_scale(photo, scale):
    check_embedding([build_photo_weights(photo) * scale], 4)


def test_weights_that_underflow(photo):
    weights = build_photo_weights(photo).power(400)
    result = fg.embed(weights, 4)
    weighted = weights.sum(axis=1)[:, None] * result.vectors
    np.testing.assert_allclose(result.vectors.T @ weighted, np.eye(4), atol=1e-6)
    np.testing.assert_allclose(result.values, 1, atol=1e-6)


@pytest.mark.parametrize("node_scale", [1e-3, 1e-6, 1e-9])
def test_order_that_far_exceeds_some_degrees(photo, node_scale):
    weights = build_photo_weights(photo)
    is_scaled = np.random.default_rng(0).random(weights.shape[0]) < 0.01
    scaling = sparse.diags_array(np.where(is_scaled, node_scale, 1))
    # A residual's rounding error grows with its eigenvalue, which reaches about node_scale ** -0.5.
    residual_atol = 2e-5 + 1e-7 * node_scale**-0.5
    order = sample_order(weights, 0.05, 1)
    check_embedding([scaling @ weights @ scaling], 16, order, residual_atol=residual_atol)


def test_long_path():
    node_count = 20_000
    upper = sparse.eye_array(node_count, k=1)
    expected_gaps = 1 - np.cos(np.pi * np.arange(16) / (node_count - 1))
    np.testing.assert_allclose(1 - fg.embed(upper + upper.T, 16).values, expected_gaps, 2e-3, 1e-9)


def test_long_strip_with_a_gap_below_float32_epsilon():
    length = 8000
    strip = fg.GridGraph(np.ones((2, length, 5)), AXIS_OFFSETS)
    # Of a row's total degree of 18, the edges along the strip contribute 10.
    expected_gap = 10 / 18 * (1 - np.cos(np.pi / length))
    np.testing.assert_allclose(1 - fg.embed(strip, 2).values, [0, expected_gap], 2e-3, 1e-9)


def test_balanced_signs_on_a_long_ladder_change_no_eigenvalue():
    """``NormalizedCut`` omits N, so its pencil is invariant under sign flips of the nodes."""
    length = 5000
    ladder = fg.GridGraph(np.ones((2, length, 2)), AXIS_OFFSETS).to_sparse()
    signs = sparse.diags_array(np.random.default_rng(0).choice([-1.0, 1], 2 * length))
    expected_gaps = 2 / 3 * (1 - np.cos(np.pi * np.arange(4) / length))
    for weights in (ladder, signs @ ladder @ signs):
        gaps = 1 - fg.NormalizedCut(4).fit(weights).eigenvalues_
        np.testing.assert_allclose(gaps, expected_gaps, 1e-2, 1e-9)


def test_consistent_order_on_a_large_grid_has_eigenvalue_one():
    weights, order = (fg.GridGraph(np.full((2, 260, 260), value), AXIS_OFFSETS) for value in (0, 1))
    result = fg.embed(weights, 1, order, angle=1 / 260)
    assert result.values[0] == pytest.approx(1, abs=1e-9)


def test_phases_that_cancel_exactly(photo):
    weights = build_photo_weights(photo)
    phases = np.random.default_rng(0).uniform(-1, 1, weights.shape[0])
    rotation = sparse.diags_array(np.exp(1j * phases))
    check_embedding([rotation @ weights @ rotation.conj()], 2)
