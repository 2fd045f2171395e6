"""``NormalizedCut`` on graphs and on samples."""

import warnings
from functools import partial

import numpy as np
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import figureground as fg
from benchmarks import baselines, networks, problems
from benchmarks.clusters import convert_to_igraph, run_leiden
from benchmarks.harness import measure_seconds
from benchmarks.speed.shared import time_single_call, time_warm_call


def benchmark_clustering(photos, scratch):
    yield from _benchmark_plain_graphs()
    for node_count in (1000, 30_000):
        yield from _benchmark_networks(node_count)
    for sample_count in (500, 20_000):
        yield from _benchmark_samples(sample_count)


def _benchmark_plain_graphs():
    cases = {
        "10,000 neighbours in 2-D": problems.generate_neighbour_graph(10_000, 2),
        "20,000 neighbours in 10-D": problems.generate_neighbour_graph(20_000, 10),
        "1,000-node communities": networks.generate_communities(1000, 8, 10_000, 0.7),
        "100,000-node communities": networks.generate_communities(100_000, 8, 1_000_000, 0.7),
    }
    for name, (weights, truth) in cases.items():
        # arpack factorises and amg coarsens, which takes minutes unless the graph is nearly planar.
        solvers = ("lobpcg", "arpack", "amg") if "2-D" in name else ("lobpcg",)
        yield f"NormalizedCut: {name}", *_compare_solvers(weights, truth, "precomputed", solvers)


def _benchmark_networks(node_count):
    weights = networks.generate_lfr(node_count, 10, 20, 0.3)[0]
    baseline_seconds = time_single_call(run_leiden, *convert_to_igraph(weights))
    seconds = time_warm_call(fg.NormalizedCut().fit, weights)
    yield f"NormalizedCut, no k: {node_count:,} nodes", seconds, "Leiden", baseline_seconds
    signed = networks.generate_signed_blocks(node_count, 4, 20 * node_count, 0.05)[0]
    directed = networks.generate_ranks(node_count, 4, 20 * node_count, 0.9)[0]
    for name, weights, graphs in (
        ("signed", signed, [signed]),
        ("directed", directed, [directed + directed.T, directed - directed.T]),
    ):
        seconds = time_warm_call(fg.NormalizedCut(4).fit, weights)
        baseline = "Lanczos and k-means", time_warm_call(_run_lanczos_kmeans, *graphs)
        yield f"NormalizedCut, {name}: {node_count:,} nodes", seconds, *baseline


def _benchmark_samples(sample_count):
    samples, truth = make_blobs(2 * sample_count, 6, centers=8, cluster_std=2, random_state=0)
    (train, test), size = np.split(samples, 2), f"{sample_count:,} samples"
    timings = _compare_solvers(train, truth[:sample_count], "nearest_neighbors", ["lobpcg"])
    yield f"NormalizedCut: {size}", *timings
    model = fg.NormalizedCut(8).fit(train)
    for method, estimator, targets in (
        (model.predict, KNeighborsClassifier(10), model.labels_),
        (model.transform, KNeighborsRegressor(10), model.embedding_),
    ):
        estimator.fit(train, targets)
        baseline = type(estimator).__name__, time_warm_call(estimator.predict, test)
        yield f"NormalizedCut.{method.__name__}: {size}", time_warm_call(method, test), *baseline


def _compare_solvers(data, truth, affinity, solvers):
    """Return our seconds, and the name and seconds of scikit-learn's fastest solver."""
    fit_predict = partial(fg.NormalizedCut(8, affinity).fit_predict, data)
    min_score = adjusted_rand_score(truth, fit_predict()) - 0.02
    baseline_seconds, solver = min(
        (_time_scikit_learn(data, affinity, truth, min_score, name), name) for name in solvers
    )
    return time_warm_call(fit_predict), f"SpectralClustering, {solver}", baseline_seconds


def _time_scikit_learn(data, affinity, truth, min_score, solver):
    """Return the seconds at the loosest tolerance whose score exceeds ``min_score``."""
    estimator = SpectralClustering(8, affinity=affinity, assign_labels="cluster_qr", random_state=0)
    for tol in (1e-1, 1e-2, 1e-3, 1e-4, 1e-5):
        estimator.set_params(eigen_solver=solver, eigen_tol=tol)
        with warnings.catch_warnings(action="ignore"):
            seconds = measure_seconds(partial(estimator.fit, data), 0.1)
        if adjusted_rand_score(truth, estimator.labels_) > min_score:
            return seconds
    return np.inf


def _run_lanczos_kmeans(*graphs):
    vectors = baselines.solve_with_lanczos(*baselines.assemble_pencil(*graphs), 4, 1e-2)
    return KMeans(4, random_state=0).fit_predict(np.ascontiguousarray(vectors).view(float))
