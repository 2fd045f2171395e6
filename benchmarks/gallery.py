"""Compare ``embed`` with LAPACK on ill-conditioned pencils: python -m benchmarks.gallery [COUNT]

A seed determines the topology, the weights, the signs or order, the vector count and ``tol``.
With ``--large`` the pencils are too large for LAPACK, and each eigenvalue is checked by inertia.
"""

import argparse
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, spatial
from scipy.sparse.linalg import splu

import figureground as fg
from benchmarks.baselines import assemble_pencil
from benchmarks.harness import print_table

# Each topology returns the (2, edges) endpoints of a graph with about ``node_count`` nodes.


def generate_path(node_count, rng):
    return np.arange(node_count - 1), np.arange(1, node_count)


def generate_tree(node_count, rng):
    children = np.arange(1, node_count)
    return rng.integers(np.maximum(children - rng.choice([5, node_count]), 0), children), children


def generate_stars(node_count, rng):
    """Sibling leaves repeat an eigenvalue hundreds of times; extra edges add others close to it."""
    children = np.arange(1, node_count)
    extra_edges = rng.integers(node_count, size=(2, rng.choice([0, 3, 80])))
    hubs = rng.integers(np.minimum(children, rng.integers(1, 8)))
    return np.hstack([[hubs, children], extra_edges])


def generate_grid(node_count, rng):
    height = rng.choice([2, 5, int(node_count**0.5)])
    points = np.indices((height, node_count // height)).reshape(2, -1).T
    return spatial.KDTree(points).query_pairs(rng.choice([1, 1.5, 3]), output_type="ndarray").T


def generate_neighbours(node_count, rng):
    points = rng.normal(size=(node_count, rng.choice([2, 3, 10])))
    neighbours = spatial.KDTree(points).query(points, rng.integers(4, 12))[1][:, 1:]
    return np.arange(node_count).repeat(neighbours.shape[1]), neighbours.ravel()


def generate_power_law(node_count, rng):
    degrees = rng.pareto(1.5, node_count) + 1
    edge_count = node_count * rng.choice([1, 2, 8])
    return rng.choice(node_count, (2, edge_count), p=degrees / degrees.sum())


def generate_cliques(node_count, rng):
    size = rng.choice([3, 10, 60])
    clique_edges = np.triu(np.equal.outer(*[np.arange(node_count) // size] * 2)).nonzero()
    extra_count = rng.choice([0, 2, 6]) * node_count // size
    return np.hstack([clique_edges, rng.integers(node_count, size=(2, extra_count))])


def generate_copies(node_count, rng):
    """Each eigenvalue is repeated, or nearly repeated if a few edges join the copies."""
    copy_count = rng.choice([2, 5, 30])
    generate = rng.choice([generate_path, generate_tree, generate_neighbours])
    template = np.array(generate(max(node_count // copy_count, 13), rng))
    edges = np.hstack([template + copy * (template.max() + 1) for copy in range(copy_count)])
    return np.hstack([edges, rng.integers(edges.max(), size=(2, rng.choice([0, copy_count])))])


TOPOLOGIES = (
    generate_path,
    generate_tree,
    generate_stars,
    generate_grid,
    generate_neighbours,
    generate_power_law,
    generate_cliques,
    generate_copies,
)
DISTRIBUTIONS = ("constant", "nearly constant", "log-uniform", "node-scaled", "nearly disconnected")
SMALL_NODE_RANGE, LARGE_NODE_RANGE = (260, 600), (4200, 5200)


def _generate_weights(distribution, edges, rng):
    edge_count, node_count = edges.shape[1], edges.max() + 1
    if distribution == "nearly constant":
        return 1 + 10 ** rng.uniform(-6, -1) * rng.random(edge_count)
    if distribution == "log-uniform":
        return 10 ** rng.uniform(-rng.choice([1, 4, 12]), 0, edge_count)
    if distribution == "node-scaled":
        return (10 ** rng.uniform(-rng.choice([2, 6]), 0, node_count))[edges].prod(axis=0)
    if distribution == "nearly disconnected":
        groups = edges * rng.integers(2, 40) // node_count
        return np.where(groups[0] == groups[1], 1, 10 ** rng.uniform(-12, -3))
    return np.ones(edge_count)


class Case(NamedTuple):
    name: str
    weights: sparse.csr_array
    vector_count: int
    order: sparse.csr_array | None
    angle: float | None
    tol: float

    def run_embed(self, method=None):
        return fg.embed(*self[1:], method=method)

    def build_normalized_matrix(self):
        """Return D^(-1/2) A D^(-1/2), without the nodes of zero degree."""
        matrix, degree = assemble_pencil(self.weights, self.order, self.angle)
        active_nodes = np.flatnonzero(degree)
        scaling = sparse.diags_array(degree[active_nodes] ** -0.5)
        return scaling @ matrix[active_nodes][:, active_nodes] @ scaling

    def compute_reference_eigenvalues(self):
        eigenvalues = linalg.eigvalsh(self.build_normalized_matrix().toarray())
        return eigenvalues[::-1][: self.vector_count]

    def is_within_tol(self, result):
        """Check ``result.values`` against the documented bound, without reference eigenvalues.

        The Ritz values of ``result.vectors`` bound the eigenvalues from below. The number of
        eigenvalues above a limit is the number of negative pivots of limit * I - matrix.
        """
        bounds = self.tol * abs(1 - result.values) / (1 + self.tol) + 1e-9
        matrix, degree = assemble_pencil(self.weights, self.order, self.angle)
        vectors, adjoint = result.vectors, result.vectors.conj().T
        ritz_values = linalg.eigvalsh(adjoint @ (matrix @ vectors), adjoint * degree @ vectors)
        if (ritz_values[::-1] < result.values - bounds).any():
            return False
        normalized, ordering = self.build_normalized_matrix(), "MMD_AT_PLUS_A"
        for index, limit in enumerate(result.values + bounds):
            system = (limit * sparse.eye_array(normalized.shape[0]) - normalized).tocsc()
            factors = splu(system, ordering, 0, relax=1, options={"SymmetricMode": True})
            if np.count_nonzero(factors.U.diagonal().real < 0) > index:
                return False
            nodes = np.argsort(factors.perm_c)
            normalized, ordering = normalized[nodes][:, nodes], "NATURAL"
        return True

    def compute_error_ratio(self, actual, expected):
        """Return the largest eigenvalue error, as a multiple of the documented bound."""
        return (abs(actual - expected) / (self.tol * abs(1 - expected) + 1e-9)).max()


def generate_case(seed: int, node_range=SMALL_NODE_RANGE) -> Case:
    rng = np.random.default_rng(seed)
    generate = TOPOLOGIES[seed % len(TOPOLOGIES)]
    distribution = rng.choice(DISTRIBUTIONS)
    form = rng.choice(["plain", "plain", "signed", "ordered", "angular", "complex"])
    edges = np.unique(np.sort(generate(int(rng.integers(*node_range)), rng), axis=0), axis=1)
    weights, node_count = _generate_weights(distribution, edges, rng), edges.max() + 1
    is_modified = rng.random(len(weights)) < rng.choice([0.003, 0.03, 0.5])

    def build_upper(entries):
        return sparse.csr_array((entries, tuple(edges)), shape=(node_count, node_count))

    upper, order = build_upper(weights), None
    if form == "signed":
        upper = build_upper(weights * np.where(is_modified, -(10 ** rng.uniform(-4, 0)), 1))
    elif form == "complex":
        upper = build_upper(weights * np.exp(1j * is_modified * rng.normal(size=len(weights))))
    elif form != "plain":
        strength = 10 ** rng.uniform(-3, 1)
        upper_order = build_upper(is_modified * strength * weights ** rng.choice([0.5, 1]))
        order = upper_order - upper_order.T
    angle = rng.uniform(0.01, 1.5) if form == "angular" else None
    vector_count = int(rng.choice([1, 2, 3, 6, 12, 16, 30]))
    tol = float(rng.choice([5e-2, 1e-2, 2e-3, 2e-3, 2e-3, 1e-4, 1e-6]))
    name = f"{generate.__name__.removeprefix('generate_')}, {distribution}, {form}"
    return Case(name, upper + upper.conj().T, vector_count, order, angle, tol)


def evaluate_method(seeds, method, is_large):
    """Return a table row. The row of the default, ``method=None``, names the methods it chose."""
    method_counts, error_ratios, failed_seeds, inaccurate_seeds = Counter(), [], [], []
    for seed in seeds:
        case = generate_case(seed, LARGE_NODE_RANGE if is_large else SMALL_NODE_RANGE)
        try:
            result = case.run_embed(method)
        except fg.ConvergenceError:
            failed_seeds.append(seed)
            continue
        method_counts[result.method] += 1
        if not is_large:
            expected = case.compute_reference_eigenvalues()
            error_ratios.append(float(case.compute_error_ratio(result.values, expected)))
        if not (case.is_within_tol(result) if is_large else error_ratios[-1] <= 1):
            inaccurate_seeds.append(seed)
    name = ", ".join(f"{name} {count}" for name, count in method_counts.most_common())
    seed_lists = (" ".join(map(str, seeds)) or "none" for seeds in (failed_seeds, inaccurate_seeds))
    return name, len(seeds), *seed_lists, max(error_ratios, default="not measured")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=3000, help="the number of pencils")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--method", help="use only this method of embed")
    parser.add_argument("--large", action="store_true", help="use 4,200 to 5,200 nodes")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    header = ["Methods", "Pencils", "Not converged", "Outside tol", "Largest error over tol"]
    print_table(header, [evaluate_method(seeds, options.method, options.large)])
