"""Time and memory on large networks, against baselines: python -m benchmarks.cluster_speed"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from benchmarks import networks
from benchmarks.harness import measure_in_subprocess, print_table

_WARM_UP = (
    "from benchmarks.networks import generate_lfr\n"
    "fg.NormalizedCut().fit(generate_lfr(4000, 40, 20, 0.3)[0])"
)
#: For each method, the untimed set-up and the timed expression.
METHODS = {
    "auto": (_WARM_UP, "fg.NormalizedCut().fit_predict(weights)"),
    "given-k": (_WARM_UP, "fg.NormalizedCut(group_count).fit_predict(weights)"),
    "leiden": (
        "from benchmarks.clusters import convert_to_igraph, run_leiden\n"
        "graph = convert_to_igraph(weights)",
        "run_leiden(*graph)",
    ),
    "scikit-learn": (
        "from sklearn.cluster import SpectralClustering\nimport warnings\n"
        "warnings.simplefilter('ignore')",
        "SpectralClustering(group_count, affinity='precomputed', assign_labels='cluster_qr', "
        "eigen_solver='lobpcg', eigen_tol=1e-2, random_state=0).fit_predict(weights)",
    ),
}


def benchmark_methods(
    node_count: int, group_counts: list[int], methods: list[str], directory: Path
):
    graph_path, labels_path = str(directory / "graph.npz"), str(directory / "labels.npy")
    for group_count in group_counts:
        weights, truth = networks.generate_lfr(node_count, group_count, 20, 0.3)
        sparse.save_npz(graph_path, weights, compressed=False)
        common_setup = (
            "from scipy.sparse import load_npz\n"
            f"weights, group_count = load_npz({graph_path!r}), {group_count}\n"
        )
        for method in methods:
            setup, expression = METHODS[method]
            statement = f"np.save({labels_path!r}, {expression})"
            seconds, peak_megabytes = measure_in_subprocess(common_setup + setup, statement)
            labels = np.load(labels_path)
            score = adjusted_rand_score(truth, labels)
            yield group_count, method, seconds, peak_megabytes, labels.max() + 1, score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000, help="the mean degree is 20")
    parser.add_argument("--groups", type=int, nargs="+", default=[8, 200])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["auto", "given-k"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        header = ["Groups", "Method", "Seconds", "Peak MB", "Clusters", "Adjusted Rand index"]
        rows = benchmark_methods(options.nodes, options.groups, options.methods, Path(directory))
        print_table(header, rows)
