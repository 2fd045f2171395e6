"""Clustering of graphs. Tests on random graphs use the first ten seeds, unless they are slow."""

import itertools

import networkx as nx
import numpy as np
import pytest
from helpers import is_same_partition
from scipy import sparse
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import figureground as fg
from benchmarks.clusters import run_sponge
from benchmarks.networks import (
    generate_communities,
    generate_cyclic_flow,
    generate_lfr,
    generate_ranks,
    generate_signed_blocks,
)
from figureground.clustering.local_search import maximise_association

each_seed = pytest.mark.parametrize("seed", range(10))


@each_seed
def test_planted_ranks_are_recovered_in_order(seed):
    weights, truth = generate_ranks(3000, 4, 45_000, 0.9, seed)
    model = fg.NormalizedCut(4).fit(weights)
    assert np.mean(model.labels_ == truth) >= 0.9
    assert np.corrcoef(model.phase_, truth)[0, 1] > 0.9 and not model.cycles_
    assert model.embedding_.shape == (3000, 4) and len(model.eigenvalues_) == 4


@each_seed
@pytest.mark.parametrize(
    ("generate", "arguments"),
    [
        (generate_signed_blocks, (1500, 5, 30_000, 0.1)),
        (generate_communities, (1500, 6, 12_000, 0.8)),
        (generate_ranks, (900, 3, 30_000, 0.95)),
    ],
)
def test_planted_groups_are_recovered_without_a_count(generate, arguments, seed):
    weights, truth = generate(*arguments, seed)
    assert adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(weights)) > 0.95


@each_seed
def test_low_degree_nodes_do_not_form_a_cluster(seed):
    weights, truth = generate_communities(3000, 3, 6000, 0.92, seed, tail=0.6)
    assert adjusted_rand_score(truth, fg.NormalizedCut(3).fit_predict(weights)) > 0.6


def test_rows_that_sum_to_zero():
    sides = np.repeat([1, -1], 5)
    assert is_same_partition(fg.NormalizedCut(2).fit_predict(np.outer(sides, sides)), sides)


def test_components_and_isolated_nodes():
    sizes = [4, 9, 5, 6, 7, 8]
    weights = sparse.block_diag(
        [*(np.ones((size, size)) for size in sizes), sparse.coo_array((2, 2))]
    )
    truth = np.repeat([*range(6), 1], [*sizes, 2])
    assert np.array_equal(fg.NormalizedCut().fit_predict(weights), truth)
    merged = fg.NormalizedCut(3).fit_predict(weights)
    assert len(set(merged)) == 3
    assert all(len(set(merged[:-2][truth[:-2] == component])) == 1 for component in range(6))
    assert fg.NormalizedCut().fit_predict(np.eye(3)).tolist() == [0, 0, 0]
    assert fg.NormalizedCut(3).fit_predict(np.eye(3)).tolist() == [0, 1, 2]


def test_directed_path_its_transpose_and_a_cycle():
    path = np.eye(3, k=1)
    assert fg.NormalizedCut(3).fit_predict(path).tolist() == [2, 1, 0]
    assert fg.NormalizedCut(3).fit_predict(path.T).tolist() == [0, 1, 2]
    model = fg.NormalizedCut(3).fit(np.roll(np.eye(3), 1, 1))
    (cycle,) = model.cycles_
    assert cycle in [tuple(np.roll(model.labels_, shift)) for shift in range(3)]


def test_every_directed_star_is_detected_as_asymmetric():
    """Symmetry is tested by a hash, which must not be linear in the node indices."""
    for is_outward in itertools.product([0, 1], repeat=8):
        weights = np.zeros((9, 9))
        weights[0, 1:], weights[1:, 0] = is_outward, np.subtract(1, is_outward)
        with pytest.raises(ValueError, match="not symmetric"):
            fg.embed(weights, 1)


def test_phase_is_linear_along_a_long_directed_path():
    model = fg.NormalizedCut(4).fit(sparse.eye_array(20_000, k=1, format="csr"))
    np.testing.assert_allclose(model.phase_ / (np.pi / 8), np.arange(20_000)[::-1], atol=0.01)


@pytest.mark.parametrize(("clique_count", "size"), [(3, 5), (18, 8), (30, 10), (250, 7)])
def test_ring_of_cliques(clique_count, size):
    labels = fg.NormalizedCut().fit_predict(nx.ring_of_cliques(clique_count, size))
    assert is_same_partition(labels, np.arange(clique_count * size) // size)


@pytest.mark.parametrize("seed", range(2))  # each takes seconds
@pytest.mark.parametrize(("n_clusters", "node_count"), [("auto", 6000), (150, 50_000)])
def test_many_groups_of_uneven_sizes(n_clusters, node_count, seed):
    weights, truth = generate_lfr(node_count, 150, 15, 0.3, seed)
    model = fg.NormalizedCut(n_clusters).fit(weights)
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    assert model.embedding_.shape == (len(truth), model.n_clusters_)


UNSTRUCTURED_GRAPHS = {
    "sparse": lambda seed: nx.fast_gnp_random_graph(1000, 0.003, seed),
    "dense": lambda seed: nx.fast_gnp_random_graph(200, 0.3, seed),
    "directed": lambda seed: nx.fast_gnp_random_graph(300, 0.03, seed, directed=True),
    "scale-free": lambda seed: nx.barabasi_albert_graph(500, 3, seed),
    "signed": lambda seed: generate_signed_blocks(500, 2, 4000, 0.5, seed)[0],
    "triangular": lambda seed: sparse.triu(generate_communities(300, 2, 4000, 0.5, seed)[0]),
}


@each_seed
@pytest.mark.parametrize("name", UNSTRUCTURED_GRAPHS)
def test_random_graph_is_one_cluster(name, seed):
    assert fg.NormalizedCut().fit(UNSTRUCTURED_GRAPHS[name](seed)).n_clusters_ == 1


@pytest.mark.parametrize("graph", [nx.complete_graph(20), nx.grid_2d_graph(20, 20)])
def test_uniform_graph_is_one_cluster(graph):
    assert fg.NormalizedCut().fit(graph).n_clusters_ == 1


@each_seed
@pytest.mark.parametrize("n_clusters", ["auto", 2])
def test_direction_is_ignored_in_a_nearest_neighbour_graph(n_clusters, seed):
    points, truth = datasets.make_moons(400, noise=0.05, random_state=seed)
    model = fg.NormalizedCut(n_clusters).fit(kneighbors_graph(points, 10))
    assert model.direction_ == "neighbours" and not model.phase_.any()
    assert is_same_partition(model.labels_, truth)


@each_seed
@pytest.mark.parametrize("n_clusters", ["auto", 2])
def test_edges_listed_once_with_permuted_nodes(n_clusters, seed):
    weights, truth = generate_communities(600, 2, 4000, 0.8, seed)
    order = np.random.default_rng(seed).permutation(600)
    model = fg.NormalizedCut(n_clusters).fit(sparse.triu(weights).tocsr()[order][:, order])
    assert adjusted_rand_score(truth[order], model.labels_) > 0.9 and model.direction_ == "ignored"


@each_seed
def test_directed_communities(seed):
    graph = nx.planted_partition_graph(5, 60, 0.15, 0.02, seed, directed=True)
    model = fg.NormalizedCut().fit(graph)
    assert adjusted_rand_score(np.arange(300) // 60, model.labels_) > 0.95 and not model.cycles_


@each_seed
@pytest.mark.parametrize("group_count", [3, 4, 7])
def test_cyclic_flow(group_count, seed):
    weights, truth = generate_cyclic_flow(
        40 * group_count, group_count, 500 * group_count, 0.9, seed
    )
    model = fg.NormalizedCut().fit(weights)
    assert is_same_partition(model.labels_, truth) and group_count in map(len, model.cycles_)


@each_seed
def test_feed_forward_layers(seed):
    truth = np.arange(200) // 40
    weights = (truth[:, None] == truth + 1) * (np.random.default_rng(seed).random((200, 200)) < 0.3)
    assert np.array_equal(fg.NormalizedCut().fit_predict(weights), truth)


@each_seed
def test_skew_symmetric_margins(seed):
    weights, truth = generate_ranks(300, 2, 5000, 0.95, seed)
    assert np.mean(fg.NormalizedCut().fit_predict(weights - weights.T) == truth) > 0.98


@pytest.mark.parametrize("seed", range(3))  # the baseline is slow
def test_many_sparse_signed_groups_beat_sponge(seed):
    weights, truth = generate_signed_blocks(480, 12, 10_000, 0.05, seed)
    baseline = max(adjusted_rand_score(truth, labels) for labels in run_sponge(weights, 12))
    score = adjusted_rand_score(truth, fg.NormalizedCut(12).fit_predict(weights))
    assert score > baseline


@each_seed
@pytest.mark.parametrize("n_clusters", ["auto", 12])
def test_many_sparse_signed_groups_are_recovered(n_clusters, seed):
    """Belief propagation from the true labels scores 0.84 to 0.95."""
    weights, truth = generate_signed_blocks(480, 12, 10_000, 0.05, seed)
    assert adjusted_rand_score(truth, fg.NormalizedCut(n_clusters).fit_predict(weights)) > 0.8


@each_seed
@pytest.mark.parametrize("n_clusters", ["auto", 2])
def test_small_tight_subgroup_does_not_hide_a_larger_division(n_clusters, seed):
    """The subgroup of 20 takes the second eigenvector. Without a count it may stay separate."""
    probabilities = [[0.9, 0.012, 0], [0.012, 0.12, 0.02], [0, 0.02, 0.12]]
    graph = nx.stochastic_block_model([20, 140, 160], probabilities, seed=seed)
    labels = fg.NormalizedCut(n_clusters).fit_predict(graph)
    assert adjusted_rand_score(np.arange(20, 320) // 160, labels[20:]) > 0.85


def test_search_for_many_groups_in_a_large_graph_solves_only_on_aggregates(monkeypatch):
    weights, truth = generate_lfr(6000, 100, 15, 0.2)
    monkeypatch.setattr("figureground.clustering.symmetric._MIN_NODES_FOR_PROBE", 6000)
    monkeypatch.delattr("figureground.clustering.symmetric.CommunityReading._search_nodes")
    assert adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(weights)) > 0.97


def test_one_negative_edge_on_a_path_makes_one_cut():
    weights = np.eye(30, k=1) + np.eye(30, k=-1)
    weights[8, 12] = weights[12, 8] = -1
    labels = fg.NormalizedCut(2).fit_predict(weights)
    assert labels[8] != labels[12] and np.count_nonzero(np.diff(labels)) == 1


@each_seed
def test_local_search_increases_kway_association(seed):
    weights, truth = generate_communities(600, 3, 6000, 0.8, seed)
    corrupted = np.where(np.arange(600) % 7, truth, (truth + 1) % 3)
    corrupted_score, true_score, refined_score = (
        fg.criteria.kway_assoc(weights, labels)
        for labels in (corrupted, truth, maximise_association(weights, corrupted))
    )
    assert corrupted_score < true_score <= refined_score


@each_seed
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weight_scales(scale, seed):
    weights, truth = generate_communities(300, 3, 4000, 0.9, seed)
    assert is_same_partition(fg.NormalizedCut().fit_predict(weights * scale), truth)


@each_seed
def test_ranks_with_heavy_tailed_weights(seed):
    weights, truth = generate_ranks(300, 3, 9000, 0.95, seed)
    weights.data = np.random.default_rng(seed).lognormal(0, 1.5, weights.nnz)
    assert np.mean(fg.NormalizedCut(3).fit_predict(weights) == truth) > 0.95


@each_seed
@pytest.mark.parametrize("sizes", [[300, 30], [200, 20, 20, 20]])
def test_small_groups_beside_a_large_one(sizes, seed):
    probabilities = np.where(np.eye(len(sizes)), 0.4, 0.01).tolist()
    labels = fg.NormalizedCut().fit_predict(
        nx.stochastic_block_model(sizes, probabilities, seed=seed)
    )
    assert is_same_partition(labels, np.repeat(range(len(sizes)), sizes))
