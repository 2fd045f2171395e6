"""Must-link and cannot-link constraints on pairs of nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array, csr_array

from figureground.clustering.colouring import find_colouring
from figureground.runtime.arrays import Array
from figureground.spectral.connectivity import label_components
from figureground.spectral.matrices import Sparse

_MAX_LISTED_PAIRS = 10


@dataclass(frozen=True, eq=False)
class Constraints:
    must_link: Array  #: (pairs, 2) node indices
    cannot_link: Array
    groups: Array  #: each node's connected component under ``must_link``
    cannot_link_names: list[Any]  #: ``cannot_link`` as pairs of node names, for error messages

    @classmethod
    def from_pairs(cls, must_link: Any, cannot_link: Any, node_names: Sequence[Any]) -> Self:
        """Validate the constraints. Each is None or an iterable of pairs from ``node_names``."""
        must_link = _index_pairs(must_link, "must_link", node_names)
        cannot_link = _index_pairs(cannot_link, "cannot_link", node_names)
        groups = label_components(must_link, len(node_names))
        names = [(node_names[first], node_names[second]) for first, second in cannot_link.tolist()]
        if (is_violated := groups[cannot_link[:, 0]] == groups[cannot_link[:, 1]]).any():
            raise ValueError(
                f"the cannot_link pairs {_format_pairs(names, is_violated)} contradict must_link, "
                "which joins them directly or transitively"
            )
        return cls(must_link, cannot_link, groups, names)

    def merge_nodes(self, node_indices: Array) -> Constraints:
        """Return the constraints after each node j is replaced by ``node_indices[j]``."""
        must_link, cannot_link = node_indices[self.must_link], node_indices[self.cannot_link]
        groups = label_components(must_link, node_indices.max() + 1)
        return Constraints(must_link, cannot_link, groups, self.cannot_link_names)

    @property
    def is_contradictory(self) -> bool:
        return bool((np.diff(self.groups[self.cannot_link]) == 0).any())

    def __bool__(self) -> bool:
        return bool(len(self.must_link) + len(self.cannot_link))

    @property
    def is_unconstrained(self) -> Array:
        """A mask of the nodes that are in no pair."""
        pairs = np.concatenate([self.must_link, self.cannot_link])
        return ~np.isin(np.arange(len(self.groups)), pairs)

    def build_weights(self, degrees: Array) -> Sparse:
        """Return the pairs as positive and negative edges that total about each node's degree."""
        pairs = np.concatenate([self.must_link, self.cannot_link])
        pair_counts = np.maximum(np.bincount(pairs.ravel(), minlength=len(degrees)), 1)
        degree_per_pair = np.maximum(degrees, degrees.mean() or 1) / pair_counts
        weights = np.sqrt(degree_per_pair[pairs]).prod(axis=1) * (pairs[:, 0] != pairs[:, 1])
        weights[len(self.must_link) :] *= -1
        directed = coo_array((weights, tuple(pairs.T)), shape=(len(degrees),) * 2)
        return csr_array(directed + directed.T)

    def correct_labels(self, labels: Array, cluster_count: int | None) -> Array:
        """Return ``labels`` with few changes such that every constraint holds.

        If ``cluster_count`` is None, clusters are added where the constraints require them.
        """
        nodes = np.flatnonzero(~self.is_unconstrained)
        groups, group_indices = np.unique(self.groups[nodes], return_inverse=True)
        votes = np.zeros((len(groups), cluster_count or labels.max() + 1))
        np.add.at(votes, (group_indices, labels[nodes]), 1)
        # Each group takes its members' most frequent label. If that violates a cannot-link, the
        # whole component of the cannot-link graph is recoloured.
        edges = np.searchsorted(groups, self.groups[self.cannot_link])
        group_labels, components = votes.argmax(axis=1), label_components(edges, len(groups))
        violated_edges = edges[group_labels[edges[:, 0]] == group_labels[edges[:, 1]]]
        for component in np.unique(components[violated_edges[:, 0]]):
            members = np.flatnonzero(components == component)
            is_inside = components[edges[:, 0]] == component
            local_edges = np.searchsorted(members, edges[is_inside])
            colours = find_colouring(local_edges, votes[members], not cluster_count)
            if colours is None:
                raise ValueError(
                    "failed to separate the cannot_link pairs "
                    f"{_format_pairs(self.cannot_link_names, is_inside)} with "
                    f"n_clusters={cluster_count}; increase n_clusters or remove a pair"
                )
            group_labels[members] = colours
        labels = labels.copy()
        labels[nodes] = group_labels[group_indices]
        return self._fill_empty_clusters(labels, cluster_count or 0)

    def _fill_empty_clusters(self, labels: Array, cluster_count: int) -> Array:
        """Move to each empty cluster the smallest group that is not a whole cluster."""
        is_empty = np.bincount(labels, minlength=cluster_count) == 0
        for cluster in np.flatnonzero(is_empty)[:cluster_count]:
            sizes = np.bincount(self.groups)[self.groups]
            candidates = np.flatnonzero(sizes < np.bincount(labels)[labels])
            if not len(candidates):
                raise ValueError(
                    f"must_link leaves fewer groups of nodes than n_clusters={cluster_count}"
                )
            labels[self.groups == self.groups[candidates[sizes[candidates].argmin()]]] = cluster
        return np.unique(labels, return_inverse=True)[1]


def _index_pairs(pairs: Any, parameter: str, node_names: Sequence[Any]) -> Array:
    """Convert pairs of names to (pairs, 2) indices. ``parameter`` is for the error message."""
    if pairs is None:
        return np.empty((0, 2), int)
    get_index, expected = node_names.index, f"row indices from 0 to {len(node_names) - 1}"
    if not isinstance(node_names, range):
        indices: Any = {name: index for index, name in enumerate(node_names)}
        get_index, expected = indices.__getitem__, "the graph's nodes"
    index_pairs = []
    for pair in pairs.tolist() if isinstance(pairs, np.ndarray) else pairs:
        try:
            first, second = (x.item() if isinstance(x, np.generic) else x for x in pair)
            index_pairs.append((get_index(first), get_index(second)))
        except TypeError, ValueError, KeyError:
            raise ValueError(f"{parameter} must hold pairs of {expected}; got {pair!r}") from None
    return np.array(index_pairs, int).reshape(-1, 2)


def _format_pairs(pairs: list[Any], mask: Array) -> str:
    indices = np.flatnonzero(mask)
    text = ", ".join(str(pairs[index]) for index in indices[:_MAX_LISTED_PAIRS])
    omitted_count = len(indices) - _MAX_LISTED_PAIRS
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text
