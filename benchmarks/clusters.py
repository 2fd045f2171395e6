"""Clustering quality against baselines: python -m benchmarks.clusters DATA [PART...]"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from scipy import linalg, sparse
from sklearn import datasets
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import figureground as fg
from benchmarks import networks
from benchmarks.harness import print_table


def load_networks(directory: Path):
    """Yield each network's name, weights and true labels."""
    for path in sorted(directory.glob("*.npz")):
        with np.load(path) as file:
            truth, coordinates = file["labels"], (file["row"], file["col"])
            weights = sparse.csr_array((file["weight"], coordinates), (len(truth),) * 2)
        yield path.stem, weights, truth


def convert_to_igraph(weights):
    """Return an undirected graph and its edge weights, or None if they are all equal."""
    import igraph

    edges = sparse.triu(weights, 1).tocoo()
    graph = igraph.Graph(weights.shape[0], np.column_stack(edges.coords))
    return graph, None if np.ptp(edges.data) == 0 else edges.data.tolist()


def run_leiden(graph, weights) -> np.ndarray:
    import leidenalg

    objective = leidenalg.ModularityVertexPartition
    return np.array(leidenalg.find_partition(graph, objective, weights=weights, seed=0).membership)


def run_sponge(weights, cluster_count: int) -> list[np.ndarray]:
    """Return labels from both forms of "SPONGE: a generalized eigenproblem for clustering signed
    networks" (Cucuringu et al., 2019), each with k - 1 and with k vectors."""
    parts = [np.maximum(sign * weights.toarray(), 0) for sign in (1, -1)]
    degrees = [np.maximum(part.sum(axis=1), 1e-9) for part in parts]
    laplacians = [np.diag(degree) - part for degree, part in zip(degrees, parts, strict=True)]
    normalised = [x / np.sqrt(np.outer(d, d)) for x, d in zip(laplacians, degrees, strict=True)]
    pencils = (
        (laplacians[0] + np.diag(degrees[1]), laplacians[1] + np.diag(degrees[0])),
        tuple(laplacian + np.eye(len(laplacian)) for laplacian in normalised),
    )
    spectra = [linalg.eigh(*pencil, subset_by_index=(0, cluster_count - 1)) for pencil in pencils]
    kmeans = KMeans(cluster_count, n_init=10, random_state=0)
    return [
        kmeans.fit_predict((vectors / values)[:, :vector_count])
        for values, vectors in spectra
        for vector_count in (cluster_count - 1, cluster_count)
    ]


def run_signed_laplacian(weights: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return k-means labels on the leading vectors of (W, D), with D the row sums of |W|."""
    indices = len(weights) - cluster_count, len(weights) - 1
    vectors = linalg.eigh(weights, np.diag(abs(weights).sum(axis=1)), subset_by_index=indices)[1]
    return KMeans(cluster_count, n_init=10, random_state=0).fit_predict(vectors)


def run_scikit_learn(data, cluster_count: int, affinity: str) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return SpectralClustering(cluster_count, affinity=affinity, random_state=0).fit_predict(
            data
        )


def evaluate_communities(data_directory):
    scores = []
    for name, weights, truth in load_networks(data_directory / "communities"):
        true_count, model = len(set(truth)), fg.NormalizedCut().fit(weights)
        predictions = (
            model.labels_,
            run_leiden(*convert_to_igraph(weights)),
            fg.NormalizedCut(true_count).fit_predict(weights),
        )
        scores.append([adjusted_rand_score(truth, labels) for labels in predictions])
        title = f"No k: {name}, {model.n_clusters_} found of {true_count}"
        yield title, scores[-1][0], f"Leiden {scores[-1][1]:.3f}"
    score, baseline, score_given_k = np.mean(scores, axis=0)
    yield f"No k: mean of {len(scores)} real networks", score, f"Leiden {baseline:.3f}"
    yield "The same, given k", score_given_k, ""


def evaluate_lfr(data_directory):
    for group_count in (10, 50, 200):
        for mixing in (0.1, 0.3):
            node_count = max(1000, 50 * group_count)
            weights, truth = networks.generate_lfr(node_count, group_count, 15, mixing, seed=1)
            score = adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(weights))
            baseline = adjusted_rand_score(truth, run_leiden(*convert_to_igraph(weights)))
            yield (
                f"No k: LFR, {group_count} groups, mixing {mixing}",
                score,
                f"Leiden {baseline:.3f}",
            )


def evaluate_signed(data_directory):
    for group_count, edge_count, flip_probability in (
        (4, 8000, 0.1), (4, 30_000, 0.3), (10, 20_000, 0.05), (10, 50_000, 0.2),
        (20, 30_000, 0.02), (30, 40_000, 0), (30, 70_000, 0.05),
    ):  # fmt: skip
        weights, truth = networks.generate_signed_blocks(
            1200, group_count, edge_count, flip_probability, seed=1
        )
        baseline = max(adjusted_rand_score(truth, x) for x in run_sponge(weights, group_count))
        score = adjusted_rand_score(truth, fg.NormalizedCut(group_count).fit_predict(weights))
        title = f"Given k: {group_count} signed groups, {edge_count:,} edges"
        yield f"{title}, {flip_probability:.0%} flipped", score, f"best SPONGE {baseline:.3f}"
        score = adjusted_rand_score(truth, fg.NormalizedCut().fit_predict(weights))
        baseline = adjusted_rand_score(truth, run_leiden(*convert_to_igraph(weights.maximum(0))))
        yield "The same, no k", score, f"Leiden on the positive edges {baseline:.3f}"


def evaluate_samples(data_directory):
    for name in ("digits", "iris", "wine"):
        raw_samples, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
        count = truth.max() + 1
        for title, samples in ((name, raw_samples), (f"{name}, standardised", scale(raw_samples))):
            for affinity in ("nearest_neighbors", "rbf"):
                labels, baseline = fg.NormalizedCut(count, affinity).fit_predict(samples), ""
                # scikit-learn's default gamma disconnects the digits, and it then takes minutes.
                if (name, affinity) != ("digits", "rbf"):
                    baseline_labels = run_scikit_learn(samples, count, affinity)
                    baseline = f"scikit-learn {adjusted_rand_score(truth, baseline_labels):.3f}"
                yield f"Given k: {title}, {affinity}", adjusted_rand_score(truth, labels), baseline


def evaluate_graphs(data_directory):
    def format_rows(name, scores):
        yield f"No k: {name}", scores[0], f"Leiden {scores[1]:.3f}"
        yield f"Given k: {name}", scores[2], f"scikit-learn {scores[3]:.3f}"

    all_scores = []
    for name, weights, truth in load_networks(data_directory / "graphs"):
        count = truth.max() + 1
        symmetric = (weights + weights.T).toarray() * (1 - np.eye(len(truth)))
        predictions = (
            fg.NormalizedCut().fit_predict(weights),
            run_leiden(*convert_to_igraph(sparse.csr_array(symmetric.clip(0)))),
            fg.NormalizedCut(count).fit_predict(weights),
            run_scikit_learn(symmetric.clip(0), count, "precomputed"),
        )
        mask = (truth >= 0) & symmetric.any(axis=1)
        all_scores.append([adjusted_rand_score(truth[mask], x[mask]) for x in predictions])
        yield from format_rows(name, all_scores[-1])
        if symmetric.min() < 0:
            baseline = adjusted_rand_score(
                truth[mask], run_signed_laplacian(symmetric, count)[mask]
            )
            yield "The same", all_scores[-1][2], f"signed Laplacian {baseline:.3f}"
    yield from format_rows("mean, excluding isolated nodes", np.mean(all_scores, axis=0))
    planted = (networks.generate_ranks(3000, 4, 45_000, 0.9, seed) for seed in range(10))
    accuracy = np.mean([fg.NormalizedCut(4).fit_predict(x) == truth for x, truth in planted])
    yield "Given k: accuracy on 3,000 nodes in 4 planted ranks", accuracy, ""


PARTS = {
    "communities": evaluate_communities,
    "lfr": evaluate_lfr,
    "signed": evaluate_signed,
    "samples": evaluate_samples,
    "graphs": evaluate_graphs,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    options = parser.parse_args()
    rows = (row for name in options.parts or PARTS for row in PARTS[name](options.data))
    print_table(["Adjusted Rand index", "figureground", "Baseline"], rows)
