"""Depth order on synthetic scenes, and each order cue in isolation."""

import numpy as np
import pytest
from helpers import make_discs
from skimage import measure

import figureground as fg
from benchmarks.metrics import compute_iou
from benchmarks.scenes import generate_overlapping_shapes, generate_staircase, is_fully_ordered
from figureground.papers.junction_graphs import build_junction_graphs
from figureground.papers.scenes import incoherent_ground, stacked_squares
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.cues.order.convexity import compute_convexity_votes
from figureground.segmentation.cues.order.interruption import find_interruptions
from figureground.segmentation.cues.order.junctions import compute_junction_votes
from figureground.segmentation.cues.order.lower_region import compute_lower_region_votes
from figureground.segmentation.cues.order.size import compute_size_votes
from figureground.segmentation.cues.order.surroundedness import compute_surroundedness_votes
from figureground.spectral.cycles import break_cycles

parametrize_cues = pytest.mark.parametrize("cues", ["classic", "learned"])


def test_most_random_scenes_are_fully_ordered():
    """Uses the first 200 scenes of the ``shapes`` benchmark."""
    scenes = [generate_overlapping_shapes(seed) for seed in range(5000, 5200)]
    ordered = [is_fully_ordered(fg.segment(image).layers, truth) for image, truth in scenes]
    assert np.mean(ordered) >= 0.9


@pytest.mark.parametrize(("cues", "min_success_rate"), [("classic", 0.8), ("learned", 1)])
def test_staircases_are_ordered_at_every_rotation(cues, min_success_rate):
    """The classic cues misorder about one staircase in twelve."""
    is_ordered = []
    for seed in range(16):
        image, truth = (np.rot90(array, seed) for array in generate_staircase(10, seed))
        scene = fg.segment(image, cues=cues)
        is_ordered.append(
            is_fully_ordered(scene.layers, truth) and is_fully_ordered(scene.phase, truth)
        )
    assert np.mean(is_ordered) >= min_success_rate


@parametrize_cues
@pytest.mark.parametrize("count", [2, 3, 4])
def test_stacked_squares_with_repeated_colours_get_distinct_layers(cues, count):
    image, truth = stacked_squares(count)
    assert np.mean(fg.segment(image, cues=cues).layers == truth) > 0.97


def test_each_order_cue_votes_for_the_occluder():
    disc = RegionAdjacency(make_discs(1)[1].astype(np.int32))
    assert (
        max(
            cue(disc)[0]
            for cue in (compute_convexity_votes, compute_surroundedness_votes, compute_size_votes)
        )
        < -0.7
    )
    assert compute_lower_region_votes(RegionAdjacency(np.array([[0, 0], [1, 1]], np.int32))) == [-1]
    squares = RegionAdjacency(stacked_squares(2)[1].astype(np.int32))
    np.testing.assert_array_equal(compute_junction_votes(squares).round(), [0, -1, -1])


def test_repulsion_groups_an_incoherent_background():
    image, square = incoherent_ground()
    attraction, order = build_junction_graphs(image)
    attraction_vector = fg.embed(attraction, 2).vectors[:, 1].reshape(image.shape)
    assert attraction_vector[0, 0] * attraction_vector[0, -1] < 0
    for regions in (None, np.unique(image, return_inverse=True)[1]):
        phase = fg.depth_order(attraction, order, regions).phase.reshape(image.shape)
        assert np.array_equal(phase > phase.max() / 2, square > 0)


@parametrize_cues
def test_incoherent_background_is_not_figure(cues):
    image, square = incoherent_ground()
    assert compute_iou(fg.segment(image, cues=cues).figure, square > 0) > 0.95


def test_repulsion_without_attraction_has_no_unique_order():
    attraction, order = build_junction_graphs(stacked_squares(2)[0])
    values = fg.embed(0 * attraction, 3, order, np.pi / 8).values
    assert (values > 1 - 1e-9).sum() == 2  # one eigenvalue of 1 per junction


@pytest.mark.parametrize("length", [3, 60, 400])
def test_phase_does_not_wrap_on_long_chains(length):
    chain = np.eye(length, k=1)
    for order, expected in (
        (chain - chain.T, np.arange(length)[::-1]),
        (chain.T - chain, np.arange(length)),
    ):
        np.testing.assert_allclose(
            fg.depth_order(0 * chain, order).phase, expected * np.pi / 8, atol=0.01
        )


def test_break_cycles_drops_the_weakest_edge():
    dropped, cycles = break_cycles(
        np.array([[0, 1], [1, 2], [0, 2], [2, 3]]), np.array([3, 1, -2, 0.5])
    )
    assert (dropped.tolist(), cycles) == ([False, True, False, False], [[2, 0, 1]])


@parametrize_cues
def test_cyclic_overlap_is_reported(cues):
    y, x = np.mgrid[:200, :200] - 100
    discs = [
        np.hypot(y - 36 * np.sin(angle), x - 36 * np.cos(angle)) < 46
        for angle in np.arange(3) * 2 * np.pi / 3
    ]
    truth = sum((k + 1) * (discs[k] & ~discs[k - 1]) for k in range(3))
    truth[np.all(discs, axis=0)] = 1
    scene = fg.segment(np.array([0.1, 0.4, 0.65, 0.9])[truth], cues=cues)
    (cycle,) = scene.cycles
    layers = [scene.layers[scene.labels == label][0] for label in cycle]
    assert layers == [3, 2, 1]


@parametrize_cues
def test_images_without_occlusion_have_no_figure(cues):
    ramp = np.tile(np.linspace(0, 1, 90), (70, 1))
    noise = np.random.default_rng(0).normal(size=ramp.shape)
    for image in (ramp, ramp > 0.5, ramp.T > 0.5, noise):
        assert not fg.segment(image, cues=cues).figure.any()


@parametrize_cues
@pytest.mark.parametrize("seed", range(5))
def test_inverted_drawing_has_the_same_layers(cues, seed):
    drawing = generate_overlapping_shapes(seed)[0]
    original, inverted = (fg.segment(image, cues=cues).layers for image in (drawing, 1 - drawing))
    assert original.max() > 1 and np.mean(original == inverted) > 0.999


def test_bar_that_splits_a_shape_is_in_front():
    truth = np.zeros((120, 120), int)
    truth[40:80, 10:110], truth[15:105, 50:70] = 1, 2
    triples = find_interruptions(RegionAdjacency(measure.label(truth)), np.c_[[0, 0.5, 1, 1]], 0.04)
    assert [1, 2, 3] in triples.tolist()
    assert np.mean(fg.segment(np.array([0, 1, 0.5])[truth]).layers == truth) > 0.99


@parametrize_cues
def test_large_figure_that_touches_the_frame_is_detected(cues):
    y, x = np.mgrid[:120, :120]
    disc = np.hypot(y - 70, x - 60) < 58
    assert disc.mean() > 0.7 and disc[-1].any()
    for image in (disc, ~disc):
        assert compute_iou(fg.segment(image, cues=cues).figure, disc) > 0.95
