"""The criterion that selects a partition, and what it reports: scores, confidence and ranks."""

import csv
import io

import networkx as nx
import numpy as np
import pytest
from helpers import is_same_partition
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import figureground as fg
from benchmarks.networks import (
    generate_communities,
    generate_correlations,
    generate_hub_communities,
    generate_lfr,
    generate_signed_blocks,
)

each_seed = pytest.mark.parametrize("seed", range(10))


@each_seed
@pytest.mark.parametrize(
    ("generate", "arguments", "min_score"),
    [
        (generate_hub_communities, (400, 2, 12_000, 0.08), 0.9),
        (generate_hub_communities, (400, 5, 12_000, 0.2), 0.9),
        (generate_signed_blocks, (24, 3, 300, 0.03), 0.8),
        (generate_correlations, (150, 5, 250, 0.4), 0.8),
    ],
)
def test_signed_and_directed_groups_are_found(generate, arguments, min_score, seed):
    weights, truth = generate(*arguments, seed)
    assert adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(weights)) > min_score


@each_seed
@pytest.mark.parametrize("group_count", [3, 6])
def test_seasons_are_found(group_count, seed):
    """Adjacent seasons correlate and opposite ones repel, so two contrasts dominate."""
    rng = np.random.default_rng(seed)
    truth = np.arange(120) % group_count
    phases = 2 * np.pi * (truth + rng.normal(0, 0.15, 120)) / group_count
    series = 2 * np.cos(np.arange(240) * np.pi / 6 - phases[:, None]).clip(0)
    series += rng.normal(0, 0.7, series.shape) + rng.normal(0, 0.4, (group_count, 240))[truth]
    assert adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(np.corrcoef(series))) > 0.9


@each_seed
@pytest.mark.parametrize(
    ("shape", "common_loading", "threshold"),
    [((100, 200), 0, 0), ((60, 15), 0, 0), ((60, 200), 0.6, 0), ((60, 100), 0, 0.2)],
)
def test_correlations_of_noise_are_one_cluster(shape, common_loading, threshold, seed):
    rng = np.random.default_rng(seed)
    correlations = np.corrcoef(rng.normal(size=shape) + common_loading * rng.normal(size=shape[1]))
    correlations[abs(correlations) < threshold] = 0
    assert fg.NormalizedCut().fit(correlations).n_clusters_ == 1


@each_seed
def test_tiers_of_a_round_robin(seed):
    """Every pair plays once, so the symmetric part is constant."""
    truth = np.arange(60) % 3
    is_win = np.random.default_rng(seed).logistic(size=(60, 60)) < 3 * (truth[:, None] - truth)
    labels = fg.NormalizedCut().fit_predict(np.triu(is_win, 1) + np.triu(~is_win, 1).T)
    assert np.mean(labels == truth) > 0.95


@each_seed
def test_hubs_and_authorities_alone_are_one_cluster(seed):
    weights = generate_hub_communities(300, 2, 5000, 0.5, seed)[0]
    labels = fg.NormalizedCut().fit_predict(weights)
    assert np.bincount(labels).max() >= 298


@each_seed
@pytest.mark.parametrize("path_length", [1, 3])
def test_pendant_nodes_join_their_communities(path_length, seed):
    graph = nx.planted_partition_graph(4, 12, 0.7, 0.02, seed)
    truth = [node // 12 for node in graph]
    for root in np.repeat(range(48), 6 // path_length).tolist():
        nx.add_path(graph, [root, *range(len(graph), len(graph) + path_length)])
        truth += [truth[root]] * path_length
    assert adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(graph)) > 0.9


@each_seed
def test_heavy_tailed_weights_do_not_hide_communities(seed):
    weights, truth = generate_communities(300, 3, 4000, 0.85, seed)
    upper = sparse.triu(weights).tocsr()
    upper.data = np.random.default_rng(seed).lognormal(0, 2, upper.nnz)
    assert adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(upper + upper.T)) > 0.9


@pytest.mark.parametrize("tree", [nx.star_graph(6), nx.path_graph(2), nx.balanced_tree(2, 2)])
def test_disconnected_tree_has_its_own_cluster(tree):
    labels = fg.NormalizedCut().fit_predict(nx.disjoint_union(nx.ring_of_cliques(5, 20), tree))
    assert is_same_partition(labels, np.minimum(np.arange(len(labels)) // 20, 5))


@each_seed
def test_resolution_selects_a_level_of_a_hierarchy(seed):
    fine = np.arange(240) // 20
    probabilities = np.select([fine[:, None] == fine, fine[:, None] // 3 == fine // 3], [0.8, 0.25])
    upper = np.triu(np.random.default_rng(seed).random((240, 240)) < probabilities + 0.02, 1)
    labels = [
        fg.NormalizedCut(resolution=resolution).fit_predict(upper + upper.T)
        for resolution in (0.01, 1 / 3, 1, 3)
    ]
    counts = [partition.max() + 1 for partition in labels]
    assert counts == sorted(set(counts)) or counts[:2] == [1, 1]
    for level in (fine, fine // 3):
        assert max(adjusted_rand_score(level, partition) for partition in labels) > 0.9


@pytest.mark.parametrize(
    ("n_clusters", "resolution"), [("auto", 0), ("auto", np.nan), ("auto", "2"), (3, 2)]
)
def test_invalid_resolution_is_rejected(n_clusters, resolution):
    with pytest.raises(ValueError, match="resolution"):
        fg.NormalizedCut(n_clusters, resolution=resolution).fit(nx.ring_of_cliques(3, 5))


@each_seed
def test_highest_score_is_at_the_planted_count(seed):
    scores = fg.NormalizedCut().fit(generate_lfr(400, 5, 15, 0.2, seed)[0]).scores_
    assert list(scores)[:5] == [1, 2, 3, 4, 5] and scores[1] == 0
    assert max(scores, key=scores.get) == 5


@each_seed
def test_confidence_predicts_errors(seed):
    weights, truth = generate_communities(1000, 2, 5000, 0.78, seed)
    model = fg.NormalizedCut(2).fit(weights)
    is_correct = model.labels_ == truth
    is_correct ^= is_correct.mean() < 0.5
    assert abs(model.confidence_.mean() - is_correct.mean()) < 0.05
    assert is_correct[model.confidence_ > 0.99].mean() > 0.98
    assert is_correct[model.confidence_ < 0.8].mean() < 0.8


def play_tournament(seed):
    """Return wins among 32 teams, strongest first. Each plays ten games against ten others."""
    wins, rng = np.zeros((33, 33)), np.random.default_rng(seed)
    for stronger, weaker in map(sorted, nx.random_regular_graph(10, 32, seed).edges):
        wins[stronger, weaker] = rng.integers(7, 10)
        wins[weaker, stronger] = 10 - wins[stronger, weaker]
    return wins


@each_seed
@pytest.mark.parametrize("shutout_count", [0, 1, 3])
def test_shutouts_preserve_a_ranking(shutout_count, seed):
    wins = play_tournament(seed)[:32, :32]
    wins[tuple(np.argwhere(np.tril(wins))[:: 160 // 3][:shutout_count].T)] = 0
    assert np.corrcoef(fg.NormalizedCut().fit(wins).phase_, -np.arange(32))[0, 1] > 0.85


@each_seed
@pytest.mark.parametrize("opponent", [0, 12])
def test_team_with_one_win_does_not_outrank_the_strongest(opponent, seed):
    wins = play_tournament(seed)
    wins[32, opponent] = 1
    phase = fg.NormalizedCut().fit(wins).phase_
    assert np.median(phase) < phase[32] < phase[:32].max()


def test_command_options(tmp_path, run_command):
    def read_column(name, *arguments):
        _, table, summary = run_command("cluster", path, *arguments)
        return [float(row[name]) for row in csv.DictReader(io.StringIO(table))], summary

    (path := tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\n")
    assert np.argsort(read_column("phase")[0]).tolist() == [2, 1, 0]
    assert np.argsort(read_column("phase", "--reverse")[0]).tolist() == [0, 1, 2]
    nx.write_edgelist(nx.ring_of_cliques(4, 8), path, delimiter=",", data=False)
    confidence, summary = read_column("confidence", "--undirected", "--confidence", "--scores")
    assert min(confidence) > 0.99 and "\n4 clusters" in summary and "score of 3 clusters" in summary
    assert len(set(read_column("cluster", "--undirected", "--resolution", 0.5)[0])) == 2
