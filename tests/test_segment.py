"""``segment``: the documented properties of its scene, determinism and input validation."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import is_connected, is_nested, is_same_partition, make_discs
from scipy import ndimage
from scipy.cluster import hierarchy
from skimage import data
from threadpoolctl import threadpool_info

import figureground as fg
from benchmarks.metrics import compute_iou
from figureground.runtime.blas import limit_blas_threads
from figureground.runtime.cores import limit_threads
from figureground.runtime.threads import run_parallel

offline_cues = pytest.mark.parametrize("cues", ["classic", "learned"])
requires_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="requires os.fork")


def test_maps_have_documented_shapes_and_numbering(scene, photo):
    for name in ("labels", "objects", "layers", "phase", "figure", "boundaries"):
        assert getattr(scene, name).shape == photo.shape[:2]
    labels = scene.labels
    values, first_indices = np.unique(labels, return_index=True)
    assert values.tolist() == list(range(1, labels.max() + 1))
    assert (np.diff(first_indices) > 0).all()
    assert 3 <= labels.max() <= 40 and is_connected(labels)
    assert is_nested(labels, scene.layers) and scene.layers.min() == 0


def test_cuts_are_nested_connected_and_exact(scene):
    counts = [60, 25, 12, 5, 1]
    cuts = [scene.cut(n_segments=count) for count in counts]
    assert [cut.max() for cut in cuts] == counts
    assert all(map(is_connected, cuts)) and all(map(is_nested, cuts[:-1], cuts[1:], strict=True))


@pytest.mark.parametrize("threshold", [0, 0.1, 0.5, 0.8, 1])
def test_boundaries_match_each_cut(scene, threshold):
    labels = scene.cut(threshold=threshold)
    steps = [np.diff(labels, axis=axis, append=labels.take([-1], axis)) for axis in (0, 1)]
    assert np.array_equal(scene.boundaries > threshold, np.any(steps, axis=0))


def test_linkage_matches_cut(scene):
    linkage = scene.linkage()
    assert hierarchy.is_valid_linkage(linkage) and hierarchy.is_monotonic(linkage)
    clusters = hierarchy.fcluster(linkage, 0.3, "distance")
    assert is_same_partition(clusters[scene.atoms], scene.cut(threshold=0.3))


@pytest.mark.parametrize("n_segments", [None, 1, 2, 4])
def test_table_matches_pixel_maps(photo, n_segments):
    scene = fg.segment(photo, n_segments=n_segments)
    rows = scene.table()
    assert len(rows) == scene.labels.max()
    for row in rows:
        pixels = scene.labels == row["label"]
        neighbours = scene.labels[ndimage.binary_dilation(pixels) & ~pixels]
        assert row["area"] == pixels.sum()
        assert row["layer"] == np.bincount(scene.layers[pixels]).argmax()
        assert row["phase"] == pytest.approx(scene.phase[pixels].mean(), abs=1e-4)
        assert row["neighbours"] == np.unique(neighbours).tolist()


def test_table_reports_majority_layer_instead_of_first():
    image = np.pad(np.ones((80, 80)), 8)
    scene = fg.segment(image, n_segments=1)
    assert scene.layers[0, 0] == 0 and [row["layer"] for row in scene.table()] == [1]


@offline_cues
@pytest.mark.parametrize("nodes", ["regions", "pixels"])
@pytest.mark.parametrize(("count", "seed"), [(2, 0), (2, 1), (3, 2), (3, 3)])
def test_discs_are_segmented(count, seed, nodes, cues):
    image, truth = make_discs(count, seed=seed)
    scene = fg.segment(image, cues=cues, nodes=nodes)
    assert scene.labels.max() == count + 1 and compute_iou(scene.figure, truth > 0) > 0.93


@offline_cues
def test_labels_are_invariant_to_dtype_range_and_rounding_noise(photo, cues):
    expected = fg.segment(photo, cues=cues).labels
    noise = np.random.default_rng(0).normal(0, 1e-9, photo.shape)
    for image in (
        photo.astype(np.uint16) * 257,
        photo.astype(np.uint16) * 16,
        photo / np.float32(255),
        photo * 1.0,
        photo / 255 + noise,
    ):
        assert np.array_equal(fg.segment(image, cues=cues).labels, expected)
    binary = make_discs(2)[1] > 0
    expected = fg.segment(binary * np.uint8(255), cues=cues).labels
    assert np.array_equal(fg.segment(binary, cues=cues).labels, expected)


def test_hot_pixel_does_not_compress_range():
    image, truth = make_discs(2, 200)
    image[3, 3] = 1000
    assert compute_iou(fg.segment(image).figure, truth > 0) > 0.9


def test_result_is_independent_of_thread_count():
    """The photo is large enough for the kernels to split their rows between threads."""
    phases = []
    for thread_count in (1, 3):
        with limit_threads(thread_count):
            phases.append(fg.segment(data.coffee()).phase)
    assert np.array_equal(*phases)


def check_blas_limit():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def get_limited_thread_counts():
        with limit_blas_threads():
            return get_thread_counts()

    original_counts = get_thread_counts()
    assert original_counts != {1}
    with ThreadPoolExecutor(1) as executor:
        assert get_limited_thread_counts() == {1}
        assert executor.submit(get_limited_thread_counts).result() == {1}
        assert get_limited_thread_counts() == {1}
        assert get_thread_counts() == original_counts


@pytest.mark.skipif(os.process_cpu_count() < 2, reason="BLAS has one thread on one core")
def test_blas_limit_applies_in_any_thread_and_is_restored(monkeypatch):
    """Runs in a new process, because ``make test`` starts BLAS with one thread."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(check_blas_limit)


def test_nested_parallel_calls_do_not_deadlock():
    def count_leaves(depth):
        return sum(run_parallel(*[lambda: count_leaves(depth - 1)] * 4)) if depth else 1

    with limit_threads(2):
        assert count_leaves(4) == 4**4


def test_concurrent_calls_agree_and_leave_global_random_state(photo, scene):
    state = np.random.get_state()[1:3]  # noqa: NPY002
    with ThreadPoolExecutor(3) as executor:
        for result in executor.map(fg.segment, [photo] * 3):
            assert np.array_equal(result.labels, scene.labels)
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


@requires_fork
def test_forked_child_gives_same_result(photo, scene):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(fg.segment, [photo]).get(60).labels, scene.labels)


@requires_fork
def test_forked_child_exits_and_photo_imports_no_heavy_library():
    code = """if True:
        import os, sys, figureground as fg, numpy as np
        fg.segment(np.random.default_rng(0).random((40, 40, 3)), cues="objects")
        assert not {"matplotlib", "sklearn", "torch"} & sys.modules.keys()
        sys.exit(os.fork() and os.waitstatus_to_exitcode(os.wait()[1]))
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=100)


@pytest.mark.parametrize("cues", ["classic", "learned", "objects"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (40, 50), (16, 16, 1), (7, 5, 3)])
def test_constant_and_tiny_images(shape, cues):
    scene = fg.segment(np.full(shape, 0.3), cues=cues)
    assert (scene.labels == 1).all() and not scene.figure.any() and not scene.layers.any()
    # The object head predicts that lower rows are nearer, even in a constant image.
    assert cues == "objects" or not scene.phase.any()
    assert is_connected(fg.segment(np.random.default_rng(0).random(shape), cues=cues).labels)


@pytest.mark.parametrize("seed", range(3))
def test_channel_axis_may_be_any_axis(seed):
    truth = make_discs(2, 32)[1]
    image = np.random.default_rng(seed).normal(size=(3, 8))[truth]
    labels = fg.segment(image, channel_axis=-1).labels
    assert labels.max() == 3
    assert np.array_equal(fg.segment(np.moveaxis(image, -1, 0), channel_axis=0).labels, labels)
    with pytest.raises(ValueError, match="channel_axis"):
        fg.segment(image)


def test_unattainable_n_segments_warns():
    image = np.tile([0] * 10 + [1] * 10, (20, 1))
    with pytest.warns(UserWarning, match="not 400"):
        labels = fg.segment(image, n_segments=400, cues="classic").labels
    assert np.unique(labels).tolist() == list(range(1, labels.max() + 1))


def test_large_image_has_full_resolution_borders():
    image, truth = make_discs(3, 1500)
    scene = fg.segment(image)
    assert scene.labels.max() == 4 and is_connected(scene.labels)
    assert is_connected(scene.cut(n_segments=30))
    outline = ndimage.morphological_gradient(truth, 3) > 0
    assert (scene.figure != (truth > 0)).sum() < 0.1 * outline.sum()


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.diag([1, 1, np.nan]), {}, r"NaN at .*\(2, 2\)"),
        (np.diag([1, np.inf]), {}, r"infinite value at .*\(1, 1\)"),
        (np.empty((0, 4)), {}, "empty"),
        (np.ones(5), {}, r"\(5,\)"),
        (np.eye(4) * 1j, {}, "real numbers"),
        (np.eye(4), {"cues": "best"}, "cues must be one of"),
        (np.eye(4), {"cues": ["learned", "classic"]}, "one name"),
        (np.eye(4), {"cues": ["auto", np.eye(4)]}, "Evidence.from_edges"),
        (np.eye(4), {"cues": ["auto", np.sqrt]}, "must return Evidence"),
        (np.eye(4), {"cues": fg.Evidence.from_features(np.eye(4))}, "2 (spatial )?axes"),
        (fg.GridGraph(np.ones((1, 1, 4)), [(0, 1)]), {"cues": "classic"}, "'auto' for a GridGraph"),
        (np.eye(4), {"nodes": "edges"}, "nodes must be one of"),
        (np.eye(4), {"n_segments": 0}, "n_segments"),
        (np.eye(4), {"n_segments": 2, "seeds": np.eye(4)}, "not both"),
        (np.eye(4), {"channel_axis": 5}, "channel_axis"),
        (np.eye(4), {"mask": np.eye(3)}, r"mask.*\(3, 3\)"),
        (np.eye(4), {"mask": np.zeros((4, 4))}, "mask is empty"),
        (np.eye(4), {"seeds": np.ones((4, 4)), "mask": np.eye(4)}, r"\(0, 1\).*outside the mask"),
        (np.eye(4), {"seeds": np.zeros((4, 4))}, "no marked pixel"),
        (np.eye(4), {"seeds": -np.eye(4)}, "whole numbers.*got -1"),
        (np.eye(4), {"nearness": np.full((4, 4), np.nan)}, "nearness.*NaN"),
        (np.ones((5, 5, 5)), {"spacing": (1, 0, 1)}, "spacing"),
        (np.ones((5, 5, 5)), {"spacing": (1, 1, 1), "cues": "learned"}, "2-D grey or RGB"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), {}, "400 million"),
    ],
)
def test_invalid_input_is_rejected(image, options, message):
    with pytest.raises(ValueError, match=message):
        fg.segment(image, **options)
