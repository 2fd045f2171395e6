"""How the estimator tells samples from graphs: DataFrames, square tables, gamma and functions."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import is_same_partition
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel

import figureground as fg

EDGES = np.array(nx.ring_of_cliques(3, 6).edges)
POINTS, TRUTH = make_blobs(90, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)


@pytest.mark.parametrize(
    "table",
    [
        nx.to_pandas_edgelist(nx.ring_of_cliques(3, 6)),
        pd.DataFrame({"weight": 2.5, "To": EDGES[:, 1], "From": EDGES[:, 0], "year": 2020}),
        pd.DataFrame(EDGES.astype(str), columns=["gene", "partner"]),
        pd.DataFrame(EDGES.astype(str), columns=["winner", "loser"]).astype("category"),
    ],
)
def test_data_frame_of_edges_is_a_graph(table):
    model = fg.NormalizedCut().fit(table)
    assert is_same_partition(model.labels_, np.array(model.node_names_, int) // 6)
    assert len(model.labels_) == 18


def test_data_frame_weights_and_constraints_use_node_names():
    table = pd.DataFrame({"source": list("aabc"), "target": list("bbcd"), "weight": [1, 2, -1, 4]})
    model = fg.NormalizedCut(2).fit(table, cannot_link=[("a", "d")])
    assert model.node_names_ == list("abcd") and model.labels_[0] != model.labels_[3]
    assert model.affinity_matrix_.diagonal(1).tolist() == [3, -1, 4]
    with pytest.raises(ValueError, match="no 'target' in row 2"):
        fg.NormalizedCut().fit(table.assign(target=["b", "b", None, "d"]))


@pytest.mark.parametrize("columns", [["x", "y"], ["start", "end"]])
def test_data_frame_of_measurements_is_samples(columns):
    model = fg.NormalizedCut().fit(pd.DataFrame(POINTS, columns=columns))
    assert is_same_partition(model.labels_, TRUTH) and model.node_names_ is None


@pytest.mark.parametrize("seed", range(10))
def test_square_table_of_samples(seed):
    samples, truth = make_blobs(45, 45, centers=3, random_state=seed)
    with pytest.warns(UserWarning, match="is read as samples"):
        assert is_same_partition(fg.NormalizedCut().fit_predict(samples), truth)


def test_labelled_adjacency_table_is_a_graph():
    names, weights = list("abcde"), np.random.default_rng(0).random((5, 5))
    table = pd.DataFrame(weights, names, names)
    assert np.array_equal(fg.NormalizedCut().fit(table).affinity_matrix_, weights)
    with pytest.raises(ValueError, match="different order"):
        fg.NormalizedCut().fit(table[names[::-1]])


def test_gamma_selects_the_rbf_kernel():
    weights = fg.NormalizedCut(gamma=0.3).fit(POINTS).affinity_matrix_
    np.testing.assert_allclose(weights, rbf_kernel(POINTS, gamma=0.3))
    with pytest.raises(ValueError, match=r"gamma=0\.3 applies to samples"):
        fg.NormalizedCut(gamma=0.3).fit(weights)


@pytest.mark.parametrize("function", [rbf_kernel, lambda samples: rbf_kernel(samples, gamma=0.5)])
def test_affinity_may_be_a_function_of_all_samples(function):
    model = fg.NormalizedCut(3, function).fit(POINTS[:60])
    np.testing.assert_allclose(model.affinity_matrix_, rbf_kernel(POINTS[:60], gamma=0.5))
    assert is_same_partition(np.append(model.labels_, model.predict(POINTS[60:])), TRUTH)


@pytest.mark.scanpy
def test_scanpy_example_in_the_manual():
    import anndata

    manual = (Path(__file__).parents[1] / "docs/networks.md").read_text("utf-8")
    (example,) = re.findall(r"```py\n(.*?)```", manual, re.DOTALL)
    rng, truth = np.random.default_rng(0), np.arange(600) % 4
    counts = rng.poisson(rng.lognormal(0, 0.6, (4, 200))[truth])
    adata = anndata.AnnData(np.log1p(counts).astype(np.float32))
    exec(example, {"adata": adata})
    assert adjusted_rand_score(truth, adata.obs["cluster"]) > 0.95
