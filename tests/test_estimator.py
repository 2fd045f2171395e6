"""The scikit-learn interface: samples, affinities, new data and constraints."""

import pickle

import networkx as nx
import numpy as np
import pytest
from helpers import is_same_partition
from scipy import sparse
from sklearn import datasets
from sklearn.cluster import SpectralClustering
from sklearn.manifold import SpectralEmbedding
from sklearn.metrics import adjusted_rand_score, pairwise
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

import figureground as fg
from benchmarks.networks import (
    generate_communities,
    generate_cyclic_flow,
    generate_ranks,
    generate_signed_blocks,
)

CENTRES = [[10, 1], [1, 10], [-8, -8]]
POINTS, TRUTH = datasets.make_blobs(120, centers=CENTRES, random_state=0)
each_distance_affinity = pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors"])
each_seed = pytest.mark.parametrize("seed", range(5))


@pytest.mark.parametrize(
    ("n_clusters", "affinity"), [("auto", "auto"), (2, "rbf"), (2, "precomputed")]
)
def test_scikit_learn_estimator_checks(n_clusters, affinity):
    failures = {"check_clustering": "it passes samples"} if affinity == "precomputed" else {}
    estimator = fg.NormalizedCut(n_clusters, affinity)
    check_estimator(estimator, expected_failed_checks=failures, on_skip=None)


def make_samples(name, seed):
    """Return samples and their true labels."""
    points, truth = datasets.make_blobs(120, centers=CENTRES, random_state=seed)
    return {
        "moons": datasets.make_moons(600, noise=0.05, random_state=seed),
        "tiny scale": (points * 1e-9, truth),
        "large offset": (points * 1e3 + 1e12, truth),
        "duplicates": (points.round().repeat(15, axis=0), truth.repeat(15)),
        "nine samples": datasets.make_blobs(9, centers=CENTRES, random_state=seed),
        "one Gaussian": (np.random.default_rng(seed).normal(size=(300, 2)), np.zeros(300)),
    }[name]


@each_seed
@each_distance_affinity
@pytest.mark.parametrize(
    "name", ["moons", "tiny scale", "large offset", "duplicates", "nine samples", "one Gaussian"]
)
def test_samples_of_any_scale_and_count(name, affinity, seed):
    points, truth = make_samples(name, seed)
    model = fg.NormalizedCut("auto", affinity).fit(points)
    assert model.affinity_matrix_.shape == (len(points),) * 2
    assert is_same_partition(model.labels_, truth)


@each_distance_affinity
def test_a_few_repeated_values_are_clusters(affinity):
    model = fg.NormalizedCut("auto", affinity).fit(np.repeat(CENTRES, 20, axis=0))
    assert is_same_partition(model.labels_, np.arange(60) // 20)
    assert model.affinity_matrix_.shape == (60, 60)


@pytest.mark.parametrize(
    ("affinity", "data"),
    [
        ("laplacian", POINTS * 100),
        ("cosine", POINTS),
        ("poly", POINTS),
        (lambda a, b: np.exp(-abs(a - b).sum()), POINTS),
        ("nearest_neighbors", sparse.csr_array(POINTS)),
        ("precomputed_nearest_neighbors", pairwise.euclidean_distances(POINTS)),
        ("precomputed_nearest_neighbors", kneighbors_graph(POINTS, 10, mode="distance")),
    ],
)
def test_spectral_clustering_parameters_are_accepted(affinity, data):
    parameters = SpectralClustering(3, affinity=affinity).get_params() | {"gamma": None}
    model = fg.NormalizedCut(**parameters).fit(data)
    assert is_same_partition(model.labels_, TRUTH)
    perturbed = data * (1 + 1e-9)  # an exact training row would be looked up by its hash
    assert np.array_equal(model.predict(perturbed), model.labels_)


def test_explicit_gamma_matches_scikit_learn():
    model = fg.NormalizedCut(3, "rbf", gamma=0.5).fit(POINTS)
    np.testing.assert_allclose(model.affinity_matrix_, pairwise.rbf_kernel(POINTS, gamma=0.5))


def test_samples_read_as_a_graph_suggest_an_affinity():
    with pytest.raises(ValueError, match="affinity='nearest_neighbors'"):
        fg.NormalizedCut(3, "precomputed").fit(POINTS)
    with pytest.warns(UserWarning, match="affinity='nearest_neighbors'"):
        fg.NormalizedCut(2).fit(np.random.default_rng(0).random((8, 8)))


@each_seed
def test_coordinates_match_spectral_embedding(seed):
    points = datasets.make_s_curve(200, random_state=seed)[0]
    parameters = {"n_components": 3, "affinity": "rbf", "gamma": 2}
    expected = SpectralEmbedding(**parameters, random_state=0).fit_transform(points)
    model = fg.NormalizedCut(**parameters).fit(points)
    np.testing.assert_allclose(abs(model.embedding_), abs(expected), atol=1e-3)
    extended = model.transform(points + 1e-6)
    assert np.corrcoef(extended.ravel(), model.embedding_.ravel())[0, 1] > 0.99
    assert model.get_feature_names_out().tolist() == [f"normalizedcut{n}" for n in range(3)]


@each_seed
@each_distance_affinity
def test_unpickled_model_predicts_new_samples(affinity, seed):
    points, truth = datasets.make_moons(800, noise=0.05, random_state=seed)
    model = pickle.loads(pickle.dumps(fg.NormalizedCut(2, affinity).fit(points[:500])))
    assert is_same_partition(np.append(model.labels_, model.predict(points[500:])), truth)


@each_seed
@pytest.mark.parametrize(
    ("generate", "arguments"),
    [(generate_communities, (600, 3, 9000, 0.8)), (generate_ranks, (600, 2, 30_000, 0.95))],
)
def test_new_nodes_are_predicted(generate, arguments, seed):
    weights, truth = generate(*arguments, seed)
    model = fg.NormalizedCut().fit(weights[:500, :500])
    labels = np.append(model.labels_, model.predict(weights[500:, :500]))
    assert adjusted_rand_score(truth, labels) > 0.95


@each_seed
@pytest.mark.parametrize(
    ("generate", "arguments", "transform_weights", "max_relative_error"),
    [
        (generate_communities, (300, 3, 4000, 0.9), lambda x: x, 0.01),
        (generate_communities, (300, 3, 4000, 0.9), lambda x: x * 1e-30, 0.01),
        (generate_signed_blocks, (300, 3, 6000, 0.05), lambda x: x, 0.25),
        (generate_cyclic_flow, (240, 3, 5000, 0.9), lambda x: x, 0.25),
        (generate_ranks, (300, 3, 9000, 0.95), lambda x: -x, 0.5),
        (generate_ranks, (300, 3, 9000, 0.95), lambda x: x - x.T, 0.5),
    ],
    ids=["plain", "tiny weights", "signed", "cyclic", "negative ranks", "margins"],
)
def test_perturbed_rows_get_similar_results(
    generate, arguments, transform_weights, max_relative_error, seed
):
    weights = transform_weights(generate(*arguments, seed)[0])
    model = fg.NormalizedCut(3, n_components=2).fit(weights)
    perturbed = weights * (1 + 1e-9)  # an exact training row would be looked up by its hash
    error = np.linalg.norm(model.transform(perturbed) - model.embedding_)
    assert 0 < error < max_relative_error * np.linalg.norm(model.embedding_)
    assert np.mean(model.predict(perturbed) == model.labels_) > 0.95


@pytest.mark.parametrize(
    ("weights", "cluster_count"),
    [
        (sparse.block_diag([sparse.coo_array(np.ones((3, 3)))] * 20), 20),
        (generate_cyclic_flow(280, 7, 3500, 0.9)[0], 7),
    ],
)
def test_each_cluster_has_an_eigenpair(weights, cluster_count):
    model = fg.NormalizedCut().fit(weights)
    assert model.n_clusters_ == np.linalg.matrix_rank(model.embedding_) == cluster_count
    assert model.eigenvalues_.shape == (cluster_count,)


def test_negative_gamma_is_rejected():
    with pytest.raises(ValueError, match="gamma must be"):
        fg.NormalizedCut(3, "rbf", gamma=-1).fit(POINTS)


@each_seed
def test_constraints_choose_among_equally_good_cuts(seed):
    corners = [[0, 0], [9, 0], [0, 9], [9, 9]]
    points, truth = datasets.make_blobs(200, centers=corners, random_state=seed)
    a, b, c, d = (np.flatnonzero(truth == group)[0] for group in range(4))
    for pairs, expected in (([(a, b), (c, d)], truth // 2), ([(a, c), (b, d)], truth % 2)):
        labels = fg.NormalizedCut(2).fit_predict(points, must_link=pairs, cannot_link=[(a, d)])
        assert is_same_partition(labels, expected)


@each_seed
@pytest.mark.parametrize("n_clusters", ["auto", 3])
def test_constraints_override_the_data(n_clusters, seed):
    rng = np.random.default_rng(seed)
    random_labels, pairs = rng.integers(3, size=120), rng.integers(120, size=(80, 2))
    is_same = random_labels[pairs[:, 0]] == random_labels[pairs[:, 1]]
    constraints = {"must_link": pairs[is_same], "cannot_link": pairs[~is_same]}
    labels = fg.NormalizedCut(n_clusters).fit_predict(POINTS, **constraints)
    assert np.array_equal(labels[pairs[:, 0]] == labels[pairs[:, 1]], is_same)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"must_link": [(1, 2), (2, 3)], "cannot_link": [(3, 1)]}, r"\(3, 1\) contradict"),
        (
            {"cannot_link": [(1, 2), (2, 3), (3, 1)]},
            r"\(1, 2\), \(2, 3\), \(3, 1\) with n_clusters=2",
        ),
        ({"must_link": [(1, 120)]}, "from 0 to 119"),
    ],
)
def test_unsatisfiable_constraints_are_listed(constraints, message):
    points = np.vstack([POINTS[:1], POINTS[:-1]])  # a duplicate makes rows differ from nodes
    with pytest.raises(ValueError, match=message):
        fg.NormalizedCut(2).fit(points, **constraints)


def test_constraints_on_a_networkx_graph_use_node_names():
    graph = nx.relabel_nodes(nx.barbell_graph(5, 0), dict(enumerate("abcdefghij")))
    model = fg.NormalizedCut(2).fit(graph, must_link=[("e", "j")], cannot_link=[("a", "e")])
    assert model.labels_.tolist() == [0] * 4 + [1] * 6
    with pytest.raises(ValueError, match=r"\('a', 'b'\) contradict"):
        fg.NormalizedCut(2).fit(graph, must_link=[("a", "b")], cannot_link=[("a", "b")])
