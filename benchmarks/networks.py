"""Generators of planted networks. Each returns the weights and the true labels."""

import numpy as np
from scipy.sparse import coo_array, csr_array


def _build_matrix(
    weights: np.ndarray, sources: np.ndarray, targets: np.ndarray, node_count: int
) -> csr_array:
    """Sum parallel edges, and drop self-loops."""
    mask = sources != targets
    coordinates = sources[mask].astype(np.int32), targets[mask].astype(np.int32)
    return coo_array((weights[mask].astype(float), coordinates), (node_count, node_count)).tocsr()


def generate_signed_blocks(
    node_count: int, group_count: int, edge_count: int, flip_probability: float, seed: int = 0
):
    """Random edges, positive within a group and negative between, with some signs flipped."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(group_count, size=node_count)
    sources, targets = rng.integers(node_count, size=(2, edge_count))
    is_positive = (labels[sources] == labels[targets]) ^ (rng.random(edge_count) < flip_probability)
    weights = _build_matrix(np.where(is_positive, 1, -1), sources, targets, node_count)
    return weights + weights.T, labels


def generate_ranks(
    node_count: int, group_count: int, edge_count: int, downward_probability: float, seed: int = 0
):
    """Random directed edges. One between ranks points down with ``downward_probability``."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(group_count, size=node_count)
    first, second = rng.integers(node_count, size=(2, edge_count))
    is_downward = rng.random(edge_count) < downward_probability
    is_reversed = (labels[first] != labels[second]) & (
        (labels[first] > labels[second]) != is_downward
    )
    sources, targets = np.where(is_reversed, second, first), np.where(is_reversed, first, second)
    return _build_matrix(np.ones(edge_count), sources, targets, node_count), labels


def generate_communities(
    node_count: int,
    group_count: int,
    edge_count: int,
    internal_probability: float,
    seed: int = 0,
    tail: float = 0,
):
    """Unsigned groups. A ``tail`` of 0.5 gives the degrees a power law of exponent 3."""
    rng = np.random.default_rng(seed)
    labels, group_size = np.arange(node_count) % group_count, node_count // group_count
    members = (rng.random((2, edge_count)) ** (1 / (1 - tail)) * group_size).astype(int)
    groups = rng.integers(group_count, size=edge_count)
    is_internal = rng.random(edge_count) < internal_probability
    offsets = np.where(is_internal, 0, rng.integers(1, group_count, size=edge_count))
    sources = members[0] * group_count + groups
    targets = members[1] * group_count + (groups + offsets) % group_count
    weights = _build_matrix(np.ones(edge_count), sources, targets, node_count)
    return weights + weights.T, labels


def generate_lfr(
    node_count: int, group_count: int, mean_degree: float, mixing: float, seed: int = 0
):
    """Power-law degrees and group sizes, after Lancichinetti, Fortunato and Radicchi (2008)."""
    rng = np.random.default_rng(seed)
    sizes = 5 ** rng.random(group_count)
    labels = np.sort(rng.choice(group_count, node_count, p=sizes / sizes.sum()))
    degrees = np.minimum((1 - rng.random(node_count)) ** -0.6, 5)
    degrees *= mean_degree / degrees.mean()
    internal_degrees = np.minimum((1 - mixing) * degrees, np.bincount(labels)[labels] - 1)
    external_degrees = internal_degrees * mixing / (1 - mixing)
    pairs = []
    for stub_counts, sort_key in ((internal_degrees, labels), (external_degrees, 0 * labels)):
        rounded_counts = (stub_counts + rng.random(node_count)).astype(int)
        stubs = rng.permutation(np.arange(node_count).repeat(rounded_counts))
        stubs = stubs[np.argsort(sort_key[stubs], kind="stable")]
        pairs.append(stubs[: len(stubs) // 2 * 2].reshape(-1, 2))
    sources, targets = np.concatenate(pairs).T
    weights = _build_matrix(np.ones(len(sources)), sources, targets, node_count)
    return (weights + weights.T).sign(), labels


def generate_cyclic_flow(
    node_count: int, group_count: int, edge_count: int, forward_probability: float, seed: int = 0
):
    """Directed edges that go to the next group in a cycle with ``forward_probability``."""
    rng = np.random.default_rng(seed)
    labels, sources = np.arange(node_count) % group_count, rng.integers(node_count, size=edge_count)
    is_forward = rng.random(edge_count) < forward_probability
    steps = np.where(is_forward, 1, rng.integers(group_count, size=edge_count))
    members = rng.integers(node_count // group_count, size=edge_count)
    targets = members * group_count + (sources + steps) % group_count
    return _build_matrix(np.ones(edge_count), sources, targets, node_count), labels


def generate_hub_communities(
    node_count: int, group_count: int, edge_count: int, mixing: float, seed: int = 0
):
    """Directed communities in which some nodes mostly send edges and others mostly receive them."""
    rng = np.random.default_rng(seed)
    labels, (activity, popularity) = (
        np.arange(node_count) % group_count,
        rng.lognormal(0, 1.2, (2, node_count)),
    )
    rates = np.where(labels[:, None] == labels, 1 - mixing, mixing / (group_count - 1))
    rates *= np.outer(activity, popularity)
    sources, targets = np.nonzero(rng.poisson(rates * edge_count / rates.sum()))
    return _build_matrix(np.ones(len(sources)), sources, targets, node_count), labels


def generate_correlations(
    node_count: int, group_count: int, sample_count: int, factor_loading: float, seed: int = 0
):
    """Correlations of series with a factor for each group, and a common one that has loadings of
    either sign, as the returns of stocks in excess of the market do."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(group_count, size=node_count)
    series, group_factors = (rng.normal(size=(n, sample_count)) for n in (node_count, group_count))
    series += rng.uniform(0.3, 0.9, (node_count, 1)) * group_factors[labels]
    series += rng.normal(0, factor_loading, (node_count, 1)) * rng.normal(size=sample_count)
    return np.corrcoef(series), labels
